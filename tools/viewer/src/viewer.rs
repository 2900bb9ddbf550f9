//! The viewer's state.

use std::time::Instant;

use timberline::app::winit::keyboard::ModifiersState;
use timberline::glam::DVec2;
use timberline::overlay::Overlay;
use timberline::{Editor, Ground, ISceneParser, WorldScene};

use crate::gui::Gui;
use crate::keys::Action;
use crate::panels::{Message, Panels};
use crate::selection::{Drag, Selection};
use crate::steering::Steering;
use crate::{CameraPath, Error, Host};

/// Which debug lines are drawn.
#[derive(Default)]
pub(crate) struct Lines {
    pub shows_nodes: bool,
    pub shows_cells: bool,
}

pub(crate) struct Viewer<'a> {
    pub scene: &'a mut WorldScene,
    pub host: Host,
    pub overlay: Overlay,
    pub steering: Steering,
    /// `ground` and `editor` are `None` while a file that they need is bad.
    pub ground: Option<Ground>,
    pub editor: Option<Editor>,
    /// The count of reloads when `ground` and `editor` were last brought up to date.
    pub reloads: Option<u64>,
    pub selection: Option<Selection>,
    pub drag: Option<Drag>,
    pub size_px: [u32; 2],
    pub pointer_px: DVec2,
    /// Where the button went down, while that may still become a click; and a click that is yet to be picked.
    pub pressed_px: Option<DVec2>,
    pub clicked_px: Option<DVec2>,
    /// Whether the renderer has yet to say what a click has hit.
    pub is_picking: bool,
    pub modifiers: ModifiersState,
    pub actions: Vec<Action>,
    pub bookmarks: CameraPath,
    /// The path that is being recorded, and the seconds since its last camera.
    pub recording: Option<(CameraPath, f64)>,
    pub lines: Lines,
    pub panels: Panels,
    pub gui: Option<Gui>,
    pub is_closed: bool,
    /// The user has been told that the budget is full.
    pub is_shedding: bool,
    /// When the title was last set, and the frames since.
    pub titled: (Instant, u32),
}

impl<'a> Viewer<'a> {
    pub fn new(scene: &'a mut WorldScene, overlay: Overlay, host: Host) -> Self {
        let bounds = scene.world().bounds();
        // About ten seconds across a model, and a brisk flight over a landscape.
        let speed_m_per_s = if bounds.is_empty() { 10.0 } else { (bounds.size().length() / 10.0).min(60.0) };
        Self {
            steering: Steering::new(scene.camera(), speed_m_per_s),
            scene,
            size_px: host.size_px,
            host,
            overlay,
            ground: None,
            editor: None,
            reloads: None,
            selection: None,
            drag: None,
            pointer_px: DVec2::NEG_ONE,
            pressed_px: None,
            clicked_px: None,
            is_picking: false,
            modifiers: ModifiersState::empty(),
            actions: Vec::new(),
            bookmarks: CameraPath::default(),
            recording: None,
            lines: Lines::default(),
            panels: Panels::default(),
            gui: None,
            is_closed: false,
            is_shedding: false,
            titled: (Instant::now(), 0),
        }
    }

    pub fn say(&mut self, text: String) {
        (self.host.note)(&text);
        self.panels.post(Message::note(text));
    }

    /// Shows a failure in the window, and goes on.
    pub fn check<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        let report = |error: Error| {
            if self.panels.post(Message::error(error.to_string())) {
                (self.host.note)(&format!("error: {error}"));
            }
        };
        result.map_err(Into::into).map_err(report).ok()
    }

    /// True if the window may close. With unsaved edits, the first call asks the user instead.
    pub fn ask_to_close(&mut self) -> bool {
        let is_unsaved = self.editor.as_ref().is_some_and(Editor::is_unsaved);
        !is_unsaved || std::mem::replace(&mut self.panels.asks_to_save, true)
    }
}
