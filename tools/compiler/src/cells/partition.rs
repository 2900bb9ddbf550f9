//! Hands out the spilled rows square by square.
//!
//! A bucket that is too large for memory is spilled again: by square if it holds several, and otherwise by position. How a
//! square is cut depends on its own rows alone, so it is the same in every shard and after any change elsewhere.

use glam::{DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use super::{Intake, Row};
use crate::Result;
use crate::output::{BUCKETS, Spill, Store};
use crate::random::mix;

/// The most rows that one thread holds.
const MOST_ROWS: usize = 1 << 17;

/// After this many cuts by position, the remaining rows lie at nearly one point, and are split by GUID.
const MOST_CUTS: u32 = 6;

pub(super) struct Partition<'a, F> {
    pub store: &'a Store,
    pub intake: &'a Intake,
    /// Called with the rows of one square, in any order.
    pub each: F,
}

#[derive(Clone, Copy, Default)]
struct Depth {
    all: u64,
    by_position: u32,
}

impl<T: Send, F: Fn(&[&Row]) -> Result<Vec<T>> + Sync> Partition<'_, F> {
    pub fn run(&self) -> Result<Vec<T>> {
        self.spill(&self.intake.rows, Depth::default())
    }

    #[inline]
    fn key(&self, row: &Row) -> u64 {
        bytemuck::cast(self.intake.square(row))
    }

    fn spill(&self, spill: &Spill<Row>, depth: Depth) -> Result<Vec<T>> {
        let buckets = (0..BUCKETS).into_par_iter().with_max_len(1).map(|bucket| self.bucket(spill, bucket, depth));
        Ok(buckets.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn bucket(&self, spill: &Spill<Row>, bucket: usize, depth: Depth) -> Result<Vec<T>> {
        let count = spill.len(bucket);
        if count <= MOST_ROWS {
            let mut results = Vec::new();
            spill.visit(bucket, usize::MAX, |rows| {
                let mut squares = rustc_hash::FxHashMap::<_, Vec<&Row>>::default();
                rows.iter().for_each(|row| squares.entry(self.key(row)).or_default().push(row));
                squares.values().try_for_each(|square| (self.each)(square).map(|more| results.extend(more)))
            })?;
            return Ok(results);
        }

        let mut first = None;
        let mut mixed = false;
        let mut low = DVec2::INFINITY;
        let mut high = DVec2::NEG_INFINITY;
        let position = |row: &Row| DVec3::from(row.position).xy();
        spill.visit(bucket, MOST_ROWS / 2, |rows| {
            for row in rows {
                mixed |= *first.get_or_insert(self.key(row)) != self.key(row);
                low = low.min(position(row));
                high = high.max(position(row));
            }
            Ok(())
        })?;
        let across = (4 * count / MOST_ROWS).isqrt().clamp(2, 16);
        let finer = |row: &Row| {
            if mixed {
                mix(self.intake.square_hash(row) ^ mix(depth.all << 16)) as u8
            } else if depth.by_position < MOST_CUTS && low != high {
                let cell = ((position(row) - low) / (high - low) * across as f64)
                    .to_array()
                    .map(|at| (at as usize).min(across - 1));
                (cell[1] * across + cell[0]) as u8
            } else {
                (mix(self.intake.guid(row) ^ mix(depth.by_position.into())) % (across * across) as u64) as u8
            }
        };
        let again = Spill::new(self.store);
        spill.visit(bucket, MOST_ROWS / 2, |rows| again.add(rows, finer))?;
        self.spill(&again, Depth { all: depth.all + 1, by_position: depth.by_position + u32::from(!mixed) })
    }
}
