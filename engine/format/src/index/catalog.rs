//! Two summaries of a page's cells, which spare tools from opening each of them.

use rkyv::{Archive, Serialize};
use timberline_scene::Bytes;

use crate::blob::Blob;
use crate::{CheckedFile, EncodedFile, Error, FileKind, ModelRef, guid};

/// The models in a page's cells, each with its placements. Those in far cells are listed and not counted.
pub(crate) type Catalog = Vec<(ModelRef, u64)>;

#[derive(Archive, Serialize)]
struct GuidsFile<'a> {
    filters: Vec<Blob<'a>>,
}

/// For each cell of a page, a Bloom filter over its GUIDs. Moving a placement within its cell does not change it.
#[derive(Clone, Debug)]
pub struct GuidFilters(pub(super) Vec<Bytes>);

impl GuidFilters {
    pub(super) fn encode(&self) -> EncodedFile {
        EncodedFile::new(FileKind::Guids, &GuidsFile { filters: self.0.iter().map(|filter| Blob(filter)).collect() })
    }

    /// The filters in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let filters: Vec<_> = file.access::<ArchivedGuidsFile>()?.filters.iter().map(|it| file.share(it)).collect();
        file.require(filters.iter().all(|filter| filter.cast::<u64>().is_some()), "a filter is not whole")?;
        Ok(Self(filters))
    }

    /// False if the page's cell with this index is a far cell, or surely lacks the GUID.
    pub fn may_hold(&self, cell: usize, guid: u64) -> bool {
        self.0.get(cell).and_then(Bytes::cast).is_some_and(|words| guid::filter_admits(words, guid))
    }
}
