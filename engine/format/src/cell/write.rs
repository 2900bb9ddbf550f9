//! Writing cells.

use glam::{DAffine3, DVec3};
use timberline_scene::lod::SizeClass;
use timberline_scene::{InstancesBuilder, Light};
use timberline_spatial::{Aabb, DAabb, QuadTreeBuf};

use super::side::StoredSide;
use super::{Cell, CellFile, Origin, PaletteEntry, PaletteModel};
use crate::blob::Blob;
use crate::layout::mirror::Mirror;
use crate::light::StoredLight;
use crate::{CellKey, CellRecord, EncodedFile, FileKind, FileRef, guid};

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
}

/// The files of a cell, or of one part of it, and its entry for the index.
#[derive(Clone, Debug)]
pub struct EncodedCell {
    /// For [`Index::build`](crate::Index::build).
    pub record: CellRecord,
    /// The [`Cell`].
    pub cell: EncodedFile,
    /// Its [`SideFile`](crate::SideFile).
    pub side: EncodedFile,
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
        if placements.len() <= Cell::MAX_PLACEMENTS && !too_wide {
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
        let (mut boxes, mut sizes) = (Vec::with_capacity(placements.len()), Vec::with_capacity(placements.len()));
        for placement in placements {
            let (model, axes) = (&self.models[placement.model as usize], placement.transform.matrix3);
            let longest = [axes.x_axis, axes.y_axis, axes.z_axis].map(DVec3::length_squared);
            let scale = DVec3::from(longest).max_element().sqrt();
            let exact = DAabb::from(model.bounds).transformed(&placement.transform);
            // The extra covers what the instance record may be off by.
            let reach = exact.translated(-origin).grown(f64::from(model.margin_m) * scale + 0.002);
            let size_m = model.bounds.size().length() * scale as f32;
            boxes.push(Aabb::new(reach.min.as_vec3(), reach.max.as_vec3()));
            sizes.push(SizeClass::of(size_m).clamp(0, 255) as u8);
            bounds = bounds.union(exact);
            largest_m = largest_m.max(size_m);
        }
        let (tree, order) = QuadTreeBuf::build(&boxes, |index| u32::from(!sizes[index as usize]));
        let placements: Vec<_> = order.iter().map(|&index| placements[index as usize]).collect();
        let sizes: Vec<_> = order.iter().map(|&index| sizes[index as usize]).collect();

        let used = placements.iter().map(|placement| placement.model);
        let models = Used::new(self.models, used, |model| model.model);
        let mut instances = InstancesBuilder::default();
        for placement in &placements {
            let Aabb { min, max } = self.models[placement.model as usize].bounds;
            let mut transform = placement.transform;
            transform.translation -= origin;
            instances.push(placement.guid, &transform, min.abs().max(max.abs()).length().into());
        }
        let instances = instances.finish();
        let kinds: Vec<_> = (placements.iter().zip(instances.records()))
            .map(|(placement, record)| models.slots[placement.model as usize] * 2 + u16::from(record.is_mirrored()))
            .collect();

        let mut reach = DAabb::from(tree.as_tree().bounds()).translated(origin);
        for light in lights {
            reach = reach.union(DAabb::new(light.position, light.position).grown(light.range_m.into()));
            largest_m = largest_m.max(light.range_m * 2.0);
        }
        let mut lights: Vec<_> = lights.iter().map(StoredLight::from).collect();
        lights.sort_by_key(|light| light.id);

        let (sets, palette) = palette(&models);
        let (node_boxes, node_lanes) = tree.as_tree().arrays();
        let file = CellFile {
            origin: origin.into(),
            len: instances.len(),
            sets: Mirror::store(&sets),
            palette: Blob::of(&palette),
            lights: Blob::of(&lights),
            node_boxes: Blob::of(node_boxes),
            node_lanes: Blob::of(node_lanes),
            kinds: Blob::of(&kinds),
            sizes: Blob(&sizes),
            instances: Blob::of(instances.records()),
        };
        let (cell, side) = (EncodedFile::new(FileKind::Cell, &file), self.encode_side(&placements, &models));
        let record = CellRecord {
            key: self.key,
            file: cell.file,
            side: side.file,
            placements: instances.len(),
            records: instances.records().len() as u32,
            models: palette.len() as u32,
            lights: lights.len() as u32,
            error_m: self.error_m,
            largest_m,
            bounds: bounds.into(),
            reach: reach.into(),
        };
        EncodedCell { record, cell, side }
    }

    fn encode_side(&self, placements: &[&Placement], models: &Used<'_, PaletteModel>) -> EncodedFile {
        let tags = Used::new(self.tags, placements.iter().filter_map(|placement| placement.tag), |tag| tag);
        let tagged = if tags.entries.is_empty() { &[] } else { placements };
        let numbers: Vec<_> = tagged.iter().map(|it| it.tag.map_or(0, |tag| tags.slots[tag as usize] + 1)).collect();
        let origins: Vec<_> = placements.iter().map(|placement| placement.origin).collect();
        let findable = if self.key.level == 0 { placements } else { &[] };
        let guid_filter = guid::filter_of(findable.iter().map(|placement| placement.guid));
        let side = StoredSide {
            uses: models.entries.iter().map(|&(model, count)| (Mirror::store(&model.model), count)).collect(),
            tag_names: tags.entries.iter().map(|&(tag, _)| tag.clone()).collect(),
            tags: Blob::of(&numbers),
            origins: Blob::of(&origins),
            guid_filter: Blob::of(&guid_filter),
        };
        EncodedFile::new(FileKind::Side, &side)
    }
}

/// The entries of a list that one cell uses. They are sorted by content, so that a change elsewhere in the list leaves
/// the cell's bytes alone.
struct Used<'a, T> {
    /// Each with the number of its uses.
    entries: Vec<(&'a T, u32)>,
    /// For each used index into the list, its index in `entries`.
    slots: Vec<u16>,
}

impl<'a, T> Used<'a, T> {
    fn new<K: Ord>(list: &'a [T], uses: impl Iterator<Item = u32>, key: impl Fn(&'a T) -> K) -> Self {
        let (mut counts, mut used) = (vec![0_u16; list.len()], Vec::new());
        for index in uses.map(|index| index as usize) {
            if counts[index] == 0 {
                used.push(index);
            }
            counts[index] += 1;
        }
        used.sort_by_key(|&index| key(&list[index]));
        let entries = used.iter().map(|&index| (&list[index], counts[index].into())).collect();
        let mut slots = counts;
        (0..).zip(used).for_each(|(slot, index)| slots[index] = slot);
        Self { entries, slots }
    }
}

fn palette(models: &Used<'_, PaletteModel>) -> (Vec<FileRef>, Vec<PaletteEntry>) {
    let (mut sets, mut palette) = (Vec::new(), Vec::new());
    for &(&PaletteModel { model, bounds, margin_m }, _) in &models.entries {
        if sets.last() != Some(&model.set) {
            sets.push(model.set);
        }
        let bounds = [bounds.min.into(), bounds.max.into()];
        palette.push(PaletteEntry { set: sets.len() as u32 - 1, index: model.index, bounds, margin_m });
    }
    (sets, palette)
}
