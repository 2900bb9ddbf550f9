//! Measures how a coarse level differs from the full model.

use glam::{Mat3, Vec2, Vec3, Vec3Swizzles};
use timberline_import::model::{Geometry, Surface};
use timberline_spatial::Aabb;

pub(super) fn distance_squared(point: Vec3, [a, b, c]: [Vec3; 3]) -> f32 {
    let (normal, edges) = ((b - a).cross(c - a), [(a, b - a), (b, c - b), (c, a - c)]);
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
        let nearest = |point| to.iter().map(|&triangle| distance_squared(point, triangle)).fold(f32::MAX, f32::min);
        points.map(nearest).fold(0.0, f32::max)
    };
    one_way(&first, &second).max(one_way(&second, &first)).sqrt()
}

/// How much of the picture some partly opaque triangles cover, seen from two sides and from above. It is only
/// meaningful beside another figure for the same `frame`. Of wholly opaque ones only the fronts count, so that a solid
/// that has lost its lid does not pass for whole.
pub(super) fn bulk<'a>(geometries: impl IntoIterator<Item = &'a Geometry> + Clone, frame: &Aabb, opacity: f32) -> f32 {
    const PIXELS: usize = 80;
    let scale = PIXELS as f32 / (frame.size().length() * 1.1).max(f32::MIN_POSITIVE);
    let view = |(yaw, pitch): (f32, f32)| {
        let turn = Mat3::from_rotation_x(pitch) * Mat3::from_rotation_z(yaw) * scale;
        let mut through = vec![1.0_f32; PIXELS * PIXELS];
        for corners in geometries.clone().into_iter().flat_map(Geometry::positions) {
            let [a, b, c] = corners.map(|corner| (turn * (corner - frame.center())).xz() + PIXELS as f32 / 2.0);
            let (low, high) = (a.min(b).min(c).ceil(), a.max(b).max(c).min(Vec2::splat(PIXELS as f32 - 1.0)));
            for y in low.y as usize..=high.y as usize {
                for x in low.x as usize..=high.x as usize {
                    let point = Vec2::new(x as f32, y as f32);
                    let sides =
                        Vec3::from([(a, b), (b, c), (c, a)].map(|(from, to)| (to - from).perp_dot(point - from)));
                    if sides.min_element() > 0.0 || opacity < 1.0 && sides.max_element() < 0.0 {
                        through[y * PIXELS + x] *= 1.0 - opacity;
                    }
                }
            }
        }
        through.iter().map(|through| 1.0 - through).sum::<f32>()
    };
    [(0.3, 0.1), (1.9, 0.3), (4.0, 1.1)].map(view).iter().sum()
}
