//! The panel on the left, with a page for each job, and the messages along the bottom.

mod camera;
mod frame;
mod map;
mod state;
mod switches;
mod thing;
mod widgets;

use std::time::Instant;

use egui::{Align2, Color32, FontId, RichText, Ui, vec2};
use timberline::Transaction;
use timberline::render::LightingParser;

pub(crate) use self::state::{Message, Panels, Tab};
use self::widgets::table;
use crate::keys::{Action, HELP};
use crate::viewer::Viewer;

const WIDTH: f32 = 316.0;
/// In a narrower window the panel would hide most of the picture.
const LEAST_WINDOW: f32 = 600.0;

impl Viewer<'_> {
    fn button(&mut self, ui: &mut Ui, text: &str, is_enabled: bool, action: Action) {
        self.actions.extend(ui.add_enabled(is_enabled, egui::Button::new(text)).clicked().then_some(action));
    }

    pub fn show_panels(&mut self, ui: &mut Ui, lighting: &mut LightingParser) {
        self.panels.covered.clear();
        let typed = self.panels.typed.take_if(|_| ui.ctx().dragged_id().is_none() && !ui.ctx().text_edit_focused());
        typed.into_iter().for_each(Transaction::commit);
        if self.panels.is_shown && ui.available_width() >= LEAST_WINDOW {
            let panel = egui::Panel::left("pages").exact_size(WIDTH).resizable(false).show(ui, |ui| {
                ui.add_space(6.0);
                ui.horizontal_wrapped(|ui| {
                    ui.spacing_mut().item_spacing.x = 3.0;
                    Tab::ALL
                        .into_iter()
                        .for_each(|(tab, name)| _ = ui.selectable_value(&mut self.panels.tab, tab, name));
                });
                ui.separator();
                egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| match self.panels.tab {
                    Tab::Frame => self.frame_page(ui, lighting.stats()),
                    Tab::Map => self.map_page(ui),
                    Tab::Scene => self.scene_page(ui, &mut lighting.settings),
                    Tab::Debug => self.debug_page(ui, &mut lighting.settings),
                    Tab::Thing => self.thing_page(ui),
                    Tab::Camera => self.camera_page(ui, lighting),
                    Tab::Help => table(ui, "keys", HELP),
                });
            });
            self.panels.covered.push(panel.response.rect);
        }
        self.panels.messages.retain(|message| message.until.is_none_or(|until| until > Instant::now()));
        if !self.panels.messages.is_empty() || self.panels.asks_to_save {
            let panel = egui::Panel::bottom("messages").resizable(false).show(ui, |ui| self.messages(ui));
            self.panels.covered.push(panel.response.rect);
        }
        self.show_credit(ui);
    }

    /// In the picture's bottom right corner, whether the panels are shown or not.
    fn show_credit(&self, ui: &Ui) {
        let Some(credit) = self.scene.world().index().description.settings.credit() else { return };
        let text = ui.painter().layout_no_wrap(format!("{credit:.200}"), FontId::proportional(12.0), Color32::WHITE);
        let place = Align2::RIGHT_BOTTOM.anchor_size(ui.available_rect_before_wrap().max - vec2(4.0, 2.0), text.size());
        ui.painter().rect_filled(place.expand2(vec2(4.0, 2.0)), 0.0, Color32::from_black_alpha(140));
        ui.painter().galley(place.min, text, Color32::WHITE);
    }

    fn messages(&mut self, ui: &mut Ui) {
        ui.add_space(4.0);
        self.panels.messages.retain(|message| {
            let text = RichText::new(format!("{:.600}", message.text)).color(message.color);
            let row = ui.horizontal_top(|ui| (ui.small_button("×").clicked(), ui.add(egui::Label::new(text).wrap())).0);
            !row.inner
        });
        if self.panels.asks_to_save {
            ui.horizontal_wrapped(|ui| {
                ui.strong("Some edits are not saved.");
                if ui.button("Save and quit").clicked() {
                    let saved = self.editor().and_then(|editor| Ok(editor.save()?));
                    self.is_closed = self.check(saved).is_some();
                }
                self.is_closed |= ui.button("Quit without saving").clicked();
                self.panels.asks_to_save = !ui.button("Go on").clicked();
            });
        }
        ui.add_space(2.0);
    }
}
