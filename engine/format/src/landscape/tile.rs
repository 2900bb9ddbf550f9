//! Terrain tile files. Rows run from the south.

use glam::UVec2;
use rkyv::{Archive, Serialize};
use timberline_scene::{Bytes, Texture, TextureFormat};

use super::{Growth, TILE_SAMPLES};
use crate::blob::Blob;
use crate::texture::StoredTexture;
use crate::{CheckedFile, EncodedFile, Error, FileKind};

/// The optical depth of the densest canopy that a tile can hold.
pub const MAX_CANOPY_DEPTH: f32 = 6.0;

const SAMPLES: usize = (TILE_SAMPLES * TILE_SAMPLES) as usize;

#[derive(Archive, Serialize)]
struct TileFile<'a> {
    heights: Blob<'a>,
    surface: Blob<'a>,
    canopy: Blob<'a>,
    imagery: Option<StoredTexture<'a>>,
    growth: Vec<Blob<'a>>,
}

/// One tile. Each of its maps has a value for every sample, or is empty.
#[derive(Clone, Debug, Default)]
pub struct Tile {
    /// `f32` metres. Never empty.
    pub heights: Bytes,
    /// Four bytes: the normal's X and Y, the share of the sky that is seen, and how much is bare rock. Never empty.
    pub surface: Bytes,
    /// Four bytes: the forest's sRGB colour, and the square root of its optical depth from above over
    /// [`MAX_CANOPY_DEPTH`].
    pub canopy: Bytes,
    /// An aerial picture whose outermost texels are centred on the tile's edges.
    pub imagery: Option<Texture>,
    /// In a tile with none below it, a map of [`Growth`] for each scatter, up to the last that grows here.
    pub growth: Vec<Bytes>,
}

impl Tile {
    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        let file = TileFile {
            heights: Blob(&self.heights),
            surface: Blob(&self.surface),
            canopy: Blob(&self.canopy),
            imagery: self.imagery.as_ref().map(StoredTexture::from),
            growth: self.growth.iter().map(|map| Blob(map)).collect(),
        };
        EncodedFile::new(FileKind::Tile, &file)
    }

    /// The tile in a file, without a copy.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let stored = file.access::<ArchivedTileFile>()?;
        let tile = Self {
            heights: file.share(&stored.heights),
            surface: file.share(&stored.surface),
            canopy: file.share(&stored.canopy),
            imagery: stored.imagery.as_ref().map(|texture| texture.read(file)).transpose()?,
            growth: stored.growth.iter().map(|map| file.share(map)).collect(),
        };
        let whole = tile.heights.cast::<f32>().is_some_and(|heights| heights.len() == SAMPLES)
            && tile.surface.len() == SAMPLES * 4
            && [0, SAMPLES * 4].contains(&tile.canopy.len())
            && tile.growth.iter().all(|map| [0, SAMPLES * size_of::<Growth>()].contains(&map.len()));
        file.require(whole, "a map has the wrong size")?;
        file.require(tile.heights().iter().all(|height| height.is_finite()), "a height is not a number")?;
        Ok(tile)
    }

    /// The heights.
    pub fn heights(&self) -> &[f32] {
        self.heights.cast().unwrap_or_default()
    }

    /// How a scatter grows; empty where it does not.
    pub fn growth(&self, scatter: usize) -> &[Growth] {
        self.growth.get(scatter).and_then(Bytes::cast).unwrap_or_default()
    }

    /// A map's values at a quad's corners, in the order that [`Grid::interpolate`](super::Grid::interpolate) takes.
    #[inline]
    pub fn corners<T: Copy>(map: &[T], quad: UVec2) -> [T; 4] {
        let first = (quad.y * TILE_SAMPLES + quad.x) as usize;
        [0, 1, TILE_SAMPLES as usize, TILE_SAMPLES as usize + 1].map(|step| map[first + step])
    }

    /// Heights, surface, canopy and imagery, as textures.
    pub fn textures(&self) -> [Option<Texture>; 4] {
        let map = |format, data: &Bytes| Texture::new(format, [TILE_SAMPLES; 2], 1, data.clone());
        [
            map(TextureFormat::R32Float, &self.heights),
            map(TextureFormat::Rgba8, &self.surface),
            map(TextureFormat::Rgba8Srgb, &self.canopy),
            self.imagery.clone(),
        ]
    }
}
