//! The models and the ground of the mixed workload for benchmarks, as ordinary source files.

use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use glam::{DVec2, Vec3};
use image::{ImageBuffer, Luma};
use rayon::prelude::*;

use crate::files::{named, save, write};
use crate::model::{Material, Model};
use crate::random::Random;
use crate::{glb, plants, rocks, textures};

const MATERIALS: u32 = 200;

/// The quads along each edge of a solid's six sides, for each LOD: 2,028, 588, 192 and 48 triangles.
const LOD_QUADS: [u32; 4] = [13, 7, 4, 2];

const TREES: [fn(u32) -> Model; MixedSources::TREES as usize] = [
    plants::spruce_from,
    plants::birch_from,
    plants::maple_from,
    plants::spruce_from,
    plants::birch_from,
    plants::maple_from,
    plants::spruce_from,
    plants::maple_from,
];
const TREE_TEXTURES: [&str; 5] = ["needles", "birch_leaves", "maple_leaves", "bark", "birch_bark"];

/// The ground's samples are this far apart, unless that would take more than [`MOST_QUADS`] along an edge.
const SPACING_M: f64 = 16.0;
const MOST_QUADS: f64 = 2048.0;

static TEXTURE_NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..MATERIALS).map(|number| format!("solid{number:03}")).collect());

/// What to make.
pub struct MixedSources {
    /// How many solid models. They share 200 textured materials.
    pub solids: u32,
    /// The edge of the ground, which is a square around the origin.
    pub side_m: f64,
    /// The height of the ground at a point.
    pub height: fn(DVec2) -> f64,
    /// No height is farther from 0 than this.
    pub relief_m: f64,
}

impl MixedSources {
    /// How many kinds of tree there are.
    pub const TREES: u32 = 8;

    /// Writes the sources into `folder`, and gives the path of their `world.toml`. It places nothing. In the order of
    /// their names, the models are the solids and then the trees. Each is about a metre in size.
    pub fn write(&self, folder: &Path) -> io::Result<PathBuf> {
        let pictures = folder.join("textures");
        fs::create_dir_all(&pictures).map_err(|error| named(&pictures, error))?;
        let save_texture = |name: &str, image| save(image, &pictures.join(format!("{name}.png")));
        let of_trees = textures::ALL.par_iter().filter(|(name, _)| TREE_TEXTURES.contains(name));
        of_trees.try_for_each(|(name, draw)| save_texture(name, draw()))?;
        let of_solids = (0..MATERIALS.min(self.solids)).into_par_iter();
        of_solids.try_for_each(|number| save_texture(&TEXTURE_NAMES[number as usize], textures::speckled(number)))?;

        let save_model = |name: String, lods: &[Model], keys: &str| {
            write(&folder.join(format!("{name}.glb")), glb::encode(&name, lods, None))?;
            Ok(format!("{name} = {{ file = \"{name}.glb\"{keys} }}\n"))
        };
        let solids = (0..self.solids).into_par_iter();
        let solids = solids.map(|number| save_model(format!("solid{number:05}"), &solid(number), ""));
        let trees = (0..Self::TREES).into_par_iter().map(|number| {
            save_model(format!("tree{number}"), &[TREES[number as usize](100 + number)], ", tree = true, height = 1")
        });
        let models: String = solids.chain(trees).collect::<io::Result<_>>()?;

        let mut text = format!("[environment]\nsun = {{ azimuth = 225, elevation = 35 }}\n\n[models]\n{models}\n");
        let spacing_m = self.write_heightmap(&folder.join("heights.png"))?;
        let relief_m = self.relief_m;
        let _ = writeln!(text, "[terrain]\nheightmap = \"heights.png\"\nspacing = {spacing_m}");
        let _ = writeln!(text, "heights = [-{relief_m}, {relief_m}]");
        let manifest = folder.join("world.toml");
        write(&manifest, text)?;
        Ok(manifest)
    }

    /// Gives the distance between its samples.
    fn write_heightmap(&self, path: &Path) -> io::Result<f64> {
        let spacing_m = (self.side_m / MOST_QUADS).ceil().max(SPACING_M);
        let quads = (self.side_m / spacing_m).ceil().max(1.0);
        let heights = ImageBuffer::from_fn(quads as u32 + 1, quads as u32 + 1, |column, row| {
            let position = DVec2::new(f64::from(column) - quads / 2.0, quads / 2.0 - f64::from(row)) * spacing_m;
            Luma([(((self.height)(position) / self.relief_m + 1.0) / 2.0 * 65535.0).round() as u16])
        });
        save(heights, path)?;
        Ok(spacing_m)
    }
}

/// A rock with proportions of its own, at each LOD.
fn solid(number: u32) -> [Model; 4] {
    let mut random = Random::new(1000 + number);
    let radii = Vec3::new(0.55, random.between(0.4, 0.55), random.between(0.45, 0.75));
    let texture = Material::textured(&TEXTURE_NAMES[(number % MATERIALS) as usize]);
    LOD_QUADS.map(|quads| rocks::rock(1000 + number, radii, quads, texture, 0.5))
}
