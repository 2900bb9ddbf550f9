//! Uploading a texture a few rows at a time, decoded if the device cannot sample it as it is.

use block_compression::CompressionVariant;
use block_compression::decode::decompress_blocks_as_rgba8;
use timberline_gpu::{Encoder, vk};
use timberline_scene::{Texture, TextureFormat};

use super::staging::Staging;
use super::texture_arrays::{TextureArrays, TextureClass, TextureHandle};

/// The format on the device, and what to decode to get there.
fn stored_as(format: TextureFormat, has_bc: bool) -> (vk::Format, Option<CompressionVariant>) {
    use {CompressionVariant as Bc, TextureFormat as From, vk::Format as To};
    let (native, plain, variant) = match format {
        From::Bc1 => (To::BC1_RGB_UNORM_BLOCK, To::R8G8B8A8_UNORM, Bc::BC1),
        From::Bc1Srgb => (To::BC1_RGB_SRGB_BLOCK, To::R8G8B8A8_SRGB, Bc::BC1),
        From::Bc3 => (To::BC3_UNORM_BLOCK, To::R8G8B8A8_UNORM, Bc::BC3),
        From::Bc3Srgb => (To::BC3_SRGB_BLOCK, To::R8G8B8A8_SRGB, Bc::BC3),
        From::Bc5 => (To::BC5_UNORM_BLOCK, To::R8G8B8A8_UNORM, Bc::BC5),
        From::Rgba8Srgb => return (To::R8G8B8A8_SRGB, None),
        From::R32Float => return (To::R32_SFLOAT, None),
        _ => return (To::R8G8B8A8_UNORM, None),
    };
    if has_bc { (native, None) } else { (plain, Some(variant)) }
}

fn decode(variant: CompressionVariant, blocks: &[u8], [width, height]: [u32; 2]) -> Vec<u8> {
    let [wide, tall] = [width, height].map(|edge| edge.next_multiple_of(4));
    let mut padded = vec![0; wide as usize * tall as usize * 4];
    decompress_blocks_as_rgba8(variant, wide, tall, blocks, &mut padded);
    if !matches!(variant, CompressionVariant::BC3) {
        padded.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = u8::MAX);
    }
    padded.chunks(wide as usize * 4).take(height as usize).flat_map(|row| &row[..width as usize * 4]).copied().collect()
}

/// The staged size of one row of blocks, which is the least that can be uploaded.
pub(super) fn band_bytes(texture: &Texture, mip: u32, has_bc: bool) -> u64 {
    let [width, _] = texture.mip_size_px(mip);
    let (edge, _) = texture.format.block();
    if has_bc { texture.format.image_bytes([width, 1]) as u64 } else { u64::from(width * edge * 4) }
}

/// The array that a texture belongs in. `layer_bytes` is its size on the device.
pub(super) fn class_of(texture: &Texture, has_bc: bool, layer_bytes: u64) -> TextureClass {
    let (format, _) = stored_as(texture.format, has_bc);
    TextureClass { format, size_px: texture.size_px, mips: texture.mips, layer_bytes }
}

pub(super) struct TextureUpload {
    pub handle: TextureHandle,
    has_bc: bool,
    mip: u32,
    row: u32,
}

impl TextureUpload {
    pub fn new(handle: TextureHandle, has_bc: bool) -> Self {
        Self { handle, has_bc, mip: 0, row: 0 }
    }

    /// Uploads what fits in this frame. True once all has been.
    pub fn advance(
        &mut self,
        encoder: &mut Encoder<'_>,
        staging: &mut Staging,
        arrays: &TextureArrays,
        texture: &Texture,
    ) -> bool {
        let location = arrays.location(self.handle);
        let format = texture.format;
        let (edge, _) = format.block();
        while self.mip < texture.mips {
            let [width, height] = texture.mip_size_px(self.mip);
            let bands = (staging.free_bytes() / band_bytes(texture, self.mip, self.has_bc)).min(height.into()) as u32;
            if bands == 0 {
                return false;
            }
            let rows = self.row..height.min(self.row + bands * edge);
            let bytes =
                &texture.mip(self.mip)[format.image_bytes([width, rows.start])..format.image_bytes([width, rows.end])];
            let staged = match stored_as(format, self.has_bc).1 {
                Some(variant) => staging.push(&decode(variant, bytes, [width, rows.len() as u32])),
                None => staging.push(bytes),
            };
            encoder.copy_to_layer(staged, arrays.image(location.array), location.layer, self.mip, rows.clone());
            self.row = rows.end % height;
            self.mip += u32::from(rows.end == height);
        }
        true
    }
}
