//! From placements in any order to cell files, in bounded memory.

mod far;
mod footprint;
mod intake;
mod partition;
mod thin;
mod write;

use glam::DAffine3;
use timberline_format::{CellRecord, CellSource};
use timberline_scene::{Light, Spot};

pub(crate) use self::far::add_far_cells;
pub(crate) use self::footprint::Footprint;
pub(crate) use self::intake::{Intake, Names, Repeats, Row};
pub(crate) use self::write::write_cells;
use crate::Result;
use crate::output::Store;

/// Stores a cell, which may come out in several parts.
pub(crate) fn store_cell(store: &Store, source: &CellSource) -> Result<Vec<CellRecord>> {
    let stored =
        source.encode().into_iter().map(|part| store.put(&part.cell).and(store.put(&part.side)).map(|_| part.record));
    stored.collect()
}

/// The light in another space. Its strength and range are physical, so they are not scaled; a range of 0 becomes the
/// distance at which it has faded to moonlight.
pub(crate) fn moved_light(light: &Light, transform: &DAffine3) -> Light {
    const MOONLIGHT_LUX: f32 = 0.25;
    let mut moved = *light;
    moved.position = transform.transform_point3(light.position);
    moved.spot = light.spot.map(|spot| {
        let direction = transform.transform_vector3(spot.direction.as_dvec3()).normalize_or_zero();
        Spot::new(direction.as_vec3(), spot.inner_deg, spot.outer_deg)
    });
    if moved.range_m == 0.0 {
        moved.range_m = (light.intensity_cd.max_element() / MOONLIGHT_LUX).sqrt().clamp(5.0, 1000.0);
    }
    moved
}
