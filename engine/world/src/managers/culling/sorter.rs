//! From the leaves of a quad-tree to buckets: drop what is tiny or thinned out, and choose LODs.
//!
//! It applies [`CullRules`] on the CPU, as `cull.wgsl` does on the GPU. A leaf's nearest point decides, for all its
//! instances at once, which surely have their coarsest LOD. Only the others are measured, eight at a time, and they wait
//! until there are enough to look up in their LOD tables together.

use fearless_simd::{Simd, dispatch, f32x8, i32x8, mask32x8, prelude::*, u8x64, u32x8};
use glam::Vec3;
use timberline_scene::InstanceRef;
use timberline_scene::lod::{LodTable, SizeClass};
use timberline_scene::ranges::{CullRules, Thinning};
use timberline_spatial::{Aabb, Culler, LeafBoxes, Run};

use super::buckets::{Buckets, Entries};
use super::kinds::{Coarsest, CoarsestLeaf, FADING, Instances, Kind, LEAF, MODELS_PER_BLOCK, padded};

pub(super) const LANES: usize = 8;
pub(super) const ADDRESS: u32 = (1 << InstanceRef::ADDRESS_BITS) - 1;
const VANISHING: u32 = 1 << 31;
const TOP_BIN: i32 = LodTable::BINS as i32 - 1;
/// Covers the rounding between a leaf's distance and those of its instances, in 256ths of a bin.
const SHIFT_MARGIN: i32 = 4;
/// The most kinds in a block that brings no [`CoarsestLeaf`]s, for which they are worth making on the way.
const FEW_KINDS: usize = 32;
const MOST_WAITING: usize = 3 * LEAF;

/// Sorts the instances of one block, for one view.
pub(crate) struct Sorter<'a> {
    pub culler: Culler,
    pub instances: Instances<'a>,
    pub rules: CullRules,
    /// By [`Instances::kinds`].
    pub kinds: &'a [Kind],
    pub lod_tables: &'a [LodTable],
    /// One for each leaf. A block of many kinds gains from keeping them; any block may leave this empty.
    pub coarsest: &'a [CoarsestLeaf],
    /// The word of the block's first instance. With a fade, all of them have it.
    pub address: u32,
}

/// Instances whose LODs are yet to be looked up.
struct Waiting {
    words: [u32; MOST_WAITING + LANES],
    /// Screen-size bins, in 256ths.
    bins: [i32; MOST_WAITING + LANES],
    len: usize,
}

/// The leaf that is being sorted.
struct Leaf<'a> {
    first: u32,
    sizes: &'a [u8; LEAF],
    coarsest: &'a CoarsestLeaf,
}

