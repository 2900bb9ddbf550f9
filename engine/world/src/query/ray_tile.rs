//! The hierarchies that rays are cast at in one square of the world.
//!
//! The ground and small models are merged into one, which is the fastest to walk. A model that is large or has cut-outs keeps
//! one of its own, which all its placements share and which is built when a ray first comes near it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fearless_simd::Simd;
use glam::{Affine3A, DAffine3, DVec3, Vec2, Vec3};
use once_cell::sync::OnceCell;
use rustc_hash::FxHashMap;
use timberline_format::{Error, ModelRef};
use timberline_scene::{Class, Texture};
use timberline_spatial::{Aabb, Bvh, BvhStack, DAabb, TriangleBvh};

use super::cutout;
use super::pieces::{Piece, Pieces, Surfaces};
use super::solids::PlacedModel;
use crate::lock;
use crate::world::World;

/// A model of up to the first many triangles is merged into a tile, while that has fewer than the second.
const MERGED_TRIANGLES: [usize; 2] = [20_000, 200_000];

/// One piece of a model, ready for rays.
struct Shape {
    surfaces: Surfaces,
    /// A triangle's tag is its index in `faces`.
    bvh: TriangleBvh,
    /// Each triangle's part, and its index there.
    faces: Vec<[u32; 2]>,
    /// For each part, the least alpha at which it is there, and its base colour map if that matters.
    cutouts: Vec<(f32, Option<Arc<Texture>>)>,
}

impl Shape {
    fn is_there(&self, tag: u32, weights: Vec2) -> bool {
        let [part, index] = self.faces[tag as usize].map(|it| it as usize);
        let (cutoff, texture) = &self.cutouts[part];
        let (material, triangles) = &self.surfaces.parts[part];
        *cutoff <= 0.0 || {
            let corners = triangles[index].map(|vertex| self.surfaces.mesh.vertex(vertex));
            let weights = Vec3::new(1.0 - weights.x - weights.y, weights.x, weights.y);
            cutout::alpha(material, texture.as_deref(), corners, weights) >= *cutoff
        }
    }
}

struct LazyShape {
    piece: Piece,
    built: OnceCell<Shape>,
}

/// The models' hierarchies.
pub(super) struct Shapes {
    pub pieces: Pieces,
    models: Mutex<FxHashMap<ModelRef, Arc<[Arc<LazyShape>]>>>,
    /// What these and the tiles have taken.
    pub bytes: AtomicUsize,
}

impl Shapes {
    pub fn new(world: &World) -> Self {
        Self { pieces: Pieces::new(world), models: Mutex::default(), bytes: AtomicUsize::new(0) }
    }

    fn of(&self, model: ModelRef) -> Result<Arc<[Arc<LazyShape>]>, Error> {
        if let Some(known) = lock(&self.models).get(&model) {
            return Ok(known.clone());
        }
        let lazy = |piece| Arc::new(LazyShape { piece, built: OnceCell::new() });
        let shapes = self.pieces.of(model, 0.0)?.into_iter().map(lazy).collect();
        Ok(lock(&self.models).entry(model).or_insert(shapes).clone())
    }

    fn build(&self, piece: &Piece) -> Result<Shape, Error> {
        let surfaces = self.pieces.surfaces(piece)?;
        let mut faces = Vec::new();
        let mut triangles = Vec::new();
        let mut cutouts = Vec::new();
        for (part, (material, indices)) in (0..).zip(&surfaces.parts) {
            let cutoff = cutout::cutoff(material);
            cutouts.push((cutoff, if cutoff > 0.0 { self.pieces.base_map(piece, material)? } else { None }));
            for (index, &triangle) in (0..).zip(indices) {
                triangles.push((surfaces.corners(triangle), faces.len() as u32));
                faces.push([part, index]);
            }
        }
        let bvh = TriangleBvh::build(&triangles);
        self.bytes.fetch_add(bvh.size_bytes() + 40 * faces.len(), Relaxed);
        Ok(Shape { surfaces, bvh, faces, cutouts })
    }
}

struct Instance {
    guid: u64,
    /// From the tile's space to the model's.
    to_model: Affine3A,
    shape: Arc<LazyShape>,
}

pub(super) struct TileHit {
    pub distance_m: f32,
    /// Of any length, and to either side.
    pub normal: Vec3,
    pub guid: u64,
    pub class: Class,
}

pub(super) struct Tile {
    /// What its positions are relative to.
    pub origin: DVec3,
    /// A triangle's tag is its index in `owners`.
    merged: TriangleBvh,
    owners: Vec<(u64, Class)>,
    around_instances: Bvh,
    instances: Vec<Instance>,
}

