//! Measures how a coarse level differs from the full model.

use std::ops::Range;

use glam::{Mat3, UVec2, Vec2, Vec3, Vec3Swizzles};
use timberline_import::model::{Geometry, Surface};
use timberline_spatial::Aabb;

pub(super) fn distance_squared(point: Vec3, [a, b, c]: [Vec3; 3]) -> f32 {
    let normal = (b - a).cross(c - a);
    let edges = [(a, b - a), (b, c - b), (c, a - c)];
    if edges.iter().all(|&(start, edge)| edge.cross(point - start).dot(normal) > 0.0) {
        return (point - a).dot(normal).powi(2) / normal.length_squared();
    }
    let to_edge = |(start, edge): (Vec3, Vec3)| {
        let along = (point - start).dot(edge) / edge.length_squared().max(f32::MIN_POSITIVE);
        point.distance_squared(start + edge * along.clamp(0.0, 1.0))
    };
    Vec3::from(edges.map(to_edge)).min_element()
}

/// The farthest that a sample of either's corners and face centres lies from the other's surface.
pub(super) fn deviation<T>(first: &[Surface<T>], second: &[Surface<T>]) -> f32 {
    const SAMPLED_TRIANGLES: usize = 128;
    let [first, second] = [first, second]
        .map(|surfaces| surfaces.iter().flat_map(|surface| surface.geometry.positions()).collect::<Vec<_>>());
    let one_way = |from: &[[Vec3; 3]], to: &[[Vec3; 3]]| {
        let sample = from.iter().step_by(from.len().div_ceil(SAMPLED_TRIANGLES).max(1));
        let points = sample.flat_map(|&[a, b, c]| [a, (a + b + c) / 3.0]);
        // A search ends once it cannot raise the result, and the next starts there, since samples are neighbours.
        let mut start = 0;
        points.fold(0.0, |farthest: f32, point| {
            let mut nearest = f32::MAX;
            for index in (start..to.len()).chain(0..start) {
                nearest = nearest.min(distance_squared(point, to[index]));
                if nearest <= farthest {
                    start = index;
                    break;
                }
            }
            farthest.max(nearest)
        })
    };
    one_way(&first, &second).max(one_way(&second, &first)).sqrt()
}

const PIXELS: usize = 80;

/// Parallel views of a model's box from two sides and from above. Each takes a point to its column and row.
fn views(frame: &Aabb) -> [impl Fn(Vec3) -> Vec2; 3] {
    [(0.3, 0.1), (1.9, 0.3), (4.0, 1.1)].map(|(yaw, pitch)| {
        let turn = Mat3::from_rotation_x(pitch) * Mat3::from_rotation_z(yaw) / pixel_m(frame);
        move |point: Vec3| (turn * (point - frame.center())).xz() + PIXELS as f32 / 2.0
    })
}

fn pixel_m(frame: &Aabb) -> f32 {
    (frame.size().length() * 1.1 / PIXELS as f32).max(1e-30)
}

/// Visits the range of pixel indices that a triangle covers in each row.
fn rasterize([a, b, c]: [Vec2; 3], backs_too: bool, mut visit: impl FnMut(Range<usize>)) {
    let area = (b - a).perp_dot(c - a);
    if area == 0.0 || area < 0.0 && !backs_too {
        return;
    }
    let next_pixel = |along: f32| ((along + 1.0) as usize).min(PIXELS);
    for y in next_pixel(a.y.min(b.y).min(c.y))..next_pixel(a.y.max(b.y).max(c.y)) {
        let mut span = [f32::MAX, f32::MIN];
        for (from, to) in [(a, b), (b, c), (c, a)] {
            if (from.y < y as f32) != (to.y < y as f32) {
                let x = from.x + (to.x - from.x) * (y as f32 - from.y) / (to.y - from.y);
                span = [span[0].min(x), span[1].max(x)];
            }
        }
        if span[0] < span[1] {
            visit(y * PIXELS + next_pixel(span[0])..y * PIXELS + next_pixel(span[1]));
        }
    }
}

/// How many pixels some partly opaque triangles cover in the three views. It is only meaningful beside another figure for
/// the same `frame`. Of wholly opaque ones only the fronts count, so that a solid with a hole does not pass for whole.
pub(super) fn bulk<'a>(geometries: impl IntoIterator<Item = &'a Geometry> + Clone, frame: &Aabb, opacity: f32) -> f32 {
    let covered = views(frame).map(|project| {
        let mut through = vec![1.0_f32; PIXELS * PIXELS];
        for corners in geometries.clone().into_iter().flat_map(Geometry::positions) {
            rasterize(corners.map(&project), opacity < 1.0, |span| {
                through[span].iter_mut().for_each(|pixel| *pixel *= 1.0 - opacity)
            });
        }
        through.iter().map(|through| 1.0 - through).sum::<f32>()
    });
    covered.iter().sum()
}

/// The pixels that a model touches in the three views, however thin its parts are.
pub(super) struct Silhouette([Vec<bool>; 3]);

impl Silhouette {
    pub fn new<T>(surfaces: &[Surface<T>], frame: &Aabb) -> Self {
        Self(views(frame).map(|project| {
            let mut touched = vec![false; PIXELS * PIXELS];
            for corners in surfaces.iter().flat_map(|surface| surface.geometry.positions()) {
                let [a, b, c] = corners.map(&project);
                rasterize([a, b, c], true, |span| touched[span].fill(true));
                // Edges are drawn too, since a sliver may cover no pixel's centre.
                for (from, to) in [(a, b), (b, c), (c, a)] {
                    let steps = (to - from).abs().max_element() as u32 + 1;
                    for step in 0..steps {
                        let at = (from.lerp(to, step as f32 / steps as f32) + 0.5)
                            .as_uvec2()
                            .min(UVec2::splat(PIXELS as u32 - 1));
                        touched[at.y as usize * PIXELS + at.x as usize] = true;
                    }
                }
            }
            touched
        }))
    }

    /// At least how far this silhouette reaches beyond a coarser level's: the length of what that level has lost.
    pub fn reach_beyond(&self, coarse: &Self, frame: &Aabb) -> f32 {
        let mut farthest_px = 0;
        for (full, coarse) in self.0.iter().zip(&coarse.0) {
            for pixel in (0..PIXELS * PIXELS).filter(|&pixel| full[pixel] && !coarse[pixel]) {
                let around = |at: usize, radius: usize| at.saturating_sub(radius)..(at + radius + 1).min(PIXELS);
                let is_within = |radius| {
                    around(pixel / PIXELS, radius)
                        .any(|y| coarse[y * PIXELS..][around(pixel % PIXELS, radius)].contains(&true))
                };
                farthest_px = (farthest_px..PIXELS).find(|&radius| is_within(radius)).unwrap_or(PIXELS);
            }
        }
        // Rounding alone makes up one pixel.
        farthest_px.saturating_sub(1) as f32 * pixel_m(frame)
    }
}
