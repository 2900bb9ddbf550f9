//! What tools ask the manager about its last frame.

use timberline_format::{CellKey, CellRecord};
use timberline_scene::View;
use timberline_spatial::{DAabb, LEAF_ITEMS};

use super::PlacementsManager;
use super::cells::HeldCell;
use super::cull::{Scene, Sorter};
use crate::stream::Absent;
use crate::{Fate, Found};

/// What streaming has done with a square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellState {
    /// It is drawn whenever it is in view.
    Drawn,
    /// It is in memory: prefetched, or as a far cell whose finer ones are drawn.
    Held,
    /// It is needed, and on its way.
    Loading,
    /// It is needed, and the budget has no room for it.
    Shed,
    /// Its file is bad.
    Failed,
}

impl PlacementsManager {
    fn drawn(&self) -> impl Iterator<Item = &HeldCell> {
        self.selection.drawn.iter().filter(|drawn| !drawn.is_outgoing).map(|drawn| self.cells.get(drawn.place))
    }

    /// The cells, far ones included, that the last frame drew from, in any direction. The nearest come first.
    pub fn drawn_cells(&self) -> impl Iterator<Item = &CellRecord> {
        self.drawn().map(|held| &held.record)
    }

    /// The boxes of the leaves of those cells' quad-trees, in the same order.
    pub fn drawn_leaves(&self) -> impl Iterator<Item = DAabb> {
        self.drawn().map(|held| &held.loaded.cell).flat_map(|cell| {
            let firsts = (0..cell.len()).step_by(LEAF_ITEMS as usize);
            firsts.map(|first| DAabb::from(cell.tree().leaf_bounds(first)).translated(cell.origin()))
        })
    }

    /// The squares that are held or missed.
    pub fn cell_states(&self) -> impl Iterator<Item = (CellKey, CellState)> {
        let held = self.cells.iter().map(|held| {
            (held.record.key, if held.drawn_in == Some(self.cells.plan) { CellState::Drawn } else { CellState::Held })
        });
        held.chain(self.selection.absent.iter().map(|&(key, absent)| match absent {
            Absent::Failed => (key, CellState::Failed),
            Absent::Loading => (key, CellState::Loading),
            Absent::Shed => (key, CellState::Shed),
        }))
    }

    pub(crate) fn view(&self) -> Option<&View> {
        self.views.first()
    }

    /// What the last frame did with a placement in its view.
    pub(crate) fn fate(&self, found: &Found) -> Fate {
        let is_near = |held: &&HeldCell| held.record.reach.get().intersects(&found.bounds);
        let holder = self.drawn().filter(is_near).find_map(|held| {
            let has_it = |&item: &u32| held.loaded.cell.guid(item) == found.guid && !held.hidden.contains(&item);
            (0..held.loaded.cell.len()).find(has_it).zip(Some(held))
        });
        let (Some((item, held)), Some(view)) = (holder, self.view()) else {
            let above =
                std::iter::successors(Some(found.cell), |key| (key.level < CellKey::MAX_LEVEL).then(|| key.parent()));
            let reasons = self.selection.absent.iter().filter(|(key, _)| above.clone().any(|above| above == *key));
            return reasons.min_by_key(|(key, _)| key.level).map_or(Fate::TooSmall, |&(_, absent)| absent.into());
        };
        let scene = Scene { cells: &self.cells, tables: &self.tables, detail: self.detail, culler: self.culler };
        let kind = held.binding.kinds.get(usize::from(held.loaded.cell.kinds()[item as usize]));
        match kind.and_then(|kind| self.tables.target(kind.bucket)).map(|(set, model, _)| set.best_lod(model, 0)) {
            None => held.binding.models.map_or_else(Fate::from, |()| Fate::BadFile),
            Some(Err(absent)) => absent.into(),
            Some(Ok(_)) if Sorter::new(scene, view, held, held.loaded.cell.tree(), 0).drops(item) => Fate::TooSmall,
            Some(Ok(_)) => Fate::Listed,
        }
    }
}
