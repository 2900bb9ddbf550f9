//! The few materials that all of a town shares. Their maps are grey, and colours are in the vertices.

use glam::{IVec2, Vec2, Vec3};
use image::RgbaImage;
use timberline_landscape::noise::{Noise, halves, hash, smoothstep};
use timberline_landscape::srgb;
use timberline_scene::{Map, Material};

/// A façade's maps have this many bays and as many storeys.
pub(super) const BAYS: f32 = 8.0;
/// A point of a façade's maps that is bare wall.
pub(super) const BARE_WALL: Vec2 = Vec2::new(0.004, 0.115);

/// A material.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// Asphalt, gravel, concrete and flat roofs.
    Grain,
    /// Pavements.
    Slabs,
    /// Sleepers on ballast.
    Track,
    /// Pitched roofs.
    Tiles,
    /// Walls with windows.
    Windows,
    /// Curtain walls.
    Glass,
    /// Lakes and rivers.
    Water,
}

/// One map of a [`Look`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// In sRGB.
    Color(Look),
    /// Roughness and metalness.
    Finish(Look),
    /// Tangent-space normals.
    Ripples,
    /// The windows that are lit, in sRGB.
    Lights(Look),
}

impl Look {
    /// All of them.
    pub const ALL: [Self; 7] =
        [Self::Grain, Self::Slabs, Self::Track, Self::Tiles, Self::Windows, Self::Glass, Self::Water];

    /// The length at which its maps repeat, unless it is a façade.
    pub(super) fn repeat_m(self) -> f64 {
        match self {
            Self::Tiles => 4.0,
            Self::Track => 9.6,
            _ => 16.0,
        }
    }

    /// Its material.
    pub fn material(self) -> Material<Pattern> {
        let mut material = Material::default();
        material.roughness = 0.9;
        material.base_color_map = Some(Map::new(Pattern::Color(self)));
        if matches!(self, Self::Windows | Self::Glass) {
            material.metallic_roughness_map = Some(Map::new(Pattern::Finish(self)));
            material.emissive_map = Some(Map::new(Pattern::Lights(self)));
            material.emissive = Vec3::splat(0.9);
            material.emits_at_night = true;
        } else if self == Self::Water {
            material.roughness = 0.1;
            material.base_color_map = None;
            material.normal_map = Some(Map::new(Pattern::Ripples));
        }
        material
    }
}

fn fractal(seed: u32, uv: Vec2, period: i32, octaves: u32) -> f32 {
    Noise::repeating(seed, period).fractal(uv * period as f32, octaves, 0.7)
}

/// Two numbers from 0 to 1 for a cell of a grid.
fn random(cell: Vec2, seed: u32) -> Vec2 {
    halves(hash(cell.floor().as_ivec2(), seed))
}

/// Rows of blocks, each row half a block aside. Gives a number for the block, and the place within it.
fn courses(uv: Vec2, counts: Vec2) -> (f32, Vec2) {
    let mut at = uv * counts;
    at.x = (at.x + at.y.floor() % 2.0 * 0.5) % counts.x;
    (random(at, 7).x, at.fract())
}

/// A point of a façade.
struct Wall {
    color: Vec3,
    is_glass: bool,
    light: Vec3,
}

