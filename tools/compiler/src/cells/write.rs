//! Writes the cells of level 0.

use std::borrow::Cow;

use timberline_format::{CellKey, CellRecord, CellSource, Lamps, Placement};

use super::partition::Partition;
use super::{Intake, Row, deal, store_cell};
use crate::Result;
use crate::bake::pack;
use crate::config::Config;
use crate::output::{BUCKETS, Store};
use crate::progress::Reporter;

/// Stores the cells of level 0. Layers are numbered in the order of their names.
/// `lamps` are those of the first of the intake's models.
pub(crate) fn write_cells(
    store: &Store,
    intake: &Intake,
    config: &Config,
    lamps: &[Lamps],
    reporter: Reporter,
) -> Result<Vec<CellRecord>> {
    let stage = reporter.stage("writing cells", (0..BUCKETS).map(|bucket| intake.rows.len(bucket) as u64).sum());
    let (layer_names, layers) = intake.layers.sorted();
    let (tag_names, tags) = intake.tags.sorted();
    let layer_of = |row: &Row| layers[usize::from(row.layer)];
    let write = |layer: u32, rows: &[&Row]| {
        let mut placements = Vec::with_capacity(rows.len());
        let mut lights = Vec::new();
        let mut light_layers = Vec::new();
        let mut buildings = Vec::new();
        for &row in rows {
            let guid = intake.guid(row);
            if row.model == Row::LIGHT {
                let mut light = intake.lights[row.extra as usize];
                light.id = guid;
                lights.push(light);
                light_layers.push(layer_of(row) as u16);
                continue;
            }
            let placement = Placement {
                guid,
                model: row.model,
                transform: intake.transform(row),
                origin: row.origin(),
                tag: tags.get(usize::from(row.tag)).copied(),
                layer: layer_of(row) as u16,
                box_colors: None,
            };
            if row.model == Row::FOOTPRINT {
                buildings.push((guid, placements.len(), row));
            } else if let Some(lamps) = lamps.get(row.model as usize).filter(|lamps| lamps.count() > 0) {
                lights.extend(lamps.placed(guid, placement.transform, row.rotation()));
                light_layers.resize(lights.len(), placement.layer);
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

        let key = CellKey { layer, level: 0, square: intake.square(rows[0]) };
        let source = CellSource {
            key,
            error_m: 0.0,
            placements: &placements,
            models: &models,
            tags: &tag_names,
            lights: &lights,
            light_layers: &light_layers,
        };
        let records = store_cell(store, &source);
        stage.advance(rows.len() as u64);
        records
    };
    let starts_on = |layer: u32| config.layers.get(&layer_names[layer as usize]).copied().unwrap_or(true);
    let each = |rows: &[&Row]| {
        let cells = deal(rows.to_vec(), |row| layer_of(row), starts_on);
        Ok(cells.iter().map(|(layer, rows)| write(*layer, rows)).collect::<Result<Vec<_>>>()?.concat())
    };
    Partition { store, intake, each }.run()
}
