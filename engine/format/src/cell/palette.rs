//! The models of one cell.

use bytemuck::{Pod, Zeroable};
use timberline_spatial::Aabb;

use crate::layout::current;
use crate::layout::mirror::Mirror;
use crate::{CheckedFile, Error, FileRef, ModelRef};

/// What a cell knows of a model, so that it can be culled and queried without the model's set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaletteModel {
    /// The model.
    pub model: ModelRef,
    /// [`Model::aabb`](crate::Model::aabb).
    pub bounds: Aabb,
    /// [`Model::margin_m`](crate::Model::margin_m).
    pub margin_m: f32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PaletteEntry {
    pub set: u32,
    pub index: u32,
    pub bounds: [[f32; 3]; 2],
    pub margin_m: f32,
}

impl PaletteEntry {
    #[inline]
    pub fn aabb(&self) -> Aabb {
        Aabb::new(self.bounds[0].into(), self.bounds[1].into())
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Palette {
    pub sets: Vec<FileRef>,
    /// In order of set.
    pub entries: Vec<PaletteEntry>,
}

impl Palette {
    /// Of some models, which are in order.
    pub fn new<'a>(models: impl Iterator<Item = &'a PaletteModel>) -> Self {
        let mut palette = Self::default();
        for &PaletteModel { model, bounds, margin_m } in models {
            if palette.sets.last() != Some(&model.set) {
                palette.sets.push(model.set);
            }
            let set = palette.sets.len() as u32 - 1;
            palette.entries.push(PaletteEntry {
                set,
                index: model.index,
                bounds: [bounds.min.into(), bounds.max.into()],
                margin_m,
            });
        }
        palette
    }

    pub fn read(
        file: &CheckedFile,
        sets: &rkyv::Archived<Vec<current::FileRef>>,
        entries: &[u8],
    ) -> Result<Self, Error> {
        let sets: Vec<FileRef> = file.unarchive::<Vec<current::FileRef>>(sets)?.load();
        let is_sound = |entries: &&[PaletteEntry]| {
            entries.is_sorted_by_key(|entry| entry.set) && entries.iter().all(|entry| (entry.set as usize) < sets.len())
        };
        let entries = if entries.is_empty() { Some(&[][..]) } else { bytemuck::try_cast_slice(entries).ok() };
        let entries = entries.filter(is_sound).ok_or_else(|| file.invalid("its palette is not whole"))?.to_vec();
        Ok(Self { sets, entries })
    }

    #[inline]
    pub fn model(&self, index: usize) -> PaletteModel {
        let entry = &self.entries[index];
        let model = ModelRef { set: self.sets[entry.set as usize], index: entry.index };
        PaletteModel { model, bounds: entry.aabb(), margin_m: entry.margin_m }
    }

    pub fn models(&self) -> impl ExactSizeIterator<Item = PaletteModel> + '_ {
        (0..self.entries.len()).map(|index| self.model(index))
    }
}
