//! The camera, its bookmarks, and recording its path.

use egui::{Slider, TextEdit, Ui};
use timberline::render::LightingParser;

use super::widgets::{heading, table};
use crate::keys::Action;
use crate::viewer::Viewer;

impl Viewer<'_> {
    pub(super) fn camera_page(&mut self, ui: &mut Ui, lighting: &mut LightingParser) {
        let mut is_walking = self.steering.is_walking();
        let eye = self.steering.fly.camera.eye;
        ui.horizontal(|ui| {
            [(false, "Fly"), (true, "Walk")].map(|(mode, name)| ui.selectable_value(&mut is_walking, mode, name))
        });
        self.steering.set_walking(is_walking);
        table(ui, "camera", [("Eye", format!("{:.1}, {:.1}, {:.1}", eye.x, eye.y, eye.z))]);
        let fly = &mut self.steering.fly;
        let free = egui::SliderClamping::Edits;
        ui.add(
            Slider::new(&mut fly.speed_m_per_s, 0.1..=3000.0)
                .clamping(free)
                .logarithmic(true)
                .suffix(" m/s")
                .text("speed"),
        );
        ui.add(Slider::new(&mut fly.camera.fov_deg, 5.0..=120.0).clamping(free).suffix("°").text("view"));
        ui.horizontal(|ui| {
            self.button(ui, "Screenshot", true, Action::Screenshot);
            self.button(ui, "Print", true, Action::PrintCamera);
            let text = self
                .recording
                .as_ref()
                .map_or("Record a path".into(), |(path, _)| format!("Stop, at {:.0} s", path.duration_s()));
            self.button(ui, &text, true, Action::ToggleRecording);
        });

        heading(ui, "Bookmarks");
        ui.horizontal(|ui| {
            ui.add(TextEdit::singleline(&mut self.panels.bookmark_name).hint_text("Name").desired_width(200.0));
            self.button(ui, "Add", true, Action::Bookmark);
        });
        for bookmark in self.bookmarks.cameras.clone() {
            ui.horizontal(|ui| {
                if ui.small_button("×").clicked() {
                    let changed = self.change_bookmarks(|all| all.cameras.retain(|other| other.time != bookmark.time));
                    self.check(changed);
                }
                if ui.link(bookmark.name.as_deref().unwrap_or("Unnamed")).clicked() {
                    self.steering.fly.camera = bookmark.apply(&self.steering.fly.camera);
                    lighting.cut();
                }
            });
        }
    }
}
