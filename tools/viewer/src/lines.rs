//! The debug views that are made of lines.

use timberline::overlay::{Canvas, Color};
use timberline::{Camera, DAabb};

use crate::viewer::Viewer;

/// Of each kind of box. The nearest are drawn.
const MOST_BOXES: usize = 1500;

fn wire(canvas: &mut Canvas, aabb: DAabb, color: Color) {
    canvas.wire_box(aabb.min, aabb.max, color);
}

impl Viewer<'_> {
    pub fn draw_lines(&self, canvas: &mut Canvas, frozen: Option<&Camera>) {
        let placements = &self.scene.placements;
        canvas.set_line_style(1.2, 0.2);
        if self.lines.shows_nodes {
            placements.drawn_leaves().take(MOST_BOXES).for_each(|leaf| wire(canvas, leaf, Color::rgb(70, 225, 255)));
        }
        canvas.set_line_style(2.0, 0.3);
        for cell in placements.drawn_cells().take(if self.lines.shows_cells { MOST_BOXES } else { 0 }) {
            wire(
                canvas,
                cell.bounds.get(),
                if cell.key.level == 0 { Color::rgb(255, 215, 60) } else { Color::rgb(255, 110, 220) },
            );
        }
        if let Some(camera) = frozen {
            let aspect = f64::from(self.size_px[0]) / f64::from(self.size_px[1]);
            let [near, far] = [0.0, camera.far_m.unwrap_or(2000.0)].map(|distance_m| {
                [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(|[right, up]| {
                    let across = camera.right() * right * aspect + camera.up * up;
                    camera.eye + camera.forward * distance_m + across * camera.half_height_m(distance_m)
                })
            });
            for corner in 0..4 {
                canvas.line(near[corner], far[corner], Color::WHITE);
                canvas.line(far[corner], far[(corner + 1) % 4], Color::WHITE);
            }
        }
        if let Some(placed) = self.selection.as_ref().and_then(|selection| selection.placed.as_ref()) {
            canvas.set_line_style(1.5, 0.35);
            wire(canvas, placed.bounds, Color::rgb(255, 160, 40));
        }
        if let Some(handles) = self.handles() {
            handles.draw(canvas, self.drag.as_ref().map(|drag| drag.handle).or_else(|| handles.at(self.pointer_px)));
        }
    }
}