impl Sorter<'_> {
    /// Sorts the instances of `runs`, but for those in `hidden`.
    pub fn sort(&self, runs: &[Run], hidden: &[u32], buckets: &mut Buckets) {
        dispatch!(self.culler.level(), simd => self.sort_with(simd, runs, hidden, buckets));
    }

    /// The keys of a [`CoarsestLeaf`] that are below this have their coarsest LOD from this distance on, and do not fade.
    #[inline(always)]
    pub fn first_finer_key(&self, distance_m: f32) -> u8 {
        let fade_bins = if self.rules.has(CullRules::FADES) { LodTable::FADE_BINS } else { 0 };
        let shift = (self.rules.error.bin_shift(distance_m) + SHIFT_MARGIN) >> 8;
        (LodTable::BINS as i32 - shift - fade_bins).clamp(1, 255) as u8
    }

    #[inline(always)]
    fn sort_with<S: Simd>(&self, simd: S, runs: &[Run], hidden: &[u32], buckets: &mut Buckets) {
        let mut few = [Coarsest::default(); FEW_KINDS];
        let has_few = self.coarsest.is_empty() && self.kinds.len() <= FEW_KINDS;
        for (coarsest, &kind) in few.iter_mut().zip(if has_few { self.kinds } else { &[] }) {
            *coarsest = Coarsest::of(kind, &self.lod_tables[kind.lod_table as usize]);
        }
        let piles = self.piles(&few[..if has_few { self.kinds.len() } else { 0 }], buckets);
        let mut waiting = Waiting { words: [0; _], bins: [0; _], len: 0 };
        for run in runs {
            for (first, mask) in run.leaves() {
                let hidden = hidden.iter().filter_map(|item| 1_u64.checked_shl(item.wrapping_sub(first)));
                let mask = hidden.fold(mask, |mask, bit| mask & !bit);
                if piles.as_ref().is_some_and(|piles| piles.take(simd, self, first, mask, buckets)) {
                    continue;
                }
                let entries = &mut buckets.entries;
                let items = first as usize..self.instances.sizes.len().min(first as usize + LEAF);
                let sizes = &self.instances.sizes[items.clone()];
                let made;
                let coarsest = match self.coarsest.get(first as usize / LEAF) {
                    Some(kept) => kept,
                    None => {
                        made = match has_few {
                            true => CoarsestLeaf::new(&self.instances.kinds[items], sizes, &few),
                            false => CoarsestLeaf { buckets: [0; LEAF], keys: [u8::MAX; LEAF] },
                        };
                        &made
                    }
                };
                let mut spare = [0; LEAF];
                let sizes = padded(sizes, &mut spare);
                self.leaf(simd, Leaf { first, sizes, coarsest }, mask, &mut waiting, entries);
                if waiting.len + LEAF > MOST_WAITING {
                    self.choose_lods(simd, &mut waiting, entries);
                }
            }
        }
        if waiting.len > 0 {
            self.choose_lods(simd, &mut waiting, &mut buckets.entries);
        }
    }

    #[inline(always)]
    fn leaf<S: Simd>(&self, simd: S, leaf: Leaf<'_>, mut mask: u64, waiting: &mut Waiting, entries: &mut Entries) {
        let rules = &self.rules;
        let eye = Vec3::from(rules.eye);
        let bounds = self.instances.tree.leaf_bounds(leaf.first);
        let distance_m = bounds.distance(eye);
        let thins = rules.has(CullRules::THINS);
        let least_size = match (thins, rules.has(CullRules::DROPS_TINY)) {
            (true, _) => rules.least_size as i32,
            (_, true) => rules.least_kept_size(distance_m),
            _ => 0,
        };
        mask &= u8x64::from_slice(simd, leaf.sizes).simd_ge(least_size.clamp(0, 255) as u8).to_bitmask();
        let keys = u8x64::from_slice(simd, &leaf.coarsest.keys);
        let finer = mask & keys.simd_ge(self.first_finer_key(distance_m)).to_bitmask();
        if thins && !self.is_all_present(leaf.first, &bounds) {
            return self.thinned_leaf(simd, leaf, [mask, finer], waiting, entries);
        }

        let fading = if self.address > ADDRESS { FADING } else { 0 };
        let (buckets, words) = entries.next(LEAF);
        let coarse = mask & !finer;
        let mut len = 0;
        if coarse != 0 {
            for lane in (0..LEAF).step_by(LANES) {
                let bucket = load(simd, &leaf.coarsest.buckets, lane) + fading;
                let word = self.words(simd, leaf.first, lane);
                if coarse == u64::MAX {
                    bucket.store_slice(&mut buckets[lane..lane + LANES]);
                    word.store_slice(&mut words[lane..lane + LANES]);
                } else {
                    len += push(simd, coarse >> lane, [bucket, word], [&mut buckets[len..], &mut words[len..]]);
                }
            }
        }
        entries.keep(coarse.count_ones() as usize);
        if finer == 0 {
            return;
        }

        let is_far = distance_m * distance_m > bounds.size().length_squared() * CullRules::FAR_GROUP.powi(2);
        let boxes = LeafBoxes::new(&self.instances.tree, leaf.first, eye);
        let mut rest = finer;
        while rest != 0 {
            let lane = rest.trailing_zeros() as usize % LEAF / LANES * LANES;
            let distances_m = match thins {
                true => boxes.center_squares(simd, lane).sqrt(),
                false if is_far && !rules.has(CullRules::FADES) => f32x8::splat(simd, distance_m),
                false => boxes.distances(simd, lane),
            };
            let bins = self.bins(simd, &leaf, lane, distances_m);
            waiting.push(simd, rest >> lane, self.words(simd, leaf.first, lane), bins);
            rest &= !(0xff << lane);
        }
    }

    /// True if thinning leaves every instance of a leaf whole.
    #[inline(always)]
    fn is_all_present(&self, first: u32, bounds: &Aabb) -> bool {
        let eye = Vec3::from(self.rules.eye);
        let farthest_m = (bounds.min - eye).abs().max((bounds.max - eye).abs()).length();
        self.rules.thinning.presence(first + LEAF as u32, farthest_m) > 1.001
    }

    #[inline(always)]
    fn thinned_leaf<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf<'_>,
        [mask, finer]: [u64; 2],
        waiting: &mut Waiting,
        entries: &mut Entries,
    ) {
        let whole_from = if self.rules.has(CullRules::FADES) { 1.0 } else { 0.0 };
        let boxes = LeafBoxes::new(&self.instances.tree, leaf.first, self.rules.eye.into());
        let (buckets, words) = entries.next(LEAF);
        let mut len = 0;
        for lane in (0..LEAF - mask.leading_zeros() as usize).step_by(LANES) {
            let squares_m2 = boxes.center_squares(simd, lane);
            let presence = self.presence(simd, leaf.first + lane as u32, squares_m2);
            let present = mask >> lane & presence.simd_gt(0.0).to_bitmask();
            let none = u32x8::splat(simd, 0);
            let word =
                self.words(simd, leaf.first, lane) | presence.simd_lt(whole_from).select(appearing(presence), none);
            let fading = word.simd_gt(ADDRESS).select(u32x8::splat(simd, FADING), none);
            let bucket = load(simd, &leaf.coarsest.buckets, lane) + fading;
            len += push(simd, present & !(finer >> lane), [bucket, word], [&mut buckets[len..], &mut words[len..]]);
            if (finer >> lane) as u8 != 0 {
                waiting.push(simd, present & finer >> lane, word, self.bins(simd, &leaf, lane, squares_m2.sqrt()));
            }
        }
        entries.keep(len);
    }

    /// [`Thinning::presence`] for eight instances from `first` on, by the squares of their distances.
    #[inline(always)]
    pub(super) fn presence<S: Simd>(&self, simd: S, first: u32, squares_m2: f32x8<S>) -> f32x8<S> {
        let Thinning { kept_m2, kept_anywhere, first_rank, rank_step } = self.rules.thinning;
        let kept = f32x8::splat(simd, kept_m2) / squares_m2.max(1e-6) + kept_anywhere;
        let items: f32x8<S> = (counting(simd) + first).cast_signed().to_float();
        (kept - (items * rank_step + first_rank)) / (kept * Thinning::FADE_SHARE).max(1e-9)
    }

    #[inline(always)]
    fn words<S: Simd>(&self, simd: S, first: u32, lane: usize) -> u32x8<S> {
        counting(simd) + (self.address + first + lane as u32)
    }

    /// The screen-size bins of eight instances, in 256ths. It is `ErrorBound::bin_shift`, for each lane.
    #[inline(always)]
    fn bins<S: Simd>(&self, simd: S, leaf: &Leaf<'_>, lane: usize, distances_m: f32x8<S>) -> i32x8<S> {
        let error_m = (distances_m * self.rules.error.per_m).max(self.rules.error.least_m);
        let linear = (error_m.to_bits().cast_signed() - 1.0_f32.to_bits() as i32) >> 12;
        let fraction = linear & 0x7ff;
        let class = linear + ((fraction * (-fraction + 0x800) * 355) >> 21);
        let sizes = &leaf.sizes[lane..lane + LANES];
        let sizes = i32x8::from_fn(simd, |lane| sizes[lane].into());
        ((sizes + (LodTable::BIN_OF_ERROR - SizeClass::ONE_METRE)) << 8) - class
    }

    /// Puts those that wait into their buckets: one each, or two in a cross-fade.
    #[inline(always)]
    fn choose_lods<S: Simd>(&self, simd: S, waiting: &mut Waiting, entries: &mut Entries) {
        const LAST_WINDOW: i32 = TOP_BIN - 3;
        let len = std::mem::take(&mut waiting.len);
        // Each one's first bucket, and four neighbouring entries of its LOD table.
        let mut firsts = [0; MOST_WAITING + LANES];
        let mut windows = [0; MOST_WAITING + LANES];
        let found = firsts.iter_mut().zip(&mut windows).zip(waiting.words[..len].iter().zip(&waiting.bins));
        for ((first, window), (&word, &bin)) in found {
            let item = word.wrapping_sub(self.address) & ADDRESS;
            let kind = self.kinds[usize::from(self.instances.kinds[item as usize])];
            *first = kind.bucket;
            *window = self.lod_tables[kind.lod_table as usize].four_entries((bin >> 8).clamp(0, LAST_WINDOW) as usize);
        }

        let fade_bins = if self.rules.has(CullRules::FADES) { LodTable::FADE_BINS } else { 0 };
        let (buckets, words) = entries.next(2 * len + LANES);
        let mut written = 0;
        for lane in (0..len).step_by(LANES) {
            let valid = timberline_spatial::low_bits((len - lane) as u32);
            let exact = i32x8::from_slice(simd, &waiting.bins[lane..lane + LANES]);
            let bin = exact >> 8;
            let window = (load(simd, &windows, lane), bin.max(0).min(LAST_WINDOW));
            let coarse = offset_of_lod(window, bin);
            let fine = offset_of_lod(window, bin + fade_bins);
            let end = offset_of_lod(window, bin + 1).simd_eq(coarse).select(bin + LodTable::FADE_BINS, bin + 1);
            let progress = ((end << 8) - exact).to_float::<f32x8<S>>() * (1.0 / (LodTable::FADE_BINS << 8) as f32);

            let word = load(simd, &waiting.words, lane);
            let crosses = coarse.simd_ne(fine) & word.simd_le(ADDRESS);
            let word = crosses.select(word | appearing(progress), word);
            let first = load(simd, &firsts, lane);
            let first = word.simd_gt(ADDRESS).select(first + FADING, first);
            written += push(simd, valid, [first + coarse, word], [&mut buckets[written..], &mut words[written..]]);
            let second = [first + fine, word | VANISHING];
            written +=
                push(simd, valid & crosses.to_bitmask(), second, [&mut buckets[written..], &mut words[written..]]);
        }
        entries.keep(written);
    }
}

