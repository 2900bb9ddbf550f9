//! What tools ask the manager about the first camera of its last frame.

use timberline_format::{CellKey, CellRecord};
use timberline_scene::View;
use timberline_scene::ranges::CullRules;
use timberline_spatial::{DAabb, LEAF_ITEMS};

use super::cells::{DrawnCell, HeldCell};
use super::cull::rules_of;
use super::manager::PlacementsManager;
use crate::managers::fate::Fate;
use crate::stream::Absent;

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
    fn drawn(&self) -> impl Iterator<Item = (&DrawnCell, &HeldCell)> {
        let drawn = self.streaming.selections.iter().take(1).flat_map(|selection| &selection.drawn);
        drawn.filter(|drawn| !drawn.is_outgoing).map(|drawn| (drawn, self.streaming.cells.get(drawn.slot)))
    }

    fn absent(&self) -> impl Iterator<Item = &(CellKey, Absent)> {
        self.streaming.selections.iter().take(1).flat_map(|selection| &selection.absent)
    }

    /// The cells, far ones included, that the last frame drew from, in any direction. The nearest come first.
    pub fn drawn_cells(&self) -> impl Iterator<Item = &CellRecord> {
        self.drawn().map(|(_, held)| &held.record)
    }

    /// The boxes of the leaves of those cells' quad-trees, in the same order.
    pub fn drawn_leaves(&self) -> impl Iterator<Item = DAabb> {
        self.drawn().map(|(_, held)| &held.loaded.cell).flat_map(|cell| {
            let firsts = (0..cell.len()).step_by(LEAF_ITEMS as usize);
            firsts.map(|first| DAabb::from(cell.tree().leaf_bounds(first)).translated(cell.origin()))
        })
    }

    /// The squares that are held or missed.
    pub fn cell_states(&self) -> impl Iterator<Item = (CellKey, CellState)> {
        let cells = &self.streaming.cells;
        let held = cells.iter().map(|(slot, held)| {
            let is_drawn = self.streaming.selections.first().is_some_and(|it| it.was_drawn_in(slot, cells.plan));
            (held.record.key, if is_drawn { CellState::Drawn } else { CellState::Held })
        });
        held.chain(self.absent().map(|&(key, absent)| match absent {
            Absent::Failed => (key, CellState::Failed),
            Absent::Loading => (key, CellState::Loading),
            Absent::Shed => (key, CellState::Shed),
        }))
    }

    pub(crate) fn view(&self) -> Option<&View> {
        self.culling.views.iter().find(|view| !view.is_shadow())
    }

    /// What the last frame did with a placement in its view, which the compiler put in the cell `key`.
    pub(crate) fn fate(&self, guid: u64, key: CellKey, bounds: &DAabb) -> Fate {
        let holder = self.drawn().filter(|(drawn, _)| drawn.reach.intersects(bounds)).find_map(|(drawn, held)| {
            let has_it = |&item: &u32| held.loaded.cell.guid(item) == guid && !held.hidden.contains(item);
            (0..held.loaded.cell.len()).find(has_it).map(|item| (item, drawn, held))
        });
        let (Some((item, drawn, held)), Some(view)) = (holder, self.view()) else {
            let above = std::iter::successors(Some(key), |key| (key.level < CellKey::MAX_LEVEL).then(|| key.parent()));
            let own =
                |absent: CellKey| if absent.is_shared() { CellKey { layer: key.layer, ..absent } } else { absent };
            let reasons = self.absent().filter(|(absent, _)| above.clone().any(|above| above == own(*absent)));
            return reasons.min_by_key(|(key, _)| key.level).map_or(Fate::TooSmall, |&(_, absent)| absent.into());
        };
        let cell = &held.loaded.cell;
        let rules = rules_of(held, drawn.fade, view, self.culling.detail);
        let least_kept = rules.least_kept_size(cell.tree().leaf_bounds(item).distance(rules.eye.into()));
        let is_tiny = rules.has(CullRules::DROPS_TINY) && i32::from(cell.sizes()[item as usize]) < least_kept;
        let kind = held.binding.kinds.get(usize::from(cell.kinds()[item as usize]));
        let target = kind.and_then(|kind| self.streaming.tables.model_of(kind.bucket));
        match target.map(|(set, model)| set.best_lod(model, 0)) {
            None => held.binding.models.map_or_else(Fate::from, |()| Fate::BadFile),
            Some(Err(absent)) => absent.into(),
            Some(Ok(_)) if is_tiny => Fate::TooSmall,
            Some(Ok(_)) => Fate::Listed,
        }
    }
}
