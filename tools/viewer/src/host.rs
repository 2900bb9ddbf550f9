//! What the viewer needs from the program around it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use timberline::render::Picture;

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
    pub save_picture: fn(&Picture, &Path, Option<&str>) -> Result<(), String>,
    /// Prints a result.
    pub print: fn(&str),
    /// Prints anything else.
    pub note: fn(&str),
}
