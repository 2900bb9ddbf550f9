//! The cells that hold what has been edited since the compile. They are in memory already, so they bypass the streamer
//! and are drawn in the very frame of the edit.

use std::sync::Arc;

use glam::DVec3;
use timberline_format::{CellRecord, EncodedCell};
use timberline_scene::{Frame, RendererHandle};

use super::cells::{Cells, DrawnCell, HeldCell, LoadedCell};
use super::hidden::Hidden;
use crate::edits::Overrides;
use crate::stream::{Priority, Stream};

const PRIORITY: Priority = Priority { needed: true, px: 1e6 };

#[derive(Default)]
pub(super) struct Edited {
    pub overrides: Arc<Overrides>,
    has_tables: bool,
    loaded: Vec<(CellRecord, Arc<LoadedCell>)>,
    /// The renderer that has the cells.
    renderer: Option<RendererHandle>,
}

impl Edited {
    /// Takes on the latest edits. True if that changes anything.
    pub fn follow(&mut self, latest: Arc<Overrides>, frame: &mut Frame<'_>, cells: &mut Cells) -> bool {
        let has_tables = frame.detail.ranges;
        let is_uploaded = self.has_tables == has_tables && self.renderer.as_ref() == Some(frame.resources.handle());
        if is_uploaded && Arc::ptr_eq(&self.overrides, &latest) {
            return false;
        }
        if !is_uploaded {
            self.withdraw();
        }
        let mut old = std::mem::take(&mut self.loaded);
        for EncodedCell { record, cell, .. } in &latest.cells {
            let kept = old.iter().position(|it| it.0 == *record);
            let loaded = kept.map(|index| old.swap_remove(index).1).unwrap_or_else(|| {
                let parsed = LoadedCell::parse(&cell.checked(), has_tables).expect("it was just encoded");
                parsed.payloads.into_iter().for_each(|payload| frame.resources.offer(payload));
                Arc::new(LoadedCell { is_edited: true, ..parsed.value })
            });
            cells.hold(record, loaded.clone(), PRIORITY);
            self.loaded.push((*record, loaded));
        }
        old.iter().for_each(|(_, loaded)| frame.resources.withdraw(loaded.id));
        self.overrides = latest;
        self.has_tables = has_tables;
        self.renderer = Some(frame.resources.handle().clone());
        true
    }

    fn withdraw(&mut self) {
        let Some(renderer) = &self.renderer else { return };
        self.loaded.drain(..).for_each(|(_, loaded)| renderer.withdraw(loaded.id));
    }

    /// Keeps its cells through a plan, and appends those to draw.
    pub fn hold(&self, stream: &Stream<'_>, eye: DVec3, cells: &mut Cells, drawn: &mut Vec<DrawnCell>) {
        for (record, loaded) in self.loaded.iter().filter(|(record, _)| stream.is_layer_enabled(record.key.layer)) {
            let slot = cells.hold(record, loaded.clone(), PRIORITY);
            drawn.push(DrawnCell::new(record, slot, record.reach.get().distance(eye) as f32));
        }
    }

    /// Brings a compiled cell's list of what is not to be drawn up to date.
    pub fn mask(&self, held: &mut HeldCell) {
        let (version, cell) = (self.overrides.hidden_version, &held.loaded.cell);
        if !held.loaded.is_edited && held.hidden_version.replace(version) != Some(version) {
            let records = cell.instances().records();
            let hides = |item| !held.shows(cell.layer(item)) || self.overrides.hides(records[item as usize].guid());
            held.hidden = Hidden::new(cell.len(), hides);
        }
    }
}

impl Drop for Edited {
    fn drop(&mut self) {
        self.withdraw();
    }
}
