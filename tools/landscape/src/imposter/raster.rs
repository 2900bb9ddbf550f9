//! A small software rasteriser, so that baking needs no GPU and gives the same bytes everywhere.

use glam::{Vec2, Vec3, Vec3Swizzles, Vec4};
use image::RgbaImage;
use timberline_scene::{AlphaMode, Map, Material, Vertex, Wrap};

use super::frame::Frame;
use crate::srgb;

/// Triangles of one material.
pub struct Surface<'a> {
    /// In the model's space, Z up.
    pub vertices: &'a [Vertex],
    /// Three for each triangle.
    pub indices: &'a [u32],
    /// Only its base colour, alpha, sidedness, roughness and translucency count.
    pub material: Material<&'a RgbaImage>,
}

/// What is seen at one point of a picture.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// Alpha is 1 for a leaf, which light passes through.
    pub(super) color: Vec4,
    pub(super) normal: Vec3,
    pub(super) nearness: f32,
    pub(super) height_m: f32,
    /// The index of its surface.
    pub(super) surface: u32,
}

/// The nearest texel. Many samples to a texel of the atlas do the filtering.
#[inline]
fn texel<'a>(map: &Map<&'a RgbaImage>, uv: Vec2) -> &'a [u8; 4] {
    let uv = map.uv_transform.transform_point2(uv);
    let [x, y] = [(uv.x, map.texture.width(), map.sampler.wrap[0]), (uv.y, map.texture.height(), map.sampler.wrap[1])]
        .map(|(along, edge, wrap)| {
            let along = match wrap {
                Wrap::Clamp => along,
                Wrap::Mirror => 1.0 - (along.rem_euclid(2.0) - 1.0).abs(),
                _ => along - along.floor(),
            };
            ((along * edge as f32) as u32).min(edge - 1)
        });
    &map.texture.get_pixel(x, y).0
}

/// The triangle that a sample shows, and where in it.
#[derive(Clone, Copy)]
struct Hit {
    nearness: f32,
    surface: u32,
    triangle: u32,
    weights: Vec3,
}

const NOTHING: Hit = Hit { nearness: f32::MIN, surface: u32::MAX, triangle: 0, weights: Vec3::ZERO };

impl Surface<'_> {
    fn corners(&self, triangle: u32) -> [usize; 3] {
        [0, 1, 2].map(|corner| self.indices[triangle as usize * 3 + corner] as usize)
    }

    /// Colour and alpha at a point of a triangle.
    #[inline]
    fn color(&self, corners: [usize; 3], weights: Vec3, decode: impl Fn(&[u8; 4]) -> Vec4) -> Vec4 {
        let [a, b, c] = corners.map(|corner| &self.vertices[corner]);
        let color = self.material.base_color * (a.color * weights.x + b.color * weights.y + c.color * weights.z);
        let Some(map) = &self.material.base_color_map else { return color };
        let set = usize::from(map.uv_set != 0);
        color * decode(texel(map, a.uv[set] * weights.x + b.uv[set] * weights.y + c.uv[set] * weights.z))
    }

    fn draw(&self, surface: u32, frame: &Frame, edge: usize, hits: &mut [Hit]) {
        let cutoff = match self.material.alpha {
            AlphaMode::Opaque => None,
            AlphaMode::Mask(cutoff) => Some(cutoff),
            _ => Some(0.5),
        };
        let scale = Vec3::new(edge as f32, edge as f32, 1.0);
        for triangle in 0..self.indices.len() as u32 / 3 {
            let corners = self.corners(triangle);
            let [a, b, c] = corners.map(|corner| frame.project(self.vertices[corner].position) * scale);
            // The picture's Y runs downwards, so front faces have a negative area.
            let area = (b - a).xy().perp_dot((c - a).xy());
            if area == 0.0 || (area > 0.0 && !self.material.double_sided) {
                continue;
            }
            let first = (a.min(b).min(c).xy() + 0.5).as_uvec2();
            let end = (a.max(b).max(c).xy() + 0.5).min(scale.xy()).as_uvec2();
            let across = Vec3::new(b.y - c.y, c.y - a.y, a.y - b.y) / area;
            let down = Vec3::new(c.x - b.x, a.x - c.x, b.x - a.x) / area;
            for y in first.y..end.y {
                let row = Vec3::X + down * (y as f32 + 0.5 - a.y);
                for x in first.x..end.x {
                    let weights = row + across * (x as f32 + 0.5 - a.x);
                    let hit = &mut hits[y as usize * edge + x as usize];
                    let nearness = weights.dot(Vec3::new(a.z, b.z, c.z));
                    if weights.min_element() < 0.0 || nearness <= hit.nearness {
                        continue;
                    }
                    let alpha = || self.color(corners, weights, |texel| Vec4::splat(f32::from(texel[3]) / 255.0)).w;
                    if cutoff.is_none_or(|cutoff| alpha() >= cutoff) {
                        *hit = Hit { nearness, surface, triangle, weights };
                    }
                }
            }
        }
    }

    fn shade(&self, hit: &Hit, frame: &Frame) -> Sample {
        let corners = self.corners(hit.triangle);
        let [a, b, c] = corners.map(|corner| &self.vertices[corner]);
        let normal = a.normal * hit.weights.x + b.normal * hit.weights.y + c.normal * hit.weights.z;
        let facing = (b.position - a.position).cross(c.position - a.position).dot(frame.toward);
        let color = self.color(corners, hit.weights, |texel| srgb::decode(texel).extend(1.0));
        Sample {
            color: color.with_w(f32::from(self.material.translucency > 0.0)),
            normal: frame.turn(normal.normalize_or(frame.toward) * facing.signum()),
            nearness: hit.nearness,
            height_m: hit.weights.dot(Vec3::new(a.position.z, b.position.z, c.position.z)),
            surface: hit.surface,
        }
    }
}

/// A square picture, row by row.
pub(super) fn render(surfaces: &[Surface<'_>], frame: &Frame, edge: usize) -> Vec<Option<Sample>> {
    let mut hits = vec![NOTHING; edge * edge];
    (0..).zip(surfaces).for_each(|(index, surface)| surface.draw(index, frame, edge, &mut hits));
    hits.iter().map(|hit| Some(surfaces.get(hit.surface as usize)?.shade(hit, frame))).collect()
}
