//! Writes the cells of level 0.

use std::borrow::Cow;

use glam::{DAffine3, DVec3};
use timberline_format::{CellKey, CellRecord, CellSource, Origin, Placement};
use timberline_scene::Light;

use super::partition::Partition;
use super::{Intake, Row, moved_light, store_cell};
use crate::Result;
use crate::bake::{BakedModel, pack};
use crate::config::Config;
use crate::output::{BUCKETS, Store};
use crate::progress::Reporter;
use crate::random::mix;

/// Layers are numbered in the order of their names. `named` are the first of the intake's models.
pub(crate) fn write_cells(
    store: &Store,
    intake: &Intake,
    config: &Config,
    named: &[BakedModel],
    reporter: Reporter,
) -> Result<Vec<CellRecord>> {
    let stage = reporter.stage("writing cells", (0..BUCKETS).map(|bucket| intake.rows.len(bucket) as u64).sum());
    let ((_, layers), (tag_names, tags)) = (intake.layers.sorted(), intake.tags.sorted());
    let each = |rows: &[&Row]| {
        let (mut placements, mut lights, mut buildings) = (Vec::with_capacity(rows.len()), Vec::new(), Vec::new());
        for &row in rows {
            let guid = intake.guid(row);
            if row.model == Row::LIGHT {
                let mut light = intake.lights[row.extra as usize];
                light.id = guid;
                lights.push(light);
                continue;
            }
            let placement = Placement {
                guid,
                model: row.model,
                transform: intake.transform(row),
                origin: Origin { source: row.source.into(), row: row.row },
                tag: tags.get(usize::from(row.tag)).copied(),
            };
            if row.model == Row::FOOTPRINT {
                buildings.push((guid, placements.len(), row));
            } else if let Some(model) = named.get(row.model as usize) {
                carry_lights(model, row, &placement, &mut lights);
            }
            placements.push(placement);
        }

        let mut models = Cow::Borrowed(&intake.models[..]);
        buildings.sort_unstable_by_key(|&(guid, ..)| guid);
        for buildings in buildings.chunks(4096) {
            let raise = |&(guid, _, row): &(u64, usize, &Row)| {
                Ok(intake.outline(row)?.raise(&config.sources[usize::from(row.source)].name, guid))
            };
            let shapes = buildings.iter().map(raise).collect::<Result<Vec<_>>>()?;
            for (&(_, placement, _), packed) in buildings.iter().zip(pack(store, &shapes)?) {
                placements[placement].model = models.len() as u32;
                models.to_mut().push(packed.into());
            }
        }

        let key = CellKey { layer: layers[usize::from(rows[0].layer)], level: 0, square: intake.square(rows[0]) };
        let source = CellSource {
            key,
            error_m: 0.0,
            placements: &placements,
            models: &models,
            tags: &tag_names,
            lights: &lights,
        };
        let records = store_cell(store, &source);
        stage.advance(rows.len() as u64);
        records
    };
    Partition { store, intake, each }.run()
}

#[inline]
fn carry_lights(model: &BakedModel, row: &Row, placement: &Placement, lights: &mut Vec<Light>) {
    let first = lights.len();
    if let Some(lamp) = &model.lamp {
        let mut light = Light::point(lamp.offset, lamp.color, lamp.lumens, lamp.range_m.unwrap_or(0.0));
        light.spot = lamp.spot;
        lights
            .push(moved_light(&light, &DAffine3::from_rotation_translation(row.rotation(), DVec3::from(row.position))));
    }
    lights.extend(model.lights.iter().map(|light| moved_light(light, &placement.transform)));
    for (number, light) in (0..).zip(&mut lights[first..]) {
        light.id = if number == 0 { placement.guid } else { mix(placement.guid ^ mix(number)) };
    }
}
