//! From the leaves of a quad-tree to buckets: drop what is tiny or thinned out, and choose LODs.
//!
//! It applies [`CullRules`] on the CPU, as `cull.wgsl` does on the GPU.

use glam::Vec3;
use timberline_scene::lod::LodTable;
use timberline_scene::ranges::CullRules;
use timberline_scene::{Fade, InstanceRef};
use timberline_spatial::{Culler, LEAF_ITEMS, QuadTree, Run, low_bits, set_bits};

use super::buckets::Buckets;

/// A LOD has a bucket for each mix of [`MIRRORED`] and [`FADING`].
pub(crate) const BUCKETS_PER_LOD: u32 = LodTable::STRIDE as u32;
pub(crate) const MIRRORED: u32 = 1;
pub(crate) const FADING: u32 = 2;

const LEAF: usize = LEAF_ITEMS as usize;
const TOP_BIN: i32 = LodTable::BINS as i32 - 1;

/// Where one model, mirrored or not, finds its buckets. The default is the bucket of what cannot be drawn.
#[derive(Clone, Copy, Default)]
pub(crate) struct Kind {
    pub bucket: u32,
    /// An index into the LOD tables; 0, which is [`LodTable::FINEST`], for a model with one LOD.
    pub lod_table: u32,
}

/// What culling needs of a block's instances, in the order of its tree.
#[derive(Clone, Copy)]
pub(crate) struct Instances<'a> {
    pub tree: QuadTree<'a>,
    pub kinds: &'a [u16],
    /// The size class of each one's diagonal.
    pub sizes: &'a [u8],
}

/// Sorts the instances of one block, for one view.
pub(crate) struct Sorter<'a> {
    pub culler: Culler,
    pub instances: Instances<'a>,
    pub rules: CullRules,
    /// By [`Instances::kinds`].
    pub kinds: &'a [Kind],
    pub lod_tables: &'a [LodTable],
    /// False if no kind has more than one LOD.
    pub has_lods: bool,
    /// The word of the block's first instance.
    pub address: u32,
}

