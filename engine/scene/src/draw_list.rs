//! Linear draw lists: what a parser emits.

use std::ops::Range;

use bytemuck::Pod;
use glam::DVec3;
use timberline_spatial::Aabb;

use crate::ranges::InstanceRange;
use crate::{BatchKind, InstanceRef, InstancesId, MaterialId, MeshId, MeshPart};

/// The address of a block's first instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockBase(u32);

impl BlockBase {
    /// One of the block's instances. Neighbours in the block have neighbouring addresses.
    #[inline]
    pub fn instance(self, index: u32) -> InstanceRef {
        InstanceRef(self.0 + index)
    }
}

/// A block of instances that a list draws from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BlockUse {
    /// The block.
    pub id: InstancesId,
    /// Where its space has its origin.
    pub origin: DVec3,
    /// The addresses of its records. The start is a multiple of [`DrawList::PAGE_RECORDS`].
    pub addresses: Range<u32>,
}

/// The instances of one model that some batches share. Knowing its box lets a renderer drop those that are hidden.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bucket {
    /// In the model's space.
    pub bounds: Aabb,
    /// How far its triangles may stray outside that, in any direction.
    pub margin_m: f32,
    /// Its [`InstanceRef`]s or, if its batches are of [`BatchKind::MOVING`], their words. Empty if the renderer is to fill it from [ranges](crate::ranges).
    pub words: Range<u32>,
}

impl Bucket {
    /// See the fields.
    pub fn new(bounds: Aabb, margin_m: f32, words: Range<u32>) -> Self {
        Self { bounds, margin_m, words }
    }
}

/// One draw: some words of the list, and what to draw them with.
///
/// A batch whose mesh, material or instances have not arrived is left out, without an error.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// The technique.
    pub kind: BatchKind,
    /// The material.
    pub material: MaterialId,
    /// The triangles, if the kind takes any.
    pub mesh: Option<(MeshId, MeshPart)>,
    /// Whether the instances are mirrored. They all are, or none is.
    pub mirrored: bool,
    /// Whether any instance has a [`Fade`](crate::Fade).
    pub fading: bool,
    /// Which level of detail it is, from 0 for the full model. Only debug views use it.
    pub lod: u8,
    /// From the eye. Blended batches are drawn in order of it, the farthest first.
    pub distance_m: f32,
    /// Its range of [`DrawList::words`]. Batches may share one.
    pub words: Range<u32>,
    /// The index in [`DrawList::buckets`] of the bucket that has the same words. Without one, nothing hides it.
    pub bucket: Option<u32>,
}

impl Batch {
    /// A batch of any kind, with no mesh.
    pub fn new(kind: BatchKind, material: MaterialId, words: Range<u32>) -> Self {
        Self {
            kind,
            material,
            mesh: None,
            mirrored: false,
            fading: false,
            lod: 0,
            distance_m: 0.0,
            words,
            bucket: None,
        }
    }

    /// A [`BatchKind::MESH`] batch.
    pub fn mesh(mesh: MeshId, part: MeshPart, material: MaterialId, words: Range<u32>) -> Self {
        Self { mesh: Some((mesh, part)), ..Self::new(BatchKind::MESH, material, words) }
    }
}

/// What one pass draws: batches over a shared array of words. Its arrays are reused, so a steady frame allocates
/// nothing.
///
/// A renderer may reorder opaque batches and shadow casters, to draw many in one call. A batch whose material turns the
/// depth test or depth writes off keeps its place among the others.
#[derive(Debug, Default)]
pub struct DrawList {
    /// Never shrinks, so that reserved words are not filled with zeros first.
    words: Vec<u32>,
    word_count: usize,
    batches: Vec<Batch>,
    blocks: Vec<BlockUse>,
    buckets: Vec<Bucket>,
    ranges: Vec<InstanceRange>,
    visible: u64,
}

