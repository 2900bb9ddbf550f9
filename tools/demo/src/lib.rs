//! Makes the built-in world, as ordinary source files: a mountain valley with a lake, forests and a village. It also
//! makes the models that maps and the mixed workload use, and the world that devices are checked with.
//!
//! Nothing here ships as data. Every model, texture and height comes from a seed.

#![forbid(unsafe_code)]

mod buildings;
mod cabin;
mod canvas;
mod erosion;
mod files;
mod glb;
mod hiker;
mod lanes;
mod mixed;
mod model;
mod plants;
mod probe;
mod random;
mod rocks;
mod street;
mod textures;
mod valley;
mod village;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use files::{named, save, write};
pub use mixed::MixedSources;
use model::Model;
pub use probe::Probe;
pub use street::StreetModel;
use valley::Valley;

const WORLD_TOML: &str = include_str!("world.toml");

type Maker = fn() -> Model;

const MODELS: [(&str, Maker); 16] = [
    ("spruce", plants::spruce),
    ("birch", plants::birch),
    ("maple", plants::maple),
    ("bush", plants::bush),
    ("grass", plants::grass),
    ("flowers", plants::flowers),
    ("boulder", rocks::boulder),
    ("stone", rocks::stone),
    ("chalet", buildings::chalet),
    ("farmhouse", buildings::farmhouse),
    ("barn", buildings::barn),
    ("church", buildings::church),
    ("lamp", buildings::lamp),
    ("cabin", cabin::shell),
    ("door", cabin::door),
    ("furniture", cabin::furniture),
];

/// Writes the world's sources into `folder`, over any files of the same names, and gives the path of its `world.toml`.
pub fn write_sources(folder: &Path) -> io::Result<PathBuf> {
    let (valley, assets) = rayon::join(Valley::new, || write_assets(&folder.join("models")));
    assets?;
    save(valley.heightmap(), &folder.join("heights.png"))?;
    save(valley.forest_mask(), &folder.join("forest.png"))?;
    let map = lanes::Map::new();
    write(&folder.join("streets.geojson"), map.geojson())?;
    write(&folder.join("village.csv"), village::buildings(&valley, &map))?;
    write(&folder.join("grounds.csv"), village::grounds(&valley, &map))?;
    write(&folder.join("cabin.csv"), village::CABIN)?;
    // world.toml is written last, so that a folder with a world.toml is whole.
    let manifest = folder.join("world.toml");
    write(&manifest, WORLD_TOML)?;
    Ok(manifest)
}

fn write_assets(folder: &Path) -> io::Result<()> {
    let textures = folder.join("textures");
    fs::create_dir_all(&textures).map_err(|error| named(&textures, error))?;
    textures::ALL.par_iter().try_for_each(|(name, draw)| save(draw(), &textures.join(format!("{name}.png"))))?;
    write(&folder.join("hiker.glb"), glb::encode("hiker", &[hiker::model()], Some(&hiker::rig())))?;
    MODELS
        .par_iter()
        .try_for_each(|(name, make)| write(&folder.join(format!("{name}.glb")), glb::encode(name, &[make()], None)))
}
