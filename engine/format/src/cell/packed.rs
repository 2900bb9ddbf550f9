//! A cell's placements as its file holds them.
//!
//! The columns are, for the placements: kinds, both halves of the GUID, x, y, z, the scale without its sign, and the four
//! fields of the rotation. Then come the sixteen words of the full matrices. A shared cell ends with the layers of its
//! placements, and those of its lights.

use rkyv::{Archive, Serialize};
use timberline_scene::Instance;

use super::columns::{ColumnReader, ColumnWriter};
use crate::blob::Blob;
use crate::layout::current;

pub(super) const MAX_PLACEMENTS: usize = 1 << 15;

/// Where each field of [`Instance::rotation`] starts.
const ROTATION_SHIFTS: [u32; 4] = [0, 20, 40, 60];
const ROTATION_FIELD: u64 = (1 << 20) - 1;

/// Two records.
type Matrix = [u32; 16];

#[derive(Archive, Serialize)]
pub(super) struct CellFile<'a> {
    pub origin: [f64; 3],
    pub len: u32,
    pub matrices: u32,
    /// Positions are whole numbers of this, or floats if it is 0.
    pub step_m: f32,
    pub is_shared: bool,
    pub sets: Vec<current::FileRef>,
    pub palette: Blob<'a>,
    pub lights: Blob<'a>,
    pub columns: Blob<'a>,
}

/// How finely a cell's placements are stored. Its rotations are always as exact as their records.
#[derive(Clone, Copy, Default)]
pub(super) struct Precision {
    /// See [`CellFile::step_m`].
    pub step_m: f32,
    /// The low bits of each scale that are rounded away.
    pub dropped_scale_bits: u32,
}

impl Precision {
    /// A smaller cell is stored exactly, since it would gain little.
    const LEAST_PLACEMENTS: usize = 256;
    /// Moves a position by at most 0.43 mm.
    const STEP_M: f32 = 1.0 / 2048.0;
    /// The most that a rounded scale moves a corner.
    const SCALE_ERROR_M: f32 = 0.0003;

    /// For the records of a cell of this level. Its smallest placement has the diagonal `least_m`, and no corner is farther
    /// than `radius_m` from its own placement's position.
    pub fn new(records: &[Instance], level: u32, least_m: f32, radius_m: f32) -> Self {
        if records.len() < Self::LEAST_PLACEMENTS {
            return Self::default();
        }
        let power_below = |number: f32| f32::from_bits(number.to_bits() & f32::INFINITY.to_bits());
        // A thousandth of its own size keeps even a tiny thing where it belongs among its neighbours.
        let step_m = (Self::STEP_M * (1_u64 << level) as f32).min(power_below(least_m / 1024.0));
        let reach_m = records.iter().flat_map(|record| record.position).fold(0.0, |most: f32, it| most.max(it.abs()));
        let kept_bits = ((radius_m / Self::SCALE_ERROR_M) as u32).max(1 << 14).ilog2();
        Self {
            step_m: if reach_m < step_m * (1 << 30) as f32 { step_m } else { 0.0 },
            dropped_scale_bits: (f32::MANTISSA_DIGITS - 1).saturating_sub(kept_bits),
        }
    }
}

/// The arrays that the columns hold.
#[derive(Default)]
pub(super) struct Arrays {
    /// The instances, and then their matrices.
    pub records: Vec<Instance>,
    pub kinds: Vec<u16>,
    /// Empty unless the cell is shared.
    pub layers: Vec<u16>,
    pub light_layers: Vec<u16>,
}

/// Keeps the order of signed numbers in a column.
const SIGN: u32 = 1 << 31;

