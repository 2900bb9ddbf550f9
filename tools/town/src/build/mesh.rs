//! A feature's triangles, by material and level of detail.

use std::ops::Range;

use glam::{DVec2, DVec3, Vec2, Vec3, Vec4};
use timberline_import::model::Geometry;
use timberline_scene::{Class, Vertex};

use super::look::Look;

/// The errors of the levels of detail. The coarser ones have no kerbs or markings.
pub(super) const ERRORS_M: [f32; 3] = [0.0, 0.16, 0.8];

/// Triangles of one material.
#[derive(Clone)]
pub struct Part {
    /// Its material.
    pub look: Look,
    /// What it is.
    pub class: Class,
    /// From the mesh's origin.
    pub geometry: Geometry,
}

/// One level of detail.
pub struct Level {
    /// How far it strays from the first.
    pub error_m: f32,
    /// At least one.
    pub parts: Vec<Part>,
}

/// A model that belongs to one feature.
pub struct Mesh {
    /// What kind of thing it is.
    pub name: &'static str,
    /// Where it stands.
    pub origin: DVec3,
    /// At least one.
    pub levels: Vec<Level>,
}

/// What a surface is, and how it looks.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub look: Look,
    pub class: Class,
    pub color: Vec3,
}

pub(super) struct Builder {
    origin: DVec3,
    levels: Vec<Vec<Part>>,
    /// The levels that triangles go into.
    pub into: Range<usize>,
}

impl Builder {
    pub fn new(origin: DVec3, levels: usize) -> Self {
        Self { origin, levels: vec![Vec::new(); levels], into: 0..levels }
    }

    /// Has `add` put its triangles into some levels only.
    pub fn only(&mut self, levels: Range<usize>, add: impl FnOnce(&mut Self)) {
        let all = std::mem::replace(&mut self.into, levels);
        add(self);
        self.into = all;
    }

    pub fn vertex(&self, finish: Finish, position: DVec3, normal: DVec3, uv: Vec2) -> Vertex {
        let mut vertex = Vertex::new((position - self.origin).as_vec3(), normal.as_vec3());
        vertex.tangent = Vec4::new(1.0, 0.0, 0.0, 1.0);
        vertex.uv[0] = uv;
        vertex.color = finish.color.min(Vec3::ONE).extend(1.0);
        vertex
    }

    /// Texture coordinates from above. They are the same, but for whole repeats, in all meshes.
    pub fn ground_uv(&self, look: Look, point: DVec2) -> Vec2 {
        (point / look.repeat_m() - (self.origin.truncate() / look.repeat_m()).round()).as_vec2()
    }

    pub fn add(&mut self, Finish { look, class, .. }: Finish, geometry: &Geometry) {
        for parts in self.levels[self.into.clone()].iter_mut().filter(|_| geometry.triangles() > 0) {
            match parts.iter_mut().find(|part| (part.look, part.class) == (look, class)) {
                Some(part) => part.geometry.append(geometry),
                None => parts.push(Part { look, class, geometry: geometry.clone() }),
            }
        }
    }

    /// A flat convex polygon, counter-clockwise from its front, with each corner's texture coordinates.
    pub fn face_with(&mut self, finish: Finish, corners: &[DVec3], uv: impl Fn(DVec3, DVec3) -> Vec2) {
        let twice_area: DVec3 = corners.windows(2).map(|pair| (pair[0] - corners[0]).cross(pair[1] - corners[0])).sum();
        if twice_area.length() > 1e-6 {
            let normal = twice_area.normalize();
            let vertices =
                corners.iter().map(|&corner| self.vertex(finish, corner, normal, uv(corner, normal))).collect();
            self.add(
                finish,
                &Geometry {
                    vertices,
                    indices: (2..corners.len() as u32).flat_map(|last| [0, last - 1, last]).collect(),
                },
            );
        }
    }

    /// The same, with its texture upright and at its true size.
    pub fn face(&mut self, finish: Finish, corners: &[DVec3]) {
        let origin = self.origin;
        self.face_with(finish, corners, |corner, normal| {
            let right = DVec3::Z.cross(normal).normalize_or(DVec3::X);
            (DVec2::new((corner - origin).dot(right), (corner - origin).dot(right.cross(normal)))
                / finish.look.repeat_m())
            .as_vec2()
        });
    }

    /// `None` if it has no triangles.
    pub fn finish(self, name: &'static str) -> Option<Mesh> {
        let levels = self.levels.into_iter().zip(ERRORS_M).take_while(|(parts, _)| !parts.is_empty());
        let levels: Vec<_> = levels.map(|(parts, error_m)| Level { error_m, parts }).collect();
        (!levels.is_empty()).then_some(Mesh { name, origin: self.origin, levels })
    }
}
