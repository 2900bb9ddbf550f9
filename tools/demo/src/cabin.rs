//! A cabin that can be walked into: its shell, its door, and what is inside. Its floor is at z = 0, and its doorway faces +Y.

use glam::{Vec3, vec3};

use crate::model::{Material, Model, Part};

const TIMBER: Vec3 = vec3(0.34, 0.19, 0.09);
const PALE: Vec3 = vec3(0.6, 0.42, 0.24);
/// From the cabin's middle to the middle of each wall.
const HALF_M: [f32; 2] = [2.6, 3.0];
const WALL_M: f32 = 0.2;
const EAVES_M: f32 = 2.6;
const DOOR_M: [f32; 2] = [1.2, 2.15];

pub fn shell() -> Model {
    let [x, y] = HALF_M;
    let mut stone = Part::new(Material::textured("rock"));
    stone.block(Vec3::Z * -3.0, vec3(2.0 * x + 0.5, 2.0 * y + 0.5, 2.94), Vec3::ONE);
    let mut timber = Part::new(Material::textured("planks"));
    timber.block(Vec3::Z * -0.06, vec3(2.0 * x, 2.0 * y + 0.4, 0.06), PALE);
    timber.block(vec3(0.0, -y, 0.0), vec3(2.0 * x, WALL_M, EAVES_M), TIMBER);
    timber.block(vec3(0.0, y, DOOR_M[1]), vec3(DOOR_M[0], WALL_M, EAVES_M - DOOR_M[1]), TIMBER);
    let mut roof = Part::new(Material { roughness: 0.75, ..Material::textured("shingles") });
    let ridge_m = EAVES_M + x * 0.55;
    for side in [-1.0_f32, 1.0] {
        timber.block(vec3(side * x, 0.0, 0.0), vec3(WALL_M, 2.0 * y + 0.3, EAVES_M), TIMBER);
        let width_m = x - DOOR_M[0] * 0.5;
        timber.block(vec3(side * (x - width_m * 0.5), y, 0.0), vec3(width_m, WALL_M, EAVES_M), TIMBER);
        let gable = [(-x, EAVES_M), (x, EAVES_M), (0.0, ridge_m)].map(|(x, z)| vec3(x, side * y + WALL_M * 0.5, z));
        timber.prism(&gable, Vec3::NEG_Y * WALL_M, TIMBER * 0.8);
        let top = vec3(0.0, y + 0.8, ridge_m);
        let edge = vec3(side * (x + 0.7), y + 0.8, EAVES_M - 0.7 * 0.55);
        let [left, right] = if side < 0.0 { [edge, top] } else { [top, edge] };
        let slab = [left, right, right + Vec3::Z * 0.22, left + Vec3::Z * 0.22];
        roof.prism(&slab, Vec3::NEG_Y * (2.0 * y + 1.6), vec3(0.24, 0.19, 0.15));
    }
    vec![stone, timber, roof]
}

/// The door. Its hinge is its pivot, and it reaches towards +X.
pub fn door() -> Model {
    let mut timber = Part::new(Material::textured("planks"));
    timber.block(Vec3::X * DOOR_M[0] * 0.5, vec3(DOOR_M[0], 0.07, DOOR_M[1]), vec3(0.06, 0.22, 0.1));
    let mut brass = Part::new(Material { roughness: 0.4, ..Material::PLAIN });
    brass.block(vec3(DOOR_M[0] - 0.14, 0.0, 1.0), vec3(0.05, 0.2, 0.05), vec3(0.7, 0.5, 0.12));
    vec![timber, brass]
}

/// A table with benches, a bed, a rug and a stove, under the lantern where `world.toml` puts a light.
pub fn furniture() -> Model {
    let mut timber = Part::new(Material::textured("planks"));
    for (at, size) in [
        (vec3(-1.5, -1.4, 0.75), [0.85, 1.7]),
        (vec3(-0.7, -1.4, 0.45), [0.3, 1.6]),
        (vec3(1.85, -1.75, 0.35), [1.0, 2.1]),
    ] {
        timber.block(at, vec3(size[0], size[1], 0.05), PALE);
        for corner in [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]] {
            let foot = at + vec3(corner[0] * (size[0] * 0.5 - 0.06), corner[1] * (size[1] * 0.5 - 0.1), -at.z);
            timber.block(foot, vec3(0.07, 0.07, at.z), PALE * 0.7);
        }
    }
    let mut paint = Part::new(Material::PLAIN);
    paint.block(vec3(1.85, -1.55, 0.4), vec3(0.98, 1.65, 0.16), vec3(0.45, 0.04, 0.04));
    paint.block(vec3(1.85, -2.55, 0.4), vec3(0.7, 0.35, 0.18), Vec3::splat(0.75));
    paint.block(vec3(0.3, 0.3, 0.0), vec3(1.5, 2.4, 0.015), vec3(0.06, 0.14, 0.3));
    paint.block(vec3(0.3, -2.5, 0.0), vec3(0.7, 0.6, 0.85), Vec3::splat(0.03));
    paint.tube(&[(vec3(0.3, -2.6, 0.85), 0.08), (vec3(0.3, -2.6, 3.8), 0.08)], 10, Vec3::splat(0.03));
    paint.tube(&[(vec3(0.0, -0.6, 2.72), 0.01), (vec3(0.0, -0.6, 4.0), 0.01)], 4, Vec3::splat(0.03));
    let mut glow = Part::new(Material { emissive: vec3(1.0, 0.55, 0.18), ..Material::PLAIN });
    glow.block(vec3(0.3, -2.2, 0.25), vec3(0.4, 0.03, 0.28), Vec3::splat(0.3));
    glow.block(vec3(0.0, -0.6, 2.5), vec3(0.16, 0.16, 0.22), Vec3::splat(0.7));
    vec![timber, paint, glow]
}
