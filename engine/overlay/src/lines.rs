//! Lines in the world, turned into strips on the screen.
//!
//! They are projected here and in `f64`, so that a line 1,000 km from the origin, or 100 km long, stays steady.

use glam::{DMat4, DVec2, DVec3, DVec4, Vec2};
use timberline_scene::Camera;

use crate::{Color, Vertex};

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub width_px: f32,
    pub hidden_opacity: f32,
}

impl Default for Style {
    fn default() -> Self {
        Self { width_px: 1.5, hidden_opacity: 0.0 }
    }
}

pub(crate) struct Line {
    pub ends: [DVec3; 2],
    pub color: Color,
    pub style: Style,
}

impl Line {
    /// The corners of its strip, or `None` if it is out of view. `matrix` is the camera's `clip_from_eye_offset`.
    pub fn project(&self, camera: &Camera, matrix: &DMat4, size_px: [u32; 2]) -> Option<[Vertex; 4]> {
        let half_px = DVec2::from(size_px.map(f64::from)) / 2.0;
        let mut ends = self.ends.map(|end| *matrix * (end - camera.eye).extend(1.0));
        let reach = (half_px + f64::from(self.style.width_px) + 1.0) / half_px;
        let sides = [(1.0, 0.0, reach.x), (-1.0, 0.0, reach.x), (0.0, 1.0, reach.y), (0.0, -1.0, reach.y)];
        for plane in [DVec4::W - DVec4::Z].into_iter().chain(sides.map(|(x, y, w)| DVec4::new(x, y, 0.0, w))) {
            let inside = ends.map(|end| end.dot(plane));
            let cut = ends[0].lerp(ends[1], inside[0] / (inside[0] - inside[1]));
            match inside.map(|distance| distance >= 0.0) {
                [false, false] => return None,
                [false, true] => ends[0] = cut,
                [true, false] => ends[1] = cut,
                [true, true] => {}
            }
        }
        let [from, to] = ends.map(|end| (half_px * (DVec2::new(end.x, end.y) / end.w + 1.0)).as_vec2());
        // A line is tested a little nearer than it is, so that one that lies on a surface stays whole.
        let depths = ends.map(|end| match camera.ortho_height_m {
            Some(height_m) => end.z + 0.01 * height_m / camera.depth_range_m(),
            None if camera.clip_plane.is_some() => end.z / end.w + 1e-5,
            None => end.z / end.w * 1.01,
        });
        let across = (to - from).try_normalize()?.perp();
        let half_width_px = self.style.width_px / 2.0;
        Some([(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)].map(|(end, side): (usize, f32)| {
            let offset_px = side * (half_width_px + 0.5);
            Vertex {
                position: [from, to][end] + across * offset_px,
                uv: Vec2::new(offset_px, half_width_px),
                color: self.color,
                line: Vec2::new(depths[end] as f32, self.style.hidden_opacity),
            }
        }))
    }
}