impl Waiting {
    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, mask: u64, words: u32x8<S>, bins: i32x8<S>) {
        let out = [&mut self.words[self.len..], bytemuck::cast_slice_mut(&mut self.bins[self.len..])];
        self.len += push(simd, mask, [words, bins.cast_unsigned()], out);
    }
}

#[inline(always)]
fn counting<S: Simd>(simd: S) -> u32x8<S> {
    u32x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7])
}

#[inline(always)]
fn load<S: Simd>(simd: S, array: &[u32], lane: usize) -> u32x8<S> {
    u32x8::from_slice(simd, &array[lane..lane + LANES])
}

/// Writes the lanes that the low byte of `mask` names to the start of each array, and says how many they are.
#[inline(always)]
fn push<S: Simd>(simd: S, mask: u64, [first, second]: [u32x8<S>; 2], out: [&mut [u32]; 2]) -> usize {
    let lanes = mask32x8::from_bitmask(simd, mask & 0xff);
    first.compress(lanes).store_slice(&mut out[0][..LANES]);
    second.compress(lanes).store_slice(&mut out[1][..LANES]);
    (mask as u8).count_ones() as usize
}

/// What the LOD of a bin adds to a kind's bucket. `entries` are four of its table, from the bin `start` on.
#[inline(always)]
fn offset_of_lod<S: Simd>((entries, start): (u32x8<S>, i32x8<S>), bin: i32x8<S>) -> u32x8<S> {
    let shift = (bin.max(0).min(TOP_BIN) - start).cast_unsigned() << 3;
    (entries >> shift & u32::from(!LodTable::IN_FADE)) << MODELS_PER_BLOCK.ilog2()
}

/// The bits that `Fade::appearing` gives a word.
#[inline(always)]
pub(super) fn appearing<S: Simd>(progress: f32x8<S>) -> u32x8<S> {
    (progress * 32.0 + 0.5).max(1.0).min(31.0).to_int::<i32x8<S>>().cast_unsigned() << InstanceRef::ADDRESS_BITS
}
