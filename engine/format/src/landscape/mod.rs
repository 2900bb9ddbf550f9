//! The ground and what grows on it: one landscape file, and a pyramid of tiles that is listed in pages.

mod canopy;
mod crowns;
mod grid;
mod obstacle;
mod page;
mod paging;
mod scatter;
mod terrain;
mod tile;

pub use canopy::{Canopy, CanopyTile};
pub use crowns::Crowns;
pub use grid::{Grid, Node, PATCH_QUADS, TILE_QUADS, TILE_SAMPLES};
pub use obstacle::{Obstacle, Obstacles};
pub use page::{Patch, TilePage, TileRecord};
pub use scatter::{Growth, Scatter, Species};
pub use terrain::{LoadedPages, Pyramid, Terrain};
pub use tile::{MAX_CANOPY_DEPTH, Tile};

use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileRef, ModelRef, TextureChain};

/// One of the four surfaces that the ground is blended from.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct GroundMaterial {
    /// Its colour.
    pub color: TextureChain,
    /// Its tangent-space normals.
    pub normal: TextureChain,
    /// The width at which both repeat.
    pub repeat_m: f32,
}

/// The content of a landscape file.
#[derive(Clone, Debug, PartialEq)]
pub struct Landscape {
    /// Level ground at z = 0, to the horizon. If there is a `terrain` as well, it is level too, and carries forests.
    pub flat: bool,
    /// The tiles' [`imagery`](Tile::imagery) is land cover from a map, in premultiplied colours that shading adds detail to.
    pub is_painted: bool,
    /// The tiles.
    pub terrain: Option<Terrain>,
    /// Grass, rock, soil and snow.
    pub materials: [GroundMaterial; 4],
    /// Four channels of repeating noise, which hide that the materials repeat.
    pub noise: FileRef,
    /// Snow lies above this height.
    pub snow_line_m: f32,
    /// Forests and ground cover, in the order of each tile's [`growth`](Tile::growth).
    pub scatters: Vec<Scatter>,
    /// The height of the forests' average tree, by whose size on screen they all thin out.
    pub tree_height_m: f32,
    /// That tree's area seen from the side, over its area seen from above.
    pub tree_side_ratio: f32,
    /// The GUIDs of the plants that edits have taken out, in order.
    pub uprooted: Vec<u64>,
    /// Its forests as a volume. With none, far forests are only shaded into the ground.
    pub canopy: Option<Canopy>,
}

impl Landscape {
    /// The most forests and ground covers together.
    pub const MAX_SCATTERS: usize = 64;

    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The landscape in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let landscape = Self::from_file(file)?;
        file.require(landscape.terrain.as_ref().is_none_or(Terrain::is_sound), "its tiles do not fit its grid")?;
        file.require(landscape.chains().all(|chain| !chain.levels.is_empty()), "a texture has no sizes")?;
        file.require(landscape.scatters.iter().all(Scatter::is_sound), "a forest's rules are out of range")?;
        file.require(landscape.scatters.len() <= Self::MAX_SCATTERS, "it has too many forests")?;
        file.require((0.0..1e4).contains(&landscape.tree_height_m), "its trees' height is out of range")?;
        let fits = |canopy: &Canopy| canopy.is_sound() && canopy.stands.len() <= landscape.scatters.len();
        file.require(landscape.canopy.as_ref().is_none_or(fits), "its canopy is out of range")?;
        Ok(landscape)
    }

    /// Each material's colour and then its normals.
    pub fn chains(&self) -> impl Iterator<Item = &TextureChain> {
        self.materials.iter().flat_map(|material| [&material.color, &material.normal])
    }

    /// The models that grow on it.
    pub fn models(&self) -> impl Iterator<Item = ModelRef> + '_ {
        self.scatters.iter().flat_map(|scatter| &scatter.species).map(|species| species.model)
    }

    /// Every file that it names: tiles and their pages, textures and model sets.
    pub fn files(&self) -> impl Iterator<Item = FileRef> + '_ {
        let tiles = self.terrain.iter().flat_map(|terrain| terrain.root.files());
        let textures = self.chains().flat_map(|chain| &chain.levels).map(|level| level.file);
        let maps = self.canopy.iter().map(|canopy| canopy.profiles).chain([self.noise]);
        tiles.chain(maps).chain(textures).chain(self.models().map(|model| model.set))
    }
}
