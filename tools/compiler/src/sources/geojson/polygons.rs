//! A feature's polygons as one footprint.

use glam::DVec2;
use serde_json::Value;

use super::{list, position};
use crate::cells::{Footprint, Row};
use crate::error::bail;
use crate::sources::Field;
use crate::sources::rows::{Batch, Cells};
use crate::sources::tally::Place;
use crate::{Result, limits};

/// For a feature that has none, in a source with no default.
const USUAL_HEIGHT_M: f64 = 8.0;

pub(super) fn add(batch: &mut Batch, place: Place, cells: &Cells, polygons: &[&Value]) -> Result<()> {
    let rules = batch.rules;
    let (mut located, mut corners, mut written) = (Vec::new(), 0, DVec2::ZERO);
    for polygon in polygons {
        let mut rings = Vec::new();
        for ring in list(polygon)? {
            corners += list(ring)?.len();
            if corners > limits::FOOTPRINT_CORNERS {
                bail!("the footprint has more than the limit of {} corners", limits::FOOTPRINT_CORNERS);
            }
            let corner = |corner| {
                written = position(corner)?.0;
                rules.locator.locate(written)
            };
            rings.push(list(ring)?.iter().map(corner).collect::<Result<Vec<_>>>()?);
        }
        located.push(rings);
    }
    let Some((mut footprint, middle)) = Footprint::new(located) else {
        batch.tally.empty.add(place, ());
        return Ok(());
    };
    if let Some(target) = rules.reading.target {
        let row = batch.identify(target, place, cells)?;
        // On a slope the walls reach down to the lowest corner, and the height counts from the middle of the slope.
        let [low, high] = rules.number(cells, Field::Z, row.guid)?.map(|z| [z; 2]).unwrap_or_else(|| {
            let grounds = footprint.corners().map(|corner| (target.ground)(middle + corner.as_dvec2()));
            grounds.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], z| [low.min(z), high.max(z)])
        });
        let height_m = rules.height(cells, row.guid)?.unwrap_or(USUAL_HEIGHT_M) + (high - low) / 2.0;
        if low.abs().max(height_m) > limits::COORDINATE_M {
            bail!("the building reaches further than the limit of {:e} m", limits::COORDINATE_M);
        }
        footprint.height_m = (height_m as f32).max(0.001);
        let position = middle.extend(low + rules.reading.source.z_offset_m).into();
        batch.rows.push(target.intake.footprint(Row { position, ..row }, &footprint)?);
    }
    batch.tally.note_position(place, written, middle);
    Ok(())
}
