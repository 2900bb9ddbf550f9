//! Time by pass, and memory against the budget.

use egui::{Color32, ProgressBar, Rect, Sense, Ui, pos2, vec2};
use timberline::render::Stats;

use super::state::FRAMES_KEPT;
use super::widgets::{heading, table};
use crate::viewer::Viewer;

const BAR: Color32 = Color32::from_rgb(52, 110, 150);

fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

fn bar(ui: &mut Ui, share: f64, text: String) {
    ui.add(ProgressBar::new(share as f32).desired_height(15.0).corner_radius(1).fill(BAR).text(text));
}

impl Viewer<'_> {
    pub(super) fn frame_page(&self, ui: &mut Ui, stats: &Stats) {
        let frames_s = &self.panels.frames_s;
        let longest_s = frames_s.iter().copied().fold(1.0 / 60.0, f32::max);
        let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), 44.0), Sense::hover());
        ui.painter().rect_filled(area, 1, ui.visuals().extreme_bg_color);
        for (age, frame_s) in (0_u16..).zip(frames_s.iter().rev()) {
            let [right, left] =
                [age, age + 1].map(|age| area.right() - f32::from(age) * area.width() / FRAMES_KEPT as f32);
            let top = pos2(left, area.bottom() - area.height() * frame_s / longest_s);
            ui.painter().rect_filled(Rect::from_min_max(top, pos2(right, area.bottom())), 0, BAR);
        }
        let frame_ms = frames_s.back().map_or(0.0, |last_s| last_s * 1e3);
        let rows = [
            ("Frame", format!("{frame_ms:.1} ms, at most {:.1}", longest_s * 1e3)),
            ("CPU, device", format!("{:.2} ms, {:.1} ms", stats.cpu_ms, stats.gpu_ms())),
            ("Objects", format!("{}, {} occluded", stats.visible, stats.occluded)),
            ("Triangles", format!("{} in {} calls", stats.triangles, stats.draw_calls)),
            ("In shadows", format!("{}; {} cascades kept", stats.shadow_triangles, stats.reused_cascades)),
            ("Lights", stats.lights.to_string()),
            ("Device", stats.device.clone()),
        ];
        table(ui, "frame", rows);

        heading(ui, "Passes");
        for pass in &stats.passes {
            bar(ui, pass.gpu_ms / stats.gpu_ms().max(1e-9), format!("{:.2} ms  {}", pass.gpu_ms, pass.name));
        }

        heading(ui, "Memory");
        let streaming = self.scene.world().stats();
        let budget = self.scene.world().budget().total_bytes;
        let held = streaming.mapped_bytes + streaming.gpu_bytes;
        let limit = budget.map_or(", with no budget".into(), |budget| format!(" of {}", megabytes(budget)));
        bar(ui, held as f64 / budget.unwrap_or(streaming.peak_bytes).max(1) as f64, megabytes(held) + &limit);
        let rows = [
            ("Mapped, GPU", format!("{}, {}", megabytes(streaming.mapped_bytes), megabytes(streaming.gpu_bytes))),
            ("Peak", megabytes(streaming.peak_bytes)),
            ("Targets, lists", megabytes(stats.working_bytes)),
            ("Loading", format!("{}, and {} ahead", streaming.pending, streaming.prefetching)),
            ("Shed", format!("{}, {}", streaming.shed, megabytes(streaming.shed_bytes))),
        ];
        table(ui, "memory", rows);
    }
}
