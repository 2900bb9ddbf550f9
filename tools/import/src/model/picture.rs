//! What a material's map shows: an image, or one that is computed from specular-glossiness maps.

use glam::Vec3;
use image::{Rgba, RgbaImage, imageops};
use timberline_scene::{Map, Material};

use super::image_file::ImageFile;
use super::specular::SpecularGlossiness;
use crate::error::Result;
use crate::srgb::{from_srgb, to_byte, to_srgb};

/// What a material's map shows. Its `Debug` form identifies its content.
#[derive(Clone, Debug)]
pub enum Picture {
    /// An image as it is.
    File(ImageFile),
    /// A map that is computed from others.
    Converted(Box<Converted>),
}

/// The base colour map or the metallic-roughness map that stands for a diffuse and a specular-glossiness map.
#[derive(Clone, Debug)]
pub struct Converted {
    factors: SpecularGlossiness,
    diffuse: Option<Picture>,
    specular: Picture,
    is_base_color: bool,
    /// Otherwise their texels do not line up, and each is converted with the other's mean.
    share_uvs: bool,
}

impl Picture {
    /// Its pixels.
    pub fn decode(&self) -> Result<RgbaImage> {
        match self {
            Self::File(file) => Ok(file.decode()?.into_rgba8()),
            Self::Converted(converted) => converted.decode(),
        }
    }
}

/// Gives `into` the metallic-roughness factors and maps that look like these.
pub(super) fn convert_specular(
    factors: SpecularGlossiness,
    diffuse: Option<Map<Picture>>,
    specular: Option<Map<Picture>>,
    into: &mut Material<Picture>,
) {
    let Some(specular) = specular else {
        (into.base_color, into.metallic) = factors.solve();
        into.roughness = 1.0 - factors.glossiness;
        into.base_color_map = diffuse;
        return;
    };
    let share_uvs =
        diffuse.as_ref().is_none_or(|it| it.uv_set == specular.uv_set && it.uv_transform == specular.uv_transform);
    let converted = |is_base_color, mut map: Map<Picture>| {
        let diffuse = diffuse.as_ref().map(|map| map.texture.clone());
        let specular = specular.texture.clone();
        map.texture = Picture::Converted(Box::new(Converted { factors, diffuse, specular, is_base_color, share_uvs }));
        Some(map)
    };
    into.base_color_map = converted(true, diffuse.as_ref().unwrap_or(&specular).clone());
    into.metallic_roughness_map = converted(false, specular.clone());
}

impl Converted {
    fn decode(&self) -> Result<RgbaImage> {
        let mut specular = self.specular.decode()?;
        let white = || Ok(RgbaImage::from_pixel(1, 1, Rgba([255; 4])));
        let mut diffuse = self.diffuse.as_ref().map_or_else(white, Picture::decode)?;
        if !self.share_uvs {
            let other = if self.is_base_color { &mut specular } else { &mut diffuse };
            *other = imageops::resize(other, 1, 1, imageops::Triangle);
        }
        let width = specular.width().max(diffuse.width());
        let height = specular.height().max(diffuse.height());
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
