//! Carries out actions.

use std::path::PathBuf;

use timberline::Presence;
use timberline::render::{BufferKind, LightingParser};
use timberline_format::TomlFile;

use crate::keys::Action;
use crate::panels::Tab;
use crate::viewer::Viewer;
use crate::{CameraPath, Error, explain};

/// From one bookmark to the next, when their file is rendered as a path.
const BOOKMARK_S: f64 = 4.0;

/// The first name of the form `STEM-N.EXTENSION` in the current folder that is not taken.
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
                let ortho = camera.ortho_height_m.map_or(String::new(), |height_m| format!(" --ortho {height_m}"));
                (self.host.print)(&format!("--eye {eye} --target {target}{ortho}"));
            }
            Action::Screenshot => {
                self.overlay.canvas().clear();
                let picture = lighting.still(self.scene, self.size_px, BufferKind::Color)?;
                let file = unused("screenshot", "png");
                (self.host.save_picture)(
                    &picture,
                    &file,
                    self.scene.world().index().description.settings.credit().as_deref(),
                )?;
                self.say(format!("Wrote {}", file.display()));
            }
            Action::RestartDevice => lighting.gpu().simulate_loss(),
            Action::Escape if self.drag.is_some() => self.drag = None,
            Action::Escape if self.panels.asks_to_save => self.panels.asks_to_save = false,
            Action::Escape if self.selection.is_some() => self.selection = None,
            Action::Escape => self.is_closed = self.ask_to_close(),
        }
        Ok(())
    }

    pub fn end_recording(&mut self) -> Result<(), Error> {
        let Some((mut path, since_s)) = self.recording.take() else { return Ok(()) };
        let file = unused("path", "toml");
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
