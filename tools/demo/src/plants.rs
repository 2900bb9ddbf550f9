//! Trees, bushes and grass: limbs as tubes, foliage as textured cards.

use glam::{Quat, Vec2, Vec3};
use timberline_landscape::noise::smoothstep;

use crate::model::{Material, Model, Part, Vertex};
use crate::random::Random;

/// Successive limbs turn by the golden angle, so that none stands above another.
const SPIRAL: f32 = 2.4;

/// A sprig that grows from `root` by `reach`, with its front as nearly towards `front` as that allows. `light` gives the
/// normal and the shade at a position, so that a crown is lit as one soft body and not as a heap of flat cards.
fn card(part: &mut Part, root: Vec3, reach: Vec3, width_m: f32, front: Vec3, light: impl Fn(Vec3) -> (Vec3, Vec3)) {
    let right = reach.cross(front).normalize_or(Vec3::X);
    let flat = right.cross(reach).normalize();
    part.polygon([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]].map(Vec2::from).map(|uv| {
        let position = root + right * (uv.x - 0.5) * width_m + reach * (1.0 - uv.y);
        let (outward, color) = light(position);
        Vertex { position, normal: (outward + flat * 0.45).normalize_or(flat), uv, color }
    }));
}

/// The position and direction at a share of a limb's length.
fn along(path: &[(Vec3, f32)], share: f32) -> (Vec3, Vec3, f32) {
    let at = share * (path.len() - 1) as f32;
    let index = (at as usize).min(path.len() - 2);
    let (from, thick) = path[index];
    let (to, thin) = path[index + 1];
    let within = at - index as f32;
    (from.lerp(to, within), (to - from).normalize(), thick + (thin - thick) * within)
}

pub fn spruce() -> Model {
    spruce_from(11)
}

pub fn spruce_from(seed: u32) -> Model {
    const HEIGHT_M: f32 = 24.0;
    const BRANCHES: u32 = 190;
    let mut random = Random::new(seed);
    let mut wood = Part::new(Material::textured("bark"));
    let mut needles = Part::new(Material::leaves("needles"));
    let trunk = [(-0.8, 0.5), (0.6, 0.34), (5.0, 0.27), (12.0, 0.18), (19.0, 0.08), (HEIGHT_M - 0.5, 0.015)];
    wood.tube(&trunk.map(|(z, radius)| (Vec3::Z * z, radius)), 9, Vec3::splat(0.8));
    let crown_m = |z: f32| 0.3 + 4.0 * (1.0 - z / HEIGHT_M).max(0.0).powf(0.95) * smoothstep(-3.5, 5.5, z);

    for branch in 0..BRANCHES {
        let rise = (branch as f32 / BRANCHES as f32).powf(0.9);
        let z = 2.4 + rise * (HEIGHT_M - 3.0);
        let out = Vec2::from_angle(branch as f32 * SPIRAL + random.spread(0.4)).extend(0.0);
        let length = crown_m(z) * random.between(0.68, 1.1);
        let pitch = -0.5 + rise * rise * 1.1 + random.spread(0.12);
        // Old branches sag, and lift their tips again.
        let position = |t: f32| Vec3::Z * (z + length * t * (pitch + 0.28 * t * t)) + out * length * t;
        let path = [0.0, 0.45, 0.85].map(|t| (position(t), (0.008 + length * 0.011) * (1.0 - t)));
        if length > 1.5 {
            wood.tube(&path, 3, Vec3::splat(0.55));
        }
        let tint = Vec3::new(random.between(0.85, 1.0), random.between(0.88, 1.0), random.between(0.8, 1.0));
        let light = |at: Vec3| {
            let depth = smoothstep(0.1, 0.95, at.truncate().length() / crown_m(at.z));
            ((at.with_z(0.0).normalize_or(out) + Vec3::Z * 0.75).normalize(), tint * (0.5 + 0.5 * depth))
        };
        let size = (0.55 + length * 0.3).min(1.6);
        let tip = position(1.0) - position(1.0 - (size / length).min(1.0) * 0.8);
        let front = Vec3::Z + out * 0.3;
        card(
            &mut needles,
            position(1.0) - tip,
            tip.normalize() * size,
            size * 0.9,
            front + random.direction() * 0.4,
            light,
        );
        let pairs = (length / 0.75).ceil() as u32;
        for (pair, side) in (0..pairs).flat_map(|pair| [(pair, -1.0), (pair, 1.0)]) {
            let root = position(0.12 + 0.7 * (pair as f32 + random.between(0.0, 0.9)) / pairs as f32);
            let aside = Vec3::Z.cross(out) * side;
            let reach = (out * 0.8 + aside * 0.6 - Vec3::Z * random.between(0.25, 0.95) * (1.1 - rise)).normalize();
            card(&mut needles, root, reach * size, size * 0.9, front + aside * random.between(0.2, 1.2), light);
        }
    }
    for out in [Vec3::X, Vec3::Y] {
        card(&mut needles, Vec3::Z * (HEIGHT_M - 1.4), Vec3::Z * 1.6, 0.7, out, |_| (Vec3::Z, Vec3::ONE));
    }
    vec![wood, needles]
}

