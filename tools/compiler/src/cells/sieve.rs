//! Holds back the rows that an edit may be about.
//!
//! A row's GUID is known only once its whole source is read, and by then the row would lie in the spill of its old square,
//! or in another shard. So these few rows wait until all sources are read.

use std::collections::BTreeSet;
use std::sync::Mutex;

use rustc_hash::FxHashSet;
use timberline_format::{Edits, Was};

use super::Row;

/// Picks out the rows that edits may be about.
#[derive(Default)]
pub(crate) struct Sieve {
    guids: FxHashSet<u64>,
    /// The decimetre squares around each `was`. They catch targets that repeat an id, or whose row number has changed.
    spots: FxHashSet<[i64; 2]>,
    held: Mutex<Vec<Row>>,
    /// The source, row and part of each held row whose z came from the ground.
    grounded: Mutex<FxHashSet<(u16, u32, u16)>>,
}

pub(super) fn spot(x: f64, y: f64) -> [i64; 2] {
    [(x * 10.0) as i64, (y * 10.0) as i64]
}

/// The squares in which the target of `was` may lie.
pub(super) fn spots_around(was: &Was) -> BTreeSet<[i64; 2]> {
    let [x, y, _] = was.position;
    let reach_m = 2.0 * Was::TOLERANCE_M;
    [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]]
        .map(|[east, north]| spot(x + east * reach_m, y + north * reach_m))
        .into()
}

impl Sieve {
    pub fn new(edits: &Edits) -> Self {
        let remembered = edits.values().filter_map(|edit| edit.was.as_ref());
        Self {
            guids: edits.keys().copied().collect(),
            spots: remembered.flat_map(spots_around).collect(),
            held: Mutex::default(),
            grounded: Mutex::default(),
        }
    }

    pub(super) fn catches(&self, row: &Row) -> bool {
        row.model != Row::LIGHT
            && (self.guids.contains(&row.guid) || self.spots.contains(&spot(row.position[0], row.position[1])))
    }

    /// Notes that a row has no z of its own. Edits then ignore its z.
    #[inline]
    pub fn note_grounded(&self, row: &Row) {
        if !self.guids.is_empty() && self.catches(row) {
            self.grounded.lock().unwrap().insert((row.source, row.row, row.part));
        }
    }

    pub(super) fn is_grounded(&self, row: &Row) -> bool {
        self.grounded.lock().unwrap().contains(&(row.source, row.row, row.part))
    }

    /// Gives the held rows, and lets all further ones pass.
    pub(super) fn release(&mut self) -> Vec<Row> {
        self.guids.clear();
        std::mem::take(self.held.get_mut().unwrap())
    }

    /// Takes those that it catches out of `rows`.
    pub(super) fn sift(&self, rows: &mut Vec<Row>) {
        if !self.guids.is_empty() {
            let mut caught: Vec<_> = rows.extract_if(.., |row| self.catches(row)).collect();
            self.held.lock().unwrap().append(&mut caught);
        }
    }
}
