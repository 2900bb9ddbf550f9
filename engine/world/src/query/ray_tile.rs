//! The hierarchies that rays are cast at in one square of the world.
//!
//! The ground and small models are merged into one, which is the fastest to walk. A model that is large or has cut-outs keeps
//! one of its own, which all its placements share and which is built when a ray first comes near it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fearless_simd::Simd;
use glam::{Affine3A, DAffine3, DVec3, Vec3};
use once_cell::sync::OnceCell;
use rustc_hash::FxHashMap;
use timberline_format::{Error, ModelRef};
use timberline_scene::{Class, Texture};
use timberline_spatial::{
    Aabb, Bvh, BvhStack, DAabb, PACKET_RAYS, RayMask, RayPacket, TriangleBvh, TriangleHit, rays_in,
};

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
    fn is_there(&self, &TriangleHit { tag, weights, .. }: &TriangleHit) -> bool {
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

impl LazyShape {
    fn built(&self, shapes: &Shapes) -> Result<&Shape, Error> {
        self.built.get_or_try_init(|| shapes.build(&self.piece))
    }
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

    /// Finds the first hit of each of `rays`, which are in the tile's space in `work.packet`. Gives those that have one, for
    /// [`hit`](Self::hit) to describe.
    #[inline(always)]
    pub fn cast<S: Simd>(&self, simd: S, shapes: &Shapes, work: &mut Work, rays: RayMask) -> Result<RayMask, Error> {
        let Work { packet, in_model, stack, nearest } = work;
        nearest.found = 0;
        self.merged.cast(simd, packet, rays, stack, |ray, hit| nearest.offer(ray, None, hit));
        let walk = self.around_instances.walk(rays, stack);
        while let Some((index, rays)) = walk.next_leaf(simd, packet, stack) {
            let Instance { to_model, shape, .. } = &self.instances[index as usize];
            let shape = shape.built(shapes)?;
            for ray in rays_in(rays) {
                let (origin, direction) = packet.get(ray);
                let far = packet.far[ray];
                in_model.set(ray, to_model.transform_point3(origin), to_model.transform_vector3(direction), far);
            }
            let accept = |ray, hit| shape.is_there(&hit) && nearest.offer(ray, Some(index), hit);
            shape.bvh.cast(simd, in_model, rays, stack, accept);
            rays_in(rays).for_each(|ray| packet.far[ray] = in_model.far[ray]);
        }
        Ok(nearest.found)
    }

    /// What a ray has met in the last cast.
    #[inline(always)]
    pub fn hit(&self, shapes: &Shapes, work: &Work, ray: usize) -> Result<TileHit, Error> {
        let (instance, hit) = &work.nearest.hits[ray];
        let Some(index) = instance else {
            let (guid, class) = self.owners[hit.tag as usize];
            return Ok(TileHit { distance_m: hit.distance, normal: self.merged.normal(hit), guid, class });
        };
        let Instance { guid, to_model, shape } = &self.instances[*index as usize];
        let shape = shape.built(shapes)?;
        Ok(TileHit {
            distance_m: hit.distance,
            normal: to_model.matrix3.transpose() * shape.bvh.normal(hit),
            guid: *guid,
            class: shape.surfaces.parts[shape.faces[hit.tag as usize][0] as usize].0.class,
        })
    }
}

/// The nearest hit so far of each ray of a packet.
#[derive(Default)]
struct Nearest {
    found: RayMask,
    /// Each with the index of its instance, unless it is on a merged triangle.
    hits: [(Option<u32>, TriangleHit); PACKET_RAYS],
}

impl Nearest {
    /// Of two triangles at one distance the later wins, so that a ray's hit does not depend on the rays that it walks with.
    #[inline(always)]
    fn offer(&mut self, ray: usize, instance: Option<u32>, hit: TriangleHit) -> bool {
        let (known_instance, known) = &self.hits[ray];
        let is_tie = self.found & 1 << ray != 0 && hit.distance == known.distance;
        if is_tie && (instance, hit.tag) < (*known_instance, known.tag) {
            return false;
        }
        self.found |= 1 << ray;
        self.hits[ray] = (instance, hit);
        true
    }
}

/// What a thread casts with.
#[derive(Default)]
pub(super) struct Work {
    pub packet: RayPacket,
    /// The same rays in the space of an instance's model.
    in_model: RayPacket,
    stack: BvhStack,
    nearest: Nearest,
}
