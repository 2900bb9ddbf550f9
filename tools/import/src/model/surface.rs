//! Triangles with their material.

use timberline_scene::Material;
use timberline_spatial::Aabb;

use super::geometry::Geometry;
use super::picture::Picture;

/// Triangles of one material, whose textures are of type `T`.
#[derive(Clone, Debug)]
pub struct Surface<T = Picture> {
    /// The triangles.
    pub geometry: Geometry,
    /// Their material.
    pub material: Material<T>,
}

/// The box around some surfaces.
pub fn bounds<T>(surfaces: &[Surface<T>]) -> Aabb {
    surfaces.iter().fold(Aabb::default(), |all, surface| surface.geometry.bounds().union(all))
}
