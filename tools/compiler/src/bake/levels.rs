//! A model's textures and levels of detail, and what makes it a tree.

use rustc_hash::FxHashSet;
use timberline_import::model::{Surface, bounds};
use timberline_scene::{AlphaMode, Sway};

use super::cards::Cards;
use super::level::Level;
use super::lod;
use super::pieces::PositionKey;
use super::texture::{BakedTexture, bake_surfaces};
use crate::error::bail;
use crate::output::Store;
use crate::{Result, limits};

const LEAF_TRANSLUCENCY: f32 = 0.4;

/// All the levels of a model. `sources[0]` is the full one, and any others are its author's. `shared` are the vertices
/// at which it meets other meshes.
pub(super) fn levels(
    store: &Store,
    sources: &[Vec<Surface>],
    tree: bool,
    shared: &FxHashSet<PositionKey>,
) -> Result<Vec<Level>> {
    if sources
        .iter()
        .any(|level| level.iter().map(|it| it.geometry.triangles()).sum::<usize>() > limits::PLAIN_TRIANGLES)
    {
        bail!(
            "a plant, or a model with a rig or its own levels, has more than the limit of {} triangles",
            limits::PLAIN_TRIANGLES
        );
    }
    let mut baked =
        sources.iter().map(|surfaces| bake_surfaces(store, surfaces.clone())).collect::<Result<Vec<_>>>()?;
    if tree {
        let top_m = bounds(&baked[0]).max.z.max(1e-3);
        baked.iter_mut().flatten().for_each(|surface| make_tree(surface, top_m));
    }
    Ok(if baked.len() > 1 { lod::authored(baked) } else { lod::generated(baked.remove(0), tree, shared) })
}

fn is_leaves(surface: &Surface<BakedTexture>) -> bool {
    surface.material.alpha != AlphaMode::Opaque || Cards::find(surface, true).is_some()
}

/// A tree's surfaces with their own pictures, and translucent where the baked ones are.
pub(super) fn with_leaves_marked(store: &Store, surfaces: &[Surface]) -> Result<Vec<Surface>> {
    let mark = |mut surface: Surface| {
        let leaves = bake_surfaces(store, vec![surface.clone()])?.iter().any(is_leaves);
        surface.material.translucency = if leaves { LEAF_TRANSLUCENCY } else { 0.0 };
        Ok(surface)
    };
    surfaces.iter().cloned().map(mark).collect()
}

fn make_tree(surface: &mut Surface<BakedTexture>, top_m: f32) {
    let leaves = is_leaves(surface);
    let material = &mut surface.material;
    material.sway = Some(Sway::new(top_m, top_m * 0.035, if leaves { (top_m * 0.006).min(0.08) } else { 0.0 }));
    material.color_variation = if leaves { 0.2 } else { 0.1 };
    material.translucency = if leaves { LEAF_TRANSLUCENCY } else { 0.0 };
}