impl Arrays {
    pub fn pack(&self, precision: Precision, is_shared: bool) -> Vec<u8> {
        let (instances, matrices) = self.records.split_at(self.kinds.len());
        let mut columns = ColumnWriter::default();
        columns.push(self.kinds.iter().map(|&kind| kind.into()));
        (0..2).for_each(|half| columns.push(instances.iter().map(|it| it.guid[half])));
        let per_m = 1.0 / f64::from(precision.step_m);
        for axis in 0..3 {
            let positions = instances.iter().map(|it| it.position[axis]);
            match precision.step_m {
                0.0 => columns.push(positions.map(f32::to_bits)),
                _ => columns.push(positions.map(|it| (f64::from(it) * per_m + f64::from(SIGN) + 0.5) as u32)),
            }
        }
        let dropped = precision.dropped_scale_bits;
        columns.push(instances.iter().map(|it| (it.scale.abs().to_bits() + (1 << dropped >> 1)) >> dropped << dropped));
        for shift in ROTATION_SHIFTS {
            columns.push(
                instances.iter().map(|it| (bytemuck::cast::<_, u64>(it.rotation) >> shift & ROTATION_FIELD) as u32),
            );
        }
        let matrices: &[Matrix] = bytemuck::cast_slice(matrices);
        (0..size_of::<Matrix>() / 4).for_each(|word| columns.push(matrices.iter().map(|matrix| matrix[word])));
        for layers in [&self.layers, &self.light_layers].into_iter().filter(|_| is_shared) {
            columns.push(layers.iter().map(|&layer| layer.into()));
        }
        columns.finish()
    }

    /// Only the kinds and the GUIDs. `None` if the columns are not whole.
    pub fn unpack_identities(reader: &mut ColumnReader<'_>, len: usize) -> Option<(Vec<u16>, Vec<u64>)> {
        let kinds = reader.next_short(len)?;
        let halves = reader.next(len)?.zip(reader.next(len)?);
        Some((kinds, halves.map(|(low, high)| u64::from(high) << 32 | u64::from(low)).collect()))
    }

    /// The caller has checked the file's counts. `None` if the columns are not whole.
    pub fn unpack(file: &ArchivedCellFile<'_>, lights: usize) -> Option<Self> {
        let [len, matrix_count] = [file.len, file.matrices].map(|count| u32::from(count) as usize);
        let mut reader = ColumnReader(&file.columns);
        let (kinds, guids) = Self::unpack_identities(&mut reader, len)?;
        let mut records: Vec<Instance> = bytemuck::zeroed_vec(len + 2 * matrix_count);
        let (instances, matrices) = records.split_at_mut(len);
        instances.iter_mut().zip(guids).for_each(|(instance, guid)| instance.guid = bytemuck::cast(guid));
        let step_m = f32::from(file.step_m);
        for axis in 0..3 {
            for (instance, number) in instances.iter_mut().zip(reader.next(len)?) {
                instance.position[axis] =
                    if step_m == 0.0 { f32::from_bits(number) } else { (number ^ SIGN) as i32 as f32 * step_m };
            }
        }
        for ((instance, bits), &kind) in instances.iter_mut().zip(reader.next(len)?).zip(&kinds) {
            instance.scale = f32::from_bits(bits & !SIGN | u32::from(kind) << 31);
        }
        for shift in ROTATION_SHIFTS {
            for (instance, field) in instances.iter_mut().zip(reader.next(len)?) {
                instance.rotation =
                    bytemuck::cast(bytemuck::cast::<_, u64>(instance.rotation) | u64::from(field) << shift);
            }
        }
        let matrices: &mut [Matrix] = bytemuck::cast_slice_mut(matrices);
        for word in 0..size_of::<Matrix>() / 4 {
            matrices.iter_mut().zip(reader.next(matrix_count)?).for_each(|(matrix, bits)| matrix[word] = bits);
        }
        let mut arrays = Self { records, kinds, ..Self::default() };
        if file.is_shared {
            arrays.layers = reader.next_short(len)?;
            arrays.light_layers = reader.next_short(lights)?;
        }
        Some(arrays)
    }
}
