//! Cell files: the placements of one square, layer and level, as parallel arrays in the order of their quad-tree.

mod origin;
mod side;
mod write;

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3};
use rkyv::{Archive, Serialize};
use timberline_scene::{Bytes, Instances, Light};
use timberline_spatial::{Aabb, DAabb, QuadTree};

pub use origin::Origin;
pub use side::SideFile;
pub use write::{CellSource, EncodedCell, Placement};

use crate::blob::Blob;
use crate::layout::current;
use crate::layout::mirror::Mirror;
use crate::light::StoredLight;
use crate::{CheckedFile, Error, FileRef, ModelRef};

#[derive(Archive, Serialize)]
struct CellFile<'a> {
    origin: [f64; 3],
    len: u32,
    sets: Vec<current::FileRef>,
    palette: Blob<'a>,
    lights: Blob<'a>,
    node_boxes: Blob<'a>,
    node_lanes: Blob<'a>,
    kinds: Blob<'a>,
    sizes: Blob<'a>,
    instances: Blob<'a>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PaletteEntry {
    set: u32,
    index: u32,
    bounds: [[f32; 3]; 2],
    margin_m: f32,
}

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

/// A checked cell, in place. It keeps its file in memory.
#[derive(Clone, Debug)]
pub struct Cell {
    origin: DVec3,
    sets: Vec<FileRef>,
    palette: Bytes,
    lights: Bytes,
    node_boxes: Bytes,
    node_lanes: Bytes,
    kinds: Bytes,
    sizes: Bytes,
    instances: Instances,
}

fn array<T: Pod>(bytes: &Bytes) -> &[T] {
    bytes.cast().expect("checked when the cell was read")
}

impl Cell {
    /// The most placements in one file. A fuller square is written in parts.
    pub const MAX_PLACEMENTS: usize = 1 << 15;

    /// The cell in a file, without a copy.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let stored = file.access::<ArchivedCellFile>()?;
        let len = u32::from(stored.len);
        let cell = Self {
            origin: stored.origin.map(f64::from).into(),
            sets: file.unarchive::<Vec<current::FileRef>>(&stored.sets)?.load(),
            palette: file.share(&stored.palette),
            lights: file.share(&stored.lights),
            node_boxes: file.share(&stored.node_boxes),
            node_lanes: file.share(&stored.node_lanes),
            kinds: file.share(&stored.kinds),
            sizes: file.share(&stored.sizes),
            instances: Instances::from_records(file.share(&stored.instances), len)
                .ok_or_else(|| file.invalid("its instances are not whole"))?,
        };
        file.require(cell.is_sound(), "its arrays do not agree")?;
        Ok(cell)
    }

    fn is_sound(&self) -> bool {
        let (Some(palette), Some(lights), Some(kinds), Some(boxes), Some(lanes)) = (
            self.palette.cast::<PaletteEntry>(),
            self.lights.cast::<StoredLight>(),
            self.kinds.cast::<u16>(),
            self.node_boxes.cast(),
            self.node_lanes.cast(),
        ) else {
            return false;
        };
        let len = self.len() as usize;
        self.origin.is_finite()
            && len <= Self::MAX_PLACEMENTS
            && (kinds.len(), self.sizes.len()) == (len, len)
            && QuadTree::new(self.len(), boxes, lanes).is_some()
            && boxes.as_flattened().as_flattened().iter().all(|x| x.is_finite())
            && kinds.iter().copied().max().is_none_or(|kind| usize::from(kind / 2) < palette.len())
            && palette.is_sorted_by_key(|entry| entry.set)
            && palette.iter().all(|entry| (entry.set as usize) < self.sets.len())
            && lights.iter().all(|light| DVec3::from(light.position).is_finite() && light.range_m.is_finite())
    }

    /// Where its space has its origin.
    pub fn origin(&self) -> DVec3 {
        self.origin
    }

    /// How many placements it has.
    pub fn len(&self) -> u32 {
        self.instances.len()
    }

    /// True if it has none.
    pub fn is_empty(&self) -> bool {
        self.instances.is_empty()
    }

    /// The tree over its placements' boxes, margins included. Within a leaf the largest come first.
    pub fn tree(&self) -> QuadTree<'_> {
        QuadTree::new(self.len(), array(&self.node_boxes), array(&self.node_lanes)).expect("checked when read")
    }

    /// The records for the GPU.
    pub fn instances(&self) -> &Instances {
        &self.instances
    }

    /// For each placement, twice its model's index in the palette, plus one if it is mirrored.
    pub fn kinds(&self) -> &[u16] {
        array(&self.kinds)
    }

    /// For each placement, the [`SizeClass`](timberline_scene::lod::SizeClass) of its model's diagonal times its longest axis.
    pub fn sizes(&self) -> &[u8] {
        &self.sizes
    }

    /// The model sets that its palette names.
    pub fn sets(&self) -> &[FileRef] {
        &self.sets
    }

    /// Its models, in order of their sets.
    pub fn palette(&self) -> impl ExactSizeIterator<Item = PaletteModel> + '_ {
        array(&self.palette).iter().map(|entry| self.unpack(entry))
    }

    /// For each of those models, its set's index in [`sets`](Self::sets) and its own index in that set.
    pub fn palette_places(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        array::<PaletteEntry>(&self.palette).iter().map(|entry| (entry.set, entry.index))
    }

    /// One placement's model.
    pub fn model(&self, placement: u32) -> PaletteModel {
        self.unpack(&array(&self.palette)[usize::from(self.kinds()[placement as usize] / 2)])
    }

    /// One placement's GUID.
    pub fn guid(&self, placement: u32) -> u64 {
        self.instances.records()[placement as usize].guid()
    }

    /// From one placement's model space to world space.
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
        array::<StoredLight>(&self.lights).iter().map(Light::from)
    }

    fn unpack(&self, &PaletteEntry { set, index, bounds: [min, max], margin_m }: &PaletteEntry) -> PaletteModel {
        let model = ModelRef { set: self.sets[set as usize], index };
        PaletteModel { model, bounds: Aabb::new(min.into(), max.into()), margin_m }
    }
}
