//! Writing cells.

use glam::{DAffine3, DVec3};
use timberline_scene::lod::SizeClass;
use timberline_scene::proxy::BoxColors;
use timberline_scene::{Instance, InstancesBuilder, Light};
use timberline_spatial::{Aabb, DAabb, QuadTreeBuf};

use super::origin::Origin;
use super::packed::{Arrays, CellFile, MAX_PLACEMENTS, Precision};
use super::palette::{Palette, PaletteModel};
use super::side::SideFile;
use crate::blob::Blob;
use crate::layout::mirror::Mirror;
use crate::light::StoredLight;
use crate::{CellKey, CellRecord, EncodedFile, FileKind};

/// Within half of this from its origin, an `f32` position is off by less than half a millimetre.
const MAX_SPREAD_M: f64 = 16_000.0;

/// One object, as the compiler hands it over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// From [`Guids`](crate::Guids).
    pub guid: u64,
    /// An index into [`CellSource::models`].
    pub model: u32,
    /// From model space to world space. It is finite.
    pub transform: DAffine3,
    /// Its source and row.
    pub origin: Origin,
    /// An index into [`CellSource::tags`].
    pub tag: Option<u32>,
    /// It is stored only in a [shared](CellKey::is_shared) cell.
    pub layer: u16,
    /// For a box that stands in for something in a far cell. Its model and transform must suit [`Instance::upright_box`].
    pub box_colors: Option<BoxColors>,
}

/// What goes into the cell of one square, layer and level.
#[derive(Clone, Copy, Debug, Default)]
pub struct CellSource<'a> {
    /// Which cell it is.
    pub key: CellKey,
    /// See [`CellRecord::error_m`].
    pub error_m: f32,
    /// In any order.
    pub placements: &'a [Placement],
    /// Those that no placement uses are left out, so this may be the whole world's list.
    pub models: &'a [PaletteModel],
    /// Those that no placement uses are left out too.
    pub tags: &'a [String],
    /// In world space, and in any order if their ids differ.
    pub lights: &'a [Light],
    /// In a [shared](CellKey::is_shared) cell, the layer of each light.
    pub light_layers: &'a [u16],
}

/// The files of a cell, or of one part of it, and its entry for the index.
#[derive(Clone, Debug)]
pub struct EncodedCell {
    /// For [`Index::build`](crate::Index::build).
    pub record: CellRecord,
    /// The [`Cell`](crate::Cell).
    pub cell: EncodedFile,
    /// Its [`SideFile`].
    pub side: EncodedFile,
}

/// The box that a placement is culled by. The 2 mm cover what its record and the GPU may be off by.
#[inline]
pub(super) fn reach_of(exact: &DAabb, margin_m: f32) -> Aabb {
    let reach = exact.grown(f64::from(margin_m) + 0.002);
    Aabb::new(reach.min.as_vec3(), reach.max.as_vec3())
}

