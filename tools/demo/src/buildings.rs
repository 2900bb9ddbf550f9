//! The village's buildings. Each has its gable and door towards -Y, and footings deep enough for a slope.

use glam::{Vec2, Vec3, vec2, vec3};

use crate::model::{Material, Model, Part};

const PLASTER: Vec3 = vec3(0.74, 0.69, 0.6);
const TRIM: Vec3 = vec3(0.1, 0.055, 0.03);
const IRON: Vec3 = vec3(0.025, 0.028, 0.03);
const STOREY_M: f32 = 2.8;
const FOOTING_M: f32 = 3.0;

struct Builder {
    stone: Part,
    paint: Part,
    timber: Part,
    roof: Part,
    glass: Part,
}

/// A building with a pitched roof whose ridge runs along Y.
struct House {
    size_m: Vec2,
    /// The height of the plastered wall; timber goes on from there.
    plaster_m: f32,
    eaves_m: f32,
    /// The roof's rise over its run.
    pitch: f32,
    timber: Vec3,
    roof: Vec3,
}

impl Builder {
    fn new() -> Self {
        Self {
            stone: Part::new(Material::textured("rock")),
            paint: Part::new(Material::PLAIN),
            timber: Part::new(Material::textured("planks")),
            roof: Part::new(Material { roughness: 0.75, ..Material::textured("shingles") }),
            glass: Part::new(Material { roughness: 0.15, emissive: vec3(0.3, 0.17, 0.055), ..Material::PLAIN }),
        }
    }

    fn finish(self) -> Model {
        vec![self.stone, self.paint, self.timber, self.roof, self.glass]
    }

    fn house(&mut self, house: &House) {
        let &House { size_m, plaster_m, eaves_m, pitch, timber, roof } = house;
        let half = size_m * 0.5;
        let ridge_m = eaves_m + half.x * pitch;
        self.stone.block(Vec3::Z * -FOOTING_M, (size_m + 0.2).extend(FOOTING_M + 0.5), Vec3::ONE);
        self.paint.block(Vec3::Z * 0.4, (size_m - 0.1).extend(plaster_m - 0.4), PLASTER);
        let gable =
            [(-1.0, plaster_m), (1.0, plaster_m), (1.0, eaves_m + 0.01), (0.0, ridge_m), (-1.0, eaves_m + 0.01)];
        let upper = if plaster_m < eaves_m { &mut self.timber } else { &mut self.paint };
        upper.prism(&gable.map(|(side, z)| vec3(side * half.x, half.y, z)), Vec3::NEG_Y * size_m.y, timber);
        for side in [-1.0, 1.0] {
            let overhang_m = 1.0;
            let back = half.y + 1.1;
            let top = vec3(0.0, back, ridge_m);
            let edge = vec3(side * (half.x + overhang_m), back, eaves_m - overhang_m * pitch);
            let [left, right] = if side < 0.0 { [edge, top] } else { [top, edge] };
            self.roof.prism(
                &[left, right, right + Vec3::Z * 0.28, left + Vec3::Z * 0.28],
                Vec3::NEG_Y * back * 2.0,
                roof,
            );
        }
        self.timber.block(vec3(0.0, -half.y, 0.3), vec3(1.3, 0.3, 2.2), TRIM * 1.6);
    }

    /// A window whose sill has its middle at `at`, in a wall that runs along the unit vector `along`.
    fn window(&mut self, at: Vec3, along: Vec2, size_m: Vec2, shutters: Option<Vec3>) {
        let slab = |width_m: f32, depth_m: f32, height_m: f32| {
            (along * width_m + along.perp() * depth_m).abs().extend(height_m)
        };
        self.paint.block(at - Vec3::Z * 0.08, slab(size_m.x + 0.16, 0.1, size_m.y + 0.16), TRIM);
        self.glass.block(at, slab(size_m.x, 0.14, size_m.y), Vec3::splat(0.02));
        self.paint.block(at, slab(0.06, 0.18, size_m.y), PLASTER);
        for (side, color) in shutters.into_iter().flat_map(|color| [(-1.0, color), (1.0, color)]) {
            self.timber.block(
                at + along.extend(0.0) * side * (size_m.x * 0.75 + 0.1),
                slab(size_m.x * 0.5, 0.16, size_m.y),
                color,
            );
        }
    }

