//! A scene: each mesh node or instance is a placement.

use std::collections::{BTreeSet, HashMap};

use timberline_format::{Guids, moved_light};
use timberline_import::model::{Document, ModelFormat};

use super::anchoring::Anchoring;
use super::attributes::AttributeWriter;
use super::context::Sources;
use crate::bake::bake_scene;
use crate::cells::{Intake, Row};
use crate::config::SourceKind;
use crate::{Error, Result, limits};

/// Places a scene's nodes and lights, and returns its warnings.
pub(super) fn read(sources: &Sources, index: usize, intake: &mut Intake) -> Result<Vec<String>> {
    let source = &sources.config.sources[index];
    sources.reporter.stage("baking a scene", 0);
    let document = Document::open(&source.file, sources.inputs)?;
    let scene = document.scene();
    let up = source.up.unwrap_or(document.up());
    let anchoring = Anchoring::new(sources, source, &document)?;
    let names = scene.nodes.iter().flat_map(|node| &node.attributes).map(|attribute| &*attribute.name);
    let names: BTreeSet<&str> = names.collect();
    source.options.attributes.check(names.iter().copied()).map_err(|error| error.in_file(&source.file))?;
    let stored: BTreeSet<&str> = names.into_iter().filter(|name| source.options.attributes.includes(name)).collect();
    let mut attributes = AttributeWriter::new(sources.store, sources.attributes, index as u32);
    let mut baked = bake_scene(sources.store, &document, up, source.kind == SourceKind::Scene(ModelFormat::CityJson))?;

    let guids = Guids::new(&source.name);
    let layer = intake.layers.number(&source.layer)?;
    let row = |guid, node: usize| Row { layer, ..Row::new(guid, index as u16, node as u32 + 1) };
    let upright = up.to_world();
    // The meshes have been turned into the world's axes too.
    let to_file = upright.inverse();
    let first_model = intake.models.len() as u32;
    intake.models.extend(&baked.models);

    let mut rows = Vec::new();
    let mut uses = HashMap::new();
    for (node, model) in scene.nodes.iter().zip(&baked.node_models) {
        let Some(model) = *model else { continue };
        let name = node.name.clone().unwrap_or_else(|| (node.index + 1).to_string());
        let used = uses.entry(name.clone()).or_insert(0);
        let own: Vec<_> = node.attributes.iter().filter(|it| stored.contains(&*it.name)).cloned().collect();
        attributes.push(node.index as u32 + 1, &own)?;
        let bounds = timberline_spatial::DAabb::from(baked.models[model as usize].bounds);
        let located = |error: Error| error.at(format!("nodes[{}]", node.index)).in_file(&source.file);
        for transform in &node.transforms {
            let transform = upright * *transform * to_file;
            let transform = anchoring.around(transform.transform_point3(bounds.center())).map_err(located)? * transform;
            let reach = bounds.transformed(&transform);
            if reach.min.abs().max(reach.max.abs()).max_element() > limits::COORDINATE_M {
                let error = Error::new(format!("it reaches further than the limit of {:e} m", limits::COORDINATE_M));
                return Err(located(error));
            }
            let row = Row { model: first_model + model, ..row(guids.of_id(name.as_bytes(), *used), node.index) };
            rows.push(intake.with_transform(row, &transform));
            *used += 1;
            if rows.len() >= 1 << 16 {
                intake.add(&mut rows)?;
            }
        }
    }
    for light in &scene.lights {
        let guid = guids.of_id(format!("light {}", light.id).as_bytes(), 0);
        let to_world =
            anchoring.around(upright.transform_point3(light.position)).map_err(|error| error.in_file(&source.file))?
                * upright;
        rows.push(intake.light(row(guid, light.id as usize), moved_light(light, &to_world)));
    }
    intake.add(&mut rows)?;
    attributes.flush()?;
    if uses.is_empty() {
        baked.warnings.push(Error::new("the scene has no triangles").in_file(&source.file).to_warning());
    }
    Ok(baked.warnings)
}
