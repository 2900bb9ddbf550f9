//! Accessors of every layout: interleaved, normalised, sparse, and with no buffer view.

use std::fmt::Display;

use super::container::Container;
use super::schema::{Accessor, BufferView, Component, Entry, Id, fault};
use crate::error::Result;
use crate::limits;

impl Component {
    fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    fn read(self, bytes: &[u8]) -> f64 {
        match self {
            Self::I8 => bytes[0].cast_signed().into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        }
    }

    /// From -1 or 0 to 1.
    pub fn normalized(self, value: f64) -> f64 {
        match self {
            Self::I8 => (value / 127.0).max(-1.0),
            Self::U8 => value / 255.0,
            Self::I16 => (value / 32_767.0).max(-1.0),
            Self::U16 => value / 65_535.0,
            Self::U32 => value / f64::from(u32::MAX),
            Self::F32 => value,
        }
    }
}

/// An accessor's numbers, `width` to an element.
pub(super) struct Elements<T = f32> {
    pub values: Vec<T>,
    pub width: usize,
}

impl Elements {
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// One element, filled up from `rest` if it is too narrow.
    pub fn get<const N: usize>(&self, index: usize, mut rest: [f32; N]) -> [f32; N] {
        let width = self.width.min(N);
        rest[..width].copy_from_slice(&self.values[index * self.width..][..width]);
        rest
    }
}

/// `fractions` is for attributes whose integers can only be meant as normalised, whatever the file says.
pub(super) fn floats(file: &Container, id: Id<Accessor>, referrer: impl Display, fractions: bool) -> Result<Elements> {
    let accessor = file.json.get(id, referrer)?;
    let normalized = fractions || accessor.normalized;
    elements(file, &accessor, |value| {
        (if normalized { accessor.component_type.normalized(value) } else { value }) as f32
    })
}

pub(super) fn indices(file: &Container, id: Id<Accessor>, referrer: impl Display) -> Result<Vec<u32>> {
    Ok(elements(file, &file.json.get(id, referrer)?, |value| value as u32)?.values)
}

fn elements<T: Copy + Default>(
    file: &Container,
    accessor: &Entry<Accessor>,
    convert: impl Fn(f64) -> T,
) -> Result<Elements<T>> {
    let layout =
        Layout { component: accessor.component_type, width: accessor.element_type as usize, count: accessor.count };
    let Layout { width, count, .. } = layout;
    if count > 3 * limits::TRIANGLES {
        return Err(fault(accessor, format!("{count} elements are over the limit of {}", 3 * limits::TRIANGLES)));
    }
    let mut values = match accessor.buffer_view {
        Some(view) => layout.read(file, view, accessor.byte_offset, accessor, &convert)?,
        None if count <= limits::UNBACKED_ELEMENTS => vec![T::default(); count * width],
        None => {
            let limit = limits::UNBACKED_ELEMENTS;
            return Err(fault(accessor, format!("{count} elements with no data are over the limit of {limit}")));
        }
    };
    if let Some(sparse) = &accessor.sparse {
        let path = format_args!("{accessor}.sparse");
        let indices = Layout { component: sparse.indices.component_type, width: 1, count: sparse.count };
        let indices =
            indices.read(file, sparse.indices.buffer_view, sparse.indices.byte_offset, path, |it| it as usize)?;
        let changes = Layout { count: sparse.count, ..layout };
        let changes = changes.read(file, sparse.values.buffer_view, sparse.values.byte_offset, path, &convert)?;
        for (index, change) in indices.into_iter().zip(changes.chunks(width)) {
            if index >= count {
                return Err(fault(path, format!("index {index} is outside the accessor's {count} elements")));
            }
            values[index * width..][..width].copy_from_slice(change);
        }
    }
    Ok(Elements { values, width })
}

#[derive(Clone, Copy)]
struct Layout {
    component: Component,
    width: usize,
    count: usize,
}

impl Layout {
    fn read<T>(
        self,
        file: &Container,
        view: Id<BufferView>,
        offset: usize,
        owner: impl Display,
        convert: impl Fn(f64) -> T,
    ) -> Result<Vec<T>> {
        let Self { component, width, count } = self;
        let (view, stride) = file.view(view, &owner)?;
        let size = component.bytes() * width;
        let stride = stride.max(size);
        let end = count.saturating_sub(1).saturating_mul(stride).saturating_add(offset + size * count.min(1));
        let Some(bytes) = view.get(offset..end) else {
            return Err(fault(owner, format!("it ends at byte {end}, but its buffer view has only {}", view.len())));
        };
        let mut values = Vec::with_capacity(count * width);
        for element in bytes.chunks(stride) {
            values.extend(element[..size].chunks_exact(component.bytes()).map(|bytes| convert(component.read(bytes))));
        }
        Ok(values)
    }
}
