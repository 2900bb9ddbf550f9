//! The pool of instance records: pages in four buffers.
//!
//! Shaders find a page through the draw list's page table, so a page can move. The pool grows and shrinks by replacing
//! one buffer at a time, and so never needs memory for a second copy of itself.

use rustc_hash::FxHashMap;
use timberline_gpu::{Binding, Buffer, Encoder, Error, Gpu, Heap, Memory, Result};
use timberline_scene::{DrawList, Instance, ResourceId};

const PAGE_RECORDS: u32 = DrawList::PAGE_RECORDS;
pub(super) const PAGE_BYTES: u64 = PAGE_RECORDS as u64 * size_of::<Instance>() as u64;
const BUFFERS: usize = 4;
const MIN_GROWTH_PAGES: u64 = 8;

/// A page, as `instance.wgsl` names it: its buffer in the top two bits, then the index of its first record.
type PageLocation = u32;

fn buffer_of(location: PageLocation) -> usize {
    (location >> 30) as usize
}

fn offset_of(location: PageLocation) -> u64 {
    u64::from(location & 0x3fff_ffff) * size_of::<Instance>() as u64
}

/// How many of `locations` follow the first without a gap.
fn run_length(locations: &[PageLocation]) -> usize {
    1 + locations.windows(2).take_while(|pair| pair[1] == pair[0] + PAGE_RECORDS).count()
}

pub(crate) struct InstancePool {
    buffers: [Option<Buffer>; BUFFERS],
    max_buffer_pages: u64,
    /// Bound instead of a buffer that is missing.
    placeholder: Buffer,
    /// The free pages. They are sorted from the highest to the lowest before any are taken.
    free: Vec<PageLocation>,
    /// The pages of each block. `None` is the block that is being uploaded.
    blocks: FxHashMap<Option<ResourceId>, Vec<PageLocation>>,
}

