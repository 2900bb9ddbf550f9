//! Fills the voids in a heightmap.

use glam::{IVec2, UVec2};

use timberline_import::raster::Plane;

const SMOOTHING_ROUNDS: usize = 24;

/// Replaces every value that is not a number with a smooth membrane over the void's rim, which has no peak or pit of
/// its own. False if there is no value to start from.
///
/// Smoothing alone would take for ever across a wide void, so each size starts from the solution at half that size.
pub(crate) fn fill_voids(heights: &mut Plane<f32>) -> bool {
    let size = heights.size();
    let positions = (0..size.y).flat_map(|y| (0..size.x).map(move |x| UVec2::new(x, y)));
    let voids: Vec<UVec2> = positions.filter(|&at| heights[at].is_nan()).collect();
    if voids.is_empty() || voids.len() == heights.values().len() {
        return voids.is_empty();
    }

    // The mean of a part of a square would belong elsewhere than in its middle, and tilt the membrane. So that is
    // used only where no square is whole.
    let mut coarse = Plane::from_fn((size + 1) / 2, |at| heights.corners(at.as_ivec2() * 2).iter().sum::<f32>() / 4.0);
    if !fill_voids(&mut coarse) {
        coarse =
            Plane::from_fn(coarse.size(), |at| heights.corners(at.as_ivec2() * 2).into_iter().fold(f32::NAN, f32::max));
        fill_voids(&mut coarse);
    }
    for &at in &voids {
        heights[at] = coarse.bilinear(at.as_vec2() * 0.5 - 0.25, |height| height);
    }
    for _ in 0..SMOOTHING_ROUNDS {
        for &at in &voids {
            let around =
                IVec2::AXES.map(|step| heights.clamped(at.as_ivec2() + step) + heights.clamped(at.as_ivec2() - step));
            heights[at] = (around[0] + around[1]) * 0.25;
        }
    }
    true
}
