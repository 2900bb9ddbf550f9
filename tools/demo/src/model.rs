//! Models under construction, in metres with Z up, and the shapes that they are built from.

use std::f32::consts::TAU;

use glam::{Quat, Vec2, Vec3};

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: Vec3,
}

#[derive(Clone, Copy)]
pub struct Material {
    /// One of [`textures::ALL`](crate::textures::ALL).
    pub texture: Option<&'static str>,
    pub normal_map: Option<&'static str>,
    pub roughness: f32,
    pub emissive: Vec3,
    pub cut_out: bool,
    pub two_sided: bool,
}

impl Material {
    pub const PLAIN: Self = Self {
        texture: None,
        normal_map: None,
        roughness: 0.9,
        emissive: Vec3::ZERO,
        cut_out: false,
        two_sided: false,
    };

    pub const fn textured(name: &'static str) -> Self {
        Self { texture: Some(name), ..Self::PLAIN }
    }

    pub const fn leaves(name: &'static str) -> Self {
        Self { cut_out: true, two_sided: true, roughness: 0.8, ..Self::textured(name) }
    }
}

/// Triangles of one material.
pub struct Part {
    pub material: Material,
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

pub type Model = Vec<Part>;

/// A bone, listed after its parent. In the rest pose no bone is rotated.
pub struct Bone {
    pub name: &'static str,
    pub parent: Option<usize>,
    /// In the model's space.
    pub at: Vec3,
}

/// A looping animation.
pub struct Clip {
    pub name: &'static str,
    pub duration_s: f32,
    /// A bone's pose at a share of the loop.
    pub rotation: fn(usize, f32) -> Quat,
}

/// A model's skeleton, skin weights and clips.
pub struct Rig {
    pub bones: Vec<Bone>,
    /// Two bones that move a point, and the second one's share.
    pub pulls: fn(Vec3) -> (u8, u8, f32),
    pub clips: Vec<Clip>,
}

/// Surfaces made of flat faces repeat their texture at this width.
const FACE_REPEAT_M: f32 = 3.0;

impl Part {
    pub fn new(material: Material) -> Self {
        Self { material, vertices: Vec::new(), indices: Vec::new() }
    }

    /// A convex polygon, counter-clockwise from the front.
    pub fn polygon(&mut self, corners: impl IntoIterator<Item = Vertex>) {
        let first = self.vertices.len() as u32;
        self.vertices.extend(corners);
        self.indices.extend((first + 2..self.vertices.len() as u32).flat_map(|last| [first, last - 1, last]));
    }

    /// A flat polygon, with its texture upright.
    pub fn face(&mut self, corners: &[Vec3], color: Vec3) {
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize();
        let right = Vec3::Z.cross(normal).normalize_or(Vec3::X);
        let uv = |position: Vec3| Vec2::new(position.dot(right), position.dot(right.cross(normal))) / FACE_REPEAT_M;
        self.polygon(corners.iter().map(|&position| Vertex { position, normal, uv: uv(position), color }));
    }

    /// The solid that a convex polygon sweeps when it is moved by `sweep`, which points out of its front.
    pub fn prism(&mut self, outline: &[Vec3], sweep: Vec3, color: Vec3) {
        self.face(&outline.iter().rev().copied().collect::<Vec<_>>(), color);
        self.face(&outline.iter().map(|&corner| corner + sweep).collect::<Vec<_>>(), color);
        for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            self.face(&[from, to, to + sweep, from + sweep], color);
        }
    }

    /// A box that stands on `base`.
    pub fn block(&mut self, base: Vec3, size: Vec3, color: Vec3) {
        self.prism(&rectangle(base, size.truncate()), Vec3::Z * size.z, color);
    }

    /// A four-sided pyramid that stands on `base`.
    pub fn spire(&mut self, base: Vec3, width_m: f32, height_m: f32, color: Vec3) {
        let [a, b, c, d] = rectangle(base, Vec2::splat(width_m));
        self.face(&[d, c, b, a], color);
        for [from, to] in [[a, b], [b, c], [c, d], [d, a]] {
            self.face(&[from, to, base + Vec3::Z * height_m], color);
        }
    }

    /// A round limb along points with radii.
    pub fn tube(&mut self, path: &[(Vec3, f32)], sides: u32, color: Vec3) {
        let first = self.vertices.len() as u32;
        let wraps = (path[0].1 * TAU).round().max(1.0);
        let mut side = (path[1].0 - path[0].0).normalize().any_orthonormal_vector();
        let mut length = 0.0;
        for (index, &(center, radius)) in path.iter().enumerate() {
            let before = path[index.saturating_sub(1)].0;
            let along = (path[(index + 1).min(path.len() - 1)].0 - before).normalize();
            side = side.reject_from_normalized(along).normalize();
            length += center.distance(before);
            self.vertices.extend((0..=sides).map(|step| {
                let turn = step as f32 / sides as f32;
                let normal = side * (turn * TAU).cos() + along.cross(side) * (turn * TAU).sin();
                Vertex { position: center + normal * radius, normal, uv: Vec2::new(turn * wraps, -length * 0.6), color }
            }));
        }
        for at in
            (0..path.len() as u32 - 1).flat_map(|ring| (0..sides).map(move |step| first + ring * (sides + 1) + step))
        {
            self.indices.extend([at, at + 1, at + sides + 2, at, at + sides + 2, at + sides + 1]);
        }
    }
}

fn rectangle(center: Vec3, size: Vec2) -> [Vec3; 4] {
    [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]].map(|corner| center + (Vec2::from(corner) * size).extend(0.0))
}
