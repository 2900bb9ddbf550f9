//! Joins a file's scene into one model, with the size, axes and pivot that `world.toml` gives it.

use glam::{DAffine3, DVec3};
use timberline_import::model::{Document, Surface, bounds};
use timberline_spatial::DAabb;

use crate::config::{ModelShape, Pivot};
use crate::error::bail;
use crate::{Result, limits};

/// Beyond this from the origin, `f32` loses hundredths of a millimetre.
const FAR_M: f64 = 100.0;

/// The surfaces of each authored level in model space, and the transform that took them there from the file's scene.
pub(super) fn assemble(document: &Document, shape: ModelShape) -> Result<(Vec<Vec<Surface>>, DAffine3)> {
    let scene = document.scene();
    let to_world = shape.up.unwrap_or(document.up()).to_world();
    // Vertices are `f32`, so a model that is to be moved home anyway starts near there.
    let first = scene.nodes.iter().find_map(|node| node.transforms.first()).map(|it| it.translation);
    let start = first.filter(|start| shape.pivot != Pivot::Origin && start.length() > FAR_M).unwrap_or_default();
    let to_world = to_world * DAffine3::from_translation(-start);
    let mut levels = vec![Vec::new(); scene.nodes.iter().map(|node| node.lods.len()).max().unwrap_or(1).min(8)];
    for (level, surfaces) in levels.iter_mut().enumerate() {
        let mut triangles = 0;
        for node in &scene.nodes {
            for Surface { geometry, material } in document.surfaces(node, level.min(node.lods.len() - 1))? {
                triangles += geometry.triangles() * node.transforms.len();
                if triangles > limits::TRIANGLES {
                    bail!("the model has more than the limit of {} triangles", limits::TRIANGLES);
                }
                // The last copy is the geometry itself, so a scan is in memory once.
                let copies = std::iter::repeat_n(geometry, node.transforms.len()).zip(&node.transforms);
                let placed = copies.map(|(mut copy, transform)| {
                    copy.transform(&(to_world * *transform));
                    copy
                });
                let joined = placed.reduce(|mut all, copy| {
                    all.append(&copy);
                    all
                });
                surfaces.push(Surface { geometry: joined.unwrap_or_default(), material });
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
    let correction = DAffine3::from_scale(DVec3::splat(scale)) * DAffine3::from_translation(-pivot);
    for surface in levels.iter_mut().flatten() {
        surface.geometry.transform(&correction);
        let reach = DAabb::from(surface.geometry.bounds());
        if !reach.is_empty() && reach.min.abs().max(reach.max.abs()).max_element() > limits::COORDINATE_M {
            bail!("the model reaches further than the limit of {:e} m", limits::COORDINATE_M);
        }
    }
    Ok((levels, correction * to_world))
}
