//! Finds where the meshes of a scene meet. Each picks its level of detail alone, so a shared border must be the same in all.

use glam::{BVec3, DAffine3, DVec3, Vec3};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_import::model::Surface;
use timberline_scene::AlphaMode;

use super::pieces::{PositionKey, border_edges, key};

/// Border vertices this close are one, whatever their transforms have rounded.
const TOLERANCE_M: f64 = 0.001;

/// A mesh's instances are looked at until they have this many border vertices. The first few of a repeated tile already have
/// neighbours on every side.
const MAX_POINTS: usize = 100_000;

/// The vertices at which a mesh meets others.
pub(super) type SharedVertices = FxHashSet<PositionKey>;

/// A mesh's open borders, and where its instances stand.
pub(super) struct Borders {
    points: Vec<Vec3>,
    transforms: Vec<DAffine3>,
}

impl Borders {
    pub fn new(surfaces: &[Surface], transforms: impl Iterator<Item = DAffine3>) -> Self {
        let solids = surfaces.iter().filter(|surface| !matches!(surface.material.alpha, AlphaMode::Mask(_)));
        let points: Vec<_> = solids.flat_map(|surface| border_edges(&surface.geometry)).map(|[from, _]| from).collect();
        let instances = MAX_POINTS.checked_div(points.len()).map_or(0, |most| most.clamp(9, 1024));
        Self { transforms: transforms.take(instances).collect(), points }
    }

    /// Each point of each instance: the instance, the point, and its position in the scene.
    fn placed(&self) -> impl Iterator<Item = (usize, Vec3, DVec3)> {
        self.transforms.iter().enumerate().flat_map(|(instance, transform)| {
            self.points.iter().map(move |&point| (instance, point, transform.transform_point3(point.as_dvec3())))
        })
    }
}

/// For each mesh, the vertices that lie on the border of another mesh or instance.
pub(super) fn shared_vertices(meshes: &[Borders]) -> Vec<SharedVertices> {
    let cell = |position: DVec3| (position / (4.0 * TOLERANCE_M)).round().to_array().map(|along| along as i64);
    // The mesh and instance with points in a cell of the grid, or `None` if there are several.
    let mut owners = FxHashMap::default();
    for (mesh, borders) in meshes.iter().enumerate() {
        for (instance, _, position) in borders.placed() {
            let owner = Some((mesh as u32, instance as u32));
            owners
                .entry(cell(position))
                .and_modify(|it: &mut Option<_>| *it = it.filter(|_| *it == owner))
                .or_insert(owner);
        }
    }
    let shared = |(mesh, borders): (usize, &Borders)| {
        let meets_another = |&(instance, _, position): &(usize, Vec3, DVec3)| {
            let corners = (0..8).map(|bits| BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0));
            let mut around = corners.map(|high| DVec3::select(high, position + TOLERANCE_M, position - TOLERANCE_M));
            around.any(|near| owners.get(&cell(near)).is_some_and(|&it| it != Some((mesh as u32, instance as u32))))
        };
        borders.placed().filter(meets_another).map(|(_, point, _)| key(point)).collect()
    };
    meshes.iter().enumerate().map(shared).collect()
}
