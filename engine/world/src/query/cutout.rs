//! Whether a surface is there at a point, or is cut away, so that rays agree with the picture and the id buffer.

use block_compression::CompressionVariant;
use block_compression::decode::decompress_blocks_as_rgba8;
use glam::{IVec2, Vec2, Vec3};
use timberline_scene::{AlphaMode, Map, Material, Texture, TextureFormat, Vertex, Wrap};

/// The least alpha at which a material's surface is there.
pub(super) fn cutoff(material: &Material<u32>) -> f32 {
    match material.alpha {
        AlphaMode::Mask(cutoff) => cutoff,
        AlphaMode::Blend => 1.0 / 255.0,
        AlphaMode::Additive => f32::INFINITY,
        _ => 0.0,
    }
}

/// A material's alpha at the point of a triangle that has these barycentric weights. `texture` is its base colour map.
pub(super) fn alpha(material: &Material<u32>, texture: Option<&Texture>, corners: [Vertex; 3], weights: Vec3) -> f32 {
    let blend = |value: &dyn Fn(&Vertex) -> f32| weights.dot(corners.each_ref().map(value).into());
    let mapped = material.base_color_map.as_ref().zip(texture).map_or(1.0, |(map, texture)| {
        let set = (map.uv_set as usize).min(1);
        let uv = Vec2::new(blend(&|corner| corner.uv[set].x), blend(&|corner| corner.uv[set].y));
        sample(texture, map, map.uv_transform.transform_point2(uv))
    });
    material.base_color.w * blend(&|corner| corner.color.w) * mapped
}

/// The alpha of the sharpest mip, filtered as the device does.
fn sample(texture: &Texture, map: &Map<u32>, uv: Vec2) -> f32 {
    let size = IVec2::from(texture.size_px.map(|edge| edge as i32));
    let at = |texel: IVec2| {
        let [x, y] = [0, 1].map(|axis| wrapped(texel[axis], size[axis], map.sampler.wrap[axis]));
        f32::from(texel_alpha(texture, x, y)) / 255.0
    };
    let position = (uv * size.as_vec2()).clamp(Vec2::splat(-1e9), Vec2::splat(1e9));
    if map.sampler.nearest {
        return at(position.floor().as_ivec2());
    }
    let (first, across) = ((position - 0.5).floor().as_ivec2(), (position - 0.5).fract_gl());
    let row = |y: i32| at(first + IVec2::new(0, y)) * (1.0 - across.x) + at(first + IVec2::new(1, y)) * across.x;
    row(0) * (1.0 - across.y) + row(1) * across.y
}

fn wrapped(texel: i32, size: i32, wrap: Wrap) -> usize {
    let inside = match wrap {
        Wrap::Clamp => texel.clamp(0, size - 1),
        Wrap::Mirror => texel.rem_euclid(2 * size).min(2 * size - 1 - texel.rem_euclid(2 * size)),
        _ => texel.rem_euclid(size),
    };
    inside as usize
}

fn texel_alpha(texture: &Texture, x: usize, y: usize) -> u8 {
    let width = texture.size_px[0] as usize;
    match texture.format {
        TextureFormat::Rgba8 | TextureFormat::Rgba8Srgb => texture.data[(y * width + x) * 4 + 3],
        TextureFormat::Bc3 | TextureFormat::Bc3Srgb => {
            let block = &texture.data[(y / 4 * width.div_ceil(4) + x / 4) * 16..][..16];
            let mut texels = [0; 4 * 4 * 4];
            decompress_blocks_as_rgba8(CompressionVariant::BC3, 4, 4, block, &mut texels);
            texels[(y % 4 * 4 + x % 4) * 4 + 3]
        }
        _ => u8::MAX,
    }
}
