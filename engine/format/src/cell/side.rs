//! Side files: what no frame needs to know of a cell.

use rkyv::{Archive, Serialize};
use timberline_scene::Bytes;

use crate::blob::Blob;
use crate::layout::current;
use crate::layout::mirror::Mirror;
use crate::{CheckedFile, Error, ModelRef, Origin};

#[derive(Archive, Serialize)]
pub(super) struct StoredSide<'a> {
    pub uses: Vec<(current::ModelRef, u32)>,
    pub tag_names: Vec<String>,
    /// For each placement 0, or 1 plus an index into `tag_names`. Empty if there are no names.
    pub tags: Blob<'a>,
    pub origins: Blob<'a>,
    pub guid_filter: Blob<'a>,
}

/// A cell's tags and source rows, in the order of its placements.
#[derive(Clone, Debug)]
pub struct SideFile {
    /// The cell's models, and how often each is placed.
    pub(crate) uses: Vec<(ModelRef, u32)>,
    pub(crate) guid_filter: Bytes,
    tag_names: Vec<String>,
    tags: Bytes,
    origins: Bytes,
}

impl SideFile {
    /// The content of a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let stored = file.access::<ArchivedStoredSide>()?;
        let side = Self {
            uses: file.unarchive::<Vec<(current::ModelRef, u32)>>(&stored.uses)?.load(),
            guid_filter: file.share(&stored.guid_filter),
            tag_names: file.unarchive(&stored.tag_names)?,
            tags: file.share(&stored.tags),
            origins: file.share(&stored.origins),
        };
        let named = |tags: &[u16]| tags.iter().all(|&tag| usize::from(tag) <= side.tag_names.len());
        let sound = side.tags.cast().is_some_and(named)
            && side.origins.cast::<Origin>().is_some()
            && side.guid_filter.cast::<u64>().is_some();
        file.require(sound, "its arrays do not agree")?;
        Ok(side)
    }

    /// Every tag in the cell.
    pub fn tags(&self) -> &[String] {
        &self.tag_names
    }

    /// One placement's tag.
    pub fn tag(&self, placement: u32) -> Option<&str> {
        let tag = self.tags.cast::<u16>()?.get(placement as usize)?.checked_sub(1)?;
        Some(&self.tag_names[usize::from(tag)])
    }

    /// Where one placement came from, if from a source.
    pub fn origin(&self, placement: u32) -> Option<Origin> {
        self.origins.cast()?.get(placement as usize).copied().filter(|&origin| origin != Origin::NONE)
    }
}
