//! Far cells: each stands in for all the cells beneath it.
//!
//! One is made from its children's files and nothing else. Memory is therefore bounded, a change rewrites only the chain
//! above it, and a merge of shards gives the same bytes as one compile.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use timberline_format::landscape::Landscape;
use timberline_format::{Cell, CellKey, CellRecord, CellSource, Description, ModelRef, PaletteModel, Placement};
use timberline_scene::Light;

use super::stand_ins::{self, StandIns};
use super::store_cell;
use super::thin::{Candidate, thin};
use crate::Result;
use crate::output::{Recipe, Store};
use crate::progress::Reporter;
use crate::random::mix;

/// A far cell holds about as many placements as an ordinary cell, so that all far cells together add a third to a world.
const MOST_PLACEMENTS: usize = 2560;
const MOST_LIGHTS: usize = 4096;

/// Merged meshes are not thinned, so a cell may stay too full at every level.
const TOP_LEVEL: u32 = 16;

/// Children are thinned in batches of about this many placements.
const BATCH_PLACEMENTS: usize = 1 << 17;

/// Even a far cell that drops nothing claims this share of its edge as its error, so that what is near the camera always
/// comes from true cells.
const LEAST_ERROR_SHARE: f64 = 1.0 / 512.0;

/// Adds to the records of level 0 those of every level above.
pub(crate) fn add_far_cells(
    store: &Store,
    records: &mut Vec<CellRecord>,
    description: &Description,
    reporter: Reporter,
) -> Result<()> {
    records.sort_unstable_by_key(|record| (record.key, record.file, record.side));
    let stage = reporter.stage("building far cells", records.len() as u64 * 4 / 3);
    let is_too_full = |cells: &[CellRecord]| {
        let sum = |count: fn(&CellRecord) -> u32| cells.iter().map(|cell| count(cell) as usize).sum::<usize>();
        sum(|cell| cell.placements) > MOST_PLACEMENTS || sum(|cell| cell.lights) > MOST_LIGHTS
    };
    let named = description.models.iter().map(|&(_, model)| model).collect();
    let landscape =
        description.settings.landscape.map(|file| Ok::<_, crate::Error>(Landscape::read(&store.read(&file)?)?));
    let is_painted = landscape.transpose()?.is_some_and(|landscape| landscape.is_painted);
    let mut far = Vec::new();
    for layer in records.chunk_by(|a, b| a.key.layer == b.key.layer) {
        let mut squares: Vec<_> =
            layer.chunk_by(|a, b| a.key == b.key).map(|parts| (parts[0].key, parts.to_vec())).collect();
        // The quadrants around the origin never join, so a layer ends in up to four cells.
        while squares.len() > 4 || squares.iter().any(|(key, cells)| is_too_full(cells) && key.level < TOP_LEVEL) {
            let mut parents = BTreeMap::<CellKey, Vec<CellRecord>>::new();
            squares.into_iter().for_each(|(key, cells)| parents.entry(key.parent()).or_default().extend(cells));
            let build = |(key, children): (CellKey, Vec<CellRecord>)| {
                stage.advance(children.len() as u64);
                if children.len() == 1 && !is_too_full(&children) {
                    return Ok((key, children));
                }
                let least_error_m = (description.cell_size_m * f64::from(key.level).exp2() * LEAST_ERROR_SHARE) as f32;
                Ok((key, FarCell { key, least_error_m, named: &named, is_painted }.build(store, &children)?))
            };
            squares = parents.into_par_iter().map(build).collect::<Result<_>>()?;
            far.extend(squares.iter().flat_map(|(key, cells)| cells.iter().filter(move |cell| cell.key == *key)));
        }
    }
    records.extend::<Vec<CellRecord>>(far);
    Ok(())
}

#[derive(Default)]
struct Summary {
    placements: Vec<Placement>,
    models: Vec<PaletteModel>,
    lights: Vec<Light>,
    light_layers: Vec<u16>,
    error_m: f32,
}

/// Cells, each with its error.
type Children = Vec<(Cell, f32)>;

fn unpacked(source: &CellSource) -> Result<Children> {
    source.encode().into_iter().map(|part| Ok((Cell::read(&part.cell.checked())?, part.record.error_m))).collect()
}

/// One far cell that is to be built.
struct FarCell<'a> {
    key: CellKey,
    least_error_m: f32,
    /// The models that many placements may share.
    named: &'a FxHashSet<ModelRef>,
    /// As [`Landscape::is_painted`].
    is_painted: bool,
}

