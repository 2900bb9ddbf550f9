//! A table from ids to 64-bit values, in scratch space.
//!
//! It is sorted in runs. A file that is itself sorted gives runs that do not overlap, so a look-up reads one block.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::{Result, Scratch};

const RUN_ENTRIES: usize = if cfg!(test) { 256 } else { 1 << 21 };
const BLOCK_ENTRIES: usize = 64;

/// An id and its value.
type Pair = [i64; 2];

struct Run {
    offset: u64,
    len: usize,
    /// The first id of each block.
    firsts: Vec<i64>,
    last: i64,
}

#[derive(Default)]
pub(super) struct Table {
    runs: Vec<Run>,
    waiting: Vec<Pair>,
}

/// The blocks that one reader has read, by their offsets.
#[derive(Default)]
pub(super) struct Blocks(FxHashMap<u64, Vec<Pair>>);

impl Table {
    pub fn insert(&mut self, scratch: &Scratch, id: i64, value: i64) -> Result<()> {
        self.waiting.push([id, value]);
        if self.waiting.len() == RUN_ENTRIES { self.flush(scratch) } else { Ok(()) }
    }

    /// Makes all that was inserted ready for look-ups.
    pub fn flush(&mut self, scratch: &Scratch) -> Result<()> {
        let mut pairs = std::mem::take(&mut self.waiting);
        pairs.sort_by_key(|&[id, _]| id);
        pairs.dedup_by_key(|&mut [id, _]| id);
        if let Some(&[last, _]) = pairs.last() {
            let firsts = pairs.iter().step_by(BLOCK_ENTRIES).map(|&[id, _]| id).collect();
            self.runs.push(Run {
                offset: scratch.append(bytemuck::cast_slice(&pairs))?,
                len: pairs.len(),
                firsts,
                last,
            });
        }
        Ok(())
    }

    /// The first value that was inserted for an id.
    pub fn get(&self, scratch: &Scratch, blocks: &mut Blocks, id: i64) -> Result<Option<i64>> {
        for run in self.runs.iter().filter(|run| (run.firsts[0]..=run.last).contains(&id)) {
            let first = (run.firsts.partition_point(|&first| first <= id) - 1) * BLOCK_ENTRIES;
            let block = match blocks.0.entry(run.offset + (first * size_of::<Pair>()) as u64) {
                Entry::Occupied(read) => read.into_mut(),
                Entry::Vacant(unread) => {
                    let mut pairs = vec![[0; 2]; BLOCK_ENTRIES.min(run.len - first)];
                    scratch.read(*unread.key(), bytemuck::cast_slice_mut(&mut pairs))?;
                    unread.insert(pairs)
                }
            };
            if let Ok(index) = block.binary_search_by_key(&id, |&[id, _]| id) {
                return Ok(Some(block[index][1]));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_in_any_order_are_found_across_runs() {
        let (scratch, mut table) = (Scratch::new("unused".into(), usize::MAX), Table::default());
        let id = |number: i64| number * 7919 % 2003 * 2 - 2000;
        (0..2003).for_each(|number| table.insert(&scratch, id(number), number).unwrap());
        table.insert(&scratch, id(5), -1).unwrap();
        table.flush(&scratch).unwrap();
        let get = |id| table.get(&scratch, &mut Blocks::default(), id).unwrap();
        assert!((0..2003).all(|number| get(id(number)) == Some(number) && get(id(number) + 1).is_none()));
    }
}