impl InstancePool {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let placeholder = gpu.heap().buffer(PAGE_BYTES, Memory::Device)?;
        Ok(Self {
            buffers: Default::default(),
            max_buffer_pages: gpu.info().max_binding_bytes / PAGE_BYTES,
            placeholder,
            free: Vec::new(),
            blocks: FxHashMap::default(),
        })
    }

    pub fn bindings(&self) -> [Binding<'_>; BUFFERS] {
        self.buffers.each_ref().map(|buffer| Binding::Buffer(buffer.as_ref().unwrap_or(&self.placeholder).whole()))
    }

    /// The pages of a block; none if it has not arrived.
    pub fn locations(&self, id: ResourceId) -> &[PageLocation] {
        self.blocks.get(&Some(id)).map_or(&[], Vec::as_slice)
    }

    fn pages(&self, index: usize) -> u64 {
        self.buffers[index].as_ref().map_or(0, |buffer| buffer.size_bytes() / PAGE_BYTES)
    }

    fn total_pages(&self) -> u64 {
        (0..BUFFERS).map(|index| self.pages(index)).sum()
    }

    /// False if a block of this size would take the pool past what its buffers can address.
    pub(super) fn can_address(&self, size_bytes: u64) -> bool {
        let used_pages = self.total_pages() - self.free.len() as u64;
        used_pages + size_bytes.div_ceil(PAGE_BYTES) <= BUFFERS as u64 * self.max_buffer_pages
    }

    /// Takes pages for the block that is about to be uploaded.
    pub(super) fn open(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, size_bytes: u64) -> Result<()> {
        let count = size_bytes.div_ceil(PAGE_BYTES) as usize;
        if count > self.free.len() && (count - self.free.len()) as u64 > heap.free_bytes() / PAGE_BYTES {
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
        let locations = &self.blocks[&None][(done_bytes / PAGE_BYTES) as usize..];
        let within = done_bytes % PAGE_BYTES;
        let buffer = self.buffers[buffer_of(locations[0])].as_ref().expect("a page keeps its buffer");
        (buffer, offset_of(locations[0]) + within, run_length(locations) as u64 * PAGE_BYTES - within)
    }

    /// Gives the open block its id.
    pub(super) fn close(&mut self, id: ResourceId) {
        self.remove(Some(id));
        let locations = self.blocks.remove(&None).expect("a block is open");
        self.blocks.insert(Some(id), locations);
    }

    pub(super) fn remove(&mut self, id: Option<ResourceId>) {
        self.free.extend(self.blocks.remove(&id).into_iter().flatten());
    }

    fn grow(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, missing: u64) -> Result<()> {
        let available = heap.free_bytes() / PAGE_BYTES;
        let wanted = (self.total_pages() / 2).max(MIN_GROWTH_PAGES).min(available / 4).max(missing);
        let smallest = (0..BUFFERS).min_by_key(|&index| self.pages(index)).expect("there are buffers");
        // A buffer is replaced while the old one still exists. Near the limit, growing the largest that still can keeps
        // the others small enough to grow when little memory is left.
        let fits = |&index: &usize| self.pages(index) + wanted <= available.min(self.max_buffer_pages);
        let largest = (0..BUFFERS).filter(fits).max_by_key(|&index| self.pages(index));
        let index = largest.filter(|_| available < 4 * (self.total_pages() + wanted)).unwrap_or(smallest);
        let pages = (self.pages(index) + wanted).min(available).min(self.max_buffer_pages);
        if pages <= self.pages(index) {
            return Err(Error::OverLimit);
        }
        self.replace(encoder, heap, index, pages)
    }

    /// True if over half of the pool is free.
    pub(super) fn is_slack(&self) -> bool {
        self.free.len() as u64 > self.total_pages() / 2 + MIN_GROWTH_PAGES
            || self.blocks.is_empty() && !self.free.is_empty()
    }

    /// Gives some free pages back, if it can.
    pub(super) fn shrink(&mut self, encoder: &mut Encoder<'_>, heap: &Heap) -> Result<()> {
        let free = self.free.len() as u64;
        let existing = (0..BUFFERS).filter(|&index| self.pages(index) > 0);
        let spare = existing.clone().filter(|&index| self.pages(index) <= free).max_by_key(|&index| self.pages(index));
        let shrunk = match (spare, existing.min_by_key(|&index| self.pages(index))) {
            (Some(index), _) => self.replace(encoder, heap, index, 0),
            (None, Some(index)) if free >= MIN_GROWTH_PAGES => {
                self.replace(encoder, heap, index, self.pages(index) - free)
            }
            _ => Ok(()),
        };
        if matches!(shrunk, Err(Error::OverLimit | Error::OutOfMemory)) { Ok(()) } else { shrunk }
    }

    /// Swaps a buffer for one of `pages` pages, and moves what was in it to any free pages.
    fn replace(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, index: usize, pages: u64) -> Result<()> {
        let new = (pages > 0).then(|| heap.buffer(pages * PAGE_BYTES, Memory::Device)).transpose()?;
        let old = std::mem::replace(&mut self.buffers[index], new);
        self.free.retain(|&location| buffer_of(location) != index);
        self.free.extend((0..pages as u32).map(|page| (index as u32) << 30 | (page * PAGE_RECORDS)));
        self.free.sort_unstable_by(|a, b| b.cmp(a));
        let Some(old) = old else { return Ok(()) };

        let moving = self.blocks.values_mut().flatten().filter(|location| buffer_of(**location) == index);
        let mut moving: Vec<_> = moving.collect();
        moving.sort_unstable();
        let mut take = || self.free.pop().expect("the caller has counted the free pages");
        let moves: Vec<_> =
            moving.into_iter().map(|location| (std::mem::replace(location, take()), *location)).collect();
        for run in moves.chunk_by(|a, b| (a.0 + PAGE_RECORDS, a.1 + PAGE_RECORDS) == *b) {
            let from = offset_of(run[0].0);
            let to = run[0].1;
            let target = self.buffers[buffer_of(to)].as_ref().expect("a free page keeps its buffer");
            encoder.copy_buffer(old.slice(from..from + run.len() as u64 * PAGE_BYTES), target, offset_of(to));
        }
        Ok(())
    }
}