/// How the limbs of one order grow from those of the last.
struct Order {
    /// How many limbs grow on each parent.
    count: u32,
    /// The share of the parent that stays bare.
    bare: f32,
    /// The angle from the parent, in radians.
    angle: f32,
    /// The length, as a share of the parent's.
    length: f32,
    /// How much each segment turns towards the sky; negative to hang.
    lift: f32,
}

/// A tree or bush that forks again and again.
struct Broadleaf<'a> {
    orders: &'a [Order],
    /// The middle and the radii of the crown, for its shading.
    crown: (Vec3, Vec3),
    card_m: f32,
    cards_per_twig: u32,
    random: Random,
    wood: Part,
    leaves: Part,
}

impl Broadleaf<'_> {
    fn grow(mut self, height_m: f32, radius_m: f32) -> Model {
        self.limb(Vec3::Z * -0.03 * height_m, Vec3::Z, height_m, radius_m, 0);
        vec![self.wood, self.leaves]
    }

    fn limb(&mut self, mut at: Vec3, mut direction: Vec3, length_m: f32, radius_m: f32, depth: usize) {
        let (segments, sides) = [(9, 9), (5, 5), (3, 3), (2, 3)][depth];
        let lift = depth.checked_sub(1).map_or(0.25, |order| self.orders[order].lift);
        let mut path = vec![(at, radius_m * if depth == 0 { 1.45 } else { 1.0 })];
        for segment in 1..=segments {
            direction =
                (direction + self.random.direction() * (0.1 + 0.07 * depth as f32) + Vec3::Z * lift).normalize();
            at += direction * length_m / segments as f32;
            path.push((at, radius_m * (1.0 - 0.9 * segment as f32 / segments as f32)));
        }
        if radius_m > 0.011 {
            self.wood.tube(&path, sides, Vec3::splat(1.0 - 0.2 * depth as f32));
        }
        let Some(order) = self.orders.get(depth) else { return self.foliage(&path) };
        let start = self.random.angle();
        for child in 0..order.count {
            let rise = (child as f32 + self.random.between(0.2, 1.0)) / order.count as f32;
            let (root, axis, thickness) = along(&path, order.bare + (1.0 - order.bare) * rise);
            let aside = Quat::from_axis_angle(axis, start + child as f32 * SPIRAL) * axis.any_orthonormal_vector();
            let (sine, cosine) = (order.angle * (1.25 - 0.75 * rise) + self.random.spread(0.15)).sin_cos();
            let length_m = length_m * order.length * (1.0 - 0.6 * rise * rise) * self.random.between(0.75, 1.15);
            self.limb(root, axis * cosine + aside * sine, length_m, thickness * 0.58, depth + 1);
        }
    }

    fn foliage(&mut self, twig: &[(Vec3, f32)]) {
        let (middle, radii) = self.crown;
        let tint = Vec3::new(self.random.between(0.72, 1.0), self.random.between(0.85, 1.0), 1.0);
        let light = |at: Vec3| {
            let from_middle = (at - middle) / radii;
            let outward = (from_middle.normalize_or(Vec3::Z) + Vec3::Z * 0.55).normalize_or(Vec3::Z);
            (outward, tint * (0.5 + 0.5 * smoothstep(0.2, 0.95, from_middle.length())))
        };
        for index in 1..=self.cards_per_twig {
            let (root, axis, _) = along(twig, index as f32 / self.cards_per_twig as f32);
            let outward = light(root).0;
            let reach = (axis * 0.7 + self.random.direction() - Vec3::Z * 0.25).reject_from(outward) + outward * 0.25;
            let size = self.card_m * self.random.between(0.75, 1.2);
            card(
                &mut self.leaves,
                root,
                reach.normalize() * size,
                size,
                outward + self.random.direction() * 0.7,
                light,
            );
        }
    }
}

