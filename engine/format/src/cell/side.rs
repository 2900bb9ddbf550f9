//! Side files: what no frame needs to know of a cell.

use rkyv::{Archive, Serialize};

use super::columns::{ColumnReader, ColumnWriter};
use super::origin::Origin;
use super::packed::MAX_PLACEMENTS;
use crate::blob::Blob;
use crate::layout::old::ArchivedSideV1;
use crate::{CheckedFile, EncodedFile, Error, FileKind};

#[derive(Archive, Serialize)]
struct StoredSide<'a> {
    len: u32,
    tag_names: Vec<String>,
    /// The tags, the sources and the rows.
    columns: Blob<'a>,
}

/// A cell's tags and source rows, in the order of its placements.
#[derive(Clone, Debug)]
pub struct SideFile {
    pub(super) tag_names: Vec<String>,
    /// For each placement 0, or 1 plus an index into `tag_names`.
    pub(super) tags: Vec<u16>,
    pub(super) origins: Vec<Origin>,
}

impl SideFile {
    /// The content of a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let side = if file.version() == 1 {
            let stored = file.access::<ArchivedSideV1>()?;
            let [tags, origins] = [&stored.tags, &stored.origins].map(|array| file.share(array));
            let tag_names = file.unarchive(&stored.tag_names)?;
            tags.cast().zip(origins.cast()).map(|(tags, origins)| Self {
                tag_names,
                tags: tags.to_vec(),
                origins: origins.to_vec(),
            })
        } else {
            let stored = file.access::<ArchivedStoredSide>()?;
            Self::unpack(file.unarchive(&stored.tag_names)?, &stored.columns, u32::from(stored.len) as usize)
        };
        let side = side.filter(|side| side.tags.iter().all(|&tag| usize::from(tag) <= side.tag_names.len()));
        side.ok_or_else(|| file.invalid("its arrays do not agree"))
    }

    fn unpack(tag_names: Vec<String>, columns: &[u8], len: usize) -> Option<Self> {
        let mut reader = (len <= MAX_PLACEMENTS).then_some(ColumnReader(columns))?;
        let tags = reader.next_short(len)?;
        let origins = reader.next(len)?.zip(reader.next(len)?);
        let origins = origins.map(|(source, row)| Origin { source: source.wrapping_sub(1), row }).collect();
        Some(Self { tag_names, tags, origins })
    }

    pub(super) fn encode(self) -> EncodedFile {
        let mut columns = ColumnWriter::default();
        columns.push(self.tags.iter().map(|&tag| tag.into()));
        // The source of `Origin::NONE` becomes 0, and so widens the column by one bit at most.
        columns.push(self.origins.iter().map(|origin| origin.source.wrapping_add(1)));
        columns.push(self.origins.iter().map(|origin| origin.row));
        let columns = columns.finish();
        let side = StoredSide { len: self.origins.len() as u32, tag_names: self.tag_names, columns: Blob(&columns) };
        EncodedFile::new(FileKind::Side, &side)
    }

    /// Every tag in the cell.
    pub fn tags(&self) -> &[String] {
        &self.tag_names
    }

    /// One placement's tag.
    pub fn tag(&self, placement: u32) -> Option<&str> {
        let tag = self.tags.get(placement as usize)?.checked_sub(1)?;
        Some(&self.tag_names[usize::from(tag)])
    }

    /// Where one placement came from, if from a source.
    pub fn origin(&self, placement: u32) -> Option<Origin> {
        self.origins.get(placement as usize).copied().filter(|&origin| origin != Origin::NONE)
    }
}