    /// A row of windows on every wall, except where the door is.
    fn windows(&mut self, house: &House, sill_m: f32, size_m: Vec2, shutters: Option<Vec3>) {
        for outward in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
            let length_m = house.size_m.dot(outward.perp().abs());
            let count = (length_m / 2.9) as u32;
            for offset_m in (0..count).map(|index| ((index as f32 + 0.5) / count as f32 - 0.5) * length_m) {
                if outward != Vec2::NEG_Y || offset_m.abs() > 1.3 || sill_m > 2.6 {
                    let at = outward * house.size_m * 0.5 + outward.perp() * offset_m;
                    self.window(at.extend(sill_m), outward.perp(), size_m, shutters);
                }
            }
        }
    }

    fn home(mut self, house: &House, shutters: Vec3) -> Model {
        self.house(house);
        for storey in 0..(house.eaves_m / STOREY_M) as u32 {
            self.windows(house, 1.3 + storey as f32 * STOREY_M, vec2(0.95, 1.15), Some(shutters));
        }
        let front = -house.size_m.y * 0.5;
        let width_m = house.size_m.x - 0.6;
        self.timber.block(vec3(0.0, front - 0.5, 3.0), vec3(width_m, 1.0, 0.15), house.timber * 0.7);
        self.timber.block(vec3(0.0, front - 1.0, 3.0), vec3(width_m, 0.08, 0.95), house.timber * 0.8);
        self.paint.block(vec3(0.0, front - 1.12, 3.8), vec3(width_m - 1.0, 0.22, 0.22), vec3(0.45, 0.025, 0.03));
        let ridge_m = house.eaves_m + house.size_m.x * 0.5 * house.pitch;
        self.paint.block(vec3(1.4, 1.5, ridge_m - 1.5), vec3(0.7, 0.7, 2.3), PLASTER);
        self.roof.spire(vec3(1.4, 1.5, ridge_m + 0.8), 1.0, 0.4, house.roof);
        self.finish()
    }
}

pub fn chalet() -> Model {
    let timber = vec3(0.3, 0.14, 0.06);
    let roof = vec3(0.17, 0.16, 0.165);
    let house = House { size_m: vec2(9.0, 11.0), plaster_m: 3.0, eaves_m: 5.9, pitch: 0.55, timber, roof };
    Builder::new().home(&house, vec3(0.05, 0.2, 0.08))
}

pub fn farmhouse() -> Model {
    let timber = vec3(0.2, 0.1, 0.05);
    let roof = vec3(0.46, 0.13, 0.065);
    let house = House { size_m: vec2(11.8, 15.0), plaster_m: 5.7, eaves_m: 6.2, pitch: 0.72, timber, roof };
    Builder::new().home(&house, vec3(0.38, 0.05, 0.04))
}

pub fn barn() -> Model {
    let timber = vec3(0.24, 0.16, 0.1);
    let roof = vec3(0.24, 0.19, 0.15);
    let mut builder = Builder::new();
    builder.house(&House { size_m: vec2(6.5, 9.0), plaster_m: 0.6, eaves_m: 3.4, pitch: 0.65, timber, roof });
    builder.finish()
}

pub fn church() -> Model {
    let roof = vec3(0.42, 0.11, 0.06);
    let nave = House { size_m: vec2(11.0, 21.0), plaster_m: 9.0, eaves_m: 9.0, pitch: 1.1, timber: PLASTER, roof };
    let mut builder = Builder::new();
    builder.house(&nave);
    builder.windows(&nave, 3.6, vec2(1.1, 3.2), None);
    let tower = vec3(0.0, 12.5, 0.0);
    builder.paint.block(tower - Vec3::Z * FOOTING_M, vec3(5.6, 5.6, 25.0 + FOOTING_M), PLASTER);
    for height_m in [9.0, 17.5, 24.6] {
        builder.stone.block(tower + Vec3::Z * height_m, vec3(6.0, 6.0, 0.4), Vec3::ONE);
    }
    for size in [vec3(5.7, 1.4, 3.2), vec3(1.4, 5.7, 3.2)] {
        builder.paint.block(tower + Vec3::Z * 19.6, size, IRON);
    }
    builder.roof.spire(tower + Vec3::Z * 25.0, 6.4, 15.0, roof);
    builder.finish()
}

/// The lantern is open below, where `world.toml` puts its light.
pub fn lamp() -> Model {
    let mut iron = Part::new(Material { roughness: 0.5, ..Material::PLAIN });
    let post = [(-0.5, 0.11), (0.8, 0.09), (0.95, 0.05), (3.7, 0.04), (4.6, 0.03)];
    iron.tube(&post.map(|(z, radius)| (vec3(0.0, 0.6, z), radius)), 8, IRON);
    iron.tube(&[(vec3(0.0, 0.6, 4.55), 0.025), (vec3(0.0, 0.3, 4.8), 0.025), (vec3(0.0, 0.0, 4.65), 0.025)], 5, IRON);
    iron.spire(Vec3::Z * 4.45, 0.5, 0.25, IRON);
    let mut glow = Part::new(Material { emissive: vec3(1.0, 0.72, 0.36), ..Material::PLAIN });
    glow.block(Vec3::Z * 4.15, vec3(0.24, 0.24, 0.3), Vec3::splat(0.7));
    vec![iron, glow]
}
