//! A level terrain with a forest on it, written with the format crate alone.

use glam::DVec2;
use timberline_format::landscape::*;
use timberline_format::{TextureChain, TextureLevel, encode_texture};
use timberline_scene::{Texture, TextureFormat};

use crate::fixture::{Fixture, NAMES, store};

/// What [`add_landscape`] makes. The terrain is 257 samples square, centred on the origin.
pub struct Land {
    pub spacing_m: f64,
    pub height_m: f32,
    /// The fixture's model that grows on it.
    pub species: u32,
    pub plants_per_m2: f32,
    /// For every tile, measured from the terrain's south-west corner.
    pub obstacles: Obstacles,
}

impl Land {
    pub fn new(spacing_m: f64, species: u32, plants_per_m2: f32) -> Self {
        Self { spacing_m, height_m: 0.0, species, plants_per_m2, obstacles: Obstacles::default() }
    }

    pub fn south_west(&self) -> DVec2 {
        DVec2::splat(-128.0 * self.spacing_m)
    }
}

pub fn add_landscape(fixture: &mut Fixture, land: &Land) {
    let folder = fixture.path();
    let grid = Grid { origin: land.south_west().into(), spacing_m: land.spacing_m, samples: [257; 2] };
    let samples = (TILE_SAMPLES * TILE_SAMPLES) as usize;
    let tile = |node: Node| {
        let tile = Tile {
            heights: vec![land.height_m; samples].into(),
            // Unlike every other tile's, so that each is a file of its own.
            surface: vec![node.level << 16 | node.at.x << 8 | node.at.y; samples].into(),
            growth: (node.level == 0).then(|| vec![Growth::new(1.0, 0.0, 1.0); samples].into()).into_iter().collect(),
            ..Tile::default()
        };
        store(folder, &tile.encode())
    };
    let patch = |node: Node| Patch { heights_m: [land.height_m; 2], error_m: node.level as f32, grows: 1 };
    let obstacles = (!land.obstacles.items.is_empty()).then(|| store(folder, &land.obstacles.encode()));
    let mut terrain = Terrain::new(grid, tile, patch);
    grid.nodes(0, TILE_QUADS).for_each(|node| terrain.root.get_mut(node).unwrap().obstacles = obstacles);

    let texture = Texture::new(TextureFormat::Rgba8, [4; 2], 1, vec![7_u32; 16].into()).unwrap();
    let noise = store(folder, &encode_texture(&texture));
    let chain = TextureChain { levels: vec![TextureLevel { file: noise, size_px: [4; 2] }] };
    let model = fixture.models[land.species as usize];
    let species = Species {
        name: NAMES[land.species as usize].to_owned(),
        model: model.model,
        share: 1.0,
        bounds: [model.bounds.min.into(), model.bounds.max.into()],
        margin_m: model.margin_m,
    };
    let scatter = Scatter {
        species: vec![species],
        peak_per_m2: land.plants_per_m2,
        altitude_m: [-1.0, 1.0],
        max_gradient: 1.0,
        clear: Vec::new(),
        seed: 1,
        range_m: None,
        plants: 0,
    };
    let landscape = Landscape {
        is_painted: false,
        flat: false,
        terrain: Some(terrain),
        materials: std::array::from_fn(|_| GroundMaterial {
            color: chain.clone(),
            normal: chain.clone(),
            repeat_m: 4.0,
        }),
        noise,
        snow_line_m: 1e4,
        scatters: vec![scatter],
        tree_height_m: 6.0,
        tree_side_ratio: 1.0,
        canopy: None,
        uprooted: Vec::new(),
    };
    fixture.settings.landscape = Some(store(folder, &landscape.encode()));
    fixture.settings.terrain_bounds = Some([land.south_west(), -land.south_west()].map(|it| it.extend(0.0).into()));
}
