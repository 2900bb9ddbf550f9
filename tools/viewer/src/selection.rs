//! The thing that is selected, and the handle that is being dragged.

use timberline::glam::DVec2;
use timberline::{Attribute, Attributes, Editor, Placed, Presence, Transaction, World};

use crate::handles::{Handle, Handles};
use crate::{Error, Verdict};

pub(crate) struct Selection {
    pub guid: u64,
    /// `None` if the world has no such thing.
    pub placed: Option<Placed>,
    /// Where it lies and where it came from, for the panel.
    pub facts: Vec<(&'static str, String)>,
    /// The columns that its source stores.
    pub attributes: Vec<Attribute<'static>>,
    pub verdict: Option<Verdict>,
    /// The world's content revision when the fields above were looked up.
    revision: Option<u64>,
}

/// A handle that is held. The edit is taken back if this is dropped.
pub(crate) struct Drag {
    pub handle: Handle,
    pub from_px: DVec2,
    pub handles: Handles,
    pub transaction: Transaction,
}

impl Selection {
    pub fn new(guid: u64) -> Self {
        Self { guid, placed: None, facts: Vec::new(), attributes: Vec::new(), verdict: None, revision: None }
    }

    /// Follows edits and reloads. While it is dragged, its cell is not looked up.
    pub fn refresh(&mut self, world: &World, editor: &Editor, is_dragged: bool) -> Result<(), Error> {
        let revision = Some(world.content_revision());
        if self.revision == revision {
            return Ok(());
        }
        self.revision = revision.filter(|_| !is_dragged);
        self.verdict = None;
        self.placed = editor.get(self.guid)?;
        if is_dragged {
            return Ok(());
        }
        self.facts.clear();
        self.attributes.clear();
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
        if let Some(origin) = found.origin {
            let mut stored = Attributes::open(&index.description.settings, |file| world.files().open(file))?;
            self.attributes.extend(stored.of(origin)?.into_iter().map(Attribute::into_owned));
        }
        Ok(())
    }
}
