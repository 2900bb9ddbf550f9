//! An open model file, of any format.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use glam::DAffine3;

use super::cityjson::City;
use super::fbx::Fbx;
use super::gltf::{Gltf, Rigged};
use super::scene::{MeshNode, Scene};
use super::surface::Surface;
use super::tiles::Tileset;
use crate::axes::Up;
use crate::crs::Crs;
use crate::error::{Error, Result};
use crate::inputs::{Inputs, extension};

/// Says how to convert a model in a format that is not read.
pub fn refuse_other_formats(path: &Path) -> Result<()> {
    let extension = extension(path);
    if !matches!(extension.as_str(), "dae" | "stl" | "ply" | "3ds" | "blend" | "usd" | "usdz") {
        return Ok(());
    }
    let error = Error::new(format!(
        "{} files are not read; models must be glTF, OBJ, FBX or CityJSON",
        extension.to_uppercase()
    ));
    Err(error
        .in_file(path)
        .with_hint("convert it in Blender (File > Export > glTF 2.0), or with `assimp export MODEL model.glb`"))
}

/// A format that holds models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelFormat {
    /// glTF or GLB.
    Gltf,
    /// Wavefront OBJ, with its MTL files.
    Obj,
    /// FBX, binary or text.
    Fbx,
    /// CityJSON, whole or one feature a line.
    CityJson,
    /// The `tileset.json` of 3D Tiles 1.0 or 1.1.
    Tileset,
}

impl ModelFormat {
    /// By the file's extension and, where GeoJSON shares that, by its first lines.
    pub fn of(path: &Path) -> Option<Self> {
        let of_json = || {
            let mut start = Vec::new();
            let _ = Inputs::default().open_text(path).map(|text| text.take(1 << 16).read_to_end(&mut start));
            let has = |word: &str| memchr::memmem::find(&start, word.as_bytes()).is_some();
            let is_city = extension(&path.with_extension("")) == "city"
                || has("\"CityObjects\"")
                || has("\"CityJSON\"") && !has("\"Feature");
            let is_tileset = path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("tileset"))
                || has("\"geometricError\"") && !has("\"FeatureCollection\"");
            is_city.then_some(Self::CityJson).or(is_tileset.then_some(Self::Tileset))
        };
        match extension(path).as_str() {
            "gltf" | "glb" => Some(Self::Gltf),
            "obj" => Some(Self::Obj),
            "fbx" => Some(Self::Fbx),
            "cityjson" | "cityjsonl" => Some(Self::CityJson),
            "json" | "jsonl" => of_json(),
            _ => None,
        }
    }
}

enum Reader {
    Gltf(Box<Gltf>),
    Fbx(Fbx),
    City(City),
    Tiles(Box<Tileset>),
}

/// A model file, with the files that its default scene needs. Geometry is decoded only when it is asked for.
pub struct Document {
    path: PathBuf,
    reader: Reader,
    scene: Scene,
    hash: u128,
    warnings: Mutex<BTreeSet<String>>,
}

impl Document {
    /// Reads a file of any [`ModelFormat`]. One with an unknown name is taken for glTF.
    pub fn open(path: &Path, inputs: &Inputs) -> Result<Self> {
        refuse_other_formats(path)?;
        let mut warnings = BTreeSet::new();
        let opened = match ModelFormat::of(path).unwrap_or(ModelFormat::Gltf) {
            ModelFormat::Gltf => {
                Gltf::open(path, inputs).map(|(it, scene)| (it.hash(), Reader::Gltf(it.into()), scene))
            }
            ModelFormat::CityJson => {
                City::open(path, inputs, &mut warnings).map(|(it, scene)| (it.hash, Reader::City(it), scene))
            }
            ModelFormat::Tileset => {
                Tileset::open(path, inputs, &mut warnings).map(|(it, scene)| (it.hash, Reader::Tiles(it.into()), scene))
            }
            other => Fbx::open(path, other == ModelFormat::Obj, inputs, &mut warnings)
                .map(|(it, scene)| (it.hash, Reader::Fbx(it), scene)),
        };
        let (hash, reader, scene) = opened.map_err(|error| error.in_file(path))?;
        Ok(Self { path: path.to_owned(), reader, scene, hash, warnings: warnings.into() })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Of the contents of all the files that it uses, wherever they lie.
    pub fn hash(&self) -> u128 {
        self.hash
    }

    /// Its default scene.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The axis that points up in its scene, as far as the file shows.
    pub fn up(&self) -> Up {
        match &self.reader {
            Reader::Gltf(_) => Up::Y,
            Reader::Fbx(fbx) => fbx.up,
            Reader::City(_) | Reader::Tiles(_) => Up::Z,
        }
    }

    /// The system of its scene's coordinates, if the file names one.
    pub fn crs(&self) -> Result<Option<Crs>> {
        match &self.reader {
            Reader::City(city) => city.crs.clone().map_err(|error| error.in_file(&self.path)),
            Reader::Tiles(tiles) => Ok(tiles.crs()),
            _ => Ok(None),
        }
    }

    /// The surfaces of one of a node's levels of detail, in the node's space.
    pub fn surfaces(&self, node: &MeshNode, lod: usize) -> Result<Vec<Surface>> {
        let surfaces = match &self.reader {
            Reader::Gltf(gltf) => gltf.surfaces(node, lod),
            Reader::Fbx(fbx) => fbx.surfaces(node.lods[lod][0].0),
            Reader::City(city) => city.surfaces(node.lods[lod][0].0),
            Reader::Tiles(tiles) => tiles.surfaces(node.lods[lod][0].0),
        };
        surfaces.map_err(|error| error.in_file(&self.path))
    }

    /// Whether it has skins or animations that can be played.
    pub fn is_animated(&self) -> bool {
        matches!(&self.reader, Reader::Gltf(gltf) if gltf.is_animated())
    }

    /// The default scene as one skinned model. `to_model` turns, evenly scales and moves it.
    pub fn rigged(&self, to_model: &DAffine3) -> Result<Rigged> {
        let Reader::Gltf(gltf) = &self.reader else {
            return Err(Error::new("only glTF can be animated").in_file(&self.path));
        };
        gltf.rigged(to_model).map_err(|error| error.in_file(&self.path))
    }

    /// Adds a warning.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.lock().unwrap().insert(warning.into());
    }

    /// The warnings so far, sorted. They do not name the file, so they can be cached wherever it lies.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.lock().unwrap().clone();
        if let Reader::Gltf(gltf) = &self.reader {
            warnings.extend(gltf.warnings());
        }
        warnings.into_iter().collect()
    }
}
