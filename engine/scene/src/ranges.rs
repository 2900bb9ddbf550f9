//! Ranges of instances that a parser leaves for the renderer to cull, when [`Detail::ranges`](crate::Detail::ranges)
//! allows it.
//!
//! The renderer tests each instance's box against the view, [chooses its LOD](crate::lod), and puts it in one of the
//! list's [buckets](crate::Bucket). What it needs of each instance lies in the block's
//! [table](crate::Instances::with_table), which is an array of [`BoundsGroup`].

use bytemuck::{Pod, Zeroable};

use crate::lod::ErrorBound;

/// Stands for the bucket of what is not to be drawn, and for the LOD table of a model with one LOD.
pub const NONE: u32 = u32::MAX;

/// Neighbouring instances of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceRange {
    /// How they are culled.
    pub rules: CullRules,
    /// The [`InstanceRef`](crate::InstanceRef) of the block's first instance. With a fade, all of them have it.
    pub base: u32,
    /// The first instance.
    pub first: u32,
    /// How many there are.
    pub count: u32,
    /// The address of the block's table.
    pub table: u32,
    /// Where the list's words have a [`RangeKind`] for each kind.
    pub kinds: u32,
}

/// Which instances of a block are drawn in one view, and at which LOD.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct CullRules {
    /// The view's eye, in the block's space.
    pub eye: [f32; 3],
    /// Any of [`DROPS_TINY`](Self::DROPS_TINY), [`FADES`](Self::FADES) and [`THINS`](Self::THINS).
    pub flags: u32,
    /// The error allowed.
    pub error: ErrorBound,
    /// It applies with `THINS`.
    pub thinning: Thinning,
    /// The least [`SizeClass`](crate::lod::SizeClass) that is never dropped for being small. With `THINS` all smaller
    /// instances are, and with `DROPS_TINY` those that are tiny on screen.
    pub least_size: u32,
}

impl CullRules {
    /// Drops what would lie below the first screen-size bin at the nearest point of its group.
    pub const DROPS_TINY: u32 = 1;
    /// Cross-fades between LODs, and fades out what is about to be thinned.
    pub const FADES: u32 = 2;
    /// Draws only the instances that [`thinning`](Self::thinning) keeps. Distance is then measured to the centre of each
    /// one's box, and not to its nearest point.
    pub const THINS: u32 = 4;

    /// Without `FADES` or `THINS`, the instances of a group that is more than this many of its own diagonals away all
    /// count as being at its nearest point.
    pub const FAR_GROUP: f32 = 4.0;

    /// The least size class that [`DROPS_TINY`](Self::DROPS_TINY) keeps at a distance.
    #[inline(always)]
    pub fn least_kept_size(&self, distance_m: f32) -> i32 {
        (-(self.error.bin_shift(distance_m) >> 8)).min(self.least_size as i32)
    }

    /// Whether a flag is set.
    #[inline(always)]
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

/// Draws fewer of a block's instances the farther they are. Each has a rank that rises with its index, and is drawn
/// while that is under the share that is kept at its distance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Thinning {
    /// The share that is kept is `kept_m2 / distance² + kept_anywhere`.
    pub kept_m2: f32,
    /// See `kept_m2`. It is negative if all instances end at some distance.
    pub kept_anywhere: f32,
    /// The rank of the block's first instance.
    pub first_rank: f32,
    /// What each further instance adds to that.
    pub rank_step: f32,
}

impl Thinning {
    /// The part of the kept share, at its top, in which instances are fading out.
    pub const FADE_SHARE: f32 = 0.15;

    /// The share that is kept: over 1 close by, and under 0 far away.
    #[inline(always)]
    pub fn kept(&self, distance_m: f32) -> f32 {
        self.kept_m2 / (distance_m * distance_m).max(1e-6) + self.kept_anywhere
    }

    /// How much of an instance is left: it is gone at 0 or less, and whole at 1 or more.
    #[inline(always)]
    pub fn presence(&self, index: u32, distance_m: f32) -> f32 {
        let kept = self.kept(distance_m);
        (kept - (self.first_rank + self.rank_step * index as i32 as f32)) / (kept * Self::FADE_SHARE).max(1e-9)
    }
}

/// Where the instances of one model go, if they are all mirrored or none is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct RangeKind {
    /// The first of its buckets, or [`NONE`]. Each LOD has two: for solid instances, then for fading ones.
    pub bucket: u32,
    /// Where the list's words have its [`LodTable`](crate::lod::LodTable), or [`NONE`].
    pub lod_table: u32,
}

/// The boxes, kinds and sizes of 64 neighbouring instances.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BoundsGroup {
    /// The least and the greatest corner of the box around them, each with a fourth number that is unused.
    pub bounds: [[f32; 4]; 2],
    /// The least corner of each one's box: ten bits for each of x, y and z, in 1023rds of `bounds`.
    pub min: [u32; 64],
    /// The greatest.
    pub max: [u32; 64],
    /// Each one's kind in the low half, and above that the [`SizeClass`](crate::lod::SizeClass) of its diagonal.
    pub kinds: [u32; 64],
}
