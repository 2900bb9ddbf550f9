//! The thing that is selected, and editing it with the mouse.

use timberline::app::{InputEvent, MouseButton};
use timberline::glam::{DAffine3, DVec2};
use timberline::render::{BufferKind, LightingParser};
use timberline::{EditError, Editor, Placed, Presence, Transaction, World};

use crate::handles::{Handle, Handles};
use crate::steering::ray;
use crate::viewer::Viewer;
use crate::{Error, Verdict};

/// A press and a release that are no further apart than this make a click.
const CLICK_PX: f64 = 4.0;

pub(crate) struct Selection {
    pub guid: u64,
    /// `None` if the world has no such thing.
    pub placed: Option<Placed>,
    /// Where it lies and where it came from, for the panel.
    pub facts: Vec<(&'static str, String)>,
    pub verdict: Option<Verdict>,
    /// Of the world, when those were looked up.
    revision: Option<u64>,
}

/// A handle that is held. The edit is taken back if this is dropped.
pub(crate) struct Drag {
    pub handle: Handle,
    from_px: DVec2,
    handles: Handles,
    transaction: Transaction,
}

impl Selection {
    pub fn new(guid: u64) -> Self {
        Self { guid, placed: None, facts: Vec::new(), verdict: None, revision: None }
    }

    /// Follows edits and reloads. While it is dragged, its cell is not looked up.
    pub fn refresh(&mut self, world: &World, editor: &Editor, is_dragged: bool) -> Result<(), Error> {
        let revision = Some(world.content_revision());
        if self.revision == revision {
            return Ok(());
        }
        (self.revision, self.verdict) = (revision.filter(|_| !is_dragged), None);
        self.placed = editor.get(self.guid)?;
        if is_dragged {
            return Ok(());
        }
        self.facts.clear();
        let index = world.index();
        let Some(found) = world.query().in_all_layers().with_details().with_guid(self.guid).next().transpose()? else {
            let is_grown = self.placed.as_ref().is_some_and(|placed| placed.presence == Presence::Shown);
            self.facts.extend(is_grown.then(|| ("Source", "grown by a forest".to_owned())));
            return Ok(());
        };
        let [east, north] = found.cell.square;
        let layer = index.description.layers.get(found.cell.layer as usize).map_or("", |layer| &layer.name);
        let source = found
            .origin
            .and_then(|it| Some(format!("{}, row {}", index.description.sources.get(it.source as usize)?, it.row)));
        self.facts.extend([("Layer", layer.to_owned()), ("Cell", format!("{east}, {north}"))]);
        self.facts.push(("Source", source.unwrap_or_else(|| "the edits file".into())));
        self.facts.extend(found.tag.map(|tag| ("Tag", tag)));
        Ok(())
    }
}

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
        let direction = ray(&camera, self.size_px, DVec2::from(self.size_px.map(f64::from)) * 0.5);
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

    /// Selects what the id buffer has at a pixel, or nothing.
    pub fn pick(&mut self, lighting: &mut LightingParser, at_px: DVec2) -> Result<(), Error> {
        let picture = lighting.snapshot(self.scene, self.size_px, BufferKind::Id)?;
        let (ids, [width, height]) = (picture.ids().unwrap_or_default(), self.size_px);
        // A click between two leaves is meant for their tree.
        let near = [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [2, 2], [-2, 2], [2, -2], [-2, -2]]
            .into_iter()
            .filter_map(|[right, down]| {
                let [x, y] = [(at_px.x as u32).checked_add_signed(right)?, (at_px.y as u32).checked_add_signed(down)?];
                (x < width && y < height).then(|| ids[y as usize * width as usize + x as usize])
            });
        self.selection = near.into_iter().find(|&guid| guid != 0).map(Selection::new);
        if self.selection.is_some() {
            self.panels.tab = crate::panels::Tab::Thing;
        }
        Ok(())
    }
}
