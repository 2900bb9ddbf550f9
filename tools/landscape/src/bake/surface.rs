//! What shading needs to know about the ground's shape, finer than the triangles that are drawn.

use glam::{IVec2, UVec2, Vec2};

use crate::noise::smoothstep;
use crate::srgb;
use crate::window::{Region, Window};

const DIRECTIONS: [IVec2; 4] = [IVec2::X, IVec2::Y, IVec2::ONE, IVec2::new(1, -1)];
const HORIZON_STEPS: [i32; 4] = [2, 6, 18, REACH as i32];
/// How many samples away the ground still matters.
pub(super) const REACH: u32 = 54;

/// The map that [`Tile::surface`](timberline_format::landscape::Tile::surface) describes. Rock is decided here and then
/// filtered, since coarse levels have gentler slopes and would lose their cliffs.
pub(super) fn bake(heights: &Window<f32>, spacing_m: f32, region: Region) -> Window<[u8; 4]> {
    Window::from_fn(region, |at| {
        let gradient = heights.gradient(at) / spacing_m;
        let normal = (-gradient).extend(1.0).normalize();
        let (sky, hollowness) = surroundings(heights, spacing_m, at, gradient);
        // Hollows gather soil, and ridges shed it.
        let rock = smoothstep(0.5, 1.15, gradient.length() - hollowness * 0.9);
        srgb::unorm([normal.x * 0.5 + 0.5, normal.y * 0.5 + 0.5, sky, rock])
    })
}

/// The share of the sky that other ground leaves open, and the mean slope up to the ground close by.
fn surroundings(heights: &Window<f32>, spacing_m: f32, at: UVec2, gradient: Vec2) -> (f32, f32) {
    let mut hidden = 0.0;
    let mut hollowness = 0.0;
    for direction in DIRECTIONS.into_iter().flat_map(|direction| [direction, -direction]) {
        let step_m = direction.as_vec2().length() * spacing_m;
        let slopes = HORIZON_STEPS
            .map(|steps| (heights.clamped(at.as_ivec2() + direction * steps) - heights[at]) / (step_m * steps as f32));
        // The normal already accounts for the slope that the sample itself lies on.
        let own = gradient.dot(direction.as_vec2().normalize()).max(0.0);
        let sine = |slope: f32| slope / (1.0 + slope * slope).sqrt();
        hidden += sine(slopes.into_iter().fold(own, f32::max)) - sine(own);
        hollowness += slopes[0];
    }
    (1.0 - hidden / 8.0, hollowness / 8.0)
}
