//! The panel on the left, with a page for each job, and the messages along the bottom.

mod camera;
mod frame;
mod map;
mod switches;
mod thing;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use egui::{Color32, Rect, RichText, Ui};
use timberline::Transaction;
use timberline::glam::DVec2;
use timberline::render::LightingParser;

use crate::keys::{Action, HELP};
use crate::viewer::Viewer;

const WIDTH: f32 = 316.0;
/// In a narrower window the panel would hide most of the picture.
const LEAST_WINDOW: f32 = 600.0;
const MOST_MESSAGES: usize = 6;
const NOTE_TIME: Duration = Duration::from_secs(6);
const FRAMES_KEPT: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tab {
    Frame,
    Map,
    Scene,
    Debug,
    Thing,
    Camera,
    Help,
}

impl Tab {
    pub const ALL: [(Self, &str); 7] = [
        (Self::Frame, "Frame"),
        (Self::Map, "Map"),
        (Self::Scene, "Scene"),
        (Self::Debug, "Debug"),
        (Self::Thing, "Thing"),
        (Self::Camera, "Camera"),
        (Self::Help, "?"),
    ];
}

pub(crate) struct Message {
    text: String,
    color: Color32,
    /// Without one it stays until it is dismissed, or the next compile.
    until: Option<Instant>,
}

impl Message {
    pub fn note(text: String) -> Self {
        Self { text, color: Color32::from_gray(220), until: Some(Instant::now() + NOTE_TIME) }
    }

    pub fn warning(text: String) -> Self {
        Self { text, color: Color32::from_rgb(250, 205, 90), until: Some(Instant::now() + NOTE_TIME * 3) }
    }

    pub fn error(text: String) -> Self {
        Self { text, color: Color32::from_rgb(255, 125, 115), until: None }
    }

    pub fn lasts(&self) -> bool {
        self.until.is_none()
    }
}

pub(crate) struct Panels {
    pub is_shown: bool,
    pub tab: Tab,
    pub messages: VecDeque<Message>,
    pub asks_to_save: bool,
    pub bookmark_name: String,
    search: String,
    /// The edit that a field is making, for as long as it is dragged or typed in.
    typed: Option<Transaction>,
    map_width_m: f64,
    frames_s: VecDeque<f32>,
    /// What the last frame's panels covered.
    covered: Vec<Rect>,
}

impl Default for Panels {
    fn default() -> Self {
        let (messages, bookmark_name, search, typed, frames_s, covered) = Default::default();
        let (is_shown, tab, map_width_m) = (true, Tab::Help, 8000.0);
        Self {
            is_shown,
            tab,
            messages,
            asks_to_save: false,
            bookmark_name,
            search,
            typed,
            map_width_m,
            frames_s,
            covered,
        }
    }
}

impl Panels {
    /// False if it is shown already.
    pub fn post(&mut self, message: Message) -> bool {
        let is_new = self.messages.iter().all(|old| old.text != message.text);
        self.messages.extend(is_new.then_some(message));
        self.messages.drain(..self.messages.len().saturating_sub(MOST_MESSAGES));
        is_new
    }

    pub fn note_frame(&mut self, elapsed_s: f64) {
        self.frames_s.push_back(elapsed_s as f32);
        self.frames_s.drain(..self.frames_s.len().saturating_sub(FRAMES_KEPT));
    }

    pub fn covers(&self, point: DVec2) -> bool {
        self.covered.iter().any(|rect| rect.contains(egui::pos2(point.x as f32, point.y as f32)))
    }
}

/// Names on the left, and values on the right.
fn table<N: AsRef<str>, V: AsRef<str>>(ui: &mut Ui, id: &str, rows: impl IntoIterator<Item = (N, V)>) {
    egui::Grid::new(id).num_columns(2).min_col_width(96.0).show(ui, |ui| {
        for (name, value) in rows {
            ui.weak(name.as_ref());
            ui.add(egui::Label::new(value.as_ref()).wrap());
            ui.end_row();
        }
    });
}

fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(8.0);
    ui.strong(text);
}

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
