//! The built-in ground materials, drawn from noise so that no picture has to ship with the engine.

use glam::{IVec2, UVec2, Vec2, Vec3};
use image::RgbaImage;
use timberline_scene::{Texture, TextureFormat};

use timberline_import::raster::Plane;

use crate::noise::{Noise, smoothstep};
use crate::srgb;

/// The four surfaces, in the order in which a landscape lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// Gentle ground.
    Grass,
    /// Steep ground.
    Rock,
    /// Forest floor, scree and shores.
    Soil,
    /// High ground.
    Snow,
}

const EDGE_PX: u32 = 256;

fn fractal(seed: u32, uv: Vec2, period: i32, octaves: u32, gain: f32) -> f32 {
    Noise::repeating(seed, period).fractal(uv * period as f32, octaves, gain)
}

impl Surface {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Grass, Self::Rock, Self::Soil, Self::Snow];

    /// Its key in `world.toml`.
    pub fn name(self) -> &'static str {
        ["grass", "rock", "soil", "snow"][self as usize]
    }

    /// The width at which its built-in pictures repeat.
    pub fn repeat_m(self) -> f32 {
        [2.5, 10.0, 2.5, 8.0][self as usize]
    }

    /// The linear albedo, and the relief in texels, at a position.
    fn at(self, uv: Vec2) -> (Vec3, f32) {
        match self {
            Self::Grass => {
                let tufts = fractal(1, uv, 12, 3, 0.7);
                let blades = fractal(2, uv, 64, 2, 1.0);
                let dry = smoothstep(0.1, 0.9, fractal(3, uv, 6, 4, 0.8));
                let color = Vec3::new(0.075, 0.125, 0.028).lerp(Vec3::new(0.14, 0.145, 0.045), dry);
                (color * (1.0 + 0.2 * tufts + 0.45 * blades), tufts * 2.0 + blades * 0.9)
            }
            Self::Rock => {
                let bent = uv + Vec2::new(fractal(4, uv, 4, 4, 0.55), fractal(5, uv, 4, 4, 0.55)) * 0.035;
                let [slabs, chips] = [4, 13].map(|period| Noise::repeating(6, period).cells(bent * period as f32));
                let crack = smoothstep(0.0, 0.05, slabs.border) * (0.6 + 0.4 * smoothstep(0.0, 0.08, chips.border));
                let grain = fractal(7, uv, 8, 5, 0.7);
                let color =
                    Vec3::new(0.15, 0.152, 0.155).lerp(Vec3::new(0.19, 0.17, 0.14), slabs.random.x * chips.random.x);
                let tilt = slabs.offset.dot(slabs.random - 0.5) * 22.0 + chips.offset.dot(chips.random - 0.5) * 8.0;
                (color * (0.78 + 0.22 * crack) * (1.0 + 0.3 * grain), tilt * crack + grain * 1.8)
            }
            Self::Soil => {
                let stones = Noise::repeating(8, 22).cells(uv * 22.0);
                let stone = smoothstep(0.0, 0.12, stones.random.x.powi(3) * 0.45 - stones.distance);
                let grain = fractal(9, uv, 10, 5, 0.85);
                let earth = Vec3::new(0.115, 0.082, 0.05) * (1.0 + 0.45 * grain);
                (
                    earth.lerp(Vec3::new(0.2, 0.185, 0.16) * (0.6 + 0.6 * stones.random.y), stone),
                    grain * 1.2 + stone * 2.0,
                )
            }
            Self::Snow => {
                let drifts = fractal(10, uv, 4, 5, 0.5);
                (Vec3::new(0.8, 0.82, 0.86) * (1.0 + 0.03 * drifts), drifts * 3.0)
            }
        }
    }

    /// Its colour in sRGB, and its normal map in glTF's convention.
    pub fn pictures(self) -> [RgbaImage; 2] {
        let size = UVec2::splat(EDGE_PX);
        let texels = Plane::from_fn(size, |at| self.at(at.as_vec2() / EDGE_PX as f32));
        let color = |x, y| srgb::encode(texels[UVec2::new(x, y)].0, 1.0).into();
        let normal = |x, y| {
            let relief =
                |step: IVec2| texels[(UVec2::new(x, y).as_ivec2() + step).rem_euclid(size.as_ivec2()).as_uvec2()].1;
            let [right, down] = IVec2::AXES.map(|step| (relief(step) - relief(-step)) * 0.5);
            srgb::unorm((Vec3::new(-right, down, 1.0).normalize() * 0.5 + 0.5).extend(1.0).into()).into()
        };
        [RgbaImage::from_fn(EDGE_PX, EDGE_PX, color), RgbaImage::from_fn(EDGE_PX, EDGE_PX, normal)]
    }
}

/// Repeating noise with mips: three channels of fractal noise around one half, and in the fourth a pattern of crowns.
pub fn noise_texture() -> Texture {
    let mut mip = Plane::from_fn(UVec2::splat(EDGE_PX), |at| {
        let uv = at.as_vec2() / EDGE_PX as f32;
        let [a, b, c] = [11, 12, 13].map(|seed| 0.5 + 0.36 * fractal(seed, uv, 8, 5, 0.62));
        let crown = Noise::repeating(14, 48).cells(uv * 48.0);
        srgb::unorm([a, b, c, (1.0 - crown.distance) * (0.5 + 0.75 * crown.random.x)])
    });
    let mut data = mip.values().to_vec();
    while mip.size().x > 1 {
        mip = Plane::from_fn(mip.size() / 2, |at| {
            let four = mip.corners(at.as_ivec2() * 2);
            [0, 1, 2, 3]
                .map(|channel| ((four.iter().map(|texel| u32::from(texel[channel])).sum::<u32>() + 2) / 4) as u8)
        });
        data.extend(mip.values());
    }
    Texture::new(TextureFormat::Rgba8, [EDGE_PX; 2], EDGE_PX.ilog2() + 1, data.into()).expect("all its mips are there")
}
