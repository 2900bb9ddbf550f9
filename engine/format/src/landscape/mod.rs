//! The ground and what grows on it: one landscape file, and a pyramid of tiles.

mod canopy;
mod crowns;
mod grid;
mod obstacle;
mod scatter;
mod tile;

use glam::{DVec2, UVec2};
use timberline_spatial::DAabb;

pub use canopy::{Canopy, CanopyTile, SparseTiles};
pub use crowns::Crowns;
pub use grid::{Grid, Node, PATCH_QUADS, TILE_QUADS, TILE_SAMPLES};
pub use obstacle::{Obstacle, Obstacles};
pub use scatter::{Growth, Scatter, Species};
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

/// What is known of a patch before its tile is loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Patch {
    /// The least and the greatest height within it, at full detail.
    pub heights_m: [f32; 2],
    /// At least how far its triangles stray from full detail, and at least [`Patch::ERROR_GROWTH`] times the error of
    /// each of its children.
    pub error_m: f32,
    /// A bit for each scatter that grows anywhere in it.
    pub grows: u64,
}

impl Patch {
    /// The least ratio of a patch's error to its children's. Over that range of error they morph from its shape to their own.
    pub const ERROR_GROWTH: f32 = 1.5;
}

/// Ground with a heightmap.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Terrain {
    /// Where its samples lie.
    pub grid: Grid,
    /// For each level from the finest, its tiles row by row from the south.
    pub tiles: Vec<Vec<FileRef>>,
    /// Patches in the same order.
    pub patches: Vec<Vec<Patch>>,
    /// For each tile of level 0, its file of [`Obstacles`], if anything grows on it and anything is placed there.
    pub obstacles: Vec<Option<FileRef>>,
}

impl Terrain {
    /// The file of a tile that the grid has.
    pub fn tile(&self, node: Node) -> FileRef {
        self.tiles[node.level as usize][self.grid.index(node, TILE_QUADS)]
    }

    /// A patch that the grid has.
    pub fn patch(&self, node: Node) -> Patch {
        self.patches[node.level as usize][self.grid.index(node, PATCH_QUADS)]
    }

    /// The box around the ground of a patch that the grid has.
    pub fn patch_bounds(&self, node: Node) -> DAabb {
        let [min, max] = self.grid.corners(node, PATCH_QUADS);
        let [low, high] = self.patch(node).heights_m;
        DAabb::new(min.extend(low.into()), max.extend(high.into()))
    }

    /// The nodes of a level, each `quads` wide, that a rectangle touches.
    pub fn nodes_within(&self, [min, max]: [DVec2; 2], level: u32, quads: u32) -> impl Iterator<Item = Node> + use<> {
        let [west_south, east_north] = self.grid.corners(self.grid.top_patch(), PATCH_QUADS);
        let touches = min.cmple(east_north).all() && max.cmpge(west_south).all();
        let [first, last] = [min, max].map(|corner| self.grid.quad_at(corner).0 / (quads << level));
        let rows = (first.y..=last.y).filter(move |_| touches);
        rows.flat_map(move |y| (first.x..=last.x).map(move |x| Node { level, at: UVec2::new(x, y) }))
    }

    fn is_whole(&self) -> bool {
        fn fills<T>(levels: &[Vec<T>], grid: &Grid, quads: u32, top: u32) -> bool {
            let expected = |level| grid.count(level, quads).element_product() as usize;
            levels.len() == top as usize + 1 && (0..).zip(levels).all(|(level, all)| all.len() == expected(level))
        }
        self.grid.is_sound()
            && fills(&self.tiles, &self.grid, TILE_QUADS, self.grid.top_tile_level())
            && self.obstacles.len() == self.tiles[0].len()
            && fills(&self.patches, &self.grid, PATCH_QUADS, self.grid.top_patch().level)
            && self.patches.iter().flatten().all(|Patch { heights_m: [low, high], error_m, .. }| {
                (high - low + error_m).is_finite() && low <= high && *error_m >= 0.0
            })
    }
}

/// The content of a landscape file.
#[derive(Clone, Debug, PartialEq)]
pub struct Landscape {
    /// Level ground at z = 0, to the horizon. If there is a `terrain` as well, it is level too, and carries forests.
    pub flat: bool,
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
    /// For the tiles that a road or the like lies on, the texture of how far their vertices sink to stay under it.
    pub sinks: SparseTiles<FileRef>,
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
        file.require(landscape.terrain.as_ref().is_none_or(Terrain::is_whole), "its tiles do not fill its grid")?;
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

    /// Every file that it names: tiles, textures and model sets.
    pub fn files(&self) -> impl Iterator<Item = FileRef> + '_ {
        let tiles = self
            .terrain
            .iter()
            .flat_map(|terrain| terrain.tiles.iter().flatten().chain(terrain.obstacles.iter().flatten()).copied());
        let textures = self.chains().flat_map(|chain| &chain.levels).map(|level| level.file);
        let maps = self.canopy.iter().flat_map(Canopy::files).chain(self.sinks.values().copied());
        tiles.chain(maps).chain(textures).chain([self.noise]).chain(self.models().map(|model| model.set))
    }
}