impl FarCell<'_> {
    fn build(&self, store: &Store, records: &[CellRecord]) -> Result<Vec<CellRecord>> {
        let children = self.read(store, records)?;
        let unique = self.unique(&children);
        let has_unique = !unique.is_empty();
        let recipe = has_unique
            .then(|| Recipe::new("far cell", (self.key, self.least_error_m, self.is_painted, records, &unique)));
        let build = |store: &Store| {
            store_cell(store, &self.summarize(store, children, &unique)?.source(self.key, self.least_error_m))
        };
        match recipe {
            Some(recipe) => store.cached(recipe, build),
            None => build(store),
        }
    }

    fn unique(&self, children: &Children) -> Vec<Vec<u32>> {
        stand_ins::candidates(&children.iter().map(|(cell, _)| cell).collect::<Vec<_>>(), self.named)
    }

    /// The cells or, if they are too many to hold at once, a summary of each quarter of them.
    fn read(&self, store: &Store, records: &[CellRecord]) -> Result<Children> {
        let total: usize = records.iter().map(|child| child.placements as usize).sum();
        if total <= BATCH_PLACEMENTS || records.len() <= 4 {
            return records.iter().map(|child| Ok((Cell::read(&store.read(&child.file)?)?, child.error_m))).collect();
        }
        let mut quarters = Vec::new();
        for quarter in records.chunks(records.len().div_ceil(4)) {
            let children = self.read(store, quarter)?;
            let unique = self.unique(&children);
            quarters.extend(unpacked(&self.summarize(store, children, &unique)?.source(quarter[0].key.parent(), 0.0))?);
        }
        Ok(quarters)
    }

    fn summarize(&self, store: &Store, mut children: Children, unique: &[Vec<u32>]) -> Result<Summary> {
        if unique.is_empty() {
            return Ok(Summary::of(&children, &FxHashSet::default(), MOST_PLACEMENTS));
        }
        let cells: Vec<_> = children.iter().map(|(cell, _)| cell).collect();
        let StandIns { models, boxes, merged, replaced } =
            StandIns::new(store, &cells, unique, self.least_error_m, self.is_painted)?;
        // New boxes cost little beside the models that they replace, so those that show are all kept at this level.
        let shows = |it: &&Placement| (it.transform.matrix3 * DVec3::ONE).length() > self.least_error_m.into();
        let most = (MOST_PLACEMENTS + boxes.iter().filter(shows).count())
            .saturating_sub(merged.len())
            .max(MOST_PLACEMENTS / 2);
        if !boxes.is_empty() {
            children.extend(unpacked(&CellSource {
                key: self.key,
                placements: &boxes,
                models: &models,
                ..CellSource::default()
            })?);
        }
        let mut summary = Summary::of(&children, &replaced, most);
        for placement in merged {
            summary.placements.push(Placement { model: summary.models.len() as u32, ..placement });
            summary.models.push(models[placement.model as usize]);
        }
        Ok(summary)
    }
}

impl Summary {
    /// Thins the contents of some cells to `most` placements, without those that are `replaced`.
    fn of(cells: &Children, replaced: &FxHashSet<(usize, u32)>, most: usize) -> Self {
        let mut candidates = Vec::with_capacity(cells.iter().map(|(cell, _)| cell.len() as usize).sum());
        let mut owners = Vec::with_capacity(candidates.capacity());
        for (owner, (cell, _)) in cells.iter().enumerate() {
            let edges: Vec<_> = cell.palette().map(|model| model.bounds.size()).collect();
            let offset = (cell.origin() - cells[0].0.origin()).as_vec3();
            for (index, (record, kind)) in (0..).zip(cell.instances().records().iter().zip(cell.kinds())) {
                if replaced.contains(&(owner, index)) {
                    continue;
                }
                owners.push((owner, index));
                let scale = if record.is_compact() {
                    glam::Vec3::splat(record.scale.abs())
                } else {
                    let axes = cell.instances().transform(index).matrix3;
                    DVec3::from([axes.x_axis, axes.y_axis, axes.z_axis].map(DVec3::length)).as_vec3()
                };
                let edges = edges[usize::from(kind / 2)] * scale;
                let area = edges.x * edges.y + edges.y * edges.z + edges.z * edges.x;
                let position = offset + glam::Vec3::from(record.position);
                candidates.push(Candidate { guid: record.guid(), position, size_m: edges.max_element(), area });
            }
        }
        let blur_m = cells.iter().map(|&(_, error_m)| error_m).fold(0.0, f32::max);
        let thinned = thin(&candidates, most, blur_m);
        let mut summary = Self { error_m: thinned.error_m.max(blur_m), ..Self::default() };

        let mut numbers = rustc_hash::FxHashMap::default();
        for (candidate, factor) in thinned.kept {
            let (owner, index) = owners[candidate];
            let cell = &cells[owner].0;
            let model = cell.model(index);
            let mut transform = cell.transform(index);
            if factor != 1.0 {
                let bounds = timberline_spatial::DAabb::from(model.bounds).transformed(&transform);
                let base = bounds.center().with_z(bounds.min.z);
                let factor = f64::from(factor);
                transform = DAffine3::from_mat3_translation(
                    transform.matrix3 * factor,
                    base + (transform.translation - base) * factor,
                );
            }
            let model = *numbers.entry(model.model).or_insert_with(|| {
                summary.models.push(model);
                summary.models.len() as u32 - 1
            });
            summary.placements.push(Placement {
                guid: cell.guid(index),
                model,
                transform,
                origin: Default::default(),
                tag: None,
                layer: cell.layer(index).unwrap_or(0) as u16,
                box_colors: cell.instances().records()[index as usize].box_colors(),
            });
        }

        let mut lights = Vec::new();
        for (cell, _) in cells {
            lights.extend(cell.lights().zip((0..).map(|light| cell.light_layer(light).unwrap_or(0) as u16)));
        }
        if lights.len() > MOST_LIGHTS {
            // The brightest first, and among those of about one brightness an even share from everywhere.
            let rank =
                |light: &Light| (std::cmp::Reverse(light.intensity_cd.max_element().to_bits() >> 24), mix(light.id));
            lights.sort_by_key(|(light, _)| rank(light));
            summary.error_m =
                lights.drain(MOST_LIGHTS..).map(|(light, _)| light.range_m).fold(summary.error_m, f32::max);
        }
        (summary.lights, summary.light_layers) = lights.into_iter().unzip();
        summary
    }

    fn source(&self, key: CellKey, least_error_m: f32) -> CellSource<'_> {
        let Self { placements, models, lights, light_layers, error_m } = self;
        CellSource { key, error_m: error_m.max(least_error_m), placements, models, tags: &[], lights, light_layers }
    }
}
