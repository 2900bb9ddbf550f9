//! Bakes a dense mesh into a [`Hierarchy`] of clusters.
//!
//! Each round groups the clusters, halves each group with its border locked, stores the group as a page, and cuts the
//! halved triangles into the next round's clusters. What is left at the end are the roots, from which ordinary LODs go on.

mod materials;
mod patch;
mod reduce;
mod windows;

use glam::Vec3;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use timberline_format::{Group, Hierarchy};
use timberline_import::model::{Surface, bounds};
use timberline_scene::AlphaMode;
use timberline_spatial::Aabb;

use self::materials::Materials;
use self::patch::{Patch, Tags};
use self::reduce::{Lock, Reducer};
use super::lod;
use super::pack::{Dense, Shape};
use super::pieces::{PositionKey, key};
use super::simplify::adapter;
use super::texture::{BakedTexture, bake_surfaces};
use crate::Result;
use crate::error::bail;
use crate::limits;
use crate::output::Store;

/// From this many triangles a model gets clusters, and from the second if it has a texture that is cut into windows.
const DENSE_TRIANGLES: usize = 100_000;
const TEXTURED_TRIANGLES: usize = 8192;

/// About as many as a page has.
const GROUP_TRIANGLES: usize = 4096;
const ROOT_TRIANGLES: usize = 2048;

/// Positions move by half of this along each axis, at most.
const WIDEST_STEP_M: f32 = 1.0 / 2048.0;
const STEPS_IN_AN_EDGE: f32 = 64.0;

/// Where a model meets others, which choose their detail apart from it.
#[derive(Clone, Copy)]
pub(super) struct Neighbours<'a> {
    pub shared: &'a FxHashSet<PositionKey>,
    /// Whether unknown ones may adjoin the sides of its box, as tiles do.
    pub at_sides: bool,
}

/// A model with no authored levels. It gets clusters if it is dense, and not mostly leaves.
pub(super) fn shape(store: &Store, name: String, surfaces: Vec<Surface>, neighbours: Neighbours) -> Result<Shape> {
    let surfaces = bake_surfaces(store, surfaces)?;
    let count = |counts: &dyn Fn(&Surface<BakedTexture>) -> bool| {
        surfaces.iter().filter(|it| counts(it)).map(|it| it.geometry.triangles()).sum::<usize>()
    };
    let opaque = count(&|it| it.material.alpha == AlphaMode::Opaque);
    let is_dense = opaque >= DENSE_TRIANGLES || count(&windows::suits) >= TEXTURED_TRIANGLES;
    if !is_dense || opaque < count(&|_| true) / 4 * 3 {
        if count(&|_| true) > limits::PLAIN_TRIANGLES {
            bail!(
                "a model that is largely transparent has more than the limit of {} triangles",
                limits::PLAIN_TRIANGLES
            );
        }
        return Ok(Shape { name, levels: lod::generated(surfaces, false, neighbours.shared), dense: None });
    }
    let frame = bounds(&surfaces);
    let (mut blended, solid): (Vec<_>, Vec<_>) = surfaces.into_iter().partition(|it| it.material.alpha.is_blended());
    let (hierarchy, mut roots, error_m) = Baker::run(store, solid, &frame, neighbours)?;
    roots.append(&mut blended);
    let mut levels = lod::generated(roots, false, neighbours.shared);
    levels.iter_mut().for_each(|level| level.error_m += error_m);
    Ok(Shape { name, levels, dense: Some(Dense { hierarchy: store.put(&hierarchy.encode())?, bounds: frame }) })
}

/// The power of two that positions are rounded to.
fn grid_step_m(surfaces: &[Surface<BakedTexture>], frame: &Aabb) -> f32 {
    let triangles = surfaces.iter().flat_map(|surface| surface.geometry.positions().step_by(61));
    let mut edges_m: Vec<f32> =
        triangles.map(|[a, b, c]| a.distance(b).min(b.distance(c)).min(c.distance(a))).collect();
    let quartile = edges_m.len() / 4;
    let edge_m = *edges_m.select_nth_unstable_by(quartile, f32::total_cmp).1;
    let least_m = frame.min.abs().max(frame.max.abs()).max_element() / (1 << 29) as f32;
    (edge_m / STEPS_IN_AN_EDGE).min(WIDEST_STEP_M).max(least_m).max(1e-30).log2().floor().exp2()
}

struct Baker<'a> {
    store: &'a Store,
    materials: Materials,
    step_m: f32,
    size_m: f32,
    /// By the vertices' [`Tags::position_id`].
    positions: Vec<[f32; 3]>,
    is_pinned: Vec<bool>,
    groups: Vec<Group>,
    used_materials: FxHashSet<u32>,
}

