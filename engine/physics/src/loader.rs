//! Threads that turn squares of the world into colliders.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use glam::{DVec3, IVec2};
use rapier3d_f64::prelude::{Collider, ColliderBuilder, TriMeshFlags};
use timberline_format::Error;
use timberline_scene::Class;
use timberline_spatial::DAabb;
use timberline_world::{Solid, SolidShape, Solids, World};

use crate::convert::to_rapier;

pub(crate) const TILE_M: f64 = 64.0;
/// They mostly wait for the disk.
pub(crate) const THREADS: usize = 4;
/// How far a collider may stray from what is drawn.
const TOLERANCE_M: f32 = 0.02;
/// Above and below anything in a world.
const HEIGHT_M: f64 = 1e7;

pub(crate) type Loaded = (IVec2, Result<Vec<Collider>, Error>);

/// `None` for water, and for triangles that have no area.
fn collider_of(solid: Solid, origin: DVec3) -> Option<Collider> {
    let builder = match solid.shape {
        _ if solid.class == Class::WATER => return None,
        SolidShape::Trunk { foot, height_m, radius_m } => ColliderBuilder::capsule_z(0.5 * height_m, radius_m)
            .translation(to_rapier(foot + DVec3::Z * (0.5 * height_m))),
        SolidShape::Triangles(triangles) => {
            let indices = (0..triangles.len() as u32).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect();
            let vertices = triangles.into_iter().flatten().map(|corner| to_rapier(corner - origin)).collect();
            // Without the second, what slides over the ground would catch on the edges between its triangles.
            let flags = TriMeshFlags::DELETE_DEGENERATE_TRIANGLES
                | if solid.class == Class::GROUND { TriMeshFlags::FIX_INTERNAL_EDGES } else { TriMeshFlags::empty() };
            ColliderBuilder::trimesh_with_flags(vertices, indices, flags).ok()?.translation(to_rapier(origin))
        }
    };
    Some(builder.friction(0.8).user_data(u128::from(solid.class.0) << 64 | u128::from(solid.guid)).build())
}

fn load(solids: &Solids, tile: IVec2) -> Result<Vec<Collider>, Error> {
    let [min, max] = [tile, tile + 1].map(|corner| corner.as_dvec2() * TILE_M);
    let found = solids.in_box(&DAabb::new(min.extend(-HEIGHT_M), max.extend(HEIGHT_M)))?;
    Ok(found.into_iter().filter_map(|solid| collider_of(solid, min.extend(0.0))).collect())
}

/// Its threads end once it is dropped.
pub(crate) struct Loader {
    pub requests: Sender<IVec2>,
    pub results: Receiver<Loaded>,
}

impl Loader {
    pub fn new(world: &World) -> Self {
        let mut solids = Solids::new(world);
        solids.tolerance_m = TOLERANCE_M;
        solids.has_trunks = true;
        let (requests, queue) = channel();
        let (finished, results) = channel();
        let shared = Arc::new((solids, Mutex::new(queue)));
        for _ in 0..THREADS {
            let shared = shared.clone();
            let finished = finished.clone();
            std::thread::spawn(move || {
                let (solids, queue) = &*shared;
                let next = || queue.lock().ok()?.recv().ok();
                std::iter::from_fn(next).try_for_each(|tile| finished.send((tile, load(solids, tile))).ok());
            });
        }
        Self { requests, results }
    }
}
