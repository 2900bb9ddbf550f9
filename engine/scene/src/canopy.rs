//! What a [`BatchKind::CANOPY`](crate::BatchKind::CANOPY) batch is made of: far forest, as a volume over the ground.
//!
//! Its mesh and its [`Patch`](crate::terrain::Patch) records are the terrain's. The mesh is lifted over the trees, with
//! its skirts as walls, and each pixel follows its ray from there until chance has it meet a crown. Its material is a
//! [`CustomMaterial`](crate::CustomMaterial) with [`Constants`] and these textures:
//!
//! | Index | Texture |
//! |---|---|
//! | 0 | The tile's heights |
//! | 1 | Crowns, at each height sample: the square root of their density over [`Constants::peak_per_m2`]; their height over [`Constants::tallest_m`]; the index of their profile; and the samples to the nearest one with trees |
//! | 2 | Clearings, spanning the tile: the share of trees that are left on each of two by two squares, row by row |
//! | 3 | Profiles |
//!
//! A *profile* tells how one tree of a mix of species looks, on average, from each of [`ELEVATIONS`] directions. Each of
//! those has three rows:
//!
//! 1. The bytes of an `f32` in each texel. The first tells how solid the crowns are, from 0 for loose leaves to 1. The
//!    rest run from the top of the tallest tree to the ground: the square metres of outline that lie above that height.
//! 2. For each of [`HEIGHT_BANDS`] from the top, points of that surface in order of hue: the square root of their
//!    albedo, and their translucency.
//! 3. For the same bands, a square grid of normals that turn rightwards along its rows and upwards from row to row. They
//!    are given as right, up and towards the viewer, with the roughness.

use bytemuck::{Pod, Zeroable};

/// The directions of a profile. Their sines run evenly from 0, for level, to 1.
pub const ELEVATIONS: u32 = 5;
/// The bands of height that a profile has points for.
pub const HEIGHT_BANDS: u32 = 8;
/// The points in each.
pub const BAND_POINTS: u32 = 64;
/// The width of the texture of profiles.
pub const PROFILE_PX: u32 = HEIGHT_BANDS * BAND_POINTS;

/// The constants of one tile's material.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Constants {
    /// The greatest density of texture 1: trees to a square metre, times the square of their size.
    pub peak_per_m2: f32,
    /// The greatest height of texture 1.
    pub tallest_m: f32,
    /// The height of this tile's tallest tree.
    pub top_m: f32,
    /// 1 if texture 2 is there.
    pub has_clearings: u32,
}
