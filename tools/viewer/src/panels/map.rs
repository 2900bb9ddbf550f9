//! The cells from above, coloured by what streaming has done with them.

use egui::{Color32, Rect, RichText, Sense, Shape, Slider, Stroke, StrokeKind, Ui, Vec2, vec2};
use timberline::CellState;
use timberline::glam::{DVec2, IVec2};

use crate::viewer::Viewer;

const LEGEND: [(&str, Color32); 6] = [
    ("drawn", Color32::from_rgb(70, 175, 90)),
    ("far cell", Color32::from_rgb(55, 115, 195)),
    ("held", Color32::from_rgb(95, 100, 108)),
    ("loading", Color32::from_rgb(235, 195, 60)),
    ("shed", Color32::from_rgb(190, 95, 215)),
    ("bad file", Color32::from_rgb(235, 70, 60)),
];

impl Viewer<'_> {
    pub(super) fn map_page(&mut self, ui: &mut Ui) {
        let camera = self.steering.fly.camera;
        let cell_m = self.scene.world().index().description.cell_size_m;
        let (area, response) = ui.allocate_exact_size(Vec2::splat(ui.available_width()), Sense::click());
        let painter = ui.painter_at(area);
        let scale = f64::from(area.width()) / self.panels.map_width_m;
        let on_map = |place: DVec2| {
            let offset = ((place - camera.eye.truncate()) * scale).clamp(DVec2::splat(-1e4), DVec2::splat(1e4));
            area.center() + vec2(offset.x as f32, -offset.y as f32)
        };
        painter.rect_filled(area, 0, ui.visuals().extreme_bg_color);
        let place_in_legend = |level: u32, state| match state {
            CellState::Drawn => usize::from(level > 0),
            CellState::Held => 2,
            CellState::Loading => 3,
            CellState::Shed => 4,
            _ => 5,
        };
        let mut cells: Vec<_> =
            self.scene.placements.cell_states().map(|(key, state)| (key, place_in_legend(key.level, state))).collect();
        // Finer cells lie over coarser ones, but what is merely held lies under all else.
        cells.sort_unstable_by_key(|&(key, kind)| (kind != 2, std::cmp::Reverse(key.level), kind));
        for &(key, kind) in &cells {
            let edge_m = cell_m * f64::from(key.level).exp2();
            let corner = IVec2::from(key.square).as_dvec2() * edge_m;
            let square = Rect::from_two_pos(on_map(corner), on_map(corner + edge_m));
            painter.rect(
                square,
                0,
                LEGEND[kind].1,
                Stroke::new(0.6, Color32::from_black_alpha(170)),
                StrokeKind::Inside,
            );
        }
        let ahead = camera.forward.truncate().normalize_or(DVec2::Y);
        let side = ahead.perp() * camera.tan_half_fov() * f64::from(self.size_px[0]) / f64::from(self.size_px[1]);
        let wedge = [DVec2::ZERO, ahead + side, ahead - side]
            .map(|way| on_map(camera.eye.truncate() + way.normalize_or_zero() * 46.0 / scale));
        painter.add(Shape::convex_polygon(
            wedge.into(),
            Color32::from_white_alpha(60),
            Stroke::new(1.0, Color32::WHITE),
        ));

        if let Some(clicked) = response.interact_pointer_pos().filter(|_| response.double_clicked()) {
            let offset = clicked - area.center();
            self.steering.fly.camera.eye += (DVec2::new(offset.x.into(), (-offset.y).into()) / scale).extend(0.0);
        }
        ui.add(
            Slider::new(&mut self.panels.map_width_m, 200.0..=400_000.0).logarithmic(true).integer().suffix(" m wide"),
        );
        for (kind, (name, color)) in LEGEND.into_iter().enumerate() {
            let count = cells.iter().filter(|cell| cell.1 == kind).count();
            ui.horizontal(|ui| (ui.label(RichText::new("■").color(color)), ui.label(format!("{count} {name}"))));
        }
        ui.weak("North is up. A double click goes there.");
    }
}
