//! Rectangles, sprites, text and debug lines over the picture.
//!
//! An [`Overlay`] is a plugin of the lighting parser. What is put on its [`Canvas`] is drawn over every frame and still,
//! until the canvas is cleared.
//!
//! ```no_run
//! # fn menu(lighting: &mut timberline_lighting::LightingParser) {
//! use timberline_overlay::{Color, Overlay, Rect};
//!
//! let overlay = Overlay::install(lighting);
//! let mut canvas = overlay.canvas();
//! canvas.clear();
//! canvas.rect(Rect::new([20.0, 20.0], [200.0, 48.0]), Color::rgba(0, 0, 0, 160));
//! canvas.text("Paused", [32.0, 28.0], 28.0, Color::WHITE);
//! # }
//! ```

#![forbid(unsafe_code)]

mod canvas;
mod glyphs;
mod lines;
mod plugin;
mod shape;
mod sprites;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use canvas::Canvas;
pub use glyphs::FontError;
pub use shape::{Color, Rect, Vertex};
pub use sprites::{Filter, SpriteId};
use timberline_lighting::{LightingParser, Plugin};

/// A handle to a canvas. Clones share it. The default one is drawn nowhere, which suits a run with no device.
#[derive(Clone, Default)]
pub struct Overlay(Arc<Mutex<Canvas>>);

impl Overlay {
    /// An empty canvas that `lighting` draws over its pictures.
    pub fn install(lighting: &mut LightingParser) -> Self {
        let overlay = Self::default();
        lighting.add_plugin(overlay.plugin());
        overlay
    }

    /// A plugin that draws this canvas, for [`LightingParser::add_plugin`].
    pub fn plugin(&self) -> impl Plugin + use<> {
        plugin::Painter::new(self.0.clone())
    }

    /// Locks the canvas. Drop the guard before drawing a frame, which locks it too.
    pub fn canvas(&self) -> MutexGuard<'_, Canvas> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