pub fn birch() -> Model {
    birch_from(12)
}

pub fn birch_from(seed: u32) -> Model {
    let orders = [
        Order { count: 26, bare: 0.24, angle: 0.8, length: 0.3, lift: 0.08 },
        Order { count: 6, bare: 0.25, angle: 0.85, length: 0.42, lift: -0.08 },
        Order { count: 3, bare: 0.2, angle: 0.8, length: 0.6, lift: -0.45 },
    ];
    let wood = Part::new(Material::textured("birch_bark"));
    let leaves = Part::new(Material::leaves("birch_leaves"));
    let crown = (Vec3::Z * 10.5, Vec3::new(4.2, 4.2, 7.5));
    Broadleaf { orders: &orders, crown, card_m: 1.1, cards_per_twig: 3, random: Random::new(seed), wood, leaves }
        .grow(17.0, 0.2)
}

pub fn maple() -> Model {
    maple_from(13)
}

pub fn maple_from(seed: u32) -> Model {
    let orders = [
        Order { count: 15, bare: 0.24, angle: 1.05, length: 0.52, lift: 0.13 },
        Order { count: 7, bare: 0.3, angle: 0.9, length: 0.45, lift: 0.05 },
        Order { count: 4, bare: 0.25, angle: 0.85, length: 0.55, lift: 0.0 },
    ];
    let wood = Part::new(Material::textured("bark"));
    let leaves = Part::new(Material::leaves("maple_leaves"));
    let crown = (Vec3::Z * 8.5, Vec3::new(6.5, 6.5, 6.5));
    Broadleaf { orders: &orders, crown, card_m: 1.4, cards_per_twig: 4, random: Random::new(seed), wood, leaves }
        .grow(13.0, 0.36)
}

pub fn bush() -> Model {
    let orders = [
        Order { count: 11, bare: 0.05, angle: 1.15, length: 1.1, lift: 0.1 },
        Order { count: 4, bare: 0.3, angle: 0.9, length: 0.45, lift: 0.05 },
    ];
    let wood = Part::new(Material::textured("bark"));
    let leaves = Part::new(Material::leaves("bush_leaves"));
    let crown = (Vec3::Z * 0.6, Vec3::splat(1.5));
    Broadleaf { orders: &orders, crown, card_m: 0.75, cards_per_twig: 4, random: Random::new(14), wood, leaves }
        .grow(1.2, 0.04)
}

/// A tuft. Each card is there twice, back to back, so that both sides keep the upward normal of the ground around it.
fn tuft(texture: &'static str, height_m: f32) -> Model {
    let mut random = Random::new(15);
    let mut blades = Part::new(Material { two_sided: false, ..Material::leaves(texture) });
    for index in 0..6 {
        let out = Vec2::from_angle(index as f32 * SPIRAL).extend(0.0);
        let root = out * random.between(0.05, 0.4) - Vec3::Z * 0.04;
        let reach = (Vec3::Z + out * random.between(0.2, 0.6)) * height_m * random.between(0.75, 1.0);
        for front in [out, -out] {
            card(&mut blades, root, reach, 0.95, front, |_| (Vec3::Z * 1.5, Vec3::ONE));
        }
    }
    vec![blades]
}

pub fn grass() -> Model {
    tuft("grass", 0.55)
}

pub fn flowers() -> Model {
    tuft("flowers", 0.62)
}