impl Sorter<'_> {
    /// Sorts the instances of `runs`, but for those in `hidden`.
    #[inline]
    pub fn sort(&self, runs: &[Run], hidden: &[u32], buckets: &mut Buckets) {
        for (first, mask) in runs.iter().flat_map(|run| run.leaves()) {
            let hidden = hidden.iter().filter_map(|item| 1_u64.checked_shl(item.wrapping_sub(first)));
            let mask = hidden.fold(mask, |mask, bit| mask & !bit);
            if self.rules.has(CullRules::THINS) {
                self.thinned_leaf(first, mask, buckets);
            } else {
                self.leaf(first, mask, buckets);
            }
        }
    }

    #[inline(always)]
    pub fn bucket(&self, kind: usize, bin: i32) -> u32 {
        let Kind { bucket, lod_table } = self.kinds[kind];
        bucket + u32::from(self.lod_tables[lod_table as usize].lod(bin)) * BUCKETS_PER_LOD
    }

    #[inline]
    fn leaf(&self, first: u32, mut mask: u64, buckets: &mut Buckets) {
        let (kinds, sizes) = self.items(first);
        let (binding, rules) = (self.kinds, &self.rules);
        let only_lod = |_, kind: usize| binding[kind].bucket;
        let drops = rules.has(CullRules::DROPS_TINY);
        if !drops && !self.has_lods {
            return scatter(mask, kinds, self.address + first, buckets, only_lod);
        }
        let bounds = self.instances.tree.leaf_bounds(first);
        let distance_m = bounds.distance(rules.eye.into());
        let least_kept = if drops { rules.least_kept_size(distance_m) } else { 0 };
        // The largest come first, so those too small to see are a tail.
        if sizes.last().is_some_and(|&least| i32::from(least) < least_kept) {
            mask &= low_bits(sizes.partition_point(|&size| i32::from(size) >= least_kept) as u32);
        }
        if !self.has_lods {
            return scatter(mask, kinds, self.address + first, buckets, only_lod);
        }

        let mut bins = Bins::of_sizes(sizes);
        let is_far = distance_m * distance_m > bounds.size().length_squared() * CullRules::FAR_GROUP.powi(2);
        if is_far && !rules.has(CullRules::FADES) {
            let shift = rules.error.bin_shift(distance_m) >> 8;
            let [up, down] = [shift, -shift].map(|by| by.clamp(0, 255) as u8);
            bins.whole.iter_mut().for_each(|bin| *bin = bin.saturating_add(up).saturating_sub(down).min(TOP_BIN as u8));
        } else {
            let mut distances_m = [0.0; LEAF];
            self.culler.distances(&self.instances.tree, first, rules.eye.into(), &mut distances_m);
            self.shift_bins(&mut bins, &distances_m);
        }
        self.by_lod(first, mask, &bins, buckets);
    }

    fn thinned_leaf(&self, first: u32, mask: u64, buckets: &mut Buckets) {
        let (kinds, sizes) = self.items(first);
        let CullRules { eye, thinning, least_size, .. } = self.rules;
        let mut bins = Bins::of_sizes(sizes);
        let mut distances_m = [0.0; LEAF];
        self.culler.center_distances(&self.instances.tree, first, Vec3::from(eye), &mut distances_m);
        let mut presences = [0.0; LEAF];
        let mut is_kept = [0; LEAF];
        let mut is_whole = [0; LEAF];
        self.culler.vectorized(
            #[inline(always)]
            || {
                for lane in 0..LEAF {
                    presences[lane] = thinning.presence(first + lane as u32, distances_m[lane]);
                    is_kept[lane] = u8::from((presences[lane] > 0.0) & (u32::from(bins.whole[lane]) >= least_size));
                    is_whole[lane] = u8::from(presences[lane] >= 1.0);
                }
            },
        );
        let mask = mask & to_mask(&is_kept);
        if mask == 0 {
            return;
        }
        self.shift_bins(&mut bins, &distances_m);
        let thinning_out = if self.rules.has(CullRules::FADES) { mask & !to_mask(&is_whole) } else { 0 };
        self.by_lod(first, mask & !thinning_out, &bins, buckets);
        let mut sink = buckets.sink(LEAF);
        for lane in set_bits(thinning_out).map(|lane| lane as usize) {
            let instance = InstanceRef(self.address + first + lane as u32).faded(Fade::appearing(presences[lane]));
            sink.push(self.bucket(kinds[lane].into(), bins.whole[lane].into()) + FADING, instance.0);
        }
    }

    #[inline(always)]
    fn items(&self, first: u32) -> (&[u16], &[u8]) {
        let items = first as usize..self.instances.kinds.len().min(first as usize + LEAF);
        (&self.instances.kinds[items.clone()], &self.instances.sizes[items])
    }

    /// Turns size classes into screen-size bins.
    #[inline(always)]
    fn shift_bins(&self, bins: &mut Bins, distances_m: &[f32; LEAF]) {
        let error = self.rules.error;
        self.culler.vectorized(
            #[inline(always)]
            || {
                for ((whole, exact), &distance_m) in bins.whole.iter_mut().zip(&mut bins.in_256ths).zip(distances_m) {
                    *exact = (i32::from(*whole) << 8) + error.bin_shift(distance_m);
                    *whole = (*exact >> 8).clamp(0, TOP_BIN) as u8;
                }
            },
        );
    }

    #[inline(always)]
    fn by_lod(&self, first: u32, mask: u64, bins: &Bins, buckets: &mut Buckets) {
        let (kinds, address) = (self.items(first).0, self.address + first);
        let (binding, lod_tables) = (self.kinds, self.lod_tables);
        let look_up = |lane: usize, kind: usize| {
            let Kind { bucket, lod_table } = binding[kind];
            (bucket, lod_tables[lod_table as usize].entry(bins.whole[lane % LEAF]))
        };
        if !self.rules.has(CullRules::FADES) {
            return scatter(mask, kinds, address, buckets, |lane, kind| {
                let (bucket, entry) = look_up(lane, kind);
                bucket + u32::from(entry & !LodTable::IN_FADE)
            });
        }

        // The few that fade are put aside without a branch, into the bucket that draws nothing.
        let mut fading = 0;
        scatter(mask, kinds, address, buckets, |lane, kind| {
            let (bucket, entry) = look_up(lane, kind);
            fading |= u64::from(entry / LodTable::IN_FADE) << lane;
            std::hint::select_unpredictable(
                entry >= LodTable::IN_FADE,
                Kind::default().bucket,
                bucket + u32::from(entry),
            )
        });
        let mut sink = buckets.sink(2 * LEAF);
        for lane in set_bits(fading) {
            let (kind, bin_256ths) = (usize::from(kinds[lane as usize]), bins.in_256ths[lane as usize]);
            let Kind { bucket, lod_table } = binding[kind];
            let instance = InstanceRef(address + lane);
            match lod_tables[lod_table as usize].cross_fade(bin_256ths) {
                Some(sides) => sides.into_iter().for_each(|(lod, fade)| {
                    sink.push(bucket + u32::from(lod) * BUCKETS_PER_LOD + FADING, instance.faded(fade).0);
                }),
                None => sink.push(self.bucket(kind, bin_256ths >> 8), instance.0),
            }
        }
    }
}

/// The screen-size bins of a leaf's instances. The arrays have a whole leaf's length, so that loops are vectorised.
struct Bins {
    whole: [u8; LEAF],
    in_256ths: [i32; LEAF],
}

impl Bins {
    /// Starts from the size classes.
    #[inline(always)]
    fn of_sizes(sizes: &[u8]) -> Self {
        let whole = sizes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; LEAF];
            padded[..sizes.len()].copy_from_slice(sizes);
            padded
        });
        Self { whole, in_256ths: [0; LEAF] }
    }
}

/// Packs flags that are each 0 or 1 into bits. The product gathers the low bits of eight bytes in its top byte.
#[inline(always)]
fn to_mask(flags: &[u8; LEAF]) -> u64 {
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, eight| mask << 8 | gather(eight))
}

/// Puts the instances of a leaf that are in `mask` into the buckets that their lanes and kinds give. It is a function
/// of its own so that all it needs stays in registers.
#[inline(never)]
fn scatter(mask: u64, kinds: &[u16], address: u32, buckets: &mut Buckets, mut bucket: impl FnMut(usize, usize) -> u32) {
    let mut sink = buckets.sink(LEAF);
    let mut push = |lane: usize, kind: u16| sink.push(bucket(lane, kind.into()), address + lane as u32);
    match kinds.first_chunk::<LEAF>() {
        Some(full) if mask == u64::MAX => {
            for (first, four) in (0..).step_by(4).zip(full.as_chunks::<4>().0) {
                (0..4).for_each(|lane| push(first + lane, four[lane]));
            }
        }
        Some(full) => set_bits(mask).for_each(|lane| push(lane as usize, full[lane as usize % LEAF])),
        None => set_bits(mask).for_each(|lane| push(lane as usize, kinds[lane as usize])),
    }
}
