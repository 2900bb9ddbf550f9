//! A model under `[models]`: a whole glTF file as one object.

use glam::{DAffine3, DMat3, DVec3};
use serde::{Deserialize, Serialize};
use timberline_format::{FileRef, PaletteModel};
use timberline_scene::{AlphaMode, Light, Sway};
use timberline_spatial::DAabb;

use super::cards::Cards;
use super::pack::Packed;
use super::texture::bake_surfaces;
use super::{BakedTexture, Level, Shape, Surface, bounds, lod, pack};
use crate::config::{LightConfig, ModelConfig, ModelShape, Pivot, Up};
use crate::error::bail;
use crate::gltf::{Document, Scene};
use crate::inputs::Inputs;
use crate::output::{Recipe, Store};
use crate::{Error, Result, limits};

pub(crate) struct BakedModel {
    pub palette: PaletteModel,
    pub rig: Option<FileRef>,
    /// Those of its file, in model space.
    pub lights: Vec<Light>,
    /// That of `world.toml`.
    pub lamp: Option<LightConfig>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Cached {
    packed: Packed,
    rig: Option<FileRef>,
    from_file: [f64; 12],
    warnings: Vec<String>,
}

impl Up {
    /// From a file with this axis up to the world's axes.
    pub fn to_world(self) -> DAffine3 {
        match self {
            Self::Y => DAffine3::from_mat3(DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y)),
            Self::Z => DAffine3::IDENTITY,
        }
    }
}

pub(super) fn located(document: &Document, warnings: &[String]) -> Vec<String> {
    warnings.iter().map(|warning| Error::new(warning).in_file(&document.path).to_warning()).collect()
}

pub(crate) fn bake_model(store: &Store, inputs: &Inputs, config: &ModelConfig) -> Result<BakedModel> {
    let document = Document::open(&config.file, inputs)?;
    let scene = document.scene()?;
    let cached = store.cached(Recipe::new("model", (&config.name, config.shape, document.hash)), |store| {
        let (sources, from_file) =
            import(&document, &scene, config.shape).map_err(|error| error.in_file(&config.file))?;
        let mut levels = levels(store, &sources, config.shape.tree)?;
        if config.shape.tree {
            super::imposter::append(store, &with_leaves_marked(store, &sources[0])?, &mut levels)?;
        }
        let packed = pack(store, &[Shape { name: config.name.clone(), levels }])?[0];
        let rig = match document.is_animated() && !config.shape.tree {
            true => super::rig::bake_rig(store, (&document, &scene), &config.name, &from_file)?,
            false => None,
        };
        Ok(Cached { packed, rig, from_file: from_file.to_cols_array(), warnings: document.warnings() })
    })?;
    let from_file = DAffine3::from_cols_array(&cached.from_file);
    Ok(BakedModel {
        palette: cached.packed.into(),
        rig: cached.rig,
        lights: scene.lights.iter().map(|light| crate::cells::moved_light(light, &from_file)).collect(),
        lamp: config.light,
        warnings: located(&document, &cached.warnings),
    })
}

/// The surfaces of each authored level in model space, and the transform that took them there from the file's scene.
pub(super) fn import(document: &Document, scene: &Scene, shape: ModelShape) -> Result<(Vec<Vec<Surface>>, DAffine3)> {
    let mut levels = vec![Vec::new(); scene.nodes.iter().map(|node| node.lods.len()).max().unwrap_or(1).min(8)];
    for (level, surfaces) in levels.iter_mut().enumerate() {
        let mut triangles = 0;
        for node in &scene.nodes {
            for Surface { geometry, material } in document.surfaces(node, level.min(node.lods.len() - 1))? {
                triangles += geometry.triangles() * node.transforms.len();
                if triangles > limits::TRIANGLES {
                    bail!("the model has more than the limit of {} triangles", limits::TRIANGLES);
                }
                let mut all = Surface { geometry: Default::default(), material };
                for transform in &node.transforms {
                    let mut copy = geometry.clone();
                    copy.transform(&(shape.up.to_world() * *transform));
                    all.geometry.append(&copy);
                }
                surfaces.push(all);
            }
        }
    }
    let extent = DAabb::from(bounds(&levels[0]));
    if extent.is_empty() {
        bail!("the model has no triangles");
    }
    let scale = match shape.height_m {
        Some(_) if extent.size().z <= 0.0 => bail!("the model is flat, so it cannot be scaled to a `height`"),
        Some(height_m) => height_m / extent.size().z,
        None => shape.scale,
    };
    let pivot = match shape.pivot {
        Pivot::Origin => DVec3::ZERO,
        Pivot::Base => extent.center().with_z(extent.min.z),
        Pivot::Center => extent.center(),
    };
    let mend = DAffine3::from_scale(DVec3::splat(scale)) * DAffine3::from_translation(-pivot);
    for surface in levels.iter_mut().flatten() {
        surface.geometry.transform(&mend);
        let reach = DAabb::from(surface.geometry.bounds());
        if !reach.is_empty() && reach.min.abs().max(reach.max.abs()).max_element() > limits::COORDINATE_M {
            bail!("the model reaches further than the limit of {:e} m", limits::COORDINATE_M);
        }
    }
    Ok((levels, mend * shape.up.to_world()))
}

/// All the levels of a model. `sources[0]` is the full one, and any others are its author's.
pub(super) fn levels(store: &Store, sources: &[Vec<Surface>], tree: bool) -> Result<Vec<Level>> {
    let mut baked =
        sources.iter().map(|surfaces| bake_surfaces(store, surfaces.clone())).collect::<Result<Vec<_>>>()?;
    if tree {
        let top_m = bounds(&baked[0]).max.z.max(1e-3);
        baked.iter_mut().flatten().for_each(|surface| make_tree(surface, top_m));
    }
    Ok(if baked.len() > 1 { lod::authored(baked) } else { lod::generated(baked.remove(0), tree) })
}

fn is_leaves(surface: &Surface<BakedTexture>) -> bool {
    surface.material.alpha != AlphaMode::Opaque || Cards::find(surface, true).is_some()
}

/// A tree's surfaces with their own pictures, and translucent where the baked ones are.
fn with_leaves_marked(store: &Store, surfaces: &[Surface]) -> Result<Vec<Surface>> {
    let mark = |mut surface: Surface| {
        surface.material.translucency = bake_surfaces(store, vec![surface.clone()])?.iter().any(is_leaves).into();
        Ok(surface)
    };
    surfaces.iter().cloned().map(mark).collect()
}

fn make_tree(surface: &mut Surface<BakedTexture>, top_m: f32) {
    let leaves = is_leaves(surface);
    let material = &mut surface.material;
    material.sway = Some(Sway::new(top_m, top_m * 0.035, if leaves { (top_m * 0.006).min(0.08) } else { 0.0 }));
    material.color_variation = if leaves { 0.2 } else { 0.1 };
    material.translucency = if leaves { 0.4 } else { 0.0 };
}
