//! The last steps of every compile, merge and generation: from stored cells to a whole world.

use std::path::Path;

use timberline_format::{CellRecord, Description, Index};

use crate::cells::add_far_cells;
use crate::landscape::finish_landscape;
use crate::options::{CompileOptions, Report};
use crate::output::Store;
use crate::progress::Reporter;
use crate::source_list::SourceList;
use crate::{Error, Result, camera, origin, shard};

/// A world whose assets and cells of level 0 are stored.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Draft {
    pub description: Description,
    pub cells: Vec<CellRecord>,
    pub skipped_rows: u64,
    pub default_origin: Option<[f64; 2]>,
    pub sources: SourceList,
    pub warnings: Vec<String>,
}

pub(crate) fn on_threads<T: Send>(options: &CompileOptions, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.unwrap_or(0).min(1024)).build();
    pool.map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?.install(work)
}

/// Locks the folder, gets a draft, and makes that the folder's world.
pub(crate) fn build_world(
    output: &Path,
    options: &CompileOptions,
    reporter: Reporter,
    draft: impl FnOnce(&Store) -> Result<Draft> + Send,
) -> Result<Report> {
    let store = Store::open(output, false, reporter)?;
    let built = on_threads(options, || {
        let mut draft = draft(&store)?;
        if let Some((chosen, earlier)) = draft.default_origin.zip(origin::of_world(output)).filter(|(a, b)| a != b) {
            let [chosen, earlier] = [chosen, earlier].map(origin::line);
            draft
                .warnings
                .push(format!("the origin has moved from {earlier} to {chosen}, so cameras and edits no longer fit"));
        }
        if draft.description.settings.camera.is_none() {
            draft.description.settings.camera = camera::choose(&store, &draft.description, &draft.cells)?;
        }
        finish_landscape(&store, &mut draft.description, &draft.cells)?;
        add_far_cells(&store, &mut draft.cells, &draft.description, reporter)?;
        reporter.stage("writing the index", 0);
        let report = draft.report(&store);
        draft.sources.write(&store)?;
        store.commit(&Index::build(output, draft.description, draft.cells, |file| store.put(file).map(drop))?)?;
        shard::remove_lists(output);
        Ok(report)
    });
    built.inspect_err(|_| store.roll_back())
}

impl Draft {
    pub fn report(&self, store: &Store) -> Report {
        let near = || self.cells.iter().filter(|cell| cell.key.level == 0);
        Report {
            placements: near().map(|cell| u64::from(cell.placements)).sum(),
            skipped_rows: self.skipped_rows,
            cells: near().count() as u64,
            far_cells: (self.cells.len() - near().count()) as u64,
            cells_written: store.cells_written(),
            assets_baked: store.assets_baked(),
            default_origin: self.default_origin,
            warnings: self.warnings.clone(),
        }
    }
}
