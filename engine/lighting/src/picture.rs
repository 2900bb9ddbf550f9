//! Pictures in the host's memory.

/// What a still holds for each pixel. All but `Color` and `Luminance` are sampled at the pixel's centre, and show
/// the nearest surface, be it opaque, glass or water.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BufferKind {
    /// The finished picture, as sRGB.
    Color,
    /// Base colours, as sRGB. The sky is black.
    Albedo,
    /// Normals in world space, from -1 at 0 to 1 at 255. The sky is black.
    Normal,
    /// Metres along the view axis. The sky is infinite.
    Depth,
    /// GUIDs. Sky, ground and water are 0.
    Id,
    /// Red, green and blue in cd/m², before bloom and tone mapping.
    Luminance,
    /// The number of each surface's [`Class`](timberline_scene::Class).
    Class,
}

/// Pixels, row by row from the top.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Pixels {
    /// Four bytes each, of which alpha is 255.
    Rgba8(Vec<u8>),
    /// Of [`BufferKind::Depth`].
    Depth(Vec<f32>),
    /// Of [`BufferKind::Id`].
    Id(Vec<u64>),
    /// Of [`BufferKind::Luminance`].
    Luminance(Vec<[f32; 3]>),
    /// Of [`BufferKind::Class`].
    Class(Vec<u16>),
}

/// A picture that was read back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Picture {
    /// Width and height.
    pub size_px: [u32; 2],
    /// Its contents.
    pub pixels: Pixels,
}

impl Picture {
    /// Its bytes, if it holds colours, albedos or normals.
    pub fn rgba8(&self) -> Option<&[u8]> {
        if let Pixels::Rgba8(bytes) = &self.pixels { Some(bytes) } else { None }
    }

    /// Its distances, if it holds those.
    pub fn depths(&self) -> Option<&[f32]> {
        if let Pixels::Depth(depths) = &self.pixels { Some(depths) } else { None }
    }

    /// Its GUIDs, if it holds those.
    pub fn ids(&self) -> Option<&[u64]> {
        if let Pixels::Id(ids) = &self.pixels { Some(ids) } else { None }
    }

    /// Its classes, if it holds those.
    pub fn classes(&self) -> Option<&[u16]> {
        if let Pixels::Class(classes) = &self.pixels { Some(classes) } else { None }
    }

    /// Its luminances, if it holds those.
    pub fn luminances(&self) -> Option<&[[f32; 3]]> {
        if let Pixels::Luminance(luminances) = &self.pixels { Some(luminances) } else { None }
    }
}
