//! Fills the voids in a heightmap.

use glam::{IVec2, UVec2};
use timberline_import::Result;

use crate::paged::{BLOCK, Paged};
use crate::window::{Region, Window};

const SMOOTHING_ROUNDS: usize = 24;
/// How far around a block the smoothing runs. What lies further off changes no bit of the block.
const MARGIN: u32 = 96;

/// What came of filling a heightmap.
pub(crate) enum Filled {
    /// It has no voids.
    Whole,
    /// It has nothing but voids.
    Empty,
    Mended(Paged<f32>),
}

/// Replaces every value that is not a number with a smooth membrane over the void's rim, which has no peak or pit of
/// its own.
///
/// Smoothing alone would take for ever across a wide void, so each size starts from the solution at half that size.
pub(crate) fn fill_voids(heights: &Paged<f32>) -> Result<Filled> {
    let size = heights.size();
    let voids =
        heights.map_blocks(|block| block.plane.values().iter().filter(|height| height.is_nan()).count() as u64)?;
    match voids.into_iter().sum() {
        0 => return Ok(Filled::Whole),
        count if count == u64::from(size.x) * u64::from(size.y) => return Ok(Filled::Empty),
        _ => {}
    }
    let filled_half = |reduce: fn([f32; 4]) -> f32| -> Result<_> {
        let half = Paged::from_blocks((size + 1) / 2, BLOCK, heights.scratch(), |region| {
            let fine = heights.window(region.doubled().grown(1))?;
            Ok(Window::from_fn(region, |at| reduce(fine.corners(at * 2))))
        })?;
        Ok(match fill_voids(&half)? {
            Filled::Whole => Some(half),
            Filled::Empty => None,
            Filled::Mended(mended) => Some(mended),
        })
    };
    // The mean of a part of a square would belong elsewhere than in its middle, and tilt the membrane. So that is
    // used only where no square is whole.
    let coarse = match filled_half(|square| square.iter().sum::<f32>() / 4.0)? {
        Some(coarse) => coarse,
        None => filled_half(|square| square.into_iter().fold(f32::NAN, f32::max))?.expect("some square has a height"),
    };
    Paged::from_blocks(size, BLOCK, heights.scratch(), |region| smoothed(heights, &coarse, region)).map(Filled::Mended)
}

fn smoothed(heights: &Paged<f32>, coarse: &Paged<f32>, region: Region) -> Result<Window<f32>> {
    let own = heights.window(region)?;
    if !own.plane.values().iter().any(|height| height.is_nan()) {
        return Ok(own);
    }
    let mut window = heights.window(region.grown(MARGIN))?;
    let wide = window.region();
    let coarse = coarse.window(Region { first: wide.first / 2, last: wide.last / 2 }.grown(1))?;
    let voids: Vec<UVec2> = wide.positions().filter(|&at| window[at].is_nan()).collect();
    for &at in &voids {
        window[at] = coarse.bilinear(at.as_vec2() * 0.5 - 0.25, |height| height);
    }
    for _ in 0..SMOOTHING_ROUNDS {
        for &at in &voids {
            let around =
                IVec2::AXES.map(|step| window.clamped(at.as_ivec2() + step) + window.clamped(at.as_ivec2() - step));
            window[at] = (around[0] + around[1]) * 0.25;
        }
    }
    Ok(window.part(region))
}
