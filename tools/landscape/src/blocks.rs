//! Block compression.

use block_compression::CompressionVariant;
use block_compression::encode::compress_rgba8;
use glam::{IVec3, IVec4};

/// Compresses RGBA texels in rows. Both edges are multiples of four.
pub fn compress(texels: &[[u8; 4]], [width, height]: [u32; 2], variant: CompressionVariant) -> Vec<u8> {
    let mut blocks = vec![0; variant.blocks_byte_size(width, height)];
    compress_rgba8(variant, texels.as_flattened(), &mut blocks, width, height, width * 4);
    if matches!(variant, CompressionVariant::BC1 | CompressionVariant::BC3) {
        let width = width as usize;
        for (index, block) in blocks.chunks_mut(variant.blocks_byte_size(4, 4)).enumerate() {
            let first = index / (width / 4) * 4 * width + index % (width / 4) * 4;
            if let Some(colors) = hue_block(std::array::from_fn(|at| texels[first + at / 4 * width + at % 4])) {
                *block.last_chunk_mut().expect("a block ends with its colours") = colors;
            }
        }
    }
    blocks
}

/// The BC1 block of texels that differ in hue and hardly in the sum of their channels; `None` for any others.
///
/// The encoder looks for the colours' main axis starting from grey, and misses one at right angles to that, as between pure
/// red and pure green. With one channel inverted it finds the axis, and the endpoints are then inverted back.
fn hue_block(mut texels: [[u8; 4]; 16]) -> Option<[u8; 8]> {
    // Red, green, blue, and their sum.
    let mut sum = IVec4::ZERO;
    let mut squares = IVec4::ZERO;
    for &[red, green, blue, _] in &texels {
        let color = IVec3::new(red.into(), green.into(), blue.into());
        let color = color.extend(color.element_sum());
        sum += color;
        squares += color * color;
    }
    let variance = squares - sum * sum / 16;
    let total = variance.truncate().element_sum();
    // The variance along grey is a third of the sum's. Above 2% of the total, the encoder finds the axis.
    if total < 256 || variance.w * 50 > total * 3 {
        return None;
    }
    let channel = variance.truncate().max_position();
    texels.iter_mut().for_each(|texel| texel[channel] = !texel[channel]);
    let mut block = [0; 8];
    compress_rgba8(CompressionVariant::BC1, texels.as_flattened(), &mut block, 4, 4, 16);
    let bits = u64::from_le_bytes(block);
    let [first, second] = [bits as u16, (bits >> 16) as u16].map(|color| color ^ [0xf800, 0x07e0, 0x001f][channel]);
    // The greater endpoint must come first, or the block has a transparent colour.
    let indices = match first.cmp(&second) {
        std::cmp::Ordering::Greater => bits >> 32,
        std::cmp::Ordering::Less => (bits >> 32) ^ 0x5555_5555,
        std::cmp::Ordering::Equal => 0,
    };
    Some((u64::from(first.max(second)) | u64::from(first.min(second)) << 16 | indices << 32).to_le_bytes())
}