impl DrawList {
    /// Blocks start on multiples of this address, so that a renderer can find their records through a page table.
    pub const PAGE_RECORDS: u32 = 256;

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.word_count = 0;
        self.batches.clear();
        self.blocks.clear();
        self.buckets.clear();
        self.ranges.clear();
        self.visible = 0;
    }

    /// The memory that it holds, and how much of that its contents take.
    pub fn capacity_and_used_bytes(&self) -> [u64; 2] {
        fn sizes<T>(array: &Vec<T>, used: usize) -> [u64; 2] {
            [array.capacity(), used].map(|count| (count * size_of::<T>()) as u64)
        }
        let arrays = [
            sizes(&self.words, self.word_count),
            sizes(&self.batches, self.batches.len()),
            sizes(&self.blocks, self.blocks.len()),
            sizes(&self.buckets, self.buckets.len()),
            sizes(&self.ranges, self.ranges.len()),
        ];
        [0, 1].map(|kind| arrays.iter().map(|sizes| sizes[kind]).sum())
    }

    /// Gives addresses to a block of `records` records, matrices included, with its origin at `origin`.
    /// `None` once the list's 67 million addresses are taken.
    #[inline]
    pub fn use_block(&mut self, id: InstancesId, origin: DVec3, records: u32) -> Option<BlockBase> {
        let start = self.blocks.last().map_or(0, |block| block.addresses.end.next_multiple_of(Self::PAGE_RECORDS));
        let end = start.checked_add(records).filter(|&end| end <= 1 << InstanceRef::ADDRESS_BITS)?;
        self.blocks.push(BlockUse { id, origin, addresses: start..end });
        Some(BlockBase(start))
    }

    /// Appends `count` words of no particular value, for the caller to fill.
    #[inline]
    pub fn reserve_words(&mut self, count: usize) -> (Range<u32>, &mut [u32]) {
        let start = self.word_count;
        self.word_count += count;
        if self.words.len() < self.word_count {
            self.words.resize(self.word_count.next_power_of_two(), 0);
        }
        (start as u32..self.word_count as u32, &mut self.words[start..self.word_count])
    }

    /// Appends instances, and gives their words.
    pub fn push_instances(&mut self, instances: impl IntoIterator<Item = InstanceRef>) -> Range<u32> {
        let start = self.word_count as u32;
        instances.into_iter().for_each(|instance| self.reserve_words(1).1[0] = instance.0);
        start..self.word_count as u32
    }

    /// Appends records for a kind of batch that has its own, and gives their words. `T` is made of whole words.
    pub fn push_records<T: Pod>(&mut self, records: &[T]) -> Range<u32> {
        const { assert!(size_of::<T>().is_multiple_of(4)) };
        let (range, words) = self.reserve_words(size_of_val(records) / 4);
        bytemuck::cast_slice_mut::<u32, u8>(words).copy_from_slice(bytemuck::cast_slice(records));
        range
    }

    /// Appends a batch, unless it has neither words nor a bucket.
    ///
    /// # Panics
    /// If its words or its bucket are not in the list.
    #[inline]
    pub fn push(&mut self, batch: Batch) {
        assert!(batch.words.end as usize <= self.word_count, "a batch's words are pushed before it");
        assert!(batch.bucket.is_none_or(|bucket| (bucket as usize) < self.buckets.len()), "and so is its bucket");
        if !batch.words.is_empty() || batch.bucket.is_some() {
            self.batches.push(batch);
        }
    }

    /// Appends a bucket, and gives its index.
    ///
    /// # Panics
    /// If its words are not in the list.
    #[inline]
    pub fn push_bucket(&mut self, bucket: Bucket) -> u32 {
        assert!(bucket.words.end as usize <= self.word_count, "a bucket's words are pushed before it");
        self.buckets.push(bucket);
        self.buckets.len() as u32 - 1
    }

    /// Leaves some instances for the renderer to cull and count.
    #[inline]
    pub fn push_range(&mut self, range: InstanceRange) {
        self.ranges.push(range);
    }

    /// The buckets, in the order pushed.
    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    /// The instances that are yet to be culled.
    pub fn ranges(&self) -> &[InstanceRange] {
        &self.ranges
    }

    /// Puts each bucket's instances in order of address, so that ties in depth end alike however they were culled.
    pub fn sort_buckets(&mut self) {
        for Bucket { words, .. } in &self.buckets {
            let words = &mut self.words[words.start as usize..words.end as usize];
            words.sort_unstable_by_key(|word| word.rotate_right(InstanceRef::ADDRESS_BITS));
        }
    }

    /// Counts objects for the statistics. An object counts once, however many batches draw it.
    pub fn count_visible(&mut self, objects: u64) {
        self.visible += objects;
    }

    /// The objects counted.
    pub fn visible(&self) -> u64 {
        self.visible
    }

    /// The words that batches refer to.
    pub fn words(&self) -> &[u32] {
        &self.words[..self.word_count]
    }

    /// The batches, in the order pushed.
    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// The batches, for a renderer to sort.
    pub fn batches_mut(&mut self) -> &mut [Batch] {
        &mut self.batches
    }

    /// The blocks, in order of address.
    pub fn blocks(&self) -> &[BlockUse] {
        &self.blocks
    }

    /// The block that an instance lies in, and its index there.
    pub fn resolve(&self, instance: InstanceRef) -> Option<(&BlockUse, u32)> {
        let address = instance.address();
        let block = self.blocks.get(self.blocks.partition_point(|block| block.addresses.end <= address))?;
        Some((block, address.checked_sub(block.addresses.start)?))
    }
}
