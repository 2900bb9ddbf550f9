//! The ground under a placed model: its triangles seen from above, on a coarse grid.

use glam::{DMat3, DVec2, DVec3, IVec2, UVec2, Vec2, Vec3};
use timberline_format::Lod;
use timberline_scene::Mesh;
use timberline_spatial::{Aabb, DAabb};

/// The edge of a mask's squares, unless the object is too large for that.
const SQUARE_M: f64 = 1.5;
const MAX_SQUARES: u32 = 1024;

/// How a placed model lies on the ground, in a frame that turns with it.
pub(super) struct Outline {
    /// The frame's x axis, in the world.
    pub direction: DVec2,
    /// The least and the greatest corner of the model's box, from its pivot.
    pub corners: [DVec2; 2],
    /// The squares of its mask along x and y.
    pub size: UVec2,
    /// From model space to the frame.
    axes: [DVec3; 2],
}

impl Outline {
    /// For a model's box under the linear part of a placement's transform.
    pub fn new(bounds: Aabb, linear: DMat3) -> Self {
        // The longest side of the box, as it lies on the ground, sets the frame.
        let sides = [0, 1, 2].map(|axis| linear.col(axis).truncate() * f64::from(bounds.size()[axis]));
        let longest = sides.into_iter().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        let direction = longest.unwrap_or_default().normalize_or(DVec2::X).as_vec2().as_dvec2();
        let axes = [direction, direction.perp()].map(|axis| linear.transpose() * axis.extend(0.0));
        let projected =
            DAabb::from(bounds).corners().map(|corner| DVec3::new(axes[0].dot(corner), axes[1].dot(corner), 0.0));
        let rectangle = DAabb::around(projected);
        let squares = (rectangle.size().truncate() / SQUARE_M).ceil().as_uvec2().min(UVec2::splat(MAX_SQUARES));
        // Powers of two, so that placements at similar scales share a mask.
        let size = squares.map(u32::next_power_of_two);
        Self { direction, corners: [rectangle.min.truncate(), rectangle.max.truncate()], size, axes }
    }

    /// Equal for placements of one model that have the same mask.
    pub fn shape(&self) -> (UVec2, [[i16; 3]; 2]) {
        (self.size, self.axes.map(|axis| (axis.normalize_or_zero() * 4096.0).round().to_array().map(|it| it as i16)))
    }

    /// A bit for each square that a triangle touches, row by row; `None` if they touch all.
    pub fn mask(&self, triangles: impl Iterator<Item = [Vec3; 3]>) -> Option<Vec<u8>> {
        let [min, max] = self.corners;
        let scale = self.size.as_dvec2() / (max - min).max(DVec2::splat(1e-9));
        let project = |it: Vec3| ((DVec2::from(self.axes.map(|axis| axis.dot(it.as_dvec3()))) - min) * scale).as_vec2();
        let count = self.size.element_product();
        let mut mask = vec![0_u8; count.div_ceil(8) as usize];
        let mut taken = 0;
        for corners in triangles.map(|triangle| triangle.map(project)) {
            for square in touched_squares(corners, self.size) {
                let bit = square.y * self.size.x + square.x;
                taken += u32::from(mask[bit as usize / 8] >> (bit % 8) & 1 == 0);
                mask[bit as usize / 8] |= 1 << (bit % 8);
            }
            if taken == count {
                return None;
            }
        }
        Some(mask)
    }
}

/// The corners of the triangles of a LOD, whose mesh this is.
pub(super) fn triangles<'a>(mesh: &'a Mesh, lod: &'a Lod) -> impl Iterator<Item = [Vec3; 3]> + 'a {
    let triangles = lod.parts.iter().flat_map(|part| mesh.triangles(part.triangles())).flatten();
    triangles.map(|triangle| triangle.map(|index| Vec3::from(mesh.positions()[index as usize])))
}

/// The unit squares that a triangle touches, even one seen edge-on, as a wall's is.
pub(super) fn touched_squares([a, b, c]: [Vec2; 3], size: UVec2) -> impl Iterator<Item = UVec2> {
    let square = move |point: Vec2| point.as_ivec2().clamp(IVec2::ZERO, size.as_ivec2() - 1).as_uvec2();
    let (first, last) = (square(a.min(b).min(c)), square(a.max(b).max(c)));
    (first.y..=last.y).flat_map(move |y| {
        // The triangle's extent within this row is that of its three edges, each cut to the row.
        let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let [enter, leave] = [y as f32 - 1e-3, y as f32 + 1.001].map(|edge| (edge - from.y) / (to.y - from.y));
            let (start, end) = (enter.min(leave).max(0.0), enter.max(leave).min(1.0));
            for along in [start, end].into_iter().filter(|_| start <= end) {
                low = low.min(from.lerp(to, along).x);
                high = high.max(from.lerp(to, along).x);
            }
        }
        (square(Vec2::splat(low)).x..=square(Vec2::splat(high)).x)
            .filter(move |_| low <= high)
            .map(move |x| UVec2::new(x, y))
    })
}
