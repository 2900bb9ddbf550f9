//! Cell files: the placements of one square, layer and level, in the order of their quad-tree.
//!
//! A file holds them packed, and not the boxes and sizes that follow from them.

mod columns;
mod origin;
mod packed;
mod palette;
mod side;
mod write;

use std::sync::OnceLock;

use glam::{DAffine3, DVec3};
use timberline_scene::lod::SizeClass;
use timberline_scene::{Instance, Instances, Light};
use timberline_spatial::{DAabb, QuadTree, QuadTreeBuf};

pub use origin::Origin;
pub use palette::PaletteModel;
pub use side::SideFile;
pub use write::{CellSource, EncodedCell, Placement};

use self::columns::ColumnReader;
use self::packed::{ArchivedCellFile, Arrays};
use self::palette::{Palette, PaletteEntry};
use crate::layout::old::ArchivedCellFileV1;
use crate::light::StoredLight;
use crate::{CellRecord, CheckedFile, Error, FileRef, ModelRef};

/// No length or factor in a cell is larger, so that every box is finite.
const LARGEST: f32 = 1e16;

const BROKEN: &str = "its arrays do not agree";

/// A checked cell, unpacked.
#[derive(Clone, Debug)]
pub struct Cell {
    origin: DVec3,
    palette: Palette,
    lights: Vec<StoredLight>,
    kinds: Vec<u16>,
    layers: Vec<u16>,
    light_layers: Vec<u16>,
    instances: Instances,
    /// The tree and the size classes. A compile needs neither.
    culling: OnceLock<(QuadTreeBuf, Vec<u8>)>,
}

/// A copy of a file's array. `None` if its length does not fit.
fn copied<T: bytemuck::Pod>(bytes: &[u8]) -> Option<Vec<T>> {
    bytes.len().is_multiple_of(size_of::<T>()).then(|| bytemuck::pod_collect_to_vec(bytes))
}

impl Cell {
    /// The most placements in one file. A fuller square is written in parts.
    pub const MAX_PLACEMENTS: usize = packed::MAX_PLACEMENTS;

