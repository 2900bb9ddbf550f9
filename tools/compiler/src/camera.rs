//! A start camera for a world that would look empty if all of it were framed.

use glam::DVec3;
use timberline_format::{Cell, CellRecord, Description, StartCamera};
use timberline_spatial::DAabb;

use crate::Result;
use crate::output::Store;

/// With the whole world in the picture, a thing of this share of its size spans about two pixels.
const TWO_PIXELS: f64 = 1.0 / 300.0;
/// A thing of this share of the world's size is a picture by itself.
const LANDMARK: f64 = 1.0 / 20.0;
/// The radius of what the camera looks at, and its distance, in sizes of a typical thing.
const GROUP_RADIUS: f64 = 10.0;
const DISTANCE: f64 = 16.0;

/// Looks at the densest group of placements. `None` where framing the whole world shows it well.
pub(crate) fn choose(store: &Store, description: &Description, cells: &[CellRecord]) -> Result<Option<StartCamera>> {
    let is_shown = |cell: &&CellRecord| {
        cell.key.level == 0
            && cell.placements > 0
            && description.layers.get(cell.key.layer as usize).is_none_or(|it| it.enabled)
    };
    let shown = || cells.iter().filter(is_shown);
    let size_m = |bounds: &DAabb| bounds.size().max_element();
    // The file breaks ties, so that the order of the records does not matter.
    let fullest = shown().max_by_key(|cell| (cell.placements, cell.file));
    let widest = shown().max_by_key(|cell| (size_m(&cell.bounds.get()).to_bits(), cell.file));
    let (Some(fullest), Some(widest), None) = (fullest, widest, description.settings.terrain_bounds) else {
        return Ok(None);
    };
    let boxes = |record: &CellRecord| -> Result<Vec<DAabb>> {
        let cell = Cell::read(&store.read(&record.file)?)?;
        Ok((0..cell.len()).map(|placement| cell.bounds(placement)).collect())
    };
    let world_m = size_m(&shown().fold(DAabb::EMPTY, |all, cell| all.union(cell.bounds.get())));
    let group = boxes(fullest)?;
    let mut sizes_m: Vec<f64> = group.iter().map(size_m).collect();
    sizes_m.sort_by(f64::total_cmp);
    let typical_m = sizes_m[sizes_m.len() * 3 / 4].max(0.01);
    let largest_m = boxes(widest)?.iter().chain(&group).map(size_m).fold(0.0, f64::max);
    if typical_m > world_m * TWO_PIXELS || largest_m > world_m * LANDMARK {
        return Ok(None);
    }

    let sample: Vec<DVec3> = group.iter().step_by(group.len().div_ceil(1000)).map(DAabb::center).collect();
    let neighbours =
        |point: &&DVec3| sample.iter().filter(|it| it.distance(**point) < typical_m * GROUP_RADIUS).count();
    Ok(sample.iter().max_by_key(neighbours).map(|&target| {
        let eye = target + DVec3::new(0.2, -1.0, 0.4).normalize() * typical_m * DISTANCE;
        StartCamera { eye: eye.into(), target: target.into() }
    }))
}
