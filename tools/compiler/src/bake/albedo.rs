//! A material's base colour, read back from its baked texture, for what keeps its colours in its vertices.

use block_compression::CompressionVariant;
use block_compression::decode::decompress_blocks_as_rgba8;
use glam::{Vec2, Vec3};
use timberline_format::{TextureChain, read_texture};
use timberline_import::srgb::from_srgb;
use timberline_scene::{Map, Material, TextureFormat, Vertex, Wrap};

use crate::Result;
use crate::output::Store;

/// The first mip of a colour texture.
struct Image {
    size_px: [u32; 2],
    row_texels: usize,
    texels: Vec<[u8; 4]>,
}

pub(crate) struct Albedo {
    factor: Vec3,
    map: Option<(Map<()>, Image)>,
}

impl Albedo {
    /// Reads the base colour map at its largest size of at most `edge_px`, or else its smallest.
    pub fn new(store: &Store, material: &Material<TextureChain>, edge_px: u32) -> Result<Self> {
        let read = |levels: &TextureChain| -> Result<Image> {
            let level = levels.levels.iter().rfind(|level| level.size_px.iter().all(|&edge| edge <= edge_px));
            let texture = read_texture(&store.read(&level.unwrap_or(&levels.levels[0]).file)?)?;
            let [width, height] = texture.size_px.map(|edge| edge.next_multiple_of(texture.format.block().0));
            let mut texels = vec![[0; 4]; width as usize * height as usize];
            let bytes = texels.as_flattened_mut();
            match texture.format {
                TextureFormat::Bc1Srgb => {
                    decompress_blocks_as_rgba8(CompressionVariant::BC1, width, height, texture.mip(0), bytes)
                }
                TextureFormat::Bc3Srgb => {
                    decompress_blocks_as_rgba8(CompressionVariant::BC3, width, height, texture.mip(0), bytes)
                }
                _ => bytes.copy_from_slice(texture.mip(0)),
            }
            Ok(Image { size_px: texture.size_px, row_texels: width as usize, texels })
        };
        let image = material.base_color_map.as_ref().map(|map| read(&map.texture)).transpose()?;
        Ok(Self {
            factor: material.base_color.truncate(),
            map: material.with_textures(|_| Some(())).base_color_map.zip(image),
        })
    }

    /// What multiplies the vertex colours of a triangle, on average.
    pub fn of_triangle(&self, corners: [&Vertex; 3]) -> Vec3 {
        let Some((map, image)) = &self.map else { return self.factor };
        let uvs = corners.map(|corner| map.uv_transform.transform_point2(corner.uv[map.uv_set as usize]));
        let texel = |uv: Vec2| {
            let [x, y] = [0, 1].map(|axis| {
                let inside = match map.sampler.wrap[axis] {
                    Wrap::Clamp => uv[axis],
                    Wrap::Mirror => 1.0 - (uv[axis].rem_euclid(2.0) - 1.0).abs(),
                    _ => uv[axis].rem_euclid(1.0),
                };
                ((inside * image.size_px[axis] as f32) as u32).min(image.size_px[axis] - 1) as usize
            });
            let [red, green, blue, _] = image.texels[y * image.row_texels + x];
            Vec3::from([red, green, blue].map(from_srgb))
        };
        // Points of an irrational lattice, folded into the triangle, so that they fall in step with no pattern.
        let area_px = (uvs[1] - uvs[0]).perp_dot(uvs[2] - uvs[0]).abs() * (image.size_px[0] * image.size_px[1]) as f32;
        let count = (area_px as u32).clamp(3, 32);
        let sample = |number: u32| {
            let at = (Vec2::splat(1.0 / 3.0) + Vec2::new(0.754_877_7, 0.569_840_3) * number as f32).fract();
            let at = if at.element_sum() > 1.0 { 1.0 - at } else { at };
            texel(uvs[0] + (uvs[1] - uvs[0]) * at.x + (uvs[2] - uvs[0]) * at.y)
        };
        self.factor * (0..count).map(sample).sum::<Vec3>() / count as f32
    }
}

/// A white material with no maps, which shines about as `like` does.
pub(crate) fn plain_finish<T, U>(like: &Material<T>) -> Material<U> {
    let mut material = Material::default();
    material.unlit = like.unlit;
    material.class = like.class;
    if like.metallic_roughness_map.is_none() {
        material.metallic = like.metallic;
        material.roughness = like.roughness;
    }
    material
}
