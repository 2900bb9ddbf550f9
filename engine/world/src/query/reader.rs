//! Reading files for a query, and testing placements against its conditions.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use timberline_format::{Cell, CellKey, CellRecord, CheckedFile, Error, FileRef, ModelSet, Page, SideFile};
use timberline_spatial::DAabb;

use super::{Found, Query};
use crate::edits::Overrides;

/// The most bytes of model sets, and of meshes, that a query keeps for reuse.
const CACHE_BYTES: u64 = 32 << 20;

/// What has been read from some files.
pub(super) struct Cache<T> {
    files: FxHashMap<FileRef, Rc<T>>,
    bytes: u64,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { files: FxHashMap::default(), bytes: 0 }
    }
}

impl<T> Cache<T> {
    pub fn get(&self, file: &FileRef) -> Option<Rc<T>> {
        self.files.get(file).cloned()
    }

    pub fn keep(&mut self, file: &FileRef, value: T) -> Rc<T> {
        if self.bytes > CACHE_BYTES {
            *self = Self::default();
        }
        self.bytes += u64::from(file.bytes).max(4096);
        self.files.entry(*file).or_insert(Rc::new(value)).clone()
    }
}

/// The pages and the ordinary cells that are still to be looked at.
pub(super) struct CellWalk {
    pub pages: Vec<(FileRef, Option<CellKey>)>,
    pub cells: Vec<CellRecord>,
    edits: Arc<Overrides>,
}

impl CellWalk {
    pub fn new(query: &Query<'_>) -> Self {
        let cells = query.edits.cells.iter().map(|cell| cell.record).collect();
        Self { pages: vec![(query.index.top, None)], cells, edits: query.edits.clone() }
    }

    pub fn add(&mut self, page: &Page, wanted: impl Fn(CellKey, &DAabb) -> bool) {
        let pages = page.pages().filter(|(_, node)| wanted(node.key, &node.reach.get()));
        self.pages.extend(pages.map(|(file, node)| (file, Some(node.key))));
        let cells = page.cells.iter().filter(|cell| cell.key.level == 0 && wanted(cell.key, &cell.reach.get()));
        // Just after a recompile, an edited cell may also be among the compiled ones.
        self.cells.extend(cells.filter(|cell| !self.edits.has_cell(&cell.file)));
    }
}

pub(super) struct OpenCell {
    pub cell: Cell,
    key: CellKey,
    side: Option<SideFile>,
    is_edited: bool,
}

pub(super) struct NamedSet {
    pub set: ModelSet,
    names: Vec<Arc<str>>,
}

pub(super) struct Reader<'a> {
    pub query: Query<'a>,
    pub walk: CellWalk,
    pub open: Option<Rc<OpenCell>>,
    /// Placements of the open cell that are still to be tested.
    pub candidates: Vec<u32>,
    /// Those that the caller has not been given yet.
    pub errors: Vec<Error>,
    bad_files: FxHashSet<FileRef>,
    sets: Cache<NamedSet>,
}

impl<'a> Reader<'a> {
    pub fn new(query: Query<'a>) -> Self {
        Self {
            walk: CellWalk::new(&query),
            query,
            open: None,
            candidates: Vec::new(),
            errors: Vec::new(),
            bad_files: FxHashSet::default(),
            sets: Cache::default(),
        }
    }

    pub fn read<T>(&mut self, file: &FileRef, parse: impl FnOnce(&CheckedFile) -> Result<T, Error>) -> Option<T> {
        if self.bad_files.contains(file) {
            return None;
        }
        let parsed = self
            .query
            .edits
            .file(file)
            .map_or_else(|| self.query.world.files().open(file), Ok)
            .and_then(|file| parse(&file));
        parsed.map_err(|error| self.report(file, error)).ok()
    }

    pub fn blame(&mut self, file: &FileRef, what: &str) {
        self.report(file, self.query.world.files().invalid(file, what));
    }

    fn report(&mut self, file: &FileRef, error: Error) {
        if self.bad_files.insert(*file) {
            self.errors.push(error);
        }
    }

    pub fn page(&mut self, file: &FileRef, parent: Option<CellKey>) -> Option<Page> {
        self.read(file, |file| Page::read(file, parent))
    }

    pub fn cell(&mut self, record: &CellRecord) -> Option<Rc<OpenCell>> {
        let side = if self.query.details { self.read(&record.side, SideFile::read) } else { None };
        let cell = self.read(&record.file, Cell::read)?;
        let is_edited = self.query.edits.has_cell(&record.file);
        Some(Rc::new(OpenCell { cell, key: record.key, side, is_edited }))
    }

    pub fn set(&mut self, file: &FileRef) -> Option<Rc<NamedSet>> {
        self.sets.get(file).or_else(|| {
            let set = self.read(file, ModelSet::read)?;
            let names = set.models.iter().map(|model| model.name.as_str().into()).collect();
            Some(self.sets.keep(file, NamedSet { set, names }))
        })
    }

    /// A placement, if its exact bounds pass `touches` and it meets the query's conditions.
    pub fn accept(&mut self, open: &OpenCell, placement: u32, touches: impl Fn(&DAabb) -> bool) -> Option<Found> {
        let (entry, transform) = (open.cell.model(placement), open.cell.transform(placement));
        let bounds = DAabb::from(entry.bounds).transformed(&transform);
        let tag = open.side.as_ref().and_then(|side| side.tag(placement));
        let tagged = self.query.tag.as_deref().is_none_or(|wanted| tag == Some(wanted));
        let is_shown = open.is_edited || !self.query.edits.hides(open.cell.guid(placement));
        let key = CellKey { layer: open.cell.layer(placement).unwrap_or(open.key.layer), ..open.key };
        if !(is_shown && tagged && !key.is_shared() && self.query.is_searched(key) && touches(&bounds)) {
            return None;
        }
        let name = self.set(&entry.model.set).and_then(|set| set.names.get(entry.model.index as usize).cloned());
        if name.is_none() && !self.bad_files.contains(&entry.model.set) {
            self.blame(&entry.model.set, "it lacks a model that the world places");
        }
        let found = Found {
            guid: open.cell.guid(placement),
            model: entry.model,
            model_name: name.unwrap_or_default(),
            cell: key,
            transform,
            bounds,
            tag: tag.map(str::to_owned),
            origin: open.side.as_ref().and_then(|side| side.origin(placement)),
            distance_m: None,
        };
        let named = self.query.model.as_deref().is_none_or(|wanted| *found.model_name == *wanted);
        (named && self.query.predicates.iter_mut().all(|predicate| predicate(&found))).then_some(found)
    }
}
