//! What shading needs to know about the ground's shape, finer than the triangles that are drawn.

use glam::{IVec2, UVec2, Vec2};
use timberline_import::raster::Plane;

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
    let shifted = |at: UVec2| at + REACH;
    // With its edges repeated, so that whole rows can be read at an offset.
    let padded = Region { first: region.first, last: shifted(shifted(region.last)) };
    let padded = Window::from_fn(padded, |at| heights.clamped(at.as_ivec2() - REACH as i32));
    let mut texels = Vec::with_capacity(region.size().element_product() as usize);
    for y in region.first.y..=region.last.y {
        let row = Region { first: region.first.with_y(y), last: region.last.with_y(y) };
        let gradients: Vec<Vec2> = row.positions().map(|at| heights.gradient(at) / spacing_m).collect();
        let at_offset = |offset: IVec2| {
            let first = shifted(row.first).wrapping_add_signed(offset);
            padded.row(first, first.x + row.size().x - 1)
        };
        let [hidden, slopes] = surroundings(at_offset, &gradients, spacing_m);
        for ((gradient, hidden), slopes) in gradients.into_iter().zip(hidden).zip(slopes) {
            let normal = (-gradient).extend(1.0).normalize();
            // Hollows gather soil, and ridges shed it.
            let rock = rockiness(gradient.length() - slopes / 8.0 * 0.9);
            texels.push(srgb::unorm([normal.x * 0.5 + 0.5, normal.y * 0.5 + 0.5, 1.0 - hidden / 8.0, rock]));
        }
    }
    Window { first: region.first, plane: Plane::new(region.size(), texels) }
}

/// How bare the ground is, by its rise over run.
pub(super) fn rockiness(gradient: f32) -> f32 {
    smoothstep(0.5, 1.15, gradient)
}

/// For each sample of a row, two sums over eight directions: of the share of the sky that other ground hides, and of the
/// slope up to the ground close by. `heights` gives the row at an offset.
fn surroundings<'a>(heights: impl Fn(IVec2) -> &'a [f32], gradients: &[Vec2], spacing_m: f32) -> [Vec<f32>; 2] {
    let count = gradients.len();
    let here = &heights(IVec2::ZERO)[..count];
    let [mut hidden, mut slopes, mut own, mut horizon] = [(); 4].map(|()| vec![0.0_f32; count]);
    let sine = |slope: f32| slope / (1.0 + slope * slope).sqrt();
    for direction in DIRECTIONS.into_iter().flat_map(|direction| [direction, -direction]) {
        let step_m = direction.as_vec2().length() * spacing_m;
        let unit = direction.as_vec2().normalize();
        // The normal already accounts for the slope that the sample itself lies on.
        own.iter_mut().zip(gradients).for_each(|(own, gradient)| *own = gradient.dot(unit).max(0.0));
        horizon.copy_from_slice(&own);
        for steps in HORIZON_STEPS {
            let run_m = step_m * steps as f32;
            let rises = || heights(direction * steps).iter().zip(here).map(|(there, here)| (there - here) / run_m);
            horizon.iter_mut().zip(rises()).for_each(|(horizon, slope)| *horizon = horizon.max(slope));
            if steps == HORIZON_STEPS[0] {
                slopes.iter_mut().zip(rises()).for_each(|(sum, slope)| *sum += slope);
            }
        }
        hidden
            .iter_mut()
            .zip(horizon.iter().zip(&own))
            .for_each(|(sum, (&horizon, &own))| *sum += sine(horizon) - sine(own));
    }
    [hidden, slopes]
}
