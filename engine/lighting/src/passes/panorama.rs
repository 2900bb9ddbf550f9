//! Turning a user's sky into a texture with mips.

use glam::Vec3;
use half::f16;
use timberline_gpu::{Encoder, Image};

use crate::{PICTURE_FORMAT, Result};

const MAX_EDGE_PX: u32 = 4096;

/// Averages blocks of about two by two texels.
fn halve(texels: &[Vec3], [width, height]: [u32; 2]) -> (Vec<Vec3>, [u32; 2]) {
    let size = [width, height].map(|edge| (edge / 2).max(1));
    let mut sums = vec![glam::Vec4::ZERO; size[0] as usize * size[1] as usize];
    for (y, row) in (0..).zip(texels.chunks(width as usize)) {
        let start = (y * u64::from(size[1]) / u64::from(height) * u64::from(size[0])) as usize;
        for (x, texel) in (0..).zip(row) {
            sums[start + (x * u64::from(size[0]) / u64::from(width)) as usize] += texel.extend(1.0);
        }
    }
    (sums.iter().map(|sum| sum.truncate() / sum.w).collect(), size)
}

/// The texture, and what its texels were divided by to fit 16-bit floats.
pub(super) fn upload(encoder: &mut Encoder<'_>, texels: &[[f32; 3]], size_px: [u32; 2]) -> Result<(Image, f32)> {
    let sound = |value: f32| if value.is_finite() { value.clamp(0.0, 1e20) } else { 0.0 };
    let mut level = (texels.iter().map(|texel| Vec3::from(texel.map(sound))).collect::<Vec<_>>(), size_px);
    while level.1.iter().any(|&edge| edge > MAX_EDGE_PX) {
        level = halve(&level.0, level.1);
    }
    let brightest = level.0.iter().map(|texel| texel.max_element()).fold(1e-20, f32::max);
    let (scale, size_px) = (brightest / 32_768.0, level.1);
    let mut mips: Vec<Vec<[f16; 4]>> = Vec::new();
    loop {
        mips.push(level.0.iter().map(|texel| (texel / scale).extend(1.0).to_array().map(f16::from_f32)).collect());
        // Coarser mips would mix the poles into the equator.
        if level.1[1] < 16 {
            break;
        }
        level = halve(&level.0, level.1);
    }
    let mips: Vec<&[u8]> = mips.iter().map(|mip| bytemuck::cast_slice(mip)).collect();
    Ok((encoder.upload_image(PICTURE_FORMAT, size_px, &mips)?, scale))
}
