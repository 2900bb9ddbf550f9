//! What a material's map shows: an image, or one that is computed from others.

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
    /// A map with one of its channels taken from another.
    Packed(Box<Channels>),
    /// A normal map, or a grey image of heights to make one from.
    Relief(ImageFile),
}

/// One channel of a map, and where it comes from.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub target: usize,
    pub picture: Picture,
    /// `None` for the picture's alpha if it has any, and otherwise its red.
    pub source: Option<usize>,
    /// What the picture's 0 and 1 become.
    pub range: [f32; 2],
}

/// A picture, or white, with one channel replaced.
#[derive(Clone, Debug)]
pub struct Channels {
    base: Option<Picture>,
    channel: Channel,
}

/// `base` with a channel replaced. Without one it is white, and is laid out as `layout` is.
pub(super) fn with_channel(base: Option<Map<Picture>>, layout: Map<Picture>, channel: Channel) -> Map<Picture> {
    let packed = Channels { base: base.as_ref().map(|map| map.texture.clone()), channel };
    let mut map = base.unwrap_or(layout);
    map.texture = Picture::Packed(Box::new(packed));
    map
}

impl Channels {
    fn decode(&self) -> Result<RgbaImage> {
        let Channel { target, picture, source, range: [low, high] } = &self.channel;
        let own = picture.decode()?;
        let source = source.unwrap_or_else(|| if own.pixels().any(|pixel| pixel[3] < 255) { 3 } else { 0 });
        let white = || Ok(RgbaImage::from_pixel(1, 1, Rgba([255; 4])));
        let [mut base, own] = same_size([self.base.as_ref().map_or_else(white, Picture::decode)?, own]);
        for (texel, own) in base.pixels_mut().zip(own.pixels()) {
            texel[*target] = to_byte(low + (high - low) * f32::from(own[source]) / 255.0);
        }
        Ok(base)
    }
}

/// Both at the greater width and the greater height.
fn same_size(images: [RgbaImage; 2]) -> [RgbaImage; 2] {
    let width = images[0].width().max(images[1].width());
    let height = images[0].height().max(images[1].height());
    images.map(|image| imageops::resize(&image, width, height, imageops::Triangle))
}

/// OBJ and FBX name height maps and normal maps alike as bump maps. Heights are grey.
fn normal_map(image: RgbaImage) -> RgbaImage {
    // From black to white, in widths of the image.
    const RELIEF: f32 = 1.0 / 256.0;
    if image.pixels().any(|pixel| pixel[0].abs_diff(pixel[2]) > 24) {
        return image;
    }
    let (width, height) = image.dimensions();
    RgbaImage::from_fn(width, height, |x, y| {
        let level = |x: u32, y: u32| f32::from(image[(x % width, y % height)][0]) / 255.0 * RELIEF * width as f32 / 2.0;
        let normal =
            Vec3::new(level(x + width - 1, y) - level(x + 1, y), level(x, y + 1) - level(x, y + height - 1), 1.0);
        Rgba((normal.normalize() * 0.5 + 0.5).extend(1.0).to_array().map(to_byte))
    })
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
            Self::Packed(channels) => channels.decode(),
            Self::Relief(file) => Ok(normal_map(file.decode()?.into_rgba8())),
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
        let [diffuse, specular] = same_size([diffuse, specular]);
        Ok(RgbaImage::from_fn(diffuse.width(), diffuse.height(), |x, y| {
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
