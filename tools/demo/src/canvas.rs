//! Paints smooth-edged shapes on a transparent square. Positions go from 0 to 1, rightwards and upwards.

use glam::{UVec2, Vec2, Vec3, Vec4};
use image::RgbaImage;
use timberline_import::raster::Plane;
use timberline_landscape::srgb;

const EDGE_PX: u32 = 512;

pub struct Canvas {
    /// Colour, premultiplied by alpha.
    pixels: Plane<Vec4>,
}

impl Canvas {
    pub fn new() -> Self {
        Self { pixels: Plane::filled(UVec2::splat(EDGE_PX), Vec4::ZERO) }
    }

    /// Paints a shape that is symmetric about the line from `from` to `to`. `outline` gives its half width, as a share
    /// of `reach`, along that line. `paint` gives its colour there, and at a signed share of `reach` to the side.
    pub fn shape(
        &mut self,
        [from, to]: [Vec2; 2],
        reach: f32,
        outline: impl Fn(f32) -> f32,
        paint: impl Fn(f32, f32) -> Vec3,
    ) {
        let edge = EDGE_PX as f32;
        let first = ((from.min(to) - reach) * edge - 1.0).as_uvec2();
        let end = ((from.max(to) + reach) * edge + 2.0).as_uvec2().min(self.pixels.size());
        let (direction, length) = (to - from).normalize_and_length();
        for at in (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| UVec2::new(x, y))) {
            let offset = (at.as_vec2() + 0.5) / edge - from;
            let along = offset.dot(direction) / length;
            let aside = direction.perp_dot(offset);
            if (0.0..=1.0).contains(&along) {
                let coverage = ((outline(along) * reach - aside.abs()) * edge + 0.5).clamp(0.0, 1.0);
                self.pixels[at] = self.pixels[at].lerp(paint(along, aside / reach).extend(1.0), coverage);
            }
        }
    }

    /// A line that tapers to half its width.
    pub fn stroke(&mut self, ends: [Vec2; 2], width: f32, color: Vec3) {
        self.shape(ends, width * 0.5, |along| 1.0 - along * 0.5, |_, _| color);
    }

    /// A pointed leaf with veins, whose two halves catch the light differently.
    pub fn leaf(&mut self, ends: [Vec2; 2], width: f32, color: Vec3) {
        let outline = |along: f32| (along.powf(0.7) * std::f32::consts::PI).sin() * (1.0 - 0.1 * (along * 9.0).fract());
        self.shape(ends, width * 0.5, outline, |along, aside| {
            let vein = aside.abs() < 0.06 || (along * 6.0 - aside.abs() * 1.6).rem_euclid(1.0) < 0.1;
            color * (1.0 + 0.12 * aside.signum() + if vein { 0.18 } else { 0.0 })
        });
    }

    pub fn finish(self) -> RgbaImage {
        RgbaImage::from_fn(EDGE_PX, EDGE_PX, |x, y| {
            let pixel = self.pixels[UVec2::new(x, EDGE_PX - 1 - y)];
            srgb::encode(pixel.truncate() / pixel.w.max(1e-6), pixel.w).into()
        })
    }
}
