//! Cluster hierarchies: the levels of detail of a dense mesh, chosen piece by piece.
//!
//! A *cluster* is a patch of a few hundred triangles. Neighbouring clusters form a *group*, which is simplified with its
//! border locked and cut into coarser clusters; those join other groups, so no border stays locked for long. A group's
//! members are one *page*, and one file.
//!
//! A group is *open* if its members are used in place of what was simplified from them. It may open only once every group
//! that holds such a cluster is open. Any choice that keeps this rule has no cracks.

mod bits;
mod page;

use std::ops::Range;

use timberline_spatial::Aabb;

pub use self::page::{Cluster, ClusterPage};
use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileRef};

/// Some neighbouring clusters.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Its [`ClusterPage`].
    pub page: FileRef,
    /// The size of that page's mesh, unpacked.
    pub mesh_bytes: u32,
    /// How many clusters the page has.
    pub clusters: u32,
    /// The least and the greatest corner of the box around it and all the groups below it.
    pub bounds: [[f32; 3]; 2],
    /// How far the model strays from the full one while it is closed. Infinite for a root, which is always open.
    pub error_m: f32,
    /// The groups that its members were simplified from. They come earlier in the list.
    pub children: Vec<u32>,
    /// Whether any member is of the full mesh.
    pub has_leaves: bool,
}

impl Group {
    /// Its box.
    #[inline]
    pub fn aabb(&self) -> Aabb {
        Aabb::new(self.bounds[0].into(), self.bounds[1].into())
    }

    /// True if nothing was simplified from it.
    pub fn is_root(&self) -> bool {
        self.error_m == f32::INFINITY
    }
}

/// The groups of one dense model.
#[derive(Clone, Debug, PartialEq)]
pub struct Hierarchy {
    /// A [`ModelSet`](crate::ModelSet) with no models, whose materials the clusters have.
    pub materials: FileRef,
    /// Of the full mesh.
    pub triangles: u64,
    /// The roots come last.
    pub groups: Vec<Group>,
}

impl Hierarchy {
    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The hierarchy in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let hierarchy = Self::from_file(file)?;
        let roots = hierarchy.roots();
        for (index, group) in hierarchy.groups.iter().enumerate() {
            let is_ordered = group.children.is_sorted_by(|a, b| a < b)
                && group.children.last().is_none_or(|&child| (child as usize) < index.min(roots.start));
            file.require(is_ordered && group.is_root() == roots.contains(&index), "its groups are out of order")?;
            file.require(group.error_m >= 0.0 && group.aabb().size().is_finite(), "a group's bounds are not a box")?;
        }
        file.require(!roots.is_empty(), "it has no root")?;
        Ok(hierarchy)
    }

    /// Which of its groups are roots.
    pub fn roots(&self) -> Range<usize> {
        self.groups.iter().rposition(|group| !group.is_root()).map_or(0, |last| last + 1)..self.groups.len()
    }

    /// The page of one of its groups, from that page's file.
    pub fn read_page(group: &Group, file: &CheckedFile) -> Result<ClusterPage, Error> {
        let page = ClusterPage::read(file)?;
        let has_source = |cluster: &Cluster| cluster.source.is_none_or(|it| group.children.binary_search(&it).is_ok());
        let fits = page.mesh_bytes() == group.mesh_bytes && page.clusters.len() == group.clusters as usize;
        file.require(fits && page.clusters.iter().all(has_source), "it is not the page that its hierarchy describes")?;
        Ok(page)
    }
}
