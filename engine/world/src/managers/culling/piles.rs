//! The sorter's shortcut for forests. A forest has few species, and nearly all its plants have their coarsest LOD. So a
//! leaf's plants of each species are a mask, whose bits are written straight to that species' pile.

use fearless_simd::{Simd, prelude::*, u8x64, u16x32};
use glam::Vec3;
use timberline_scene::lod::LodTable;
use timberline_scene::ranges::{CullRules, Thinning};
use timberline_spatial::{LeafBoxes, set_bits, write_set_bits};

use super::buckets::Buckets;
use super::kinds::{Coarsest, FADING, LEAF, padded};
use super::sorter::{ADDRESS, LANES, Sorter, appearing};

/// With more kinds than this, sorting is quicker.
const MOST_KINDS: usize = 16;

/// How one block's leaves are piled.
pub(super) struct Piles<'a> {
    /// By kind.
    coarsest: &'a [Coarsest],
    piles: [usize; MOST_KINDS],
    /// An instance of a lesser size class has its coarsest LOD, wherever in the block it is.
    first_finer_size: u8,
    /// Thinning leaves all instances before this one whole.
    first_thinned: u32,
}

impl Sorter<'_> {
    /// `None` if the block does not suit. `coarsest` is by kind, or empty.
    #[inline(always)]
    pub(super) fn piles<'a>(&self, coarsest: &'a [Coarsest], buckets: &mut Buckets) -> Option<Piles<'a>> {
        if !(1..=MOST_KINDS).contains(&coarsest.len()) || !self.rules.has(CullRules::THINS) || self.address > ADDRESS {
            return None;
        }
        let (bounds, eye) = (self.instances.tree.bounds(), Vec3::from(self.rules.eye));
        let key = self.first_finer_key(bounds.distance(eye));
        let end_bin = coarsest.iter().filter_map(|it| it.end_bin).min();
        let first_finer_size = end_bin.map_or(u8::MAX, |end_bin| key.saturating_sub(LodTable::BINS as u8 - end_bin));
        let mut piles = [0; MOST_KINDS];
        piles.iter_mut().zip(coarsest).for_each(|(pile, it)| *pile = buckets.pile_of(it.bucket));
        let thinning = &self.rules.thinning;
        let kept = thinning.kept((bounds.min - eye).abs().max((bounds.max - eye).abs()).length());
        let whole = kept * (0.999 - if self.rules.has(CullRules::FADES) { Thinning::FADE_SHARE } else { 0.0 });
        let first_thinned = ((whole - thinning.first_rank) / thinning.rank_step) as u32;
        Some(Piles { coarsest, piles, first_finer_size, first_thinned })
    }
}

impl Piles<'_> {
    /// Takes the instances of `mask` in the leaf that starts at `first`. False, with none taken, if any may have a finer LOD.
    #[inline(always)]
    pub fn take<S: Simd>(
        &self,
        simd: S,
        sorter: &Sorter<'_>,
        first: u32,
        mut mask: u64,
        buckets: &mut Buckets,
    ) -> bool {
        let sizes = u8x64::from_slice(simd, padded(&sorter.instances.sizes[first as usize..], &mut [0; LEAF]));
        if mask & sizes.simd_ge(self.first_finer_size).to_bitmask() != 0 {
            return false;
        }
        mask &= sizes.simd_ge(sorter.rules.least_size.min(255) as u8).to_bitmask();
        let mut spare = [0; LEAF];
        let kinds = padded(&sorter.instances.kinds[first as usize..], &mut spare);
        if first + LEAF as u32 - mask.leading_zeros() > self.first_thinned {
            mask = self.thin(simd, sorter, first, mask, kinds, buckets);
        }
        let halves = [u16x32::from_slice(simd, &kinds[..32]), u16x32::from_slice(simd, &kinds[32..])];
        for (kind, &pile) in (0..).zip(&self.piles[..self.coarsest.len()]) {
            let own = mask & (halves[0].simd_eq(kind).to_bitmask() | halves[1].simd_eq(kind).to_bitmask() << 32);
            let pile = &mut buckets.piles[pile];
            write_set_bits(simd, own, sorter.address + first, pile.next(LEAF));
            pile.keep(own.count_ones() as usize);
        }
        true
    }

    /// Gives those of `mask` that thinning leaves solid, and makes entries of those that are fading.
    #[inline(always)]
    fn thin<S: Simd>(
        &self,
        simd: S,
        sorter: &Sorter<'_>,
        first: u32,
        mask: u64,
        kinds: &[u16; LEAF],
        buckets: &mut Buckets,
    ) -> u64 {
        let boxes = LeafBoxes::new(&sorter.instances.tree, first, sorter.rules.eye.into());
        let fades = sorter.rules.has(CullRules::FADES);
        let mut present = 0;
        let mut fading = 0;
        let mut fade_bits = [0; LEAF];
        for lane in (0..LEAF).step_by(LANES) {
            let presence = sorter.presence(simd, first + lane as u32, boxes.center_squares(simd, lane));
            present |= presence.simd_gt(0.0).to_bitmask() << lane;
            if fades {
                fading |= presence.simd_lt(1.0).to_bitmask() << lane;
                appearing(presence).store_slice(&mut fade_bits[lane..lane + LANES]);
            }
        }
        fading &= mask & present;
        let (entry_buckets, words) = buckets.entries.next(LEAF);
        for ((bucket, word), lane) in entry_buckets.iter_mut().zip(words).zip(set_bits(fading)) {
            *bucket = self.coarsest[usize::from(kinds[lane as usize])].bucket + FADING;
            *word = (sorter.address + first + lane) | fade_bits[lane as usize];
        }
        buckets.entries.keep(fading.count_ones() as usize);
        mask & present & !fading
    }
}
