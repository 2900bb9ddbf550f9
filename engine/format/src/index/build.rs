//! Building the index from a flat list of cells.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use timberline_spatial::DAabb;

use super::{Below, Catalog, CellKey, CellRecord, Description, GuidFilters, Index, IndexNode, Page, Totals};
use crate::container::Content;
use crate::{Cell, CheckedFile, EncodedFile, Error, FileRef, guid};

/// A page of three levels has at most 84 nodes under one parent, and about 25 KB.
const PAGE_LEVELS: u32 = 3;

struct Subtree<'a> {
    key: CellKey,
    cells: &'a [CellRecord],
    children: Vec<Self>,
    reach: DAabb,
    largest_m: f32,
    error_m: f32,
}

impl<'a> Subtree<'a> {
    fn new(key: CellKey, cells: &'a [CellRecord], children: Vec<Self>) -> Self {
        let own = cells.iter().map(|cell| (cell.reach.get(), cell.largest_m, cell.error_m));
        let below = children.iter().map(|child| (child.reach, child.largest_m, child.error_m));
        let (reach, largest_m, error_m) = own
            .chain(below)
            .fold((DAabb::EMPTY, 0.0_f32, 0.0_f32), |a, b| (a.0.union(b.0), a.1.max(b.1), a.2.max(b.2)));
        Self { key, cells, children, reach, largest_m, error_m }
    }

    /// Joins one layer's sorted records under at most four roots.
    fn roots(mut records: &'a [CellRecord]) -> Vec<Self> {
        let mut trees: Vec<Self> = Vec::new();
        let mut level = 0;
        while !records.is_empty() || trees.len() > 4 {
            let mut squares = BTreeMap::<CellKey, (&[CellRecord], Vec<Self>)>::new();
            for tree in trees {
                squares.entry(tree.key.parent()).or_default().1.push(tree);
            }
            let here;
            (here, records) = records.split_at(records.partition_point(|record| record.key.level == level));
            for parts in here.chunk_by(|a, b| a.key == b.key) {
                squares.entry(parts[0].key).or_default().0 = parts;
            }
            trees = squares.into_iter().map(|(key, (cells, children))| Self::new(key, cells, children)).collect();
            level += 1;
        }
        trees
    }
}

impl Index {
    /// Builds the index of some cells, given in any order, whose files are already in `folder`. `store` is given
    /// each new file but the index's own, which is for the caller to [`encode`](Self::encode).
    ///
    /// # Panics
    /// If a record's layer or level is out of range.
    pub fn build<E: From<Error>>(
        folder: &Path,
        description: Description,
        mut records: Vec<CellRecord>,
        mut store: impl FnMut(&EncodedFile) -> Result<(), E>,
    ) -> Result<Self, E> {
        let fits = |record: &CellRecord| record.key.fits(description.layers.len());
        assert!(records.iter().all(fits), "a cell's layer or level is out of range");
        records.sort_unstable_by_key(|record| (record.key, record.file, record.side));
        let roots: Vec<_> = records.chunk_by(|a, b| a.key.layer == b.key.layer).flat_map(Subtree::roots).collect();
        let top = write_page(folder, None, &roots, &mut store)?;

        let cells = || records.iter().filter(|record| record.key.level == 0);
        let totals = Totals {
            placements: cells().map(|cell| u64::from(cell.placements)).sum(),
            lights: cells().map(|cell| u64::from(cell.lights)).sum(),
            cells: cells().count() as u64,
            cell_bytes: cells().map(|cell| u64::from(cell.file.bytes)).sum(),
            far_cells: (records.len() - cells().count()) as u64,
            bounds: cells().fold(DAabb::EMPTY, |all, cell| all.union(cell.bounds.get())).into(),
        };
        Ok(Self { description, totals, top })
    }
}

fn write_page<E: From<Error>>(
    folder: &Path,
    parent: Option<CellKey>,
    roots: &[Subtree<'_>],
    store: &mut impl FnMut(&EncodedFile) -> Result<(), E>,
) -> Result<FileRef, E> {
    let mut nodes = Vec::new();
    let mut cells = Vec::new();
    let mut queue: VecDeque<_> = roots.iter().collect();
    while let Some(tree) = queue.pop_front() {
        let below = if tree.key.level.is_multiple_of(PAGE_LEVELS) && !tree.children.is_empty() {
            Below::Page(write_page(folder, Some(tree.key), &tree.children, store)?)
        } else {
            let first = (nodes.len() + 1 + queue.len()) as u32;
            queue.extend(&tree.children);
            Below::Nodes(first..first + tree.children.len() as u32)
        };
        let first = cells.len() as u32;
        cells.extend_from_slice(tree.cells);
        let &Subtree { key, reach, largest_m, error_m, .. } = tree;
        nodes.push(IndexNode { key, reach: reach.into(), largest_m, error_m, cells: first..cells.len() as u32, below });
    }

    let mut uses = BTreeMap::new();
    let mut filters = Vec::new();
    for cell in &cells {
        let census = Cell::census(&CheckedFile::open(folder, &cell.file)?)?;
        for (model, count) in census.uses {
            *uses.entry(model).or_default() += if cell.key.level == 0 { u64::from(count) } else { 0 };
        }
        let findable = if cell.key.level == 0 { census.guids } else { Vec::new() };
        filters.push(guid::filter_of(findable.into_iter()).into());
    }
    let mut keep = |file: EncodedFile| store(&file).map(|()| file.file);
    let catalog = keep(Catalog::from_iter(uses).to_file())?;
    let guids = keep(GuidFilters(filters).encode())?;
    keep(Page { parent, roots: roots.len() as u32, nodes, cells, catalog, guids }.encode())
}
