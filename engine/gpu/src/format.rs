//! The size of texels.

use ash::vk::Format;

/// The edge of a format's blocks in texels, and a block's size in bytes. `None` for a format that cannot be copied
/// through this crate.
pub(crate) fn block(format: Format) -> Option<(u32, u64)> {
    // Core formats of one size have consecutive numbers.
    let classes = [
        (Format::R8_UNORM..=Format::R8_SRGB, 1, 1),
        (Format::R8G8_UNORM..=Format::R8G8_SRGB, 1, 2),
        (Format::R8G8B8A8_UNORM..=Format::A2B10G10R10_SINT_PACK32, 1, 4),
        (Format::R16_UNORM..=Format::R16_SFLOAT, 1, 2),
        (Format::R16G16_UNORM..=Format::R16G16_SFLOAT, 1, 4),
        (Format::R16G16B16A16_UNORM..=Format::R16G16B16A16_SFLOAT, 1, 8),
        (Format::R32_UINT..=Format::R32_SFLOAT, 1, 4),
        (Format::R32G32_UINT..=Format::R32G32_SFLOAT, 1, 8),
        (Format::R32G32B32A32_UINT..=Format::R32G32B32A32_SFLOAT, 1, 16),
        (Format::B10G11R11_UFLOAT_PACK32..=Format::E5B9G9R9_UFLOAT_PACK32, 1, 4),
        (Format::D16_UNORM..=Format::D16_UNORM, 1, 2),
        (Format::D32_SFLOAT..=Format::D32_SFLOAT, 1, 4),
        (Format::BC1_RGB_UNORM_BLOCK..=Format::BC1_RGBA_SRGB_BLOCK, 4, 8),
        (Format::BC2_UNORM_BLOCK..=Format::BC3_SRGB_BLOCK, 4, 16),
        (Format::BC4_UNORM_BLOCK..=Format::BC4_SNORM_BLOCK, 4, 8),
        (Format::BC5_UNORM_BLOCK..=Format::BC7_SRGB_BLOCK, 4, 16),
    ];
    classes.into_iter().find(|(formats, ..)| formats.contains(&format)).map(|(_, edge, bytes)| (edge, bytes))
}
