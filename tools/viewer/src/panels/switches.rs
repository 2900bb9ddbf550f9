//! The pages of switches: the scene's, and the debug views'.

use egui::{Slider, Ui};
use timberline::Exposure;
use timberline::render::{Culling, DebugView, Quality, Settings};

use super::widgets::heading;
use crate::keys::Action;
use crate::viewer::Viewer;

/// One of some values, in a row.
fn choice<T: PartialEq + Copy>(ui: &mut Ui, name: &str, value: &mut T, choices: &[(T, &str)]) {
    ui.horizontal_wrapped(|ui| {
        ui.add_sized([72.0, 18.0], egui::Label::new(egui::RichText::new(name).weak()));
        choices.iter().for_each(|&(choice, text)| _ = ui.selectable_value(value, choice, text));
    });
}

fn optional(ui: &mut Ui, name: &str, value: &mut Option<bool>) {
    choice(ui, name, value, &[(None, "auto"), (Some(true), "on"), (Some(false), "off")]);
}

impl Viewer<'_> {
    pub(super) fn scene_page(&mut self, ui: &mut Ui, settings: &mut Settings) {
        let world = self.scene.world().clone();
        ui.strong("Layers");
        for layer in &world.index().description.layers {
            let mut is_on = world.is_layer_enabled(&layer.name).unwrap_or(false);
            if ui.checkbox(&mut is_on, &layer.name).changed() {
                self.check(world.set_layer(&layer.name, is_on));
            }
        }

        heading(ui, "Sun and weather");
        let lighting = &mut self.scene.environment.lighting;
        let mut azimuth = lighting.to_sun.x.atan2(lighting.to_sun.y).to_degrees().rem_euclid(360.0);
        let mut elevation = lighting.to_sun.z.clamp(-1.0, 1.0).asin().to_degrees();
        let turned = ui.add(Slider::new(&mut azimuth, 0.0..=360.0).fixed_decimals(0).suffix("°").text("azimuth"));
        let raised = ui.add(Slider::new(&mut elevation, -30.0..=89.0).fixed_decimals(1).suffix("°").text("elevation"));
        if turned.changed() || raised.changed() {
            lighting.set_sun(azimuth, elevation);
        }
        ui.add(Slider::new(&mut lighting.cloud_cover, 0.0..=1.0).text("clouds"));
        ui.add(Slider::new(&mut lighting.wind.strength, 0.0..=1.0).text("wind"));

        heading(ui, "Exposure");
        let mut ev100 = match settings.exposure.unwrap_or(self.scene.environment.tone_mapping.exposure) {
            Exposure::Ev100(ev100) => Some(ev100),
            _ => None,
        };
        let mut is_automatic = ev100.is_none();
        let switched = ui.checkbox(&mut is_automatic, "automatic").changed();
        let slider = Slider::new(ev100.get_or_insert(14.0), -6.0..=20.0).fixed_decimals(1).text("EV100");
        if ui.add_enabled(!is_automatic, slider).changed() || switched {
            settings.exposure = Some(ev100.filter(|_| !is_automatic).map_or(Exposure::Auto, Exposure::Ev100));
        }

        heading(ui, "Quality");
        let presets = [
            (None, "auto"),
            (Some(Quality::Low), "low"),
            (Some(Quality::Medium), "medium"),
            (Some(Quality::High), "high"),
        ];
        choice(ui, "Preset", &mut settings.quality, &presets);
        choice(ui, "Shadows", &mut settings.shadows, &[(true, "on"), (false, "off")]);
        optional(ui, "AO", &mut settings.ambient_occlusion);
        optional(ui, "Reflections", &mut settings.reflections);
        optional(ui, "TAA", &mut settings.antialiasing);
        optional(ui, "Bloom", &mut settings.bloom);
        optional(ui, "Clouds", &mut settings.clouds);
    }

    pub(super) fn debug_page(&mut self, ui: &mut Ui, settings: &mut Settings) {
        ui.strong("Colours");
        let views = [
            (None, "none"),
            (Some(DebugView::Lods), "LODs: red is the full model"),
            (Some(DebugView::Imposters), "imposters, in magenta"),
            (Some(DebugView::Overdraw), "overdraw"),
            (Some(DebugView::Cascades), "shadow cascades"),
        ];
        views.into_iter().for_each(|(view, text)| _ = ui.radio_value(&mut settings.debug_view, view, text));

        heading(ui, "Lines");
        ui.checkbox(&mut self.lines.shows_nodes, "quad-tree nodes");
        ui.checkbox(&mut self.lines.shows_cells, "cell bounds: pink for far cells");

        heading(ui, "Culling");
        let frozen = ui.checkbox(&mut settings.cull_camera.is_some(), "frozen, to fly around in");
        self.actions.extend(frozen.changed().then_some(Action::ToggleFrozen));
        choice(
            ui,
            "Where",
            &mut settings.culling,
            &[(None, "auto"), (Some(Culling::Cpu), "CPU"), (Some(Culling::Gpu), "GPU")],
        );
        optional(ui, "Occlusion", &mut settings.occlusion);
        choice(ui, "LOD", &mut settings.lod, &[(true, "on"), (false, "off")]);
    }
}
