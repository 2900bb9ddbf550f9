//! What a [`BatchKind::TERRAIN`](crate::BatchKind::TERRAIN) batch is made of.
//!
//! Its mesh is a level grid, drawn once for each [`Patch`]: a vertex's X and Y count quads, and its Z is 1 at the foot
//! of a skirt. Its material is a [`CustomMaterial`](crate::CustomMaterial) with [`Constants`] and these textures:
//!
//! | Index | Texture |
//! |---|---|
//! | 0 | Heights |
//! | 1 | The normal's X and Y, the share of open sky, and bare rock |
//! | 2 | The forest's colour, and the square root of its optical depth over [`Constants::max_canopy_depth`] |
//! | 3 | An aerial picture |
//! | 4 | Repeating noise |
//! | 5 to 12 | Colour and normals of grass, rock, soil and snow |
//! | 13 | The forest's clearings, as its [canopy](crate::canopy) has them |
//! | 14 | How far each vertex [sinks](encode_sink), in patches with a [`stride`](Patch::stride) of 1, 2, 4 and 8 |

use bytemuck::{Pod, Zeroable};

/// Ground materials repeat a whole number of times in this distance, so they can be anchored to the world with small
/// numbers.
pub const DETAIL_PERIOD_M: f64 = 1000.0;
/// The same for the noise that varies them.
pub const NOISE_PERIOD_M: f64 = 100_000.0;

/// A forest's last trees vanish this many times as far away as its first. The share that is left at a distance `d` is
/// `((thin / d)² - 1 / 16) / (1 - 1 / 16)`, and the [canopy](crate::canopy) or the ground's shading stands in for the rest.
pub const THINNING_SPAN: f32 = 4.0;

/// The byte for a vertex that sinks at least this far, to stay under a road or the like. Any byte but 0 also makes it
/// sink by [`Patch::clearance_px`].
pub fn encode_sink(sink_m: f32) -> u8 {
    ((1.0 + sink_m * 100.0).log2() * 14.0 + 1.98) as u8
}

/// One square of ground.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Patch {
    /// Its south-west corner at height 0, relative to the eye.
    pub origin: [f32; 3],
    /// The width of its quads.
    pub quad_m: f32,
    /// The texel of the tile's maps at that corner.
    pub first_texel: [f32; 2],
    /// The texels across one quad.
    pub stride: f32,
    /// From 0, for the shape of its parent, to 1 for its own.
    pub morph: f32,
    /// How many quads reach the terrain's east and north edges. Vertices beyond are drawn back to them.
    pub limit: [f32; 2],
    /// The depth of its skirt.
    pub skirt_m: f32,
    /// The distance at which forests start to thin. For a parallel camera, everything is a metre away.
    pub thin_m: f32,
    /// Its corner modulo [`DETAIL_PERIOD_M`].
    pub detail_anchor: [f32; 2],
    /// Its corner modulo [`NOISE_PERIOD_M`].
    pub noise_anchor: [f32; 2],
    /// The distance beyond which no trees can be counted on.
    pub trees_end_m: f32,
    /// Between these distances the [canopy](crate::canopy) stands in for the trees that are not drawn. Elsewhere the
    /// ground is shaded for them.
    pub canopy_m: [f32; 2],
    /// How far the ground keeps under what lies on it, whose LODs may dip as far.
    pub clearance_px: f32,
}

/// The constants of one tile's material.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Constants {
    /// How often grass, rock, soil and snow repeat in a metre.
    pub repeats_per_m: [f32; 4],
    /// The height above which snow lies.
    pub snow_line_m: f32,
    /// The height of the water, along which the ground is bare.
    pub shore_m: f32,
    /// The forests' average tree: its area from the side over its area from above.
    pub tree_side_ratio: f32,
    /// The optical depth of an alpha of 1 in texture 2.
    pub max_canopy_depth: f32,
    /// 1 if textures 0 and 1 are there. With 0 the ground is level.
    pub has_heights: u32,
    /// 1 if texture 2 is there.
    pub has_canopy: u32,
    /// 1 if texture 3 is there.
    pub has_imagery: u32,
    /// 1 if texture 13 is there.
    pub has_clearings: u32,
    /// 1 if texture 14 is there.
    pub has_sinks: u32,
    /// 1 if texture 3 is land cover from a map: premultiplied, and with no detail of its own.
    pub is_painted: u32,
    /// Zero.
    pub padding: [u32; 2],
}
