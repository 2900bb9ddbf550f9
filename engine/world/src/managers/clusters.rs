//! Streaming a dense model's cluster hierarchy, and choosing among its clusters.

use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use timberline_format::{CheckedFile, Cluster, Error, FileRef, Group, Hierarchy};
use timberline_scene::{Batch, MeshId, Payload};
use timberline_spatial::Aabb;

use super::models::StreamedSet;
use crate::stream::{Cost, Files, Key, Loaded, Priority, Stream};

/// A page is prefetched from this share of the error that would open its group.
pub(super) const PREFETCH_SHARE: f32 = 0.7;

struct ParsedHierarchy {
    hierarchy: Hierarchy,
    roots: Range<usize>,
    /// For each group, how many hold clusters that were simplified from it.
    parents: Vec<u32>,
}

fn parse_hierarchy(file: &CheckedFile) -> Result<Loaded<ParsedHierarchy>, Error> {
    let hierarchy = Hierarchy::read(file)?;
    let mut parents = vec![0; hierarchy.groups.len()];
    hierarchy.groups.iter().flat_map(|group| &group.children).for_each(|&child| parents[child as usize] += 1);
    Ok(Loaded::new(ParsedHierarchy { roots: hierarchy.roots(), hierarchy, parents }, []))
}

struct ReadyPage {
    mesh: MeshId,
    clusters: Vec<Cluster>,
}

/// A walk from the roots down, and the groups that it has opened. Reusing one saves its allocations.
#[derive(Default)]
pub struct ClusterCut {
    /// For each group, how many of its parents are open; [`OPEN`](Self::OPEN) once it is too.
    counts: Vec<u32>,
    /// The groups whose parents are all open.
    pending: BinaryHeap<u32>,
    opened: Vec<u32>,
    touched: Vec<u32>,
}

impl ClusterCut {
    const OPEN: u32 = u32::MAX;

    /// Asks `opens` about each group whose parents are all open, the last first.
    fn walk(&mut self, parsed: &ParsedHierarchy, mut opens: impl FnMut(u32, &Group) -> bool) {
        self.touched.drain(..).chain(self.opened.drain(..)).for_each(|group| self.counts[group as usize] = 0);
        self.counts.resize(self.counts.len().max(parsed.parents.len()), 0);
        self.pending.extend(parsed.roots.clone().map(|root| root as u32));
        while let Some(index) = self.pending.pop() {
            let group = &parsed.hierarchy.groups[index as usize];
            if !opens(index, group) {
                continue;
            }
            self.counts[index as usize] = Self::OPEN;
            self.opened.push(index);
            self.touched.extend(&group.children);
            for &child in &group.children {
                self.counts[child as usize] += 1;
                if self.counts[child as usize] == parsed.parents[child as usize] {
                    self.pending.push(child);
                }
            }
        }
    }

    fn is_open(&self, group: u32) -> bool {
        self.counts.get(group as usize) == Some(&Self::OPEN)
    }
}

/// A manager's hold on the hierarchy that a [`ModelSet`](timberline_format::ModelSet) names, and on as many of its pages as
/// have arrived.
pub struct StreamedClusters {
    file: FileRef,
    parsed: Option<(Arc<ParsedHierarchy>, StreamedSet)>,
    /// For each group, its page if that can be drawn.
    pages: Vec<Option<Arc<ReadyPage>>>,
    /// For each group, the least priority among its parents.
    ceilings: Vec<Priority>,
    wanted: ClusterCut,
    /// The pages that have arrived, each with its group, its priority, and the pixels that a unit of it covers.
    arrived: Vec<(u32, Arc<ReadyPage>, Priority, f32)>,
    version: u64,
}

impl StreamedClusters {
    /// Holds nothing yet.
    pub fn new(file: FileRef) -> Self {
        Self {
            file,
            parsed: None,
            pages: Vec::new(),
            ceilings: Vec::new(),
            wanted: ClusterCut::default(),
            arrived: Vec::new(),
            version: 0,
        }
    }

