//! Turns specular-glossiness materials into metallic-roughness ones.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use image::{Rgba, RgbaImage, imageops};
use timberline_scene::{Map, Material};

use super::Picture;
use super::mips::{from_srgb, to_byte, to_srgb};
use crate::Result;

/// What a dielectric reflects head-on.
const DIELECTRIC: f32 = 0.04;

/// All linear.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpecularGlossiness {
    pub diffuse: Vec4,
    pub specular: Vec3,
    pub glossiness: f32,
}

/// One of the two maps that stand for a diffuse and a specular-glossiness map.
#[derive(Clone, Debug)]
pub(crate) struct Converted {
    factors: SpecularGlossiness,
    diffuse: Option<Arc<Picture>>,
    pub(super) specular: Arc<Picture>,
    is_base_color: bool,
}

impl SpecularGlossiness {
    /// The base colour and metalness that reflect as much, diffusely and specularly.
    fn solve(self) -> (Vec4, f32) {
        let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
        let specular = self.specular.clamp(Vec3::ZERO, Vec3::ONE);
        let diffuse = self.diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
        // specular = mix(DIELECTRIC, base, m) and diffuse = base * (1 - m) give a quadratic in m.
        let (b, c) = (brightness(diffuse) + brightness(specular) - 2.0 * DIELECTRIC, DIELECTRIC - brightness(specular));
        let root = ((b * b - 4.0 * DIELECTRIC * c).max(0.0).sqrt() - b) / (2.0 * DIELECTRIC);
        let metallic = if c >= 0.0 { 0.0 } else { root.clamp(0.0, 1.0) };
        let as_metal = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(1e-4);
        let base = (diffuse / (1.0 - metallic).max(1e-4)).lerp(as_metal, metallic * metallic);
        (base.clamp(Vec3::ZERO, Vec3::ONE).extend(self.diffuse.w), metallic)
    }

    pub fn convert(self, diffuse: Option<Map<Picture>>, specular: Option<Map<Picture>>, into: &mut Material<Picture>) {
        let Some(specular) = specular else {
            (into.base_color, into.metallic) = self.solve();
            (into.roughness, into.base_color_map) = (1.0 - self.glossiness, diffuse);
            return;
        };
        let converted = |is_base_color, mut like: Map<Picture>| {
            let diffuse = diffuse.as_ref().map(|map| Arc::new(map.texture.clone()));
            let specular = Arc::new(specular.texture.clone());
            like.texture = Picture::Converted(Converted { factors: self, diffuse, specular, is_base_color });
            Some(like)
        };
        into.base_color_map = converted(true, diffuse.as_ref().unwrap_or(&specular).clone());
        into.metallic_roughness_map = converted(false, specular.clone());
    }
}

impl Converted {
    pub(super) fn decode(&self) -> Result<RgbaImage> {
        let specular = self.specular.decode()?;
        let white = || Ok(RgbaImage::from_pixel(1, 1, Rgba([255; 4])));
        let diffuse = self.diffuse.as_ref().map_or_else(white, |picture| picture.decode())?;
        let (width, height) = (specular.width().max(diffuse.width()), specular.height().max(diffuse.height()));
        let [diffuse, specular] =
            [diffuse, specular].map(|image| imageops::resize(&image, width, height, imageops::Triangle));
        Ok(RgbaImage::from_fn(width, height, |x, y| {
            let [diffuse, specular] = [&diffuse, &specular].map(|image| {
                let [r, g, b, a] = image.get_pixel(x, y).0;
                Vec3::from([r, g, b].map(from_srgb)).extend(f32::from(a) / 255.0)
            });
            let texel = SpecularGlossiness {
                diffuse: diffuse * self.factors.diffuse,
                specular: specular.truncate() * self.factors.specular,
                glossiness: specular.w * self.factors.glossiness,
            };
            let (base, metallic) = texel.solve();
            Rgba(match self.is_base_color {
                true => [to_srgb(base.x), to_srgb(base.y), to_srgb(base.z), to_byte(base.w)],
                false => [255, to_byte(1.0 - texel.glossiness), to_byte(metallic), 255],
            })
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plastic_and_gold_come_back_as_what_they_are() {
        let solve = |diffuse: Vec3, specular| {
            SpecularGlossiness { diffuse: diffuse.extend(1.0), specular, glossiness: 1.0 }.solve()
        };
        let (red, gold) = (Vec3::new(0.8, 0.1, 0.1), Vec3::new(1.0, 0.77, 0.34));
        for ((base, metallic), right) in
            [(solve(red, Vec3::splat(0.04)), red.extend(0.0)), (solve(Vec3::ZERO, gold), gold.extend(1.0))]
        {
            assert!(base.truncate().extend(metallic).abs_diff_eq(right, 0.01), "{base} {metallic}");
        }
    }
}
