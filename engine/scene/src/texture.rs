//! Textures, and how they are sampled.

use crate::Bytes;

/// How texels are stored. The numbers are those of the world format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureFormat {
    /// Four linear bytes.
    Rgba8 = 0,
    /// Three sRGB bytes and a linear alpha.
    Rgba8Srgb = 1,
    /// Linear RGB in 4 bits a texel.
    Bc1 = 2,
    /// sRGB in 4 bits a texel.
    Bc1Srgb = 3,
    /// Linear RGBA in 8 bits a texel.
    Bc3 = 4,
    /// sRGB and alpha in 8 bits a texel.
    Bc3Srgb = 5,
    /// Two channels, for normals, in 8 bits a texel.
    Bc5 = 6,
    /// One `f32`, for heights. Not every device can filter it.
    R32Float = 7,
}

impl TextureFormat {
    /// The format that `format as u32` gave.
    pub fn from_code(code: u32) -> Option<Self> {
        use TextureFormat::*;
        [Rgba8, Rgba8Srgb, Bc1, Bc1Srgb, Bc3, Bc3Srgb, Bc5, R32Float].into_iter().find(|&format| format as u32 == code)
    }

    /// The edge of a block in texels, and its size in bytes.
    pub fn block(self) -> (u32, u32) {
        match self {
            Self::Rgba8 | Self::Rgba8Srgb | Self::R32Float => (1, 4),
            Self::Bc1 | Self::Bc1Srgb => (4, 8),
            Self::Bc3 | Self::Bc3Srgb | Self::Bc5 => (4, 16),
        }
    }

    /// The size of one image.
    pub fn image_bytes(self, size_px: [u32; 2]) -> usize {
        let (edge, bytes) = self.block();
        size_px[0].div_ceil(edge) as usize * size_px[1].div_ceil(edge) as usize * bytes as usize
    }
}

/// A two-dimensional image with its mips.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Texture {
    /// How texels are stored.
    pub format: TextureFormat,
    /// Width and height of the first mip.
    pub size_px: [u32; 2],
    /// How many mips there are.
    pub mips: u32,
    /// The mips, largest first, with no padding.
    pub data: Bytes,
}

impl Texture {
    /// The longest edge.
    pub const MAX_EDGE_PX: u32 = 16_384;

    /// `None` unless the size and the number of mips are possible, and `data` is exactly as long as they say.
    pub fn new(format: TextureFormat, size_px: [u32; 2], mips: u32, data: Bytes) -> Option<Self> {
        let possible = size_px.iter().all(|edge| (1..=Self::MAX_EDGE_PX).contains(edge))
            && (1..=size_px[0].max(size_px[1]).ilog2() + 1).contains(&mips);
        let texture = Self { format, size_px, mips, data };
        let length = || (0..mips).map(|mip| format.image_bytes(texture.mip_size_px(mip))).sum::<usize>();
        (possible && length() == texture.data.len()).then_some(texture)
    }

    /// Width and height of one mip.
    pub fn mip_size_px(&self, mip: u32) -> [u32; 2] {
        self.size_px.map(|edge| (edge >> mip).max(1))
    }

    /// The bytes of one mip.
    pub fn mip(&self, mip: u32) -> &[u8] {
        let bytes = |mip| self.format.image_bytes(self.mip_size_px(mip));
        &self.data[(0..mip).map(bytes).sum::<usize>()..][..bytes(mip)]
    }
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The texture again.
    #[default]
    Repeat,
    /// Its mirror image.
    Mirror,
    /// Its last texel.
    Clamp,
}

/// How a texture is sampled. The default repeats and filters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Sampler {
    /// Along u and along v.
    pub wrap: [Wrap; 2],
    /// Shows texels as squares when magnified.
    pub nearest: bool,
}

impl Sampler {
    /// Filters, and holds the last texel at every edge.
    pub const CLAMP: Self = Self { wrap: [Wrap::Clamp; 2], nearest: false };
}
