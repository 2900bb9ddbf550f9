//! Ranges of instances that a parser leaves for the renderer to cull, when [`Detail::ranges`](crate::Detail::ranges)
//! allows it.
//!
//! The renderer tests each instance against the view, chooses its LOD, and puts it in one of the list's
//! [buckets](crate::Bucket). What a range needs of each instance lies in its block's
//! [table](crate::Instances::with_table). The rules are those that the managers follow on the CPU, so both ways draw
//! the same picture.

use bytemuck::{Pod, Zeroable};

/// Stands for the bucket of what is not to be drawn.
pub const NO_BUCKET: u32 = u32::MAX;

/// Neighbouring instances of a cell. Its block's table is an array of [`Leaf`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct CellRange {
    /// The view's eye, in the block's space.
    pub eye: [f32; 3],
    /// The [`InstanceRef`](crate::InstanceRef) of the block's first instance. With a fade, all of them have it.
    pub base: u32,
    /// The first instance.
    pub first: u32,
    /// How many there are.
    pub count: u32,
    /// The address of the table.
    pub table: u32,
    /// Where the list's words have a [`CellKind`] for each kind.
    pub kinds: u32,
    /// The error allowed at a distance of one metre.
    pub error_per_m: f32,
    /// The error allowed at any distance.
    pub least_error_m: f32,
    /// 1 to drop what is under half of that error.
    pub drops: u32,
    /// 1 to cross-fade between LODs.
    pub fades: u32,
}

/// Where the instances of one model go, if they are all mirrored or none is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct CellKind {
    /// The first of its buckets, or [`NO_BUCKET`]. Each LOD has two: for solid instances, then for fading ones.
    pub bucket: u32,
    /// Where the list's words have its ladder, or [`NO_BUCKET`] if it has one LOD.
    ///
    /// A ladder is 128 bytes, one for each size on screen: eight to an octave, from half the error allowed. Each is
    /// four times a LOD, plus 128 if that LOD is fading in there.
    pub ladder: u32,
}

/// Sixty-four neighbouring instances of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Leaf {
    /// The least and the greatest corner of its box, each with a fourth number that is unused.
    pub bounds: [[f32; 4]; 2],
    /// The least corner of each one's box: ten bits for each of x, y and z, in 1023rds of the leaf's.
    pub min: [u32; 64],
    /// The greatest.
    pub max: [u32; 64],
    /// Each one's kind in the low half, and above that its size: eight to an octave, with 96 for a metre.
    pub kinds: [u32; 64],
}

/// Neighbouring plants of a block, which holds them in order of rank. Its table is a byte for each: the species.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct GroveRange {
    /// The view's eye, in the block's space.
    pub eye: [f32; 3],
    /// The address of the block's first instance.
    pub base: u32,
    /// Positions count as rounded to multiples of this.
    pub step_m: [f32; 3],
    /// Scales count as rounded up to multiples of this.
    pub scale_step: f32,
    /// How many plants there are.
    pub count: u32,
    /// The address of the table.
    pub table: u32,
    /// Where the list's words have each [`Species`].
    pub species: u32,
    /// 1 to cross-fade.
    pub fades: u32,
    /// The error allowed at a distance of one metre.
    pub error_per_m: f32,
    /// The error allowed at any distance.
    pub least_error_m: f32,
    /// Where the block's first plant's share of the ranks starts.
    pub first_rank: f32,
    /// The width of each plant's share. Its rank is the middle.
    pub rank_step: f32,
    /// A plant is drawn while its rank is under `kept[0] / distance² - kept[1]`.
    pub kept: [f32; 2],
    /// Smaller plants are dropped.
    pub least_size_m: f32,
    /// The first plant.
    pub first: u32,
}

impl GroveRange {
    /// The share of a LOD's distance, or of the ranks kept, that a cross-fade takes.
    pub const FADE_SHARE: f32 = 0.15;
}

/// What culling a plant and choosing its LOD need to know of its species, at scale 1.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Species {
    /// The height of its sphere's centre above its foot.
    pub center_m: f32,
    /// That sphere's radius, lean and sway included.
    pub radius_m: f32,
    /// Its longest side.
    pub size_m: f32,
    /// The errors of its LODs; `f32::MAX` past the last.
    pub errors_m: [f32; 9],
    /// For each LOD the bucket of solid plants, which that of fading ones follows; or [`NO_BUCKET`].
    pub buckets: [u32; 8],
}