fn wall(look: Look, uv: Vec2) -> Wall {
    let (at, [room, lamp]) = ((uv * BAYS).fract(), [1, 2].map(|seed| random(uv * BAYS, seed)));
    // From the middle of the window, in shares of a bay and of a storey.
    let (half, middle) = if look == Look::Glass { (Vec2::new(0.49, 0.33), 0.42) } else { (Vec2::new(0.2, 0.27), 0.45) };
    let from_middle = (at - Vec2::new(0.5, middle)).abs();
    let inside = (half - from_middle).min_element();
    let down = (at.y - middle + half.y) / (2.0 * half.y);
    let plain = |shade: f32| Wall { color: Vec3::splat(shade), is_glass: false, light: Vec3::ZERO };
    let is_bar = from_middle.x < 0.01 || look == Look::Windows && (down - 0.27).abs() < 0.018;
    if inside < -0.03 || look == Look::Glass && inside < 0.0 {
        let is_under_sill = look == Look::Windows && from_middle.x < half.x + 0.03 && (1.05..1.11).contains(&down);
        let joint = if at.y > 0.985 { 0.82 } else { 1.0 };
        return plain((0.85 + 0.04 * fractal(3, uv, 24, 2)) * joint * if is_under_sill { 0.6 } else { 1.0 });
    } else if inside < 0.0 {
        return plain(1.0);
    } else if inside < 0.014 || is_bar {
        return plain(if look == Look::Glass { 0.2 } else { 0.45 + 0.5 * smoothstep(0.0, 0.2, down) });
    }
    let has_blind = down < room.x * 1.6 - 0.95;
    let has_curtain = look == Look::Windows && room.y > 0.45 && from_middle.x > half.x * (1.25 - 0.7 * room.y);
    let glass = if look == Look::Glass { Vec3::new(0.07, 0.12, 0.17) } else { Vec3::new(0.03, 0.042, 0.06) };
    let color = if has_blind || has_curtain { Vec3::new(0.27, 0.28, 0.3) } else { glass * (0.7 + room.y) };
    let tint = Vec3::new(1.0, 0.58, 0.22).lerp(Vec3::new(0.9, 0.85, 0.7), lamp.y * lamp.y);
    let strength = if lamp.x < 0.33 { (0.25 + 2.2 * lamp.x) * (1.0 - 0.45 * down) } else { 0.0 };
    Wall {
        color: color * (0.45 + 0.55 * smoothstep(0.0, 0.25, down)),
        is_glass: true,
        light: tint * strength * if has_blind || has_curtain { 0.45 } else { 1.0 },
    }
}

fn color(look: Look, uv: Vec2) -> Vec3 {
    let speckle = random(uv * 1024.0, 5).x - 0.5;
    Vec3::splat(match look {
        Look::Windows | Look::Glass => return wall(look, uv).color,
        Look::Grain | Look::Water => 0.8 + 0.07 * fractal(1, uv, 5, 4) + 0.2 * speckle,
        Look::Slabs => {
            let (slab, within) = courses(uv, Vec2::new(26.0, 40.0));
            let joint = if within.x < 0.035 || within.y < 0.055 { 0.6 } else { 1.0 };
            (0.75 + 0.15 * slab + 0.05 * fractal(2, uv, 6, 2) + 0.08 * speckle) * joint
        }
        Look::Tiles => {
            let (tile, within) = courses(uv, Vec2::new(16.0, 12.0));
            let curve = 0.8 + 0.2 * (within.x * std::f32::consts::PI).sin();
            (0.8 + 0.2 * tile) * curve * (0.65 + 0.35 * smoothstep(0.0, 0.3, within.y))
        }
        Look::Track => match (uv.y * 16.0).fract() < 0.4 && (0.02..0.98).contains(&uv.x) {
            true => 0.3 + 0.15 * random(Vec2::new(0.0, uv.y * 16.0), 6).x + 0.06 * speckle,
            false => 0.8 + 0.4 * (random(uv * Vec2::new(64.0, 256.0), 8).x - 0.5),
        },
    })
}

impl Pattern {
    /// Its texels.
    pub fn draw(self) -> RgbaImage {
        let edge_px = match self {
            Self::Color(Look::Tiles | Look::Track) | Self::Ripples => 256,
            Self::Color(_) => 1024,
            _ => 512,
        };
        RgbaImage::from_fn(edge_px, edge_px, |x, y| {
            let uv = (IVec2::new(x as i32, y as i32).as_vec2() + 0.5) / edge_px as f32;
            match self {
                Self::Color(look) => srgb::encode(color(look, uv), 1.0),
                Self::Finish(look) => srgb::unorm([1.0, if wall(look, uv).is_glass { 0.14 } else { 1.0 }, 0.0, 1.0]),
                Self::Lights(look) => srgb::encode(wall(look, uv).light, 1.0),
                Self::Ripples => {
                    let slope = Vec2::new(fractal(11, uv, 12, 3), fractal(12, uv, 12, 3)) * 0.09;
                    srgb::unorm((slope.extend(1.0).normalize() * 0.5 + 0.5).extend(1.0).into())
                }
            }
            .into()
        })
    }
}