impl CellSource<'_> {
    /// One cell, or several parts if the placements are too many for a file or too far apart for its precision.
    pub fn encode(&self) -> Vec<EncodedCell> {
        let mut by_guid: Vec<_> = self.placements.iter().map(|placement| (placement.guid, placement)).collect();
        by_guid.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.origin.cmp(&b.1.origin)));
        let mut placements: Vec<_> = by_guid.into_iter().map(|(_, placement)| placement).collect();
        let mut parts = Vec::new();
        self.split(&mut placements, &mut parts);
        parts
    }

    fn split(&self, placements: &mut [&Placement], parts: &mut Vec<EncodedCell>) {
        let spread = DAabb::around(placements.iter().map(|placement| placement.transform.translation));
        // A far cell is never seen closely enough for millimetres to matter.
        let too_wide = self.key.level == 0 && spread.size().max_element() > MAX_SPREAD_M;
        if placements.len() <= MAX_PLACEMENTS && !too_wide {
            let origin = if placements.is_empty() { DVec3::ZERO } else { spread.center().round() };
            let lights = if parts.is_empty() { self.lights } else { &[] };
            return parts.push(self.encode_part(placements, lights, origin));
        }
        let axis = spread.size().max_position();
        placements.sort_by(|a, b| a.transform.translation[axis].total_cmp(&b.transform.translation[axis]));
        let (low, high) = placements.split_at_mut(placements.len() / 2);
        self.split(low, parts);
        self.split(high, parts);
    }

    fn encode_part(&self, placements: &[&Placement], lights: &[Light], origin: DVec3) -> EncodedCell {
        let mut bounds = DAabb::EMPTY;
        let mut largest_m = 0.0_f32;
        let mut least_m = f32::MAX;
        let mut boxes = Vec::with_capacity(placements.len());
        let mut sizes = Vec::with_capacity(placements.len());
        for placement in placements {
            let (model, axes) = (&self.models[placement.model as usize], placement.transform.matrix3);
            let longest = [axes.x_axis, axes.y_axis, axes.z_axis].map(DVec3::length_squared);
            let scale = DVec3::from(longest).max_element().sqrt() as f32;
            let exact = DAabb::from(model.bounds).transformed(&placement.transform);
            let size_m = model.bounds.size().length() * scale;
            boxes.push(reach_of(&exact.translated(-origin), model.margin_m * scale));
            sizes.push(SizeClass::of(size_m).clamp(0, 255) as u8);
            bounds = bounds.union(exact);
            largest_m = largest_m.max(size_m);
            least_m = least_m.min(size_m);
        }
        let order = QuadTreeBuf::order(&boxes, |index| u32::from(!sizes[index as usize]));
        let placements: Vec<_> = order.iter().map(|&index| placements[index as usize]).collect();

        let used = placements.iter().map(|placement| placement.model);
        let models = Used::new(self.models, used, |model| model.model);
        let radius_of = |model: &PaletteModel| model.bounds.min.abs().max(model.bounds.max.abs()).length();
        let mut instances = InstancesBuilder::default();
        for placement in &placements {
            let mut transform = placement.transform;
            transform.translation -= origin;
            let radius_m = radius_of(&self.models[placement.model as usize]).into();
            match placement.box_colors {
                Some(colors) => instances.push_compact(Instance::upright_box(placement.guid, &transform, colors)),
                None => instances.push(placement.guid, &transform, radius_m),
            }
        }
        let mut arrays = Arrays { records: instances.finish().records().to_vec(), ..Arrays::default() };
        let mut radius_m = 0.0_f32;
        for (placement, record) in placements.iter().zip(&arrays.records) {
            arrays.kinds.push(models.slots[placement.model as usize] * 2 + u16::from(record.is_mirrored()));
            radius_m = radius_m.max(radius_of(&self.models[placement.model as usize]) * record.scale.abs());
        }
        let precision = Precision::new(&arrays.records[..placements.len()], self.key.level, least_m, radius_m);

        let reach = boxes.into_iter().fold(Aabb::EMPTY, |all, reach| all.union(reach)).grown(precision.step_m);
        let mut reach = DAabb::from(reach).translated(origin);
        for light in lights {
            reach = reach.union(DAabb::new(light.position, light.position).grown(light.range_m.into()));
            largest_m = largest_m.max(light.range_m * 2.0);
        }
        let layer_of = |light: usize| self.light_layers.get(light).copied().unwrap_or(0);
        let mut lights: Vec<_> = lights.iter().map(StoredLight::from).zip((0..).map(layer_of)).collect();
        lights.sort_by_key(|(light, _)| light.id);
        arrays.layers = placements.iter().map(|placement| placement.layer).collect();
        let (lights, light_layers): (Vec<_>, _) = lights.into_iter().unzip();
        arrays.light_layers = light_layers;

        let palette = Palette::new(models.entries.iter().copied());
        let file = CellFile {
            origin: origin.into(),
            len: placements.len() as u32,
            matrices: (arrays.records.len() - placements.len()) as u32 / 2,
            step_m: precision.step_m,
            is_shared: self.key.is_shared(),
            sets: Mirror::store(&palette.sets),
            palette: Blob::of(&palette.entries),
            lights: Blob::of(&lights),
            columns: Blob(&arrays.pack(precision, self.key.is_shared())),
        };
        let cell = EncodedFile::new(FileKind::Cell, &file);
        let side = self.encode_side(&placements);
        let record = CellRecord {
            key: self.key,
            file: cell.file,
            side: side.file,
            placements: placements.len() as u32,
            records: arrays.records.len() as u32,
            models: palette.entries.len() as u32,
            lights: lights.len() as u32,
            error_m: self.error_m,
            largest_m,
            bounds: bounds.into(),
            reach: reach.into(),
        };
        EncodedCell { record, cell, side }
    }

    fn encode_side(&self, placements: &[&Placement]) -> EncodedFile {
        let tags = Used::new(self.tags, placements.iter().filter_map(|placement| placement.tag), |tag| tag);
        let side = SideFile {
            tag_names: tags.entries.iter().copied().cloned().collect(),
            tags: placements.iter().map(|it| it.tag.map_or(0, |tag| tags.slots[tag as usize] + 1)).collect(),
            origins: placements.iter().map(|placement| placement.origin).collect(),
        };
        side.encode()
    }
}

/// The entries of a list that one cell uses. They are sorted by content, so that a change elsewhere in the list leaves
/// the cell's bytes alone.
struct Used<'a, T> {
    entries: Vec<&'a T>,
    /// For each used index into the list, its index in `entries`.
    slots: Vec<u16>,
}

impl<'a, T> Used<'a, T> {
    fn new<K: Ord>(list: &'a [T], uses: impl Iterator<Item = u32>, key: impl Fn(&'a T) -> K) -> Self {
        let mut slots = vec![0_u16; list.len()];
        let mut used: Vec<_> =
            uses.map(|index| index as usize).filter(|&index| std::mem::replace(&mut slots[index], 1) == 0).collect();
        used.sort_by_key(|&index| key(&list[index]));
        (0..).zip(&used).for_each(|(slot, &index)| slots[index] = slot);
        Self { entries: used.into_iter().map(|index| &list[index]).collect(), slots }
    }
}
