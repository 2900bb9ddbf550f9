//! The parts of a landscape that depend on what is placed on it. They are made from the stored cells, so they come out
//! the same after a merge of shards.

use timberline_format::landscape::Landscape;
use timberline_format::{CellRecord, Description, EditLog};

use super::{canopy, obstacles, sinks};
use crate::Result;
use crate::output::Store;

/// Replaces the landscape that `description` names with one that knows of the cells' objects and of edited plants,
/// and whose tiles are in pages. Until then its root lists every tile.
pub(crate) fn finish_landscape(store: &Store, description: &mut Description, cells: &[CellRecord]) -> Result<()> {
    let settings = &mut description.settings;
    let Some(file) = settings.landscape else { return Ok(()) };
    let mut landscape = Landscape::read(&store.read(&file)?)?;
    let Some(terrain) = &mut landscape.terrain else { return Ok(()) };
    if let Some(log) = settings.edits {
        let log = EditLog::read(&store.read(&log)?)?;
        landscape.uprooted = log.originals().filter(|(_, it)| it.layer.is_none()).map(|(guid, _)| guid).collect();
    }
    obstacles::add(store, terrain, cells)?;
    sinks::add(store, terrain, cells)?;
    if let Some(canopy) = &landscape.canopy {
        let layers: Vec<_> = description.layers.iter().map(|layer| layer.enabled).collect();
        canopy::add(store, terrain, (canopy, &landscape.scatters), &layers)?;
    }
    terrain.prune();
    terrain.split_into_pages(|page| store.put(&page))?;
    settings.landscape = Some(store.put(&landscape.encode())?);
    Ok(())
}
