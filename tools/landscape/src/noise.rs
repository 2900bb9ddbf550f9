//! Seeded noise.

use glam::{IVec2, Vec2};

/// 32 well-mixed bits for a lattice point.
#[inline]
pub fn hash(at: IVec2, seed: u32) -> u32 {
    let mut x = (at.x as u32).wrapping_mul(0x8da6_b343) ^ (at.y as u32).wrapping_mul(0xd816_3841);
    x ^= seed.wrapping_mul(0xcb1a_b31f);
    x = (x ^ x >> 16).wrapping_mul(0x7feb_352d);
    x = (x ^ x >> 15).wrapping_mul(0x846c_a68b);
    x ^ x >> 16
}

/// Two numbers from 0 to 1, from the halves of a hash.
#[inline]
pub fn halves(bits: u32) -> Vec2 {
    Vec2::new((bits & 0xffff) as f32, (bits >> 16) as f32) / 65536.0
}

/// 0 before `from`, 1 past `to`, and smooth between. `from` may be the greater.
#[inline]
pub fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let t = ((x - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// The feature point nearest to a position in [`Noise::cells`].
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The distance to the feature point.
    pub distance: f32,
    /// How much further the second nearest is; 0 on a border.
    pub border: f32,
    /// From the feature point to the position.
    pub offset: Vec2,
    /// Two numbers from 0 to 1 that belong to the feature point.
    pub random: Vec2,
}

/// A field of noise with features about one unit wide.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    seed: u32,
    period: i32,
}

impl Noise {
    /// A field that does not repeat.
    pub const fn new(seed: u32) -> Self {
        Self { seed, period: 0 }
    }

    /// A field that repeats every `period` units.
    pub const fn repeating(seed: u32, period: i32) -> Self {
        Self { seed, period }
    }

    #[inline]
    fn lattice(self, at: IVec2) -> u32 {
        hash(if self.period == 0 { at } else { at.rem_euclid(IVec2::splat(self.period)) }, self.seed)
    }

    /// Gradient noise, mostly from -1 to 1.
    #[inline]
    pub fn smooth(self, position: Vec2) -> f32 {
        let cell = position.floor().as_ivec2();
        let within = position - position.floor();
        let [a, b, c, d] = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE]
            .map(|corner| (halves(self.lattice(cell + corner)) - 0.5).dot(within - corner.as_vec2()));
        let ease = within * within * within * (within * (within * 6.0 - 15.0) + 10.0);
        let south = a + (b - a) * ease.x;
        let north = c + (d - c) * ease.x;
        (south + (north - south) * ease.y) * 3.6
    }

    /// Octaves of [`smooth`](Self::smooth), each twice as fine and `gain` as strong as the last. Whatever their number,
    /// the standard deviation is about 0.45.
    pub fn fractal(mut self, mut position: Vec2, octaves: u32, gain: f32) -> f32 {
        let mut sum = 0.0;
        let mut weight = 1.0;
        let mut power = 0.0;
        for _ in 0..octaves {
            sum += self.smooth(position) * weight;
            power += weight * weight;
            weight *= gain;
            position = position * 2.0 + 0.37;
            self = Self { seed: self.seed.wrapping_add(0x9e37), period: self.period * 2 };
        }
        sum / f32::sqrt(power)
    }

    /// Cellular noise.
    pub fn cells(self, position: Vec2) -> Cell {
        let cell = position.floor().as_ivec2();
        let within = position - position.floor();
        let mut nearest = f32::MAX;
        let mut second = f32::MAX;
        let mut offset = Vec2::ZERO;
        let mut bits = 0;
        for step in (0..9).map(|i| IVec2::new(i % 3 - 1, i / 3 - 1)) {
            let point_bits = self.lattice(cell + step);
            let from_point = within - step.as_vec2() - halves(point_bits);
            let squared = from_point.length_squared();
            second = second.min(squared.max(nearest));
            if squared < nearest {
                nearest = squared;
                offset = from_point;
                bits = point_bits;
            }
        }
        let random = halves(hash(IVec2::ZERO, bits));
        Cell { distance: nearest.sqrt(), border: second.sqrt() - nearest.sqrt(), offset, random }
    }
}
