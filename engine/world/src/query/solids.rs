//! What stands in a region, as plain triangles and trunks: for colliders, decals and other programs.

use glam::{DAffine3, DVec3, Vec2, Vec3Swizzles};
use timberline_format::{Error, ModelRef};
use timberline_scene::{AlphaMode, Class};
use timberline_spatial::DAabb;

use super::ground::Ground;
use super::pieces::{Piece, Pieces};
use crate::world::World;

/// A plant that is lower than this has no trunk to speak of.
const LEAST_TREE_M: f64 = 2.5;

/// One model where it stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlacedModel {
    /// What hits on it are to give.
    pub guid: u64,
    /// The model.
    pub model: ModelRef,
    /// From its space to the world's.
    pub transform: DAffine3,
}

/// The placements and the procedural trees whose bounds touch a box.
pub(super) fn models_in(world: &World, ground: &Ground, aabb: &DAabb) -> Result<Vec<PlacedModel>, Error> {
    let placed = world.query().in_box(*aabb).map(|found| found.map(|it| (it.guid, it.model, it.transform)));
    let grown = ground.trees(|it| it.intersects(aabb)).map(|tree| tree.map(|it| (it.guid, it.model_ref, it.transform)));
    placed.chain(grown).map(|one| one.map(|(guid, model, transform)| PlacedModel { guid, model, transform })).collect()
}

/// The part of one thing that is of one class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solid {
    /// 0 for the ground.
    pub guid: u64,
    /// As in the class buffer.
    pub class: Class,
    /// In the world's space.
    pub shape: SolidShape,
}

/// The form of a [`Solid`].
#[derive(Clone, Debug)]
pub enum SolidShape {
    /// Those of its triangles whose bounds touch the region. They are anticlockwise from the front.
    Triangles(Vec<[DVec3; 3]>),
    /// An upright cylinder.
    Trunk {
        /// The middle of its base.
        foot: DVec3,
        /// Its height.
        height_m: f64,
        /// Its radius.
        radius_m: f64,
    },
}

/// Reads a world's geometry by region, on the caller's thread. Threads may share it, and with that the files that it has read.
///
/// It follows layers, edits and recompiles. Ground cover is left out.
#[non_exhaustive]
pub struct Solids {
    /// How far a simplified model may stray from the full one. At first it is 0.
    pub tolerance_m: f32,
    /// Whether a tree is its trunk alone, and a bush nothing. At first they are their triangles.
    pub has_trunks: bool,
    pieces: Pieces,
}

impl Solids {
    /// It reads nothing yet.
    pub fn new(world: &World) -> Self {
        Self { tolerance_m: 0.0, has_trunks: false, pieces: Pieces::new(world) }
    }

    /// The ground under a box, and all that touches the box.
    pub fn in_box(&self, aabb: &DAabb) -> Result<Vec<Solid>, Error> {
        let world = &self.pieces.world;
        let mut ground = Ground::open(world)?;
        let mut solids = Vec::new();
        add(&mut solids, 0, Class::GROUND, ground.triangles([aabb.min.xy(), aabb.max.xy()])?);
        for PlacedModel { guid, model, transform } in models_in(world, &ground, aabb)? {
            let scale = [0, 1, 2].map(|axis| transform.matrix3.col(axis).length()).into_iter().fold(1e-9, f64::max);
            let pieces = self.pieces.of(model, self.tolerance_m / scale as f32)?;
            if self.has_trunks && pieces[0].materials().any(|material| material.sway.is_some()) {
                let trunk = self.trunk(&self.pieces.of(model, 0.0)?[0], &transform)?;
                solids.extend(trunk.map(|shape| Solid { guid, class: Class::TREE, shape }));
                continue;
            }
            for piece in
                pieces.iter().filter(|piece| DAabb::from(piece.bounds).transformed(&transform).intersects(aabb))
            {
                let surfaces = self.pieces.surfaces(piece)?;
                for (material, triangles) in surfaces.parts.iter().filter(|part| part.0.alpha != AlphaMode::Additive) {
                    let placed = triangles.iter().map(|&triangle| {
                        let [a, b, c] =
                            surfaces.corners(triangle).map(|corner| transform.transform_point3(corner.into()));
                        if transform.matrix3.determinant() < 0.0 { [a, c, b] } else { [a, b, c] }
                    });
                    add(
                        &mut solids,
                        guid,
                        material.class,
                        placed.filter(|it| DAabb::around(*it).intersects(aabb)).collect(),
                    );
                }
            }
        }
        Ok(solids)
    }

    /// Fitted to where the solid triangles of a tree cross a level a little above its foot.
    fn trunk(&self, piece: &Piece, transform: &DAffine3) -> Result<Option<SolidShape>, Error> {
        let height_m = f64::from(piece.bounds.max.z) * transform.matrix3.z_axis.length();
        if height_m < LEAST_TREE_M {
            return Ok(None);
        }
        let level = piece.bounds.max.z * (0.5 / height_m as f32);
        let surfaces = self.pieces.surfaces(piece)?;
        let bark = surfaces.parts.iter().filter(|(material, _)| material.alpha == AlphaMode::Opaque);
        let edges = bark.flat_map(|(_, triangles)| triangles).flat_map(|&triangle| {
            let [a, b, c] = surfaces.corners(triangle);
            [(a, b), (b, c), (c, a)]
        });
        let crossing = edges.filter(|(a, b)| (a.z < level) != (b.z < level));
        let outline: Vec<Vec2> = crossing.map(|(a, b)| a.lerp(b, (level - a.z) / (b.z - a.z)).xy()).collect();
        let middle = outline.iter().sum::<Vec2>() / outline.len().max(1) as f32;
        let mut radii: Vec<f32> = outline.iter().map(|point| point.distance(middle)).collect();
        radii.sort_unstable_by(f32::total_cmp);
        let radius_m = radii.get(radii.len() / 2).map(|&radius| f64::from(radius) * transform.matrix3.x_axis.length());
        Ok(Some(SolidShape::Trunk {
            foot: transform.transform_point3(middle.as_dvec2().extend(0.0)),
            height_m: 0.6 * height_m,
            // Bark that is a cut-out cannot be told from leaves, so such a tree gets a usual trunk.
            radius_m: radius_m.unwrap_or(0.015 * height_m).clamp(0.03, 0.1 * height_m),
        }))
    }
}

/// Joins triangles to those that the same thing has of the same class.
fn add(solids: &mut Vec<Solid>, guid: u64, class: Class, triangles: Vec<[DVec3; 3]>) {
    let alike = solids.iter_mut().rev().take_while(|solid| solid.guid == guid).find(|solid| solid.class == class);
    match alike.map(|solid| &mut solid.shape) {
        Some(SolidShape::Triangles(known)) => known.extend(triangles),
        _ if triangles.is_empty() => {}
        _ => solids.push(Solid { guid, class, shape: SolidShape::Triangles(triangles) }),
    }
}
