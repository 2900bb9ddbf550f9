//! The directions from which an imposter's pictures are taken. `shaders/imposter.wgsl` has the same arithmetic.

use glam::{UVec2, Vec2, Vec3};
use timberline_scene::Imposter;

/// One parallel view of a model.
pub(super) struct Frame {
    center: Vec3,
    /// Right, up and towards the viewer, each divided by how far the model reaches that way.
    axes: [Vec3; 3],
    /// The unit vector towards the viewer.
    pub(super) toward: Vec3,
    /// The area that the picture spans.
    pub(super) area_m2: f32,
}

impl Frame {
    /// The frame in a column and row of the atlas. Those on its border look from the horizon.
    pub(super) fn in_atlas(layout: &Imposter, at: UVec2) -> Self {
        let square = at.as_vec2() / (layout.frames - 1) as f32 * 2.0 - 1.0;
        let level = Vec2::new(square.x + square.y, square.x - square.y) * 0.5;
        Self::new(layout, level.extend(1.0 - level.abs().element_sum()).normalize())
    }

    pub(super) fn new(layout: &Imposter, toward: Vec3) -> Self {
        let right = Vec3::Z.cross(toward).normalize_or(Vec3::X);
        let up = toward.cross(right);
        let reach = |axis: Vec3| layout.half_height_m * axis.z.abs() + layout.radius_m * axis.truncate().length();
        let axes = [right, up, toward].map(|axis| axis / reach(axis));
        Self { center: layout.center, axes, toward, area_m2: 4.0 * reach(right) * reach(up) }
    }

    /// A direction in terms of right, up and towards the viewer.
    pub(super) fn turn(&self, direction: Vec3) -> Vec3 {
        Vec3::from(self.axes.map(|axis| axis.normalize().dot(direction)))
    }

    /// A point's position in the picture, rightwards and downwards, and its nearness; each from 0 to 1.
    #[inline]
    pub(super) fn project(&self, point: Vec3) -> Vec3 {
        Vec3::from(self.axes.map(|axis| axis.dot(point - self.center))) * Vec3::new(0.5, -0.5, 0.5) + 0.5
    }
}
