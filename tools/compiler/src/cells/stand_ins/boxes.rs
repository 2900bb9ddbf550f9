//! Fits a few upright boxes to an object, by its height as seen from above.

use std::ops::Range;

use glam::{DAffine3, DQuat, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4};
use timberline_import::model::Geometry;
use timberline_scene::proxy::BoxColors;
use timberline_spatial::Aabb;

const MOST_BOXES: usize = 6;

/// The samples along each axis.
const SAMPLES: Range<u32> = 8..49;

/// An object up to this many errors long is one box, whatever its shape.
const SMALL_ERRORS: f32 = 2.0;
/// A spire may stand this many errors above the boxes.
const SPIRE_ERRORS: f32 = 3.0;

/// An object with less wall than this share of the boxes' is a bridge, a roof on posts or a slope. Row houses lack half.
const LEAST_WALLS: f32 = 0.45;

/// Twice a triangle's area, along its normal.
fn area_vector([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

/// The heights above an object's foot on a grid; 0 where there is nothing.
struct Relief {
    size: UVec2,
    step_m: Vec2,
    heights_m: Vec<f32>,
}

/// Some of its samples.
#[derive(Clone, Copy)]
struct Block {
    first: UVec2,
    end: UVec2,
}

impl Block {
    fn samples(self) -> impl Iterator<Item = UVec2> {
        (self.first.y..self.end.y).flat_map(move |y| (self.first.x..self.end.x).map(move |x| UVec2::new(x, y)))
    }
}

impl Relief {
    /// `triangles` lie between the origin and `extent_m`.
    fn new(triangles: &[[Vec3; 3]], extent_m: Vec2, error_m: f32) -> Self {
        let size = (extent_m * 2.0 / error_m)
            .ceil()
            .as_uvec2()
            .clamp(UVec2::splat(SAMPLES.start), UVec2::splat(SAMPLES.end - 1));
        let step_m = extent_m.max(Vec2::splat(1e-3)) / size.as_vec2();
        let mut heights_m = vec![0.0_f32; size.element_product() as usize];
        for corners in triangles {
            let [a, b, c] = corners.map(|corner| corner.xy() / step_m - 0.5);
            let area = (b - a).perp_dot(c - a);
            let first = a.min(b).min(c).ceil().as_uvec2();
            let end = (a.max(b).max(c) + 1.0).as_uvec2().min(size);
            for at in (Block { first, end }).samples().filter(|_| area.abs() > 1e-6) {
                let [a, b, c] = [a, b, c].map(|corner| corner - at.as_vec2());
                let weights = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) / area;
                if weights.min_element() >= -1e-4 {
                    let height_m = &mut heights_m[(at.y * size.x + at.x) as usize];
                    *height_m = height_m.max(weights.dot(corners.map(|corner| corner.z).into()).max(1e-3));
                }
            }
        }
        Self { size, step_m, heights_m }
    }

    fn at(&self, at: UVec2) -> f32 {
        self.heights_m[(at.y * self.size.x + at.x) as usize]
    }

    /// The least block around what a block covers.
    fn trimmed(&self, block: Block) -> Option<Block> {
        let covered = block.samples().filter(|&at| self.at(at) > 0.0).map(|at| Block { first: at, end: at + 1 });
        covered.reduce(|a, b| Block { first: a.first.min(b.first), end: a.end.max(b.end) })
    }

    /// Over the covered samples: their count, their sum, and the sum of their squares.
    fn moments(&self, block: Block) -> Vec3 {
        block.samples().map(|at| self.at(at)).filter(|&it| it > 0.0).map(|it| Vec3::new(1.0, it, it * it)).sum()
    }

    /// True if one box is within the error of a block, in outline and in height.
    fn is_box(&self, block: Block, error_m: f32) -> bool {
        let Vec3 { x: count, y: sum, z: squares } = self.moments(block);
        let size = (block.end - block.first).as_vec2();
        let bare_m2 = (size.element_product() - count) * self.step_m.element_product();
        let spread_m2 = squares / count - (sum / count).powi(2);
        bare_m2 <= error_m * (size * self.step_m).element_sum() / 2.0 && spread_m2 <= error_m * error_m
    }

    /// The two halves that are most even in height.
    fn halves(&self, block: Block) -> Option<[Block; 2]> {
        let mut best: Option<(f32, usize, u32)> = None;
        for axis in 0..2 {
            let mut lines = vec![0.0; (block.end - block.first)[axis] as usize];
            block.samples().for_each(|at| lines[(at - block.first)[axis] as usize] += self.at(at));
            let across = (block.end - block.first)[1 - axis] as f32;
            let total: f32 = lines.iter().sum();
            let mut before = 0.0;
            for cut in 1..lines.len() {
                before += lines[cut - 1];
                let gain =
                    (before * before / cut as f32 + (total - before).powi(2) / (lines.len() - cut) as f32) / across;
                if best.is_none_or(|(most, ..)| gain > most) {
                    best = Some((gain, axis, block.first[axis] + cut as u32));
                }
            }
        }
        let (_, axis, cut) = best?;
        let mut halves = [block; 2];
        halves[0].end[axis] = cut;
        halves[1].first[axis] = cut;
        Some(halves)
    }

    /// The box with a block's middle, area and mean height.
    fn box_of(&self, block: Block) -> Aabb {
        let Vec3 { x: count, y: sum, .. } = self.moments(block);
        let size = (block.end - block.first).as_vec2();
        let middle = (block.first + block.end).as_vec2() * 0.5 * self.step_m;
        let half = size * self.step_m * 0.5 * (count / size.element_product()).sqrt();
        Aabb::new((middle - half).extend(0.0), (middle + half).extend(sum / count))
    }

    /// The area of the steps between its samples, and at its edge.
    fn walls_m2(&self) -> f32 {
        let height_m = |at: UVec2| if at.cmplt(self.size).all() { self.at(at) } else { 0.0 };
        let steps = |at: UVec2| {
            let before = [UVec2::X, UVec2::Y].map(|axis| height_m(at.wrapping_sub(axis)));
            (Vec2::from(before) - height_m(at)).abs().dot(Vec2::new(self.step_m.y, self.step_m.x))
        };
        Block { first: UVec2::ZERO, end: self.size + 1 }.samples().map(steps).sum()
    }

    fn boxes(&self, error_m: f32) -> Option<Vec<Aabb>> {
        let mut pending = vec![self.trimmed(Block { first: UVec2::ZERO, end: self.size })?];
        let mut boxes = Vec::new();
        while let Some(block) = pending.pop() {
            if self.is_box(block, error_m) {
                boxes.push(self.box_of(block));
            } else {
                pending.extend(self.halves(block)?.into_iter().filter_map(|half| self.trimmed(half)));
            }
            if boxes.len() + pending.len() > MOST_BOXES {
                return None;
            }
        }
        Some(boxes)
    }
}

/// The direction, as a unit vector, that most walls lie along or across.
fn heading(geometry: &Geometry) -> Vec2 {
    let fourfold = geometry.positions().map(|corners| {
        let normal = area_vector(corners).xy();
        let twofold = normal.normalize_or_zero().rotate(normal.normalize_or_zero());
        twofold.rotate(twofold) * normal.length()
    });
    Vec2::from_angle(fourfold.sum::<Vec2>().to_angle() / 4.0)
}

fn colors(geometry: &Geometry) -> BoxColors {
    let [mut roof, mut walls] = [Vec4::ZERO; 2];
    for corners in geometry.corners() {
        let normal = area_vector(corners.map(|corner| corner.position));
        let color = corners.iter().map(|corner| corner.color).sum::<Vec4>() / 3.0;
        roof += color * normal.z.max(0.0);
        walls += color * normal.xy().length();
    }
    let mean = |own: Vec4| (if own.w > 0.0 { own } else { roof + walls + 1e-20 }).project();
    BoxColors { roof: mean(roof), walls: mean(walls) }
}

/// The transforms of a unit cube that stands on the origin. `None` if no few boxes are within `error_m` of the object.
pub(super) fn fit(geometry: &Geometry, error_m: f32) -> Option<(Vec<DAffine3>, BoxColors)> {
    let heading = heading(geometry);
    let turned = |point: Vec3| Vec2::new(heading.x, -heading.y).rotate(point.xy()).extend(point.z);
    let frame = Aabb::around(geometry.vertices.iter().map(|vertex| turned(vertex.position)));
    let extent_m = frame.size();
    let triangles: Vec<_> = geometry.positions().map(|corners| corners.map(|it| turned(it) - frame.min)).collect();
    let relief = Relief::new(&triangles, extent_m.xy(), error_m);
    let walls_m2: f32 = triangles.iter().map(|&it| area_vector(it).xy().abs().element_sum() / 2.0).sum();
    let is_solid = walls_m2 >= relief.walls_m2() * LEAST_WALLS && extent_m.z > extent_m.max_element() / 64.0;

    let boxes = if is_solid && relief.step_m.max_element() <= error_m { relief.boxes(error_m) } else { None };
    let top_m = boxes.iter().flatten().map(|it| it.max.z).fold(0.0, f32::max);
    let boxes = boxes.filter(|_| extent_m.z - top_m <= SPIRE_ERRORS * error_m).or_else(|| {
        (extent_m.max_element() <= SMALL_ERRORS * error_m).then(|| vec![Aabb::new(Vec3::ZERO, extent_m)])
    })?;
    let rotation = DQuat::from_rotation_z(heading.to_angle().into());
    let transform = |aabb: Aabb| {
        let foot = rotation * (frame.min + aabb.center().with_z(0.0)).as_dvec3();
        DAffine3::from_scale_rotation_translation(aabb.size().max(Vec3::splat(1e-3)).as_dvec3(), rotation, foot)
    };
    Some((boxes.into_iter().map(transform).collect(), colors(geometry)))
}
