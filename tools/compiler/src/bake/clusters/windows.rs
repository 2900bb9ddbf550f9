//! Cuts a large colour texture into overlapping windows, so that only what is near the camera is held at full size.
//!
//! Fine clusters sample windows. Coarse ones sample an overview, which is the whole texture at a quarter of its edge.

use glam::{Affine2, UVec2, Vec2};
use timberline_format::{TextureChain, read_texture};
use timberline_import::model::Surface;
use timberline_scene::{AlphaMode, Map, Sampler, Texture, Vertex};

use crate::Result;
use crate::bake::texture::{BakedTexture, store_sizes};
use crate::output::Store;

/// A smaller texture is left whole.
const LEAST_EDGE_PX: u32 = 4096;

/// From one window to the next. The overlap lets each small triangle lie wholly within one.
const STRIDE_PX: u32 = 896;
const EDGE_PX: u32 = 1024;
/// Around a triangle, for filtering.
const MARGIN_PX: f32 = 8.0;

/// In these mips a window starts on a block, so it is copied and not compressed again.
const MIPS: u32 = 6;

/// A texture is stored at every second mip.
const OVERVIEW_FACTOR: u32 = 4;

/// True if a surface has a large colour map, and does not repeat it.
pub(super) fn suits(surface: &Surface<BakedTexture>) -> bool {
    Windows::new(surface).is_some()
}

pub(super) struct Windows {
    map: Map<TextureChain>,
    size_px: UVec2,
}

impl Windows {
    pub fn new(Surface { geometry, material }: &Surface<BakedTexture>) -> Option<Self> {
        let map = material.with_textures(|texture| Some(texture.chain.clone())).base_color_map?;
        let size_px = UVec2::from(map.texture.levels.last()?.size_px);
        let is_large = size_px.max_element() >= LEAST_EDGE_PX && size_px.min_element() >= EDGE_PX;
        let windows = Self { map, size_px };
        let is_inside = |vertex| (windows.texel(vertex) / size_px.as_vec2() - 0.5).abs().max_element() < 0.501;
        (is_large && material.alpha == AlphaMode::Opaque && geometry.vertices.iter().all(is_inside)).then_some(windows)
    }

    fn texel(&self, vertex: &Vertex) -> Vec2 {
        self.map.uv_transform.transform_point2(vertex.uv[self.map.uv_set as usize]) * self.size_px.as_vec2()
    }

    fn grid(&self) -> UVec2 {
        (self.size_px + STRIDE_PX - 1) / STRIDE_PX
    }

    pub fn count(&self) -> u32 {
        self.grid().element_product()
    }

    /// How many windows wide the texture is, on the average of its two axes.
    pub fn scale(&self) -> f32 {
        self.size_px.as_vec2().element_product().sqrt() / EDGE_PX as f32
    }

    /// The texture's width in texels of its overview, on that average.
    pub fn overview_px(&self) -> f32 {
        self.scale() * (EDGE_PX / OVERVIEW_FACTOR) as f32
    }

    /// The window that holds a triangle, if any does.
    pub fn around(&self, corners: [&Vertex; 3]) -> Option<u32> {
        let [a, b, c] = corners.map(|corner| self.texel(corner));
        let at = ((a.min(b).min(c) - MARGIN_PX).as_uvec2() / STRIDE_PX).min(self.grid() - 1);
        let fits = (a.max(b).max(c) + MARGIN_PX).cmple((at * STRIDE_PX + EDGE_PX).as_vec2()).all();
        fits.then_some(at.y * self.grid().x + at.x)
    }

    /// The texture's sizes up to its overview.
    pub fn overview(&self) -> TextureChain {
        let levels = &self.map.texture.levels;
        TextureChain { levels: levels[..levels.len() - 1].to_vec() }
    }

    /// The texture at full size.
    pub fn read(&self, store: &Store) -> Result<Texture> {
        Ok(read_texture(&store.read(&self.map.texture.levels.last().expect("it has a size").file)?)?)
    }

    /// Stores one window of `whole`, and gives the map that samples it.
    pub fn store(&self, store: &Store, whole: &Texture, window: u32) -> Result<Map<TextureChain>> {
        let corner = UVec2::new(window % self.grid().x, window / self.grid().x) * STRIDE_PX;
        let (block_px, block_bytes) = whole.format.block();
        let mut data = Vec::new();
        for mip in 0..MIPS {
            let blocks = (UVec2::from(whole.mip_size_px(mip)) + block_px - 1) / block_px;
            let edge = (EDGE_PX >> mip) / block_px;
            let bytes = whole.mip(mip);
            for number in 0..edge * edge {
                let at = ((corner >> mip) / block_px + UVec2::new(number % edge, number / edge)).min(blocks - 1);
                let first = (at.y * blocks.x + at.x) as usize * block_bytes as usize;
                data.extend_from_slice(&bytes[first..][..block_bytes as usize]);
            }
        }
        let texture = Texture::new(whole.format, [EDGE_PX; 2], MIPS, data.into()).expect("each mip is half the last");
        let per_texel = 1.0 / EDGE_PX as f32;
        let to_window = Affine2::from_scale_angle_translation(
            self.size_px.as_vec2() * per_texel,
            0.0,
            corner.as_vec2() * -per_texel,
        );
        let mut map = self.map.clone();
        map.texture = store_sizes(store, &texture)?;
        map.uv_transform = to_window * self.map.uv_transform;
        map.sampler.wrap = Sampler::CLAMP.wrap;
        Ok(map)
    }
}
