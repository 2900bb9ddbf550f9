//! The window in which a world is inspected and edited, and what the command line shares with it.

#![forbid(unsafe_code)]

mod explain;
mod gui;
mod handles;
mod keys;
mod lines;
mod panels;
mod path;
mod selection;
mod steering;
mod viewer;

use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

pub use explain::{Explanation, Verdict, explain};
pub use path::CameraPath;
use timberline::WorldScene;
use timberline::app::{self, WindowOptions};
use timberline::render::{LightingParser, Picture};

/// Why something in the viewer did not work.
pub type Error = Box<dyn std::error::Error>;

/// What a compile in the background came to: its warnings, or its error.
pub type Compiled = Result<Vec<String>, String>;

/// What the viewer needs from the program around it.
pub struct Host {
    /// The window's first width and height.
    pub size_px: [u32; 2],
    /// Where edits are saved, if the world's source is known.
    pub edits_file: Option<PathBuf>,
    /// Where bookmarks are kept.
    pub bookmarks_file: PathBuf,
    /// The results of recompiles.
    pub compiles: Receiver<Compiled>,
    /// Writes a screenshot.
    pub save_picture: fn(&Picture, &Path) -> Result<(), String>,
    /// Prints a result.
    pub print: fn(&str),
    /// Prints anything else.
    pub note: fn(&str),
}

/// Shows a scene until the window is closed.
pub fn run(scene: &mut WorldScene, lighting: &mut LightingParser, host: Host) -> Result<(), app::Error> {
    let mut options = WindowOptions::default();
    options.size_px = host.size_px;
    let overlay = timberline::overlay::Overlay::default();
    let plugin = lighting.add_plugin(overlay.plugin());
    let result = app::run(&options, lighting, &mut viewer::Viewer::new(scene, overlay, host));
    lighting.remove(plugin);
    result
}
