//! The pool of instance records: pages on four shelves, each one buffer.
//!
//! Shaders find a page through the draw list's page table, so a page can move. The pool grows and shrinks by replacing
//! one shelf at a time, and so never needs room for a second copy of itself.

use rustc_hash::FxHashMap;
use timberline_gpu::{Binding, Buffer, Encoder, Error, Heap, Memory, Result};
use timberline_scene::{DrawList, Instance, ResourceId};

const PAGE_RECORDS: u32 = DrawList::PAGE_RECORDS;
pub(super) const PAGE_BYTES: u64 = PAGE_RECORDS as u64 * size_of::<Instance>() as u64;
const SHELVES: usize = 4;
const MAX_SHELF_PAGES: u64 = Buffer::MAX_BINDING_BYTES / PAGE_BYTES;
const MIN_GROWTH_PAGES: u64 = 8;

/// A page, as `instance.wgsl` names it: its shelf in the top two bits, then the index of its first record.
type Place = u32;

fn shelf_of(place: Place) -> usize {
    (place >> 30) as usize
}

fn offset_of(place: Place) -> u64 {
    u64::from(place & 0x3fff_ffff) * size_of::<Instance>() as u64
}

/// How many of `places` follow the first without a gap.
fn run_length(places: &[Place]) -> usize {
    1 + places.windows(2).take_while(|pair| pair[1] == pair[0] + PAGE_RECORDS).count()
}

pub(crate) struct Shelves {
    shelves: [Option<Buffer>; SHELVES],
    /// Bound in place of a shelf that is missing.
    stand_in: Buffer,
    /// From the highest to the lowest, whenever pages are taken.
    free: Vec<Place>,
    /// `None` is the block that is being uploaded.
    blocks: FxHashMap<Option<ResourceId>, Vec<Place>>,
}

impl Shelves {
    pub fn new(working_heap: &Heap) -> Result<Self> {
        let stand_in = working_heap.buffer(PAGE_BYTES, Memory::Device)?;
        Ok(Self { shelves: Default::default(), stand_in, free: Vec::new(), blocks: FxHashMap::default() })
    }

    pub fn bindings(&self) -> [Binding<'_>; SHELVES] {
        self.shelves.each_ref().map(|shelf| Binding::Buffer(shelf.as_ref().unwrap_or(&self.stand_in).whole()))
    }

    /// The pages of a block; none if it has not arrived.
    pub fn places(&self, id: ResourceId) -> &[Place] {
        self.blocks.get(&Some(id)).map_or(&[], Vec::as_slice)
    }

    fn pages(&self, shelf: usize) -> u64 {
        self.shelves[shelf].as_ref().map_or(0, |buffer| buffer.size_bytes() / PAGE_BYTES)
    }

    fn total_pages(&self) -> u64 {
        (0..SHELVES).map(|shelf| self.pages(shelf)).sum()
    }

    /// Takes pages for the block that is about to be uploaded.
    pub(super) fn open(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, size_bytes: u64) -> Result<()> {
        let count = size_bytes.div_ceil(PAGE_BYTES) as usize;
        if count > self.free.len() && (count - self.free.len()) as u64 > heap.room_bytes() / PAGE_BYTES {
            return Err(Error::OverLimit);
        }
        while self.free.len() < count {
            self.grow(encoder, heap, (count - self.free.len()) as u64)?;
        }
        self.free.sort_unstable_by(|a, b| b.cmp(a));
        self.blocks.insert(None, self.free.drain(self.free.len() - count..).rev().collect());
        Ok(())
    }

    /// Where the open block continues after `done_bytes`, and for how many bytes without a gap.
    pub(super) fn destination(&self, done_bytes: u64) -> (&Buffer, u64, u64) {
        let (places, within) = (&self.blocks[&None][(done_bytes / PAGE_BYTES) as usize..], done_bytes % PAGE_BYTES);
        let shelf = self.shelves[shelf_of(places[0])].as_ref().expect("a page keeps its shelf");
        (shelf, offset_of(places[0]) + within, run_length(places) as u64 * PAGE_BYTES - within)
    }

