//! Stores the attributes of a source's rows as they are read.

use std::sync::Mutex;

use timberline_format::{Attribute, AttributeDirectory, AttributePage, FileRef, Origin};

use crate::Result;
use crate::output::Store;

/// A look-up reads one page, so pages are small.
const PAGE_BYTES: usize = 256 << 10;

/// The pages of all sources.
#[derive(Default)]
pub(crate) struct AttributePages(Mutex<Vec<(Origin, FileRef)>>);

impl AttributePages {
    /// Stores the directory, unless there is no page.
    pub fn finish(self, store: &Store) -> Result<Option<FileRef>> {
        let mut pages = self.0.into_inner().unwrap();
        pages.sort_unstable_by_key(|(first, _)| (first.source, first.row));
        (!pages.is_empty()).then(|| store.put(&AttributeDirectory { pages }.encode())).transpose()
    }
}

/// Takes consecutive rows of one source.
pub(crate) struct AttributeWriter<'a> {
    store: &'a Store,
    pages: &'a AttributePages,
    source: u32,
    page: AttributePage,
}

impl<'a> AttributeWriter<'a> {
    pub fn new(store: &'a Store, pages: &'a AttributePages, source: u32) -> Self {
        Self { store, pages, source, page: AttributePage::default() }
    }

    #[inline]
    pub fn push(&mut self, row: u32, attributes: &[Attribute]) -> Result<()> {
        if !attributes.is_empty() {
            self.page.push(row, attributes);
        }
        if self.page.bytes() >= PAGE_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let page = std::mem::take(&mut self.page);
        if let Some(row) = page.first_row() {
            let file = self.store.put(&page.encode())?;
            self.pages.0.lock().unwrap().push((Origin { source: self.source, row }, file));
        }
        Ok(())
    }
}