    /// Wants the pages and textures that are needed, or nearly. Call it in every plan.
    ///
    /// `px_per_m` gives the most pixels that one of the model's units covers within a box of its space.
    pub fn want(&mut self, stream: &mut Stream<'_>, priority: Priority, px_per_m: impl Fn(&Aabb) -> f32) {
        // Parsed, a hierarchy takes under twice its file, and the tables here as much again.
        let bytes = u64::from(self.file.bytes);
        let cost = Cost { kept_bytes: bytes * 3, passing_bytes: bytes + 4096, gpu_bytes: 0 };
        let Ok(latest) = stream.want_file(&self.file, priority, cost, parse_hierarchy) else {
            return *self = Self::new(self.file);
        };
        let materials = latest.hierarchy.materials;
        let (parsed, materials) = self.parsed.get_or_insert_with(|| (latest.clone(), StreamedSet::new(materials)));
        *parsed = latest;
        self.pages.resize(parsed.parents.len(), None);
        self.ceilings.resize(parsed.parents.len(), Priority::HIGHEST);
        self.wanted.touched.iter().for_each(|&group| self.ceilings[group as usize] = Priority::HIGHEST);
        self.wanted.opened.iter().for_each(|&group| self.pages[group as usize] = None);

        let detail = stream.focus().detail;
        let allowed_px = if detail.lod { detail.error_px } else { -1.0 };
        self.wanted.walk(parsed, |index, group| {
            let px_per_m = px_per_m(&group.aabb());
            let error_px = if group.is_root() { f32::MAX } else { group.error_m * px_per_m };
            if error_px <= allowed_px * PREFETCH_SHARE {
                return false;
            }
            let own = Priority { needed: error_px > allowed_px, px: error_px };
            let own = own.min(self.ceilings[index as usize]).min(priority.below().below());
            for &child in &group.children {
                self.ceilings[child as usize] = self.ceilings[child as usize].min(own.below().below().below());
            }
            self.arrived.extend(want_page(stream, group, own).map(|page| (index, page, own, px_per_m)));
            true
        });

        let groups = &parsed.hierarchy.groups;
        let uses = self.arrived.iter().flat_map(|(_, page, priority, px_per_m)| {
            page.clusters.iter().map(move |cluster| {
                // Any nearer, and finer clusters take its place.
                let most = cluster.source.map_or(f32::MAX, |it| detail.error_px / groups[it as usize].error_m);
                (cluster.part, priority.below(), px_per_m.min(most))
            })
        });
        materials.want_parts(stream, priority.below(), uses);
        self.version = materials.version();
        for (index, page, ..) in self.arrived.drain(..) {
            if page.clusters.iter().all(|cluster| materials.material(cluster.part.material).is_some()) {
                self.version =
                    self.version.wrapping_add(u64::from(index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29));
                self.pages[index as usize] = Some(page);
            }
        }
    }

    /// Changes with what can be drawn.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Chooses clusters with no cracks between them. A group is opened if it has arrived and `is_needed`, which may refuse
    /// one that is out of view. False if not even the roots have arrived.
    pub fn cut(&self, cut: &mut ClusterCut, is_needed: impl Fn(&Group) -> bool) -> bool {
        let Some((parsed, _)) = &self.parsed else { return false };
        let has_roots = self.pages[parsed.roots.clone()].iter().all(Option::is_some);
        cut.walk(parsed, |index, group| has_roots && self.pages[index as usize].is_some() && is_needed(group));
        has_roots
    }

    /// For each cluster of a [`cut`](Self::cut) since the last [`want`](Self::want), its box and a batch with no words.
    pub fn batches<'a>(&'a self, cut: &'a ClusterCut) -> impl Iterator<Item = (Aabb, Batch)> + 'a {
        let pages = cut.opened.iter().filter_map(|&group| self.pages.get(group as usize)?.as_ref());
        pages.flat_map(move |page| {
            let drawn = page.clusters.iter().filter(|it| it.source.is_none_or(|group| !cut.is_open(group)));
            drawn.filter_map(|&Cluster { part, bounds, .. }| {
                let material = self.parsed.as_ref()?.1.material(part.material)?;
                Some((bounds, Batch::mesh(page.mesh, part.triangles(), material, 0..0)))
            })
        })
    }
}

fn want_page(stream: &mut Stream<'_>, group: &Group, priority: Priority) -> Option<Arc<ReadyPage>> {
    let mesh_bytes = u64::from(group.mesh_bytes);
    let cost = Cost {
        kept_bytes: u64::from(group.clusters) * size_of::<Cluster>() as u64,
        // Unpacking also takes four bytes for each index and each vertex's number.
        passing_bytes: u64::from(group.page.bytes) + 3 * mesh_bytes,
        gpu_bytes: mesh_bytes + 2 * stream.costs().granule_bytes,
    };
    let job = || {
        let group = group.clone();
        let files = [group.page];
        (files, move |files: &Files| {
            let page = Hierarchy::read_page(&group, &files.open(&group.page)?)?;
            let mesh = MeshId::unique();
            Ok(Loaded::new(ReadyPage { mesh, clusters: page.clusters }, [Payload::Mesh(mesh, page.mesh)]))
        })
    };
    stream.want_with_files(Key::file(&group.page), priority, cost, job).ok()
}
