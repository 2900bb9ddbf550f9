//! Pages of the index's quad-tree.

use std::ops::Range;

use crate::container::Content;
use crate::{CellKey, CellRecord, CheckedFile, EncodedFile, Error, FileKind, FileRef, StoredBox};

/// Where a node's children are.
#[derive(Clone, Debug, PartialEq)]
pub enum Below {
    /// In the same page, at these nodes. It may have none.
    Nodes(Range<u32>),
    /// They are the roots of another page.
    Page(FileRef),
}

/// A square that holds cells, at its own level or beneath.
#[derive(Clone, Debug, PartialEq)]
pub struct IndexNode {
    /// Which square.
    pub key: CellKey,
    /// The union of [`CellRecord::reach`], here and beneath.
    pub reach: StoredBox,
    /// The greatest [`CellRecord::largest_m`], here and beneath.
    pub largest_m: f32,
    /// The greatest [`CellRecord::error_m`], here and beneath.
    pub error_m: f32,
    /// Its own cell's parts, in [`Page::cells`].
    pub cells: Range<u32>,
    /// Its children.
    pub below: Below,
}

/// Up to three levels of the tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// The node whose children are this page's roots; `None` in the top page.
    pub parent: Option<CellKey>,
    /// How many of the first nodes are roots.
    pub roots: u32,
    /// Breadth first.
    pub nodes: Vec<IndexNode>,
    /// The cells of those nodes.
    pub cells: Vec<CellRecord>,
    /// The file that lists the models in those cells.
    pub catalog: FileRef,
    /// The [`GuidFilters`](crate::GuidFilters) of those cells.
    pub guids: FileRef,
}

impl Page {
    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The page in a file, which the node `parent` names.
    pub fn read(file: &CheckedFile, parent: Option<CellKey>) -> Result<Self, Error> {
        let page = Self::from_file(file)?;
        file.require(page.parent == parent && page.is_tree(), "its nodes are not a tree")?;
        let kinds = [(page.catalog.kind, FileKind::Catalog), (page.guids.kind, FileKind::Guids)].into_iter();
        let cells =
            page.cells.iter().flat_map(|cell| [(cell.file.kind, FileKind::Cell), (cell.side.kind, FileKind::Side)]);
        file.require(kinds.chain(cells).all(|(kind, right)| kind == right), "it names a file of the wrong kind")?;
        Ok(page)
    }

    /// Each node and cell has one owner, and levels fall on the way down, so that any walk ends.
    fn is_tree(&self) -> bool {
        let are_siblings = |nodes: &Range<u32>, parent: Option<CellKey>| {
            self.nodes.get(nodes.start as usize..nodes.end as usize).is_some_and(|nodes| {
                nodes.is_sorted_by(|a, b| a.key < b.key)
                    && nodes.iter().all(|node| parent.is_none_or(|parent| node.key.parent() == parent))
            })
        };
        let mut next_node = self.roots;
        let mut next_cell = 0;
        for node in &self.nodes {
            let cells = self.cells.get(next_cell as usize..node.cells.end as usize);
            let owned = cells.is_some_and(|cells| cells.iter().all(|cell| cell.key == node.key));
            if !owned || node.cells.start != next_cell || node.key.level > CellKey::MAX_LEVEL {
                return false;
            }
            next_cell = node.cells.end;
            match &node.below {
                Below::Nodes(nodes) if nodes.start == next_node && are_siblings(nodes, Some(node.key)) => {
                    next_node = nodes.end;
                }
                Below::Page(page) if page.kind == FileKind::Page => {}
                _ => return false,
            }
        }
        are_siblings(&(0..self.roots), self.parent)
            && (next_node as usize, next_cell as usize) == (self.nodes.len(), self.cells.len())
    }

    /// The pages beneath this one, each with the node that names it.
    pub fn pages(&self) -> impl Iterator<Item = (FileRef, &IndexNode)> {
        self.nodes.iter().filter_map(|node| match node.below {
            Below::Page(page) => Some((page, node)),
            Below::Nodes(_) => None,
        })
    }
}