    /// The cell in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let cell = if file.version() == 1 {
            let stored = file.access::<ArchivedCellFileV1>()?;
            let arrays = copied(&stored.instances).zip(copied(&stored.kinds));
            let arrays = arrays.map(|(records, kinds)| Arrays { records, kinds, ..Arrays::default() });
            let palette = Palette::read(file, &stored.sets, &stored.palette)?;
            Self::new(stored.origin.map(f64::from).into(), palette, copied(&stored.lights), arrays)
        } else {
            let stored = Self::access(file)?;
            let arrays = Arrays::unpack(stored, stored.lights.len() / size_of::<StoredLight>());
            let palette = Palette::read(file, &stored.sets, &stored.palette)?;
            Self::new(stored.origin.map(f64::from).into(), palette, copied(&stored.lights), arrays)
        };
        cell.filter(Self::is_sound).ok_or_else(|| file.invalid(BROKEN))
    }

    fn access(file: &CheckedFile) -> Result<&ArchivedCellFile<'static>, Error> {
        let stored = file.access::<ArchivedCellFile>()?;
        file.require(stored.matrices <= stored.len && u32::from(stored.len) as usize <= Self::MAX_PLACEMENTS, BROKEN)?;
        Ok(stored)
    }

    fn new(origin: DVec3, palette: Palette, lights: Option<Vec<StoredLight>>, arrays: Option<Arrays>) -> Option<Self> {
        let Arrays { records, kinds, layers, light_layers } = arrays?;
        let instances = Instances::from_records(records.into(), kinds.len() as u32)?;
        Some(Self {
            origin,
            palette,
            lights: lights?,
            kinds,
            layers,
            light_layers,
            instances,
            culling: OnceLock::new(),
        })
    }

    fn is_sound(&self) -> bool {
        let is_tame = |number: &f32| number.abs() <= LARGEST;
        let (instances, matrices) = self.instances.records().split_at(self.kinds.len());
        self.origin.is_finite()
            && instances.len() <= Self::MAX_PLACEMENTS
            && instances.iter().all(|it| it.position.iter().all(is_tame) && is_tame(&it.scale))
            && bytemuck::cast_slice::<Instance, f32>(matrices).iter().all(is_tame)
            && self.kinds.iter().copied().max().is_none_or(|kind| usize::from(kind / 2) < self.palette.entries.len())
            && self.palette.entries.iter().all(|it| it.bounds.as_flattened().iter().chain([&it.margin_m]).all(is_tame))
            && self.lights.iter().all(|light| DVec3::from(light.position).is_finite() && light.range_m.is_finite())
    }

    /// How often each model of the cell in a file is placed, and its GUIDs. It unpacks nothing else.
    pub(crate) fn census(file: &CheckedFile) -> Result<Census, Error> {
        let (palette, kinds, guids) = if file.version() == 1 {
            let cell = Self::read(file)?;
            let guids = (0..cell.len()).map(|placement| cell.guid(placement)).collect();
            (cell.palette, cell.kinds, guids)
        } else {
            let stored = Self::access(file)?;
            let identities =
                Arrays::unpack_identities(&mut ColumnReader(&stored.columns), u32::from(stored.len) as usize);
            let (kinds, guids) = identities.ok_or_else(|| file.invalid(BROKEN))?;
            (Palette::read(file, &stored.sets, &stored.palette)?, kinds, guids)
        };
        let mut uses: Vec<_> = palette.models().map(|entry| (entry.model, 0)).collect();
        for kind in kinds {
            uses.get_mut(usize::from(kind / 2)).ok_or_else(|| file.invalid(BROKEN))?.1 += 1;
        }
        Ok(Census { uses, guids })
    }

    /// The most memory that a cell takes once it is read, its tree included.
    pub fn memory_bytes(record: &CellRecord) -> u64 {
        let layer = if record.key.is_shared() { size_of::<u16>() } else { 0 };
        let arrays = [
            (record.records, size_of::<Instance>()),
            (record.placements, size_of::<u16>() + size_of::<u8>() + layer),
            (record.models, size_of::<PaletteEntry>() + size_of::<FileRef>()),
            (record.lights, size_of::<StoredLight>() + layer),
            (1, size_of::<Self>()),
        ];
        arrays.iter().map(|&(count, bytes)| u64::from(count) * bytes as u64).sum::<u64>()
            + QuadTreeBuf::bytes(record.placements)
    }

    #[inline]
    fn culling(&self) -> &(QuadTreeBuf, Vec<u8>) {
        self.culling.get_or_init(|| {
            let mut boxes = Vec::with_capacity(self.kinds.len());
            let mut sizes = Vec::with_capacity(self.kinds.len());
            for ((index, record), &kind) in (0..).zip(self.instances.records()).zip(&self.kinds) {
                let entry = &self.palette.entries[usize::from(kind / 2)];
                let exact = DAabb::from(entry.aabb()).transformed(&self.instances.transform(index));
                boxes.push(write::reach_of(&exact, entry.margin_m * record.scale.abs()));
                sizes.push(SizeClass::of(entry.aabb().size().length() * record.scale).clamp(0, 255) as u8);
            }
            (QuadTreeBuf::in_order(boxes), sizes)
        })
    }

    /// Where its space has its origin.
    #[inline]
    pub fn origin(&self) -> DVec3 {
        self.origin
    }

    /// How many placements it has.
    #[inline]
    pub fn len(&self) -> u32 {
        self.kinds.len() as u32
    }

    /// True if it has none.
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    /// The tree over its placements' boxes, margins included. Within a leaf the largest come first. The first call of this or
    /// of [`sizes`](Self::sizes) works out the boxes.
    #[inline]
    pub fn tree(&self) -> QuadTree<'_> {
        self.culling().0.as_tree()
    }

    /// The records for the GPU.
    #[inline]
    pub fn instances(&self) -> &Instances {
        &self.instances
    }

    /// For each placement, twice its model's index in the palette, plus one if it is mirrored.
    #[inline]
    pub fn kinds(&self) -> &[u16] {
        &self.kinds
    }

    /// For each placement, the [`SizeClass`] of its model's diagonal times its longest axis.
    #[inline]
    pub fn sizes(&self) -> &[u8] {
        &self.culling().1
    }

    /// The model sets that its palette names.
    pub fn sets(&self) -> &[FileRef] {
        &self.palette.sets
    }

    /// Its models, in order of their sets.
    pub fn palette(&self) -> impl ExactSizeIterator<Item = PaletteModel> + '_ {
        self.palette.models()
    }

    /// For each of those models, its set's index in [`sets`](Self::sets) and its own index in that set.
    pub fn palette_places(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.palette.entries.iter().map(|entry| (entry.set, entry.index))
    }

    /// One placement's model.
    #[inline]
    pub fn model(&self, placement: u32) -> PaletteModel {
        self.palette.model(usize::from(self.kinds[placement as usize] / 2))
    }

    /// One placement's GUID.
    #[inline]
    pub fn guid(&self, placement: u32) -> u64 {
        self.instances.records()[placement as usize].guid()
    }

    /// One placement's layer, if the cell [is shared](crate::CellKey::is_shared).
    #[inline]
    pub fn layer(&self, placement: u32) -> Option<u32> {
        self.layers.get(placement as usize).map(|&layer| layer.into())
    }

    /// The same for one of its [`lights`](Self::lights).
    pub fn light_layer(&self, light: usize) -> Option<u32> {
        self.light_layers.get(light).map(|&layer| layer.into())
    }

    /// From one placement's model space to world space.
    #[inline]
    pub fn transform(&self, placement: u32) -> DAffine3 {
        let mut transform = self.instances.transform(placement);
        transform.translation += self.origin;
        transform
    }

    /// The world box around one placement's transformed model box.
    pub fn bounds(&self, placement: u32) -> DAabb {
        DAabb::from(self.model(placement).bounds).transformed(&self.transform(placement))
    }

    /// Its lights, in world space.
    pub fn lights(&self) -> impl ExactSizeIterator<Item = Light> + '_ {
        self.lights.iter().map(Light::from)
    }
}

/// What the index's summaries need of a cell.
pub(crate) struct Census {
    pub uses: Vec<(ModelRef, u32)>,
    pub guids: Vec<u64>,
}
