//! Finds the ids that a source uses more than once, without holding all its ids in memory.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::cells::{Repeats, Row};
use crate::error::counted;
use crate::output::{BUCKETS, Spill, Store};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Id {
    guid: u64,
    row: u32,
    part: u32,
}

pub(crate) struct Ids(Spill<Id>);

impl Ids {
    pub fn new(store: &Store) -> Self {
        Self(Spill::new(store))
    }

    pub fn add(&self, rows: &[Row]) -> Result<()> {
        let ids: Vec<_> = rows.iter().map(|row| Id { guid: row.guid, row: row.row, part: row.part.into() }).collect();
        self.0.add(&ids, |id| (id.guid >> 56) as u8)
    }

    /// The repeated ids, and a warning unless they are only those of the points within one feature.
    pub fn repeats(self, noun: &str) -> Result<(Repeats, Option<Error>)> {
        let in_bucket = |bucket| {
            let mut repeats = Vec::new();
            let mut pairs = Vec::new();
            self.0.visit(bucket, usize::MAX, |ids| {
                if may_repeat(ids) {
                    ids.sort_unstable();
                    for same in ids.chunk_by(|a, b| a.guid == b.guid) {
                        repeats
                            .extend(same.iter().zip(0..).skip(1).map(|(id, repeat)| (id.row, id.part as u16, repeat)));
                        pairs.extend(
                            same.iter().find(|id| id.row != same[0].row).map(|second| (second.row, same[0].row)),
                        );
                    }
                }
                Ok(())
            })?;
            Ok((repeats, (pairs.len() as u64, pairs.into_iter().min())))
        };
        let (repeats, pairs): (Vec<_>, Vec<_>) = (0..BUCKETS).into_par_iter().map(in_bucket).collect::<Result<_>>()?;
        let warning = pairs.iter().filter_map(|&(_, first)| first).min().map(|(second, first)| {
            let ids = counted(pairs.iter().map(|&(count, _)| count).sum(), "repeated id");
            Error::new(format!("{ids} (the first: {noun}s {first} and {second}); each {noun} keeps a GUID of its own"))
        });
        Ok((Repeats::new(repeats.concat()), warning))
    }
}

/// Most tables repeat nothing, and a set shows that in a fraction of the time of a sort.
fn may_repeat(ids: &[Id]) -> bool {
    let mut seen = rustc_hash::FxHashSet::with_capacity_and_hasher(ids.len().min(1 << 20), Default::default());
    !ids.iter().all(|id| seen.insert(id.guid))
}
