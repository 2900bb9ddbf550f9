//! Choosing a level of detail. Every manager chooses by these rules, and so does a renderer that culls
//! [ranges](crate::ranges).
//!
//! Sizes are logarithmic, so an instance's size on screen is its [`SizeClass`] plus a shift that depends on distance.
//! That sum is a *screen-size bin*, and a model's [`LodTable`] gives the LOD for each bin. Bin 0 is half the error
//! allowed, below which things may be dropped.

use bytemuck::{Pod, Zeroable};

use crate::{Detail, Fade, View};

/// Lengths on a logarithmic scale that fits a byte.
#[derive(Clone, Copy, Debug)]
pub struct SizeClass;

impl SizeClass {
    /// The classes from one length to its double.
    pub const PER_OCTAVE: i32 = 8;
    /// The class of one metre. A byte then spans a quarter of a millimetre to a thousand kilometres.
    pub const ONE_METRE: i32 = 96;

    /// The class nearest to a positive length. It is the same on every platform, which a library's logarithm is not.
    #[inline]
    pub fn of(length_m: f32) -> i32 {
        (Self::in_256ths(length_m) + 0x80) >> 8
    }

    /// The same before rounding, in 256ths of a class.
    #[inline]
    pub fn in_256ths(length_m: f32) -> i32 {
        let linear = length_m.abs().to_bits() as i32 - 1.0_f32.to_bits() as i32;
        // A float's bits rise along chords of the logarithm. A parabola closes the gap to 0.008 of an octave.
        let fraction = linear >> 12 & 0x7ff;
        (linear >> 12) + ((fraction * (0x800 - fraction) * 355) >> 21) + (Self::ONE_METRE << 8)
    }

    /// The length in the middle of a class.
    pub fn length_m(class: i32) -> f32 {
        ((class - Self::ONE_METRE) as f32 / Self::PER_OCTAVE as f32).exp2()
    }
}

/// How far a simplified shape may stray from the true one, in one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ErrorBound {
    /// The error allowed for each metre of distance.
    pub per_m: f32,
    /// The error allowed at any distance.
    pub least_m: f32,
}

impl ErrorBound {
    /// With LODs off no error is allowed, and everything lands in the top bin.
    pub fn new(view: &View, detail: Detail) -> Self {
        let error_px = if detail.lod { detail.error_px } else { 0.0 };
        Self { per_m: error_px / view.focal_px, least_m: error_px * view.texel_m }
    }

    /// What turns a size class into a screen-size bin at this distance, in 256ths.
    #[inline(always)]
    pub fn bin_shift(self, distance_m: f32) -> i32 {
        let error_m = distance_m * self.per_m;
        (LodTable::BIN_OF_ERROR << 8)
            - SizeClass::in_256ths(if error_m > self.least_m { error_m } else { self.least_m })
    }
}

/// For each screen-size bin, the LOD that one model is drawn with.
///
/// An entry is [`STRIDE`](Self::STRIDE) times the LOD, plus [`IN_FADE`](Self::IN_FADE) in a cross-fade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct LodTable([u8; LodTable::BINS]);

impl LodTable {
    /// How many bins there are. The last is the full model.
    pub const BINS: usize = 128;
    /// The bin of a thing that is as large as the error allowed.
    pub const BIN_OF_ERROR: i32 = SizeClass::PER_OCTAVE;
    /// A cross-fade spans this many bins, a fifth of the distance. It ends where the coarser LOD's error is at its limit.
    pub const FADE_BINS: i32 = 2;
    /// What an entry has for each LOD, so that a manager with four buckets a LOD can add it to a model's first.
    pub const STRIDE: u8 = 4;
    /// Set in the entries that lie in a cross-fade.
    pub const IN_FADE: u8 = 0x80;
    /// The first LOD at every size.
    pub const FINEST: Self = Self([0; Self::BINS]);

    /// For a model with this diagonal. `lods` gives, finest first, each LOD's error and the LOD to draw in its stead,
    /// which is another while it has not arrived.
    pub fn new(diagonal_m: f32, lods: impl IntoIterator<Item = (f32, usize)>) -> Self {
        let mut entries = [0; Self::BINS];
        for (lod, (error_m, drawn)) in lods.into_iter().enumerate() {
            // A LOD serves up to the size at which its error is the error allowed.
            let bins = SizeClass::of((diagonal_m / error_m).min(1e9)) - SizeClass::ONE_METRE + Self::BIN_OF_ERROR;
            let bins = if lod == 0 { Self::BINS } else { bins.clamp(0, Self::BINS as i32 - 1) as usize };
            entries[..bins].fill(drawn as u8 * Self::STRIDE);
        }
        for bin in 0..Self::BINS {
            let finer = entries[(bin + Self::FADE_BINS as usize).min(Self::BINS - 1)];
            entries[bin] |= if entries[bin] == finer { 0 } else { Self::IN_FADE };
        }
        Self(entries)
    }

    /// The entries of four bins from `first` on, the first in the lowest byte.
    ///
    /// # Panics
    /// If they are not all in range.
    #[inline(always)]
    pub fn four_entries(&self, first: usize) -> u32 {
        u32::from_le_bytes(*self.0[first..].first_chunk().expect("four bins"))
    }

    /// The least bin whose LOD is not that of bin 0.
    #[inline]
    pub fn first_finer_bin(&self) -> Option<u8> {
        let [coarsest, lods] = [self.0[0], !Self::IN_FADE].map(|byte| u128::from_le_bytes([byte; 16]));
        (0..).zip(self.0.as_chunks().0).find_map(|(chunk, &entries)| {
            let others = (u128::from_le_bytes(entries) ^ coarsest) & lods;
            (others != 0).then(|| chunk * 16 + (others.trailing_zeros() / 8) as u8)
        })
    }

    /// The LOD of any bin.
    #[inline(always)]
    pub fn lod(&self, bin: i32) -> u8 {
        (self.0[bin.clamp(0, Self::BINS as i32 - 1) as usize] & !Self::IN_FADE) / Self::STRIDE
    }

    /// The coarser and the finer LOD, each with its pixels, of an instance whose bin lies in a cross-fade.
    #[inline(always)]
    pub fn cross_fade(&self, bin_256ths: i32) -> Option<[(u8, Fade); 2]> {
        let bin = bin_256ths >> 8;
        let (coarse, fine) = (self.lod(bin), self.lod(bin + Self::FADE_BINS));
        let end = (bin + 1..bin + Self::FADE_BINS).find(|&it| self.lod(it) != coarse).unwrap_or(bin + Self::FADE_BINS);
        let progress = ((end << 8) - bin_256ths) as f32 / (Self::FADE_BINS << 8) as f32;
        (coarse != fine).then(|| [(coarse, Fade::appearing(progress)), (fine, Fade::vanishing(progress))])
    }
}
