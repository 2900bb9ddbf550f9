//! Selecting, creating and dragging things with the mouse.

use timberline::app::{InputEvent, MouseButton};
use timberline::glam::DAffine3;
use timberline::render::LightingParser;
use timberline::{EditError, Editor, Presence, Transaction};

use crate::Error;
use crate::handles::Handles;
use crate::selection::{Drag, Selection};
use crate::viewer::Viewer;

/// A press and a release that are no further apart than this make a click.
const CLICK_PX: f64 = 4.0;

impl Viewer<'_> {
    pub fn handles(&self) -> Option<Handles> {
        let placed = self.selection.as_ref()?.placed.as_ref().filter(|placed| placed.presence == Presence::Shown)?;
        Some(Handles { camera: self.steering.fly.camera, size_px: self.size_px, transform: placed.transform })
    }

    pub fn editor(&self) -> Result<Editor, Error> {
        Ok(self.editor.clone().ok_or("editing is off, since the edits could not be read")?)
    }

    /// Makes one edit to the selected thing.
    pub fn edit(&mut self, change: impl FnOnce(&mut Transaction, u64) -> Result<(), EditError>) -> Result<(), Error> {
        let Some(guid) = self.selection.as_ref().map(|selection| selection.guid) else { return Ok(()) };
        let mut transaction = self.editor()?.begin()?;
        change(&mut transaction, guid)?;
        transaction.commit();
        Ok(())
    }

    /// Places a model where the middle of the picture meets the ground, or else some way ahead, and selects it.
    pub fn create(&mut self, model: &str) -> Result<(), Error> {
        let camera = self.steering.fly.camera;
        let direction = camera.forward;
        let hit = self.ground.as_mut().map(|ground| ground.raycast(camera.eye, direction)).transpose()?.flatten();
        let position = hit.map_or(camera.eye + direction * 20.0, |hit| hit.position);
        let mut transaction = self.editor()?.begin()?;
        self.selection =
            Some(Selection::new(transaction.create(model, &DAffine3::from_translation(position), None)?));
        transaction.commit();
        Ok(())
    }

    /// Takes the mouse outside the panels. True if a handle has the event, so that it must not turn the camera.
    pub fn point(&mut self, event: InputEvent) -> Result<bool, Error> {
        match event {
            InputEvent::MouseDown(MouseButton::Left) => {
                let held = self.handles().and_then(|handles| Some((handles.at(self.pointer_px)?, handles)));
                self.pressed_px = held.is_none().then_some(self.pointer_px);
                let Some((handle, handles)) = held else { return Ok(false) };
                self.drag =
                    Some(Drag { handle, from_px: self.pointer_px, handles, transaction: self.editor()?.begin()? });
                return Ok(true);
            }
            InputEvent::Pointer(_) => {
                self.pressed_px.take_if(|pressed_px| pressed_px.distance(self.pointer_px) > CLICK_PX);
                if let Some((drag, selection)) = self.drag.as_mut().zip(self.selection.as_ref())
                    && let Some(moved) =
                        drag.handles.dragged(drag.handle, [drag.from_px, self.pointer_px], self.ground.as_mut())
                {
                    drag.transaction.set_transform(selection.guid, &moved)?;
                }
            }
            InputEvent::MouseUp(MouseButton::Left) => {
                self.drag.take().into_iter().for_each(|drag| drag.transaction.commit());
                self.clicked_px = self.pressed_px.take().or(self.clicked_px);
            }
            InputEvent::Focus(false) => self.drag = None,
            _ => {}
        }
        Ok(false)
    }

    /// Asks what a click has hit, and selects that, or nothing, when the answer comes a few frames later.
    pub fn pick(&mut self, lighting: &mut LightingParser) {
        if let Some(guid) = lighting.picked() {
            self.is_picking = false;
            self.selection = (guid != 0).then(|| Selection::new(guid));
            if self.selection.is_some() {
                self.panels.tab = crate::panels::Tab::Thing;
            }
        }
        if let Some(at_px) = self.clicked_px.take() {
            lighting.pick(at_px.as_uvec2().into());
            self.is_picking = true;
        }
    }
}
