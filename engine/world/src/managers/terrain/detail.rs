//! How finely the ground is to be loaded and drawn.

use timberline_format::landscape::{PATCH_QUADS, TILE_QUADS};
use timberline_scene::Detail;

/// A tile holds patches of its own level, and of this many above.
pub(super) const LEVELS_IN_A_TILE: u32 = (TILE_QUADS / PATCH_QUADS).ilog2();

/// The most pixels that a texel of a tile's maps should cover.
pub(super) const TEXEL_PX: f32 = 2.5;

/// Shading has its own normals, so the ground's error shows only in outlines, and it may be more than a mesh's. A
/// patch's error is also its single worst sample.
pub(super) fn allowed_px(detail: Detail) -> f32 {
    if detail.lod { detail.error_px.max(0.5) + 1.5 } else { 0.0 }
}
