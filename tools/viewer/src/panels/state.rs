//! What the panels keep from frame to frame.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use egui::{Color32, Rect};
use timberline::Transaction;
use timberline::glam::DVec2;

const MOST_MESSAGES: usize = 6;
const NOTE_TIME: Duration = Duration::from_secs(6);
pub(super) const FRAMES_KEPT: usize = 120;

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
    pub(super) text: String,
    pub(super) color: Color32,
    /// Without a time, the message stays until it is dismissed, or the next compile.
    pub(super) until: Option<Instant>,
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
    pub(super) search: String,
    /// The edit that a field is making, for as long as it is dragged or typed in.
    pub(super) typed: Option<Transaction>,
    pub(super) map_width_m: f64,
    pub(super) frames_s: VecDeque<f32>,
    /// What the last frame's panels covered.
    pub(super) covered: Vec<Rect>,
}

impl Default for Panels {
    fn default() -> Self {
        Self {
            is_shown: true,
            tab: Tab::Help,
            messages: VecDeque::new(),
            asks_to_save: false,
            bookmark_name: String::new(),
            search: String::new(),
            typed: None,
            map_width_m: 8000.0,
            frames_s: VecDeque::new(),
            covered: Vec::new(),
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
