//! `info`.

use std::cmp::Reverse;
use std::path::PathBuf;

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use serde_json::{Value, json};
use timberline_format::landscape::Landscape;
use timberline_format::{CellRecord, Index, ModelCost};

use crate::args::SourceArgs;
use crate::output::{Result, bounds_json, escaped, fail_on, print};

/// How many of the costliest cells and models are listed.
const LISTED: usize = 5;

#[derive(Args)]
pub struct Info {
    /// A compiled world, its http(s) address, or a source to compile first
    world: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: SourceArgs,
}

struct Facts<'a> {
    index: &'a Index,
    format_version: u32,
    total_bytes: u64,
    /// The costliest first, as are the models.
    cells: Vec<CellRecord>,
    models: Vec<ModelCost>,
    landscape: Option<Landscape>,
}

impl Info {
    pub fn run(self) -> Result {
        let files = self.sources.files(&self.world)?;
        let index_file = files.open_index()?;
        let index = Index::read(&index_file)?;
        let survey = files.survey(&index);
        fail_on(&survey.errors, "so the world cannot be described")?;
        let read = |file| Landscape::read(&files.open(&file)?);
        let mut facts = Facts {
            index: &index,
            format_version: index_file.version(),
            total_bytes: survey.bytes() + index_file.length_bytes(),
            cells: survey.cells,
            models: survey.models,
            landscape: index.description.settings.landscape.map(read).transpose()?,
        };
        facts.cells.retain(|cell| cell.key.level == 0);
        facts.cells.sort_by_key(|cell| Reverse(cell.file.bytes));
        facts.models.sort_by_key(|model| Reverse((model.placements.saturating_mul(model.triangles), model.bytes)));
        if self.json { print(facts.json()) } else { print(facts.text().join("\n")) }
    }
}

impl Facts<'_> {
    fn layer(&self, cell: &CellRecord) -> &str {
        self.index.description.layers.get(cell.key.layer as usize).map_or("(several)", |layer| &layer.name)
    }

    fn trees(&self) -> u64 {
        let forests = self.landscape.iter().flat_map(|it| &it.scatters).filter(|scatter| scatter.range_m.is_none());
        forests.fold(0, |sum, forest| sum.saturating_add(forest.plants))
    }

    fn json(&self) -> Value {
        let Index { totals, description, .. } = self.index;
        let cell = |cell: &CellRecord| json!({ "layer": self.layer(cell), "square": cell.key.square, "placements": cell.placements, "bytes": cell.file.bytes });
        let model = |it: &ModelCost| json!({ "name": it.name, "placements": it.placements, "triangles": it.triangles, "lods": it.lods, "bytes": it.bytes });
        let terrain = self.landscape.as_ref().filter(|it| !it.flat).and_then(|it| it.terrain.as_ref());
        json!({
            "format_version": self.format_version,
            "placements": totals.placements,
            "cells": totals.cells,
            "far_cells": totals.far_cells,
            "models": self.models.len(),
            "lights": totals.lights,
            "procedural_trees": self.trees(),
            "bounds": bounds_json(&self.index.bounds()),
            "bytes": { "total": self.total_bytes, "cells": totals.cell_bytes },
            "origin": description.settings.origin_deg.map(|[lon, lat]| json!({ "lon": lon, "lat": lat })),
            "credit": description.settings.credit(),
            "terrain": terrain.map(|it| json!({ "samples": it.grid.samples, "spacing": it.grid.spacing_m })),
            "layers": description.layers.iter().map(|it| json!({ "name": it.name, "enabled": it.enabled })).collect::<Value>(),
            "costliest_cells": self.cells.iter().take(LISTED).map(cell).collect::<Value>(),
            "costliest_models": self.models.iter().take(LISTED).map(model).collect::<Value>(),
        })
    }

    fn text(&self) -> Vec<String> {
        let Index { totals, description, .. } = self.index;
        let mut lines = Vec::new();
        let mut row = |name: &str, value: String| lines.push(format!("{name:<12}{value}"));
        row("format", format!("version {}", self.format_version));
        row(
            "placements",
            format!("{} of {} models", HumanCount(totals.placements), HumanCount(self.models.len() as u64)),
        );
        row("lights", HumanCount(totals.lights).to_string());
        row(
            "cells",
            format!(
                "{} of {} m, and {} far cells",
                HumanCount(totals.cells),
                description.cell_size_m,
                HumanCount(totals.far_cells)
            ),
        );
        row(
            "size",
            format!("{}, of which {} in cells", DecimalBytes(self.total_bytes), DecimalBytes(totals.cell_bytes)),
        );
        let bounds = self.index.bounds();
        if !bounds.is_empty() {
            row("bounds", format!("{:.1} to {:.1}", bounds.min, bounds.max));
        }
        if let Some([lon, lat]) = description.settings.origin_deg {
            row("origin", format!("lon {lon}, lat {lat}"));
        }
        match self.landscape.as_ref().map(|it| it.terrain.as_ref().filter(|_| !it.flat).map(|terrain| terrain.grid)) {
            Some(Some(grid)) => row(
                "terrain",
                format!("{} by {} samples, {:.1} m apart", grid.samples[0], grid.samples[1], grid.spacing_m),
            ),
            Some(None) => row("terrain", "level".into()),
            None => {}
        }
        description.settings.credits.iter().for_each(|credit| row("credit", escaped(credit)));
        if self.trees() > 0 {
            row("forests", format!("about {} trees", HumanCount(self.trees())));
        }
        let layers = description.layers.iter().map(|it| escaped(&it.name) + if it.enabled { "" } else { " (off)" });
        if layers.len() > 0 {
            row("layers", layers.collect::<Vec<_>>().join(", "));
        }

        lines.extend(self.cells.first().map(|_| "\nCostliest cells".into()));
        lines.extend(self.cells.iter().take(LISTED).map(|cell| {
            let size = DecimalBytes(cell.file.bytes.into()).to_string();
            let placements = HumanCount(cell.placements.into());
            format!(
                "  {size:>10}  {placements} placements around {:.0} in {}",
                cell.bounds.get().center().truncate(),
                escaped(self.layer(cell))
            )
        }));
        lines.extend(self.models.first().map(|_| "\nCostliest models".into()));
        lines.extend(self.models.iter().take(LISTED).map(|model| {
            let size = DecimalBytes(model.bytes).to_string();
            let [placements, triangles] = [model.placements, model.triangles].map(HumanCount);
            format!(
                "  {size:>10}  {}: {placements} placements of {triangles} triangles, {} LODs",
                escaped(&model.name),
                model.lods
            )
        }));
        lines
    }
}
