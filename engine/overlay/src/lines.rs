//! Lines in the world, turned into strips on the screen.
//!
//! They are projected here and in `f64`, so that a line 1,000 km from the origin, or 100 km long, stays steady.

use glam::{DVec2, DVec3, Vec2};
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
    /// The corners of its strip, or `None` if it is out of view.
    pub fn project(&self, camera: &Camera, size_px: [u32; 2]) -> Option<[Vertex; 4]> {
        let (half_px, focal_px) = (DVec2::from(size_px.map(f64::from)) / 2.0, camera.focal_px(size_px[1]));
        let mut ends = self.ends.map(|end| {
            let offset = end - camera.eye;
            DVec3::new(offset.dot(camera.right()), -offset.dot(camera.up), offset.dot(camera.forward))
        });
        let reach = (half_px + f64::from(self.style.width_px) + 1.0) / focal_px;
        let sides = [(1.0, 0.0, reach.x), (-1.0, 0.0, reach.x), (0.0, 1.0, reach.y), (0.0, -1.0, reach.y)];
        for (normal, least) in [(DVec3::Z, camera.near_m)].into_iter().chain(sides.map(|side| (side.into(), 0.0))) {
            let inside = ends.map(|end| end.dot(normal) - least);
            let cut = ends[0].lerp(ends[1], inside[0] / (inside[0] - inside[1]));
            match inside.map(|distance| distance >= 0.0) {
                [false, false] => return None,
                [false, true] => ends[0] = cut,
                [true, false] => ends[1] = cut,
                [true, true] => {}
            }
        }
        let [from, to] = ends.map(|end| (half_px + end.truncate() * focal_px / end.z).as_vec2());
        let (across, half_width_px) = ((to - from).try_normalize()?.perp(), self.style.width_px / 2.0);
        Some([(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)].map(|(end, side): (usize, f32)| {
            let offset_px = side * (half_width_px + 0.5);
            Vertex {
                position: [from, to][end] + across * offset_px,
                uv: Vec2::new(offset_px, half_width_px),
                color: self.color,
                line: Vec2::new((camera.near_m / ends[end].z) as f32, self.style.hidden_opacity),
            }
        }))
    }
}
