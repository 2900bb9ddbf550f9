//! Accessors of every layout: interleaved, normalised, sparse, and with no buffer view.

use super::Document;
use super::json::Json;
use crate::{Result, limits};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn of(owner: &Json) -> Result<Self> {
        let code = owner.required("componentType")?;
        Ok(match code.index()? {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            // Signed 32-bit indices are against the specification, and mean the same.
            5124 | 5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(code.error(format!("{other} is not a component type"))),
        })
    }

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

pub(super) fn width(accessor: &Json) -> Result<usize> {
    let kind = accessor.required("type")?;
    match kind.text()? {
        "SCALAR" => Ok(1),
        "VEC2" => Ok(2),
        "VEC3" => Ok(3),
        "VEC4" => Ok(4),
        "MAT4" => Ok(16),
        _ => Err(kind.error("expected SCALAR, VEC2, VEC3, VEC4 or MAT4")),
    }
}

impl Document {
    /// `fractions` is for attributes whose integers can only be meant as normalised, whatever the file says.
    pub(super) fn floats(&self, reference: &Json, fractions: bool) -> Result<Elements> {
        let accessor = self.root().item("accessors", reference)?;
        let component = Component::of(&accessor)?;
        let normalized = fractions || accessor.flag("normalized");
        self.elements(&accessor, |value| (if normalized { component.normalized(value) } else { value }) as f32)
    }

    pub(super) fn indices(&self, reference: &Json) -> Result<Vec<u32>> {
        Ok(self.elements(&self.root().item("accessors", reference)?, |value| value as u32)?.values)
    }

    fn elements<T: Copy + Default>(&self, accessor: &Json, convert: impl Fn(f64) -> T) -> Result<Elements<T>> {
        let (component, width) = (Component::of(accessor)?, width(accessor)?);
        let count = accessor.required("count")?.index()?;
        if count > 3 * limits::TRIANGLES {
            return Err(accessor.error(format!("{count} elements are over the limit of {}", 3 * limits::TRIANGLES)));
        }
        let mut values = match accessor.get("bufferView") {
            Some(_) => self.strided(accessor, component, width, count, &convert)?,
            None if count <= limits::UNBACKED_ELEMENTS => vec![T::default(); count * width],
            None => {
                let limit = limits::UNBACKED_ELEMENTS;
                return Err(accessor.error(format!("{count} elements with no data are over the limit of {limit}")));
            }
        };
        if let Some(sparse) = accessor.get("sparse") {
            let changed = sparse.required("count")?.index()?;
            let indices = sparse.required("indices")?;
            let places = self.strided(&indices, Component::of(&indices)?, 1, changed, |value| value as usize)?;
            let changes = self.strided(&sparse.required("values")?, component, width, changed, &convert)?;
            for (place, change) in places.into_iter().zip(changes.chunks(width)) {
                if place >= count {
                    return Err(indices.error(format!("index {place} is outside the accessor's {count} elements")));
                }
                values[place * width..][..width].copy_from_slice(change);
            }
        }
        Ok(Elements { values, width })
    }

    fn strided<T>(
        &self,
        owner: &Json,
        component: Component,
        width: usize,
        count: usize,
        convert: impl Fn(f64) -> T,
    ) -> Result<Vec<T>> {
        let (view, stride) = self.view(&owner.required("bufferView")?)?;
        let (size, offset) = (component.bytes() * width, owner.index_or("byteOffset", 0)?);
        let stride = stride.max(size);
        let end = count.saturating_sub(1).saturating_mul(stride).saturating_add(offset + size * count.min(1));
        let Some(bytes) = view.get(offset..end) else {
            return Err(owner.error(format!("it ends at byte {end}, but its buffer view has only {}", view.len())));
        };
        let mut values = Vec::with_capacity(count * width);
        for element in bytes.chunks(stride) {
            values.extend(element[..size].chunks_exact(component.bytes()).map(|bytes| convert(component.read(bytes))));
        }
        Ok(values)
    }
}
