//! Every texture of the built-in world. Sprigs grow from the middle of their bottom edge.

use glam::{IVec2, Vec2, Vec3};
use image::RgbaImage;
use timberline_landscape::ground::Surface;
use timberline_landscape::noise::{Noise, halves, hash, smoothstep};
use timberline_landscape::srgb;

use crate::canvas::Canvas;
use crate::random::Random;

type Painter = fn() -> RgbaImage;

pub const ALL: [(&str, Painter); 12] = [
    ("needles", needles),
    ("birch_leaves", || sprig(1, 0.078, 0.72, [Vec3::new(0.42, 0.27, 0.025), Vec3::new(0.2, 0.22, 0.03)])),
    ("maple_leaves", || sprig(2, 0.1, 0.95, [Vec3::new(0.33, 0.085, 0.018), Vec3::new(0.3, 0.18, 0.022)])),
    ("bush_leaves", || sprig(3, 0.085, 0.6, [Vec3::new(0.06, 0.13, 0.025), Vec3::new(0.14, 0.19, 0.035)])),
    ("grass", || meadow(4, 0)),
    ("flowers", || meadow(5, 13)),
    ("bark", bark),
    ("birch_bark", birch_bark),
    ("planks", planks),
    ("shingles", shingles),
    ("rock", || rock(0)),
    ("rock_normal", || rock(1)),
];

/// The leaves of a map's trees, which the built-in world has only in their autumn colours.
pub const SUMMER_LEAVES: (&str, Painter) =
    ("summer_leaves", || sprig(2, 0.1, 0.95, [Vec3::new(0.075, 0.15, 0.025), Vec3::new(0.15, 0.22, 0.035)]));

const TWIG: Vec3 = Vec3::new(0.07, 0.045, 0.025);

fn rock(which: usize) -> RgbaImage {
    Surface::Rock.pictures()[which].clone()
}

/// The unit vector this many radians clockwise from straight up.
fn heading(angle: f32) -> Vec2 {
    Vec2::new(angle.sin(), angle.cos())
}

/// A flat spray of spruce.
fn needles() -> RgbaImage {
    fn shoot(canvas: &mut Canvas, random: &mut Random, from: Vec2, angle: f32, length: f32, depth: u32) {
        let forks = if depth < 2 { (length / [0.1, 0.085][depth as usize]) as u32 } else { 0 };
        for (fork, side) in (0..forks).flat_map(|fork| [(fork, -1.0), (fork, 1.0)]) {
            let along = (fork as f32 + random.between(0.6, 1.2)) / (forks as f32 + 1.0);
            let share = (1.0 - along).powf(0.8) * smoothstep(-0.25, 0.25, along) * random.between(0.42, 0.66) + 0.04;
            let turn = side * random.between(0.7, 0.95);
            shoot(canvas, random, from + heading(angle) * length * along, angle + turn, length * share, depth + 1);
        }
        canvas.stroke([from, from + heading(angle) * length], 0.012 / (depth + 1) as f32, TWIG);
        let count = (length / 0.0028) as u32;
        for needle in 0..count {
            let along = needle as f32 / count as f32;
            let root = from + heading(angle) * length * along;
            let color = Vec3::new(0.026, 0.058, 0.024).lerp(Vec3::new(0.065, 0.105, 0.032), along * along);
            let tip = root + heading(angle + random.spread(1.0)) * random.between(0.015, 0.024);
            canvas.stroke([root, tip], 0.0055, color * random.between(0.75, 1.3));
        }
    }
    let mut canvas = Canvas::new();
    shoot(&mut canvas, &mut Random::new(6), Vec2::new(0.5, 0.0), 0.0, 0.96, 0);
    canvas.finish()
}

/// A forked twig with leaves of this length, this wide for their length, and between two colours.
fn sprig(seed: u32, leaf_length: f32, leaf_width: f32, [ripe, fresh]: [Vec3; 2]) -> RgbaImage {
    let mut canvas = Canvas::new();
    let mut random = Random::new(seed);
    let mut twigs = vec![(Vec2::new(0.5, 0.0), 0.0, 0.88)];
    twigs.extend((0..8).map(|fork| {
        let height = 0.1 + fork as f32 * 0.075;
        let side = if fork % 2 == 0 { 1.0 } else { -1.0 };
        (Vec2::new(0.5, height), side * random.between(0.7, 0.95), random.between(0.42, 0.5) - height * 0.28)
    }));
    for &(from, angle, length) in &twigs {
        canvas.stroke([from, from + heading(angle) * length], length * 0.013, TWIG);
    }
    for (from, angle, length) in twigs {
        let count = (length / leaf_length * 2.6) as u32;
        for leaf in 2..=count {
            let root = from + heading(angle) * length * leaf as f32 / count as f32;
            let turn =
                if leaf == count { 0.0 } else { random.between(0.5, 1.3) * if leaf % 2 == 0 { 1.0 } else { -1.0 } };
            let size = leaf_length * random.between(0.8, 1.15);
            let color = ripe.lerp(fresh, random.between(0.0, 1.0)) * random.between(0.75, 1.15);
            canvas.leaf([root, root + heading(angle + turn) * size], size * leaf_width, color);
        }
    }
    canvas.finish()
}

