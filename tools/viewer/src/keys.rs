//! What the keys and the panels' buttons do.

use std::path::PathBuf;

use timberline::Presence;
use timberline::app::Key;
use timberline::render::{BufferKind, LightingParser};
use timberline_format::TomlFile;

use crate::panels::Tab;
use crate::viewer::Viewer;
use crate::{CameraPath, Error, explain};

/// From one bookmark to the next, when their file is rendered as a path.
const BOOKMARK_S: f64 = 4.0;

pub(crate) const HELP: [(&str, &str); 20] = [
    ("W A S D", "Move"),
    ("E Q", "Rise, sink"),
    ("Drag, arrows", "Turn"),
    ("Shift, wheel", "Faster, set the speed"),
    ("F", "Walk or fly"),
    ("Click", "Select"),
    ("Drag a handle", "Move, turn, scale"),
    ("H, Delete", "Hide, delete"),
    ("X", "Why is it not drawn?"),
    ("Ctrl+Z, Ctrl+Y", "Undo, redo"),
    ("Ctrl+S", "Save the edits"),
    ("C", "Freeze culling"),
    ("B", "Bookmark"),
    ("R", "Record a camera path"),
    ("P", "Print the camera"),
    ("F12", "Screenshot"),
    ("1 to 6", "The panel's pages"),
    ("F1", "This help"),
    ("F2", "Hide the panel"),
    ("Escape", "Cancel, deselect, quit"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Show(Tab),
    TogglePanel,
    ToggleWalking,
    ToggleFrozen,
    ToggleRecording,
    ToggleHidden,
    Delete,
    Explain,
    Undo,
    Redo,
    Save,
    Bookmark,
    PrintCamera,
    Screenshot,
    Escape,
}

impl Action {
    /// `letter` is what the key says in the user's layout.
    pub fn of(key: Key, letter: Option<&str>, is_command: bool, is_shifted: bool) -> Option<Self> {
        let digits = [Key::Digit1, Key::Digit2, Key::Digit3, Key::Digit4, Key::Digit5, Key::Digit6];
        // A layout without Latin letters has its shortcuts where a US keyboard does.
        let physical = [(Key::KeyZ, "z"), (Key::KeyY, "y"), (Key::KeyS, "s")].into_iter().find(|it| it.0 == key);
        let letter = letter.filter(|letter| letter.is_ascii()).or(physical.map(|it| it.1));
        Some(match (is_command, letter.map(str::to_lowercase).as_deref(), key) {
            (true, Some("z"), _) if !is_shifted => Self::Undo,
            (true, Some("z" | "y"), _) => Self::Redo,
            (true, Some("s"), _) => Self::Save,
            (true, ..) => return None,
            (.., Key::KeyF) => Self::ToggleWalking,
            (.., Key::KeyH) => Self::ToggleHidden,
            (.., Key::Delete) => Self::Delete,
            (.., Key::KeyX) => Self::Explain,
            (.., Key::KeyC) => Self::ToggleFrozen,
            (.., Key::KeyB) => Self::Bookmark,
            (.., Key::KeyR) => Self::ToggleRecording,
            (.., Key::KeyP) => Self::PrintCamera,
            (.., Key::F12) => Self::Screenshot,
            (.., Key::F1) => Self::Show(Tab::Help),
            (.., Key::F2) => Self::TogglePanel,
            (.., Key::Escape) => Self::Escape,
            _ => Self::Show(Tab::ALL[digits.iter().position(|&digit| digit == key)?].0),
        })
    }
}

/// The first such name in the current folder that is not taken.
fn unused(stem: &str, extension: &str) -> PathBuf {
    let mut names = (1..).map(|number: u64| PathBuf::from(format!("{stem}-{number}.{extension}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

impl Viewer<'_> {
    pub fn act(&mut self, action: Action, lighting: &mut LightingParser) -> Result<(), Error> {
        let camera = self.steering.fly.camera;
        match action {
            Action::Show(tab) => {
                self.panels.tab = tab;
                self.panels.is_shown = true;
            }
            Action::TogglePanel => self.panels.is_shown ^= true,
            Action::ToggleWalking => self.steering.set_walking(!self.steering.is_walking()),
            Action::ToggleFrozen => lighting.settings.cull_camera = lighting.settings.cull_camera.xor(Some(camera)),
            Action::ToggleRecording if self.recording.is_none() => {
                self.recording.insert(Default::default()).0.push(None, 0.0, &camera)
            }
            Action::ToggleRecording => self.end_recording()?,
            Action::ToggleHidden => {
                let placed = self.selection.as_ref().and_then(|selection| selection.placed.as_ref());
                let is_shown = placed.is_some_and(|placed| placed.presence == Presence::Shown);
                self.edit(|transaction, guid| transaction.set_hidden(guid, is_shown))?;
            }
            Action::Delete => self.edit(|transaction, guid| transaction.delete(guid))?,
            Action::Explain => {
                let Some(selection) = &mut self.selection else { return Ok(()) };
                selection.verdict = Some(explain(self.scene, lighting, self.size_px, selection.guid)?.verdict);
                self.panels.tab = Tab::Thing;
            }
            Action::Undo => _ = self.editor()?.undo()?,
            Action::Redo => _ = self.editor()?.redo()?,
            Action::Save => {
                self.editor()?.save()?;
                self.say(format!("Saved {}", self.host.edits_file.clone().unwrap_or_default().display()));
            }
            Action::Bookmark => {
                let name = Some(std::mem::take(&mut self.panels.bookmark_name)).filter(|name| !name.trim().is_empty());
                self.change_bookmarks(|all| {
                    all.push(name.or(Some(format!("Bookmark {}", all.cameras.len() + 1))), BOOKMARK_S, &camera)
                })?;
                self.say(format!("Bookmarked in {}", self.host.bookmarks_file.display()));
            }
            Action::PrintCamera => {
                let points = [camera.eye, camera.eye + camera.forward * 100.0];
                let [eye, target] = points.map(|point| format!("{:.2},{:.2},{:.2}", point.x, point.y, point.z));
                (self.host.print)(&format!("--eye {eye} --target {target}"));
            }
            Action::Screenshot => {
                self.overlay.canvas().clear();
                let (picture, file) =
                    (lighting.still(self.scene, self.size_px, BufferKind::Color)?, unused("screenshot", "png"));
                (self.host.save_picture)(&picture, &file)?;
                self.say(format!("Wrote {}", file.display()));
            }
            Action::Escape if self.drag.is_some() => self.drag = None,
            Action::Escape if self.panels.asks_to_save => self.panels.asks_to_save = false,
            Action::Escape if self.selection.is_some() => self.selection = None,
            Action::Escape => self.is_closed = self.ask_to_close(),
        }
        Ok(())
    }

    pub fn end_recording(&mut self) -> Result<(), Error> {
        let (Some((mut path, since_s)), file) = (self.recording.take(), unused("path", "toml")) else { return Ok(()) };
        path.push(None, since_s, &self.steering.fly.camera);
        path.write(&file)?;
        self.say(format!("Wrote {}, for render --path", file.display()));
        Ok(())
    }

    /// The file is read first, so that nothing that was written there meanwhile is lost.
    pub fn change_bookmarks(&mut self, change: impl FnOnce(&mut CameraPath)) -> Result<(), Error> {
        let _lock = TomlFile::lock(&self.host.bookmarks_file)?;
        let mut bookmarks = CameraPath::read_if_there(&self.host.bookmarks_file)?.unwrap_or_default();
        change(&mut bookmarks);
        bookmarks.write(&self.host.bookmarks_file)?;
        self.bookmarks = bookmarks;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_go_by_the_letter_and_else_by_the_physical_key() {
        let with_control = |key, letter| Action::of(key, letter, true, false);
        // Russian, German, Dvorak, and a dead key.
        assert_eq!(with_control(Key::KeyS, Some("ы")), Some(Action::Save));
        assert_eq!(with_control(Key::KeyZ, Some("я")), Some(Action::Undo));
        assert_eq!(with_control(Key::KeyY, Some("z")), Some(Action::Undo));
        assert_eq!(with_control(Key::KeyZ, Some(";")), None);
        assert_eq!(with_control(Key::KeyY, None), Some(Action::Redo));
    }
}
