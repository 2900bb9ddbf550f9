//! The models that the built-in style of maps names. Each stands on the origin, and its front faces +Y.

use std::io;
use std::path::{Path, PathBuf};

use glam::{Vec3, vec3};
use rayon::prelude::*;

use crate::files::{named, save, write};
use crate::model::{Material, Model, Part};
use crate::{glb, plants, textures};

const IRON: Vec3 = vec3(0.05, 0.055, 0.06);
const WOOD: Vec3 = vec3(0.25, 0.13, 0.06);
const METAL: Material = Material { roughness: 0.5, ..Material::PLAIN };

/// One of the built-in models of maps.
#[derive(Clone, Copy)]
pub struct StreetModel {
    /// What a style calls it.
    pub name: &'static str,
    /// It sways, and gets an imposter.
    pub is_plant: bool,
    /// Where its light is, and its lumens.
    pub lamp: Option<(Vec3, f32)>,
    make: fn() -> Model,
}

const fn model(name: &'static str, is_plant: bool, make: fn() -> Model) -> StreetModel {
    StreetModel { name, is_plant, lamp: None, make }
}

const ALL: [StreetModel; 9] = [
    model("broadleaf", true, broadleaf),
    model("conifer", true, plants::spruce),
    model("shrub", true, plants::bush),
    model("tuft", true, plants::grass),
    StreetModel { lamp: Some((vec3(0.0, 1.05, 6.25), 9000.0)), ..model("street_lamp", false, street_lamp) },
    model("bench", false, bench),
    model("bin", false, bin),
    model("bollard", false, bollard),
    model("bus_stop", false, bus_stop),
];

impl StreetModel {
    /// The linear colour of a lamp's light.
    pub const LAMP_COLOR: Vec3 = vec3(1.0, 0.74, 0.46);

    /// The names of all of them.
    pub fn names<'a>() -> impl Iterator<Item = &'a str> + Clone {
        ALL.iter().map(|model| model.name)
    }

    /// Writes those that are `wanted` into a folder, with their textures, and gives each with its file.
    pub fn write(folder: &Path, wanted: impl Fn(&str) -> bool) -> io::Result<Vec<(Self, PathBuf)>> {
        let models: Vec<_> = ALL.into_iter().filter(|model| wanted(model.name)).map(|it| (it, (it.make)())).collect();
        let is_used =
            |name: &str| models.iter().flat_map(|(_, parts)| parts).any(|part| part.material.texture == Some(name));
        let used: Vec<_> =
            textures::ALL.into_iter().chain([textures::SUMMER_LEAVES]).filter(|(name, _)| is_used(name)).collect();
        let pictures = folder.join("textures");
        std::fs::create_dir_all(&pictures).map_err(|error| named(&pictures, error))?;
        used.par_iter().try_for_each(|(name, draw)| save(draw(), &pictures.join(format!("{name}.png"))))?;
        let written = models.into_iter().map(|(model, parts)| {
            let file = folder.join(format!("{}.glb", model.name));
            write(&file, glb::encode(model.name, &[parts], None)).map(|()| (model, file))
        });
        written.collect()
    }
}

fn broadleaf() -> Model {
    let mut tree = plants::maple();
    let leaves = tree.iter_mut().filter(|part| part.material.cut_out);
    leaves.for_each(|part| part.material.texture = Some(textures::SUMMER_LEAVES.0));
    tree
}

/// A round post, from under the ground up through some heights with their radii.
fn post(shape: &[(f32, f32)], color: Vec3) -> Part {
    let mut part = Part::new(METAL);
    let path = [(-0.5, shape[0].1)].into_iter().chain(shape.iter().copied());
    part.tube(&Vec::from_iter(path.map(|(z, radius)| (Vec3::Z * z, radius))), 8, color);
    part
}

fn street_lamp() -> Model {
    let mut iron = post(&[(1.0, 0.09), (1.1, 0.06), (6.1, 0.04)], IRON);
    iron.tube(&[(vec3(0.0, 0.0, 6.05), 0.04), (vec3(0.0, 0.2, 6.45), 0.035), (vec3(0.0, 0.85, 6.52), 0.03)], 6, IRON);
    iron.block(vec3(0.0, 1.05, 6.45), vec3(0.28, 0.6, 0.12), IRON);
    let mut glow = Part::new(Material { emissive: StreetModel::LAMP_COLOR, ..Material::PLAIN });
    glow.block(vec3(0.0, 1.08, 6.38), vec3(0.2, 0.44, 0.07), Vec3::splat(0.7));
    vec![iron, glow]
}

fn bench() -> Model {
    let mut part = Part::new(Material::PLAIN);
    for x in [-0.72, 0.72] {
        part.block(vec3(x, 0.0, -0.3), vec3(0.06, 0.44, 0.72), IRON);
        part.block(vec3(x, -0.25, 0.3), vec3(0.06, 0.05, 0.56), IRON);
    }
    [-0.15, 0.0, 0.15].into_iter().for_each(|y| part.block(vec3(0.0, y, 0.42), vec3(1.8, 0.125, 0.04), WOOD));
    [0.56, 0.73].into_iter().for_each(|z| part.block(vec3(0.0, -0.21, z), vec3(1.8, 0.035, 0.13), WOOD));
    vec![part]
}

fn bin() -> Model {
    vec![post(&[(0.15, 0.17), (0.85, 0.22), (0.9, 0.2), (0.92, 0.0)], vec3(0.04, 0.08, 0.055))]
}

fn bollard() -> Model {
    vec![post(&[(0.8, 0.065), (0.84, 0.08), (0.92, 0.06), (0.95, 0.0)], IRON)]
}

fn bus_stop() -> Model {
    let mut part = post(&[(2.9, 0.035), (2.91, 0.0)], Vec3::splat(0.35));
    part.block(vec3(0.0, 0.26, 2.35), vec3(0.03, 0.45, 0.5), vec3(0.03, 0.15, 0.5));
    part.block(vec3(0.0, 0.0, 1.3), vec3(0.1, 0.32, 0.55), Vec3::splat(0.7));
    vec![part]
}