/// Blades of grass, and some flowers among them.
fn meadow(seed: u32, flowers: u32) -> RgbaImage {
    let mut canvas = Canvas::new();
    let mut random = Random::new(seed);
    for stem in 0..130 + flowers {
        let mut at = Vec2::new(0.5 + random.spread(0.2) + random.spread(0.17), 0.0);
        let mut angle = (at.x - 0.5) * 0.35 + random.spread(0.15);
        let bend = random.spread(0.09);
        let step = if stem < 130 { random.between(0.045, 0.13) } else { random.between(0.09, 0.15) };
        let color = Vec3::new(0.05, 0.095, 0.02).lerp(Vec3::new(0.19, 0.16, 0.05), random.between(0.0, 1.0).powi(3));
        for piece in 0..6 {
            let next = at + heading(angle) * step;
            let outline = |along: f32| 1.0 - (piece as f32 + along) / 7.0;
            canvas.shape([at.lerp(next, -0.03), next], 0.008, outline, |_, _| color * (0.7 + 0.11 * piece as f32));
            at = next;
            angle += bend;
        }
        if stem >= 130 {
            let petals = [Vec3::splat(0.8), Vec3::new(0.8, 0.55, 0.03), Vec3::new(0.3, 0.17, 0.6)][stem as usize % 3];
            (0..8).for_each(|petal| canvas.leaf([at, at + heading(petal as f32 * 0.785) * 0.032], 0.022, petals));
        }
    }
    canvas.finish()
}

fn repeating(color: impl Fn(Vec2) -> Vec3) -> RgbaImage {
    RgbaImage::from_fn(256, 256, |x, y| srgb::encode(color(Vec2::new(x as f32, y as f32) / 256.0), 1.0).into())
}

/// Repeating noise with this many features across, and a multiple or a divisor of that down.
fn grain(seed: u32, uv: Vec2, features: [i32; 2]) -> f32 {
    Noise::repeating(seed, features[0].min(features[1])).fractal(uv * IVec2::from(features).as_vec2(), 4, 0.6)
}

fn bark() -> RgbaImage {
    repeating(|uv| {
        let furrow = smoothstep(0.0, 0.35, grain(1, uv, [16, 4]).abs());
        Vec3::new(0.15, 0.11, 0.08) * (0.45 + 0.55 * furrow) * (1.0 + 0.35 * grain(2, uv, [16, 16]))
    })
}

fn birch_bark() -> RgbaImage {
    repeating(|uv| {
        let scar = smoothstep(0.45, 0.65, grain(3, uv, [4, 16]) + 0.4 * grain(4, uv, [2, 2]));
        (Vec3::new(0.62, 0.6, 0.55) * (1.0 + 0.15 * grain(5, uv, [8, 32]))).lerp(Vec3::splat(0.04), scar)
    })
}

/// This texture is pale, for a vertex colour to stain.
fn planks() -> RgbaImage {
    repeating(|uv| {
        let tone = halves(hash(IVec2::new(0, (uv.y * 12.0) as i32), 6)).x;
        let gap = smoothstep(0.0, 0.16, (uv.y * 12.0).fract());
        Vec3::splat((0.55 + 0.3 * tone) * (0.3 + 0.7 * gap) * (1.0 + 0.22 * grain(7, uv, [4, 32])))
    })
}

/// This texture is pale too, for a vertex colour to stain.
fn shingles() -> RgbaImage {
    repeating(|uv| {
        let row = (uv.y * 8.0) as i32;
        let across = uv.x * 10.0 + (row % 2) as f32 * 0.5;
        let tone = halves(hash(IVec2::new(across as i32 % 10, row), 8)).x;
        let shade = (0.4 + 0.6 * smoothstep(0.0, 0.4, (uv.y * 8.0).fract()))
            * (0.6 + 0.4 * smoothstep(0.0, 0.1, across.fract()));
        Vec3::splat((0.6 + 0.3 * tone) * shade * (1.0 + 0.15 * grain(9, uv, [4, 4])))
    })
}

/// Stone of a colour and a grain that depend on `seed`.
pub fn speckled(seed: u32) -> RgbaImage {
    let mut random = Random::new(seed);
    let tint = Vec3::splat(random.between(0.15, 0.4)) * (1.0 + 0.35 * random.direction());
    repeating(|uv| tint * (1.0 + 0.5 * grain(seed, uv, [4 << (seed % 3), 8])))
}