impl Tile {
    /// Of `ground` and those triangles of `models` that touch `region`.
    pub fn build(
        shapes: &Shapes,
        region: &DAabb,
        ground: &[[DVec3; 3]],
        models: &[PlacedModel],
    ) -> Result<Self, Error> {
        let anchor = ground.first().map(|triangle| triangle[0]).or(models.first().map(|it| it.transform.translation));
        let origin = anchor.unwrap_or_default().clamp(region.min, region.max);
        let within = region.translated(-origin);
        let mut owners = vec![(0, Class::GROUND)];
        let mut triangles: Vec<_> = ground.iter().map(|it| (it.map(|corner| (corner - origin).as_vec3()), 0)).collect();
        let mut instances = Vec::new();
        let mut boxes = Vec::new();
        for placed in models {
            let transform = DAffine3::from_translation(-origin) * placed.transform;
            let to_model = transform.inverse();
            for shape in shapes.of(placed.model)?.iter() {
                let bounds = DAabb::from(shape.piece.bounds).transformed(&transform);
                let count = shape.piece.triangle_count().map_or(usize::MAX, |count| count as usize);
                let is_small = count <= MERGED_TRIANGLES[0] && triangles.len() < MERGED_TRIANGLES[1];
                let is_plain = || shape.piece.materials().all(|it| cutout::cutoff(&it) <= 0.0 && it.sway.is_none());
                if !bounds.intersects(&within) {
                    continue;
                }
                // A placement that is scaled flat has no inverse to take rays into its space.
                if to_model.is_finite() && !(is_small && is_plain()) {
                    boxes.push(Aabb::new(bounds.min.as_vec3(), bounds.max.as_vec3()));
                    instances.push(Instance {
                        guid: placed.guid,
                        to_model: to_model.as_affine3a(),
                        shape: shape.clone(),
                    });
                    continue;
                }
                let surfaces = shapes.pieces.surfaces(&shape.piece)?;
                for (material, indices) in &surfaces.parts {
                    let moved = indices
                        .iter()
                        .map(|&it| surfaces.corners(it).map(|corner| transform.transform_point3(corner.into())));
                    let kept = moved.filter(|corners| DAabb::around(*corners).intersects(&within));
                    triangles.extend(kept.map(|corners| (corners.map(|corner| corner.as_vec3()), owners.len() as u32)));
                    owners.push((placed.guid, material.class));
                }
            }
        }
        let merged = TriangleBvh::build(&triangles);
        let around_instances = Bvh::build(boxes, 1, |one| one.next().expect("a leaf has a box"));
        let bytes = merged.size_bytes()
            + around_instances.size_bytes()
            + size_of_val(&instances[..])
            + size_of_val(&owners[..]);
        shapes.bytes.fetch_add(bytes + 2 * size_of::<Self>(), Relaxed);
        Ok(Self { origin, merged, owners, around_instances, instances })
    }

    /// The first hit within `far_m` of a ray in the tile's space.
    #[inline(always)]
    pub fn cast<S: Simd>(
        &self,
        simd: S,
        shapes: &Shapes,
        (origin, direction): (Vec3, Vec3),
        mut far_m: f32,
        stack: &mut BvhStack,
    ) -> Result<Option<TileHit>, Error> {
        let mut nearest = None;
        if let Some(hit) = self.merged.cast(simd, (origin, direction), far_m, stack, |_, _| true) {
            let (guid, class) = self.owners[hit.tag as usize];
            far_m = hit.distance;
            nearest = Some(TileHit { distance_m: far_m, normal: hit.normal, guid, class });
        }
        if self.instances.is_empty() {
            return Ok(nearest);
        }
        let walk = self.around_instances.walk(simd, origin, direction, stack);
        while let Some(index) = walk.next_leaf(far_m, stack) {
            let Instance { guid, to_model, shape } = &self.instances[index as usize];
            let shape = shape.built.get_or_try_init(|| shapes.build(&shape.piece))?;
            let ray = (to_model.transform_point3(origin), to_model.transform_vector3(direction));
            if let Some(hit) = shape.bvh.cast(simd, ray, far_m, stack, |tag, weights| shape.is_there(tag, weights)) {
                let class = shape.surfaces.parts[shape.faces[hit.tag as usize][0] as usize].0.class;
                far_m = hit.distance;
                nearest = Some(TileHit {
                    distance_m: far_m,
                    normal: to_model.matrix3.transpose() * hit.normal,
                    guid: *guid,
                    class,
                });
            }
        }
        Ok(nearest)
    }
}