impl<'a> Baker<'a> {
    /// Also gives the roots' surfaces, and their error.
    fn run(
        store: &'a Store,
        mut surfaces: Vec<Surface<BakedTexture>>,
        frame: &Aabb,
        neighbours: Neighbours,
    ) -> Result<(Hierarchy, Vec<Surface<BakedTexture>>, f32)> {
        let mut baker = Self {
            store,
            materials: Materials::new(store, &surfaces)?,
            step_m: grid_step_m(&surfaces, frame),
            size_m: frame.size().length(),
            positions: Vec::new(),
            is_pinned: Vec::new(),
            groups: Vec::new(),
            used_materials: FxHashSet::default(),
        };
        baker.snap(&mut surfaces, frame, neighbours);
        let triangles = surfaces.iter().map(|surface| surface.geometry.triangles() as u64).sum();
        let mut patches: Vec<_> = surfaces.into_iter().flat_map(|surface| Patch::leaves(surface.geometry)).collect();

        let count = |patches: &[Patch]| patches.iter().map(|patch| patch.geometry.triangles()).sum::<usize>();
        let mut is_last_resort = false;
        while count(&patches) > ROOT_TRIANGLES {
            let before = count(&patches);
            patches = baker.round(patches, is_last_resort)?;
            if count(&patches) > before / 10 * 9 && std::mem::replace(&mut is_last_resort, true) {
                break;
            }
        }

        let error_m = patches.iter().map(|patch| patch.error_m).fold(baker.step_m, f32::max);
        let roots = baker.materials.surfaces(&patches);
        for members in baker.grouped(patches) {
            let page = baker.page(&members, f32::INFINITY)?;
            baker.add(page);
        }
        let materials = baker.materials.store(store, &baker.used_materials)?;
        Ok((Hierarchy { materials, triangles, groups: baker.groups }, roots, error_m))
    }

    /// Rounds the positions that no neighbour has, and tags each vertex.
    fn snap(&mut self, surfaces: &mut [Surface<BakedTexture>], frame: &Aabb, neighbours: Neighbours) {
        for vertex in surfaces.iter_mut().flat_map(|surface| &mut surface.geometry.vertices) {
            let is_on_side = |axis: usize| [frame.min[axis], frame.max[axis]].contains(&vertex.position[axis]);
            let is_pinned = neighbours.shared.contains(&key(vertex.position))
                || neighbours.at_sides && (is_on_side(0) || is_on_side(1));
            if !is_pinned {
                vertex.position = (vertex.position / self.step_m).round() * self.step_m + Vec3::ZERO;
            }
            self.positions.push(vertex.position.into());
            self.is_pinned.push(is_pinned);
        }
        let mut ids = meshopt::generate_position_remap(&adapter(&self.positions)).into_iter();
        for (material, surface) in (0..).zip(surfaces) {
            for (vertex, id) in surface.geometry.vertices.iter_mut().zip(&mut ids) {
                vertex.set_tags(material, id);
            }
        }
    }

    /// Neighbouring patches, in groups.
    fn grouped(&self, patches: Vec<Patch>) -> Vec<Vec<Patch>> {
        let ids: Vec<_> = patches.iter().flat_map(|it| &it.geometry.vertices).map(Tags::position_id).collect();
        let counts: Vec<_> = patches.iter().map(|patch| patch.geometry.vertices.len() as u32).collect();
        let triangles: usize = patches.iter().map(|patch| patch.geometry.triangles()).sum();
        let members = (GROUP_TRIANGLES * patches.len() / triangles).clamp(8, 64);
        let mut numbers = vec![0; patches.len()];
        let count =
            meshopt::partition_clusters_with_positions(&mut numbers, &ids, &counts, &adapter(&self.positions), members);
        let mut groups: Vec<Vec<Patch>> = (0..count).map(|_| Vec::new()).collect();
        patches.into_iter().zip(numbers).for_each(|(patch, number)| groups[number as usize].push(patch));
        groups
    }

    /// The next round's patches. A group that cannot be simplified passes its members on, to try with other neighbours.
    fn round(&mut self, patches: Vec<Patch>, is_last_resort: bool) -> Result<Vec<Patch>> {
        const SEVERAL: u32 = u32::MAX;
        let groups = self.grouped(patches);
        let mut owners = vec![0; self.positions.len()];
        for (number, members) in (1..).zip(&groups) {
            for vertex in members.iter().flat_map(|patch| &patch.geometry.vertices) {
                let owner = &mut owners[vertex.position_id() as usize];
                *owner = if [0, number].contains(owner) { number } else { SEVERAL };
            }
        }
        let lock_of = |id: u32| match owners[id as usize] {
            SEVERAL => Lock::Border,
            _ if self.is_pinned[id as usize] => Lock::Neighbour,
            _ => Lock::Free,
        };
        let reducer = Reducer { materials: &self.materials, lock_of: &lock_of, is_last_resort, size_m: self.size_m };
        let reduce = |members: Vec<Patch>| match reducer.reduce(&members) {
            Some(reduced) => Ok((Some(self.page(&members, reduced[0].error_m)?), reduced)),
            None => Ok((None, members)),
        };
        let results = groups.into_par_iter().map(reduce).collect::<Result<Vec<_>>>()?;
        let mut patches = Vec::new();
        for (page, mut more) in results {
            if let Some(page) = page {
                more.iter_mut().for_each(|patch| patch.source = Some(self.groups.len() as u32));
                self.add(page);
            }
            patches.append(&mut more);
        }
        Ok(patches)
    }

    /// Stores a group's page. Also gives the materials that it has.
    fn page(&self, members: &[Patch], error_m: f32) -> Result<(Group, Vec<u32>)> {
        let page = self.materials.page(members);
        let bounds = Patch::reach_of(members);
        let mut children: Vec<_> = members.iter().filter_map(|patch| patch.source).collect();
        children.sort_unstable();
        children.dedup();
        let group = Group {
            page: self.store.put(&page.encode(self.step_m))?,
            mesh_bytes: page.mesh_bytes(),
            clusters: page.clusters.len() as u32,
            bounds: [bounds.min.into(), bounds.max.into()],
            error_m,
            children,
            has_leaves: members.iter().any(|patch| patch.source.is_none()),
        };
        Ok((group, page.clusters.iter().map(|cluster| cluster.part.material).collect()))
    }

    fn add(&mut self, (group, materials): (Group, Vec<u32>)) {
        self.groups.push(group);
        self.used_materials.extend(materials);
    }
}