    /// Gives the open block its id.
    pub(super) fn close(&mut self, id: ResourceId) {
        self.remove(Some(id));
        let places = self.blocks.remove(&None).expect("a block is open");
        self.blocks.insert(Some(id), places);
    }

    pub(super) fn remove(&mut self, id: Option<ResourceId>) {
        self.free.extend(self.blocks.remove(&id).into_iter().flatten());
    }

    fn grow(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, missing: u64) -> Result<()> {
        let room = heap.room_bytes() / PAGE_BYTES;
        let wanted = (self.total_pages() / 2).max(MIN_GROWTH_PAGES).min(room / 4).max(missing);
        let smallest = (0..SHELVES).min_by_key(|&shelf| self.pages(shelf)).expect("there are shelves");
        // A shelf is replaced while the old one still exists. Under a limit, growing the largest that still can keeps
        // the others small enough to grow when little room is left.
        let fits = |&shelf: &usize| self.pages(shelf) + wanted <= room.min(MAX_SHELF_PAGES);
        let largest = (0..SHELVES).filter(fits).max_by_key(|&shelf| self.pages(shelf));
        let shelf = largest.filter(|_| heap.limit_bytes().is_some()).unwrap_or(smallest);
        let pages = (self.pages(shelf) + wanted).min(room).min(MAX_SHELF_PAGES);
        if pages <= self.pages(shelf) {
            return Err(Error::OverLimit);
        }
        self.replace(encoder, heap, shelf, pages)
    }

    /// True if over half of the pool is free.
    pub(super) fn is_slack(&self) -> bool {
        self.free.len() as u64 > self.total_pages() / 2 + MIN_GROWTH_PAGES
            || self.blocks.is_empty() && !self.free.is_empty()
    }

    /// Gives some free pages back, if it can.
    pub(super) fn shrink(&mut self, encoder: &mut Encoder<'_>, heap: &Heap) -> Result<()> {
        let free = self.free.len() as u64;
        let existing = (0..SHELVES).filter(|&shelf| self.pages(shelf) > 0);
        let spare = existing.clone().filter(|&shelf| self.pages(shelf) <= free).max_by_key(|&shelf| self.pages(shelf));
        let shrunk = match (spare, existing.min_by_key(|&shelf| self.pages(shelf))) {
            (Some(shelf), _) => self.replace(encoder, heap, shelf, 0),
            (None, Some(shelf)) if free >= MIN_GROWTH_PAGES => {
                self.replace(encoder, heap, shelf, self.pages(shelf) - free)
            }
            _ => Ok(()),
        };
        if matches!(shrunk, Err(Error::OverLimit)) { Ok(()) } else { shrunk }
    }

    /// Swaps a shelf for one of `pages` pages, and moves what was on it to any free pages.
    fn replace(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, shelf: usize, pages: u64) -> Result<()> {
        let new = (pages > 0).then(|| heap.buffer(pages * PAGE_BYTES, Memory::Device)).transpose()?;
        let old = std::mem::replace(&mut self.shelves[shelf], new);
        self.free.retain(|&place| shelf_of(place) != shelf);
        self.free.extend((0..pages as u32).map(|page| (shelf as u32) << 30 | (page * PAGE_RECORDS)));
        self.free.sort_unstable_by(|a, b| b.cmp(a));
        let Some(old) = old else { return Ok(()) };

        let moving = self.blocks.values_mut().flatten().filter(|place| shelf_of(**place) == shelf);
        let mut moving: Vec<_> = moving.collect();
        moving.sort_unstable();
        let mut take = || self.free.pop().expect("the caller has counted the free pages");
        let moves: Vec<_> = moving.into_iter().map(|place| (std::mem::replace(place, take()), *place)).collect();
        for run in moves.chunk_by(|a, b| (a.0 + PAGE_RECORDS, a.1 + PAGE_RECORDS) == *b) {
            let (from, to) = (offset_of(run[0].0), run[0].1);
            let target = self.shelves[shelf_of(to)].as_ref().expect("a free page keeps its shelf");
            encoder.copy_buffer(old.slice(from..from + run.len() as u64 * PAGE_BYTES), target, offset_of(to));
        }
        Ok(())
    }
}
