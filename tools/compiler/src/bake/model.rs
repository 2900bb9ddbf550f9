//! A model under `[models]`: a whole glTF file as one object.

use glam::{DAffine3, Vec3};
use serde::{Deserialize, Serialize};
use timberline_format::{FileRef, PaletteModel, moved_light};
use timberline_import::Inputs;
use timberline_import::model::Document;
use timberline_landscape::Crown;
use timberline_landscape::canopy::CrownViews;
use timberline_scene::{Class, Light};

use super::assemble::assemble;
use super::clusters::{self, Neighbours};
use super::levels::{levels, with_leaves_marked};
use super::pack::{Packed, Shape, pack};
use super::{imposter, rig};
use crate::config::{LightConfig, ModelConfig};
use crate::output::{Recipe, Store};
use crate::{Error, Result};

pub(crate) struct BakedModel {
    pub palette: PaletteModel,
    pub rig: Option<FileRef>,
    /// How it looks from afar, if that was asked for.
    pub crown: Option<(Crown, CrownViews)>,
    /// The lights of its file, in model space.
    pub lights: Vec<Light>,
    /// The light that `world.toml` gives it.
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

/// `is_plant` says that a forest or ground cover has the model, and `with_crown` that a forest does.
pub(crate) fn bake_model(
    store: &Store,
    inputs: &Inputs,
    config: &ModelConfig,
    is_plant: bool,
    with_crown: bool,
) -> Result<BakedModel> {
    let document = Document::open(&config.file, inputs)?;
    let assembled = || assemble(&document, config.shape).map_err(|error| error.in_file(&config.file));
    let class = config.shape.class.unwrap_or(match (with_crown, is_plant) {
        (false, true) => Class::COVER,
        _ if with_crown || config.shape.tree => Class::TREE,
        _ => Class::OBJECT,
    });
    let cached = store.cached(
        Recipe::new("model", (&config.name, config.shape, class, is_plant, document.hash())),
        |store| {
            let (mut sources, from_file) = assembled()?;
            sources.iter_mut().flatten().for_each(|surface| surface.material.class = class);
            let (name, shared) = (config.name.clone(), &Default::default());
            let shape = if sources.len() == 1 && !(is_plant || config.shape.tree || document.is_animated()) {
                clusters::shape(store, name, sources.remove(0), Neighbours { shared, at_sides: true })
            } else {
                levels(store, &sources, config.shape.tree, shared).map(|levels| Shape { name, levels, dense: None })
            };
            let mut shape = shape.map_err(|error| error.in_file(&config.file))?;
            if config.shape.tree {
                imposter::append(store, &with_leaves_marked(store, &sources[0])?, &mut shape.levels)?;
            }
            let packed = pack(store, &[shape])?[0];
            let rig = match document.is_animated() && !config.shape.tree {
                true => rig::bake_rig(store, &document, &config.name, &from_file)?,
                false => None,
            };
            Ok(Cached { packed, rig, from_file: from_file.to_cols_array(), warnings: document.warnings() })
        },
    )?;
    let crown = with_crown.then(|| {
        store.cached(Recipe::new("crown views", (config.shape, document.hash())), |store| {
            let source = assembled()?.0.swap_remove(0);
            let source = if config.shape.tree { with_leaves_marked(store, &source)? } else { source };
            let (Crown { color, top_m2, side_m2 }, views) = imposter::crown(&source)?;
            Ok(([color.x, color.y, color.z, top_m2, side_m2], views))
        })
    });
    let crown = crown.transpose()?.map(|([red, green, blue, top_m2, side_m2], views)| {
        (Crown { color: Vec3::new(red, green, blue), top_m2, side_m2 }, views)
    });
    let from_file = DAffine3::from_cols_array(&cached.from_file);
    Ok(BakedModel {
        palette: cached.packed.into(),
        rig: cached.rig,
        crown,
        lights: document.scene().lights.iter().map(|light| moved_light(light, &from_file)).collect(),
        lamp: config.light,
        warnings: cached.warnings.iter().map(|it| Error::new(it).in_file(&config.file).to_warning()).collect(),
    })
}
