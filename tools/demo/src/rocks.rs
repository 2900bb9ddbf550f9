//! Rocks: a ball with pieces split off.

use glam::{Vec2, Vec3, Vec3Swizzles};
use timberline_landscape::noise::{Noise, smoothstep};

use crate::model::{Material, Model, Part, Vertex};
use crate::random::Random;

/// Each of its six sides has `quads` by `quads` quads, and spans twice `uv_reach` of its texture.
pub fn rock(seed: u32, radii: Vec3, quads: u32, material: Material, uv_reach: f32) -> Model {
    let mut random = Random::new(seed);
    let splits: Vec<(Vec3, f32)> = (0..26).map(|_| (random.direction(), random.between(0.68, 0.98))).collect();
    let surface = |toward: Vec3| {
        let toward = toward.normalize();
        let reach = splits.iter().fold(1.1, |reach: f32, (normal, at)| reach.min(at / normal.dot(toward).max(0.01)));
        let rough = Noise::new(seed).fractal(toward.xy() * 3.0 + toward.z * 2.3, 3, 0.5);
        toward * reach * (1.0 + 0.03 * rough) * radii + Vec3::Z * radii.z * 0.3
    };
    let mut part = Part::new(material);
    for face in [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z] {
        let right = face.yzx();
        let first = part.vertices.len() as u32;
        for index in 0..(quads + 1) * (quads + 1) {
            let at = Vec2::new((index % (quads + 1)) as f32, (index / (quads + 1)) as f32) / quads as f32 * 2.0 - 1.0;
            let toward = (face + right * at.x + face.cross(right) * at.y).normalize();
            let (u, v) = toward.any_orthonormal_pair();
            let [du, dv] = [u, v].map(|step| surface(toward + step * 0.05) - surface(toward - step * 0.05));
            let position = surface(toward);
            let normal = du.cross(dv).normalize();
            let moss = smoothstep(0.75, 1.1, normal.z + 0.4 * Noise::new(seed).fractal(toward.xy() * 2.5, 3, 0.6));
            let color = Vec3::ONE.lerp(Vec3::new(0.55, 0.7, 0.28), moss);
            part.vertices.push(Vertex { position, normal, uv: at * uv_reach + face.element_sum() * 0.3, color });
        }
        for at in (0..quads * quads).map(|quad| first + quad / quads * (quads + 1) + quad % quads) {
            part.indices.extend([at, at + 1, at + quads + 2, at, at + quads + 2, at + quads + 1]);
        }
    }
    vec![part]
}

fn grey_rock(seed: u32, radii: Vec3, quads: u32) -> Model {
    let material = Material { normal_map: Some("rock_normal"), ..Material::textured("rock") };
    rock(seed, radii, quads, material, radii.x * 0.2)
}

pub fn boulder() -> Model {
    grey_rock(21, Vec3::new(2.3, 1.8, 1.5), 14)
}

pub fn stone() -> Model {
    grey_rock(22, Vec3::new(0.85, 0.65, 0.5), 7)
}
