//! The node hierarchy, flattened.

use std::collections::{BTreeSet, HashMap, hash_map};

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3};
use timberline_scene::{Light, Spot};

use super::accessor::floats;
use super::container::Container;
use super::schema::{self, Attributes, Entry, Id, Node, Skin, fault};
use crate::error::Result;
use crate::limits;
use crate::model::scene::{MeshNode, Scene};

/// The coarser levels of one node that are read.
const MAX_LEVELS: usize = 16;

/// What is made of `MSFT_lod`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Levels {
    /// A node and all below it are one mesh, which each level replaces as a whole.
    Authored,
    /// The coarser levels are left out, and every node stays apart, so that each can move.
    Finest,
}

pub(super) fn unit_rotation(rotation: Option<[f64; 4]>) -> DQuat {
    DQuat::from_vec4(rotation.map_or(DVec4::W, DVec4::from).normalize_or(DVec4::W))
}

pub(super) fn local_transform(node: &Node) -> DAffine3 {
    match node.matrix.map(|matrix| DMat4::from_cols_array(&matrix)).filter(|matrix| *matrix != DMat4::IDENTITY) {
        Some(matrix) => DAffine3::from_mat4(matrix),
        None => DAffine3::from_scale_rotation_translation(
            node.scale.map_or(DVec3::ONE, |it| it.0),
            unit_rotation(node.rotation),
            node.translation.map_or(DVec3::ZERO, |it| it.0),
        ),
    }
}

/// The nodes of a file, with what ties them together.
pub(super) struct Hierarchy {
    pub nodes: Vec<Entry<Node>>,
    pub children: Vec<Vec<usize>>,
    pub is_root: Vec<bool>,
    /// Into the scene's space, by way of each node's first parent.
    pub global: Vec<DAffine3>,
}

impl Hierarchy {
    pub fn read(file: &Container) -> Result<Self> {
        let nodes = file.json.all::<Node>().collect::<Result<Vec<_>>>()?;
        let mut parents = vec![None; nodes.len()];
        let mut children = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            for &child in &node.children {
                let child = file.json.index(child, format_args!("{node}.children"))?;
                match parents[child].replace(index) {
                    None => children[index].push(child),
                    Some(other) if other == index => {}
                    Some(other) => {
                        let cause = format!("nodes[{child}] is also a child of nodes[{other}]");
                        return Err(fault(node, format!("{cause}: the nodes form a cycle, or share a child")));
                    }
                }
            }
        }
        let is_root: Vec<_> = parents.iter().map(Option::is_none).collect();
        let mut global = vec![None; nodes.len()];
        let mut stack: Vec<_> = (0..nodes.len()).filter(|&node| is_root[node]).map(|node| (node, 1)).collect();
        while let Some((index, depth)) = stack.pop() {
            if depth > limits::NODE_DEPTH {
                return Err(fault(
                    &nodes[index],
                    format!("nodes nest deeper than the limit of {}", limits::NODE_DEPTH),
                ));
            }
            let parent = parents[index].and_then(|parent| global[parent]).unwrap_or(DAffine3::IDENTITY);
            global[index] = Some(parent * local_transform(&nodes[index]));
            stack.extend(children[index].iter().map(|&child| (child, depth + 1)));
        }
        if let Some(unreached) = global.iter().position(Option::is_none) {
            return Err(fault(
                &nodes[unreached],
                "the nodes form a cycle: this one or one above it is its own ancestor",
            ));
        }
        Ok(Self { nodes, children, is_root, global: global.into_iter().flatten().collect() })
    }

    /// `roots` and all below them, each once, in the order of the file.
    fn below(&self, mut roots: Vec<usize>) -> Vec<usize> {
        let mut found = BTreeSet::new();
        while let Some(node) = roots.pop() {
            if found.insert(node) {
                roots.extend(&self.children[node]);
            }
        }
        found.into_iter().collect()
    }

    /// The meshes of a node and of the rigid nodes below it, each with its node and its transform into the first's parent.
    fn meshes_below(&self, file: &Container, root: usize) -> Result<Vec<(usize, usize, DAffine3)>> {
        let mut meshes = Vec::new();
        let mut pending = vec![(root, local_transform(&self.nodes[root]))];
        while let Some((index, transform)) = pending.pop() {
            let node = &self.nodes[index];
            let is_rigid = node.skin.is_none()
                && node.extensions.instancing.attributes.is_none()
                && node.extensions.lod.ids.is_empty();
            if index == root || is_rigid {
                let mesh = node.mesh.map(|id| file.json.index(id, format_args!("{node}.mesh"))).transpose()?;
                meshes.extend(mesh.map(|mesh| (index, mesh, transform)));
                pending.extend(
                    self.children[index]
                        .iter()
                        .rev()
                        .map(|&child| (child, transform * local_transform(&self.nodes[child]))),
                );
            }
        }
        Ok(meshes)
    }
}

/// The default scene.
pub(super) fn read(file: &Container, levels: Levels) -> Result<Scene> {
    let json = &file.json;
    let hierarchy = Hierarchy::read(file)?;
    let indices = |ids: &[Id<Node>], referrer: &dyn std::fmt::Display| {
        ids.iter().map(|&id| json.index(id, referrer)).collect::<Result<Vec<_>>>()
    };
    let coarser = hierarchy.nodes.iter().map(|node| indices(&node.extensions.lod.ids, node));
    let coarser = coarser.collect::<Result<Vec<_>>>()?;
    let roots = if json.len::<schema::Scene>() == 0 {
        (0..hierarchy.nodes.len()).filter(|&node| hierarchy.is_root[node]).collect()
    } else {
        let chosen = json.get(json.root()?.scene.unwrap_or(Id::new(0)), "scene")?;
        indices(&chosen.nodes, &chosen)?
    };
    let lod_nodes = hierarchy.below(coarser.concat());

    let mut scene = Scene::default();
    let mut placements = 0;
    let mut meshes = HashMap::new();
    let shown: Vec<usize> =
        hierarchy.below(roots).into_iter().filter(|node| lod_nodes.binary_search(node).is_err()).collect();
    let has_levels = |index: usize| {
        levels == Levels::Authored
            && !coarser[index].is_empty()
            && local_transform(&hierarchy.nodes[index]).inverse().is_finite()
    };
    let mut absorbed = BTreeSet::new();
    for &index in shown.iter().filter(|&&index| has_levels(index)) {
        absorbed.extend(
            hierarchy.meshes_below(file, index)?.into_iter().map(|(node, ..)| node).filter(|&node| node != index),
        );
    }
    for index in shown {
        let node = &hierarchy.nodes[index];
        let global = hierarchy.global[index];
        if let Some(extension) = &node.extensions.light {
            scene.lights.extend(light(file, extension.light, node, &global)?);
        }
        let own =
            node.mesh.filter(|_| !absorbed.contains(&index)).map(|id| json.index(id, format_args!("{node}.mesh")));
        let mut lods = vec![Vec::from_iter(own.transpose()?.map(|mesh| (mesh, DAffine3::IDENTITY)))];
        if has_levels(index) {
            let to_node = local_transform(node).inverse();
            let placed = |(owner, mesh, to_parent)| {
                (mesh, if owner == index { DAffine3::IDENTITY } else { to_node * to_parent })
            };
            let level = |root| Ok(hierarchy.meshes_below(file, root)?.into_iter().map(placed).collect::<Vec<_>>());
            lods = [index]
                .iter()
                .chain(coarser[index].iter().take(MAX_LEVELS))
                .copied()
                .map(level)
                .collect::<Result<_>>()?;
            lods.retain(|level| !level.is_empty());
        }
        let Some(&(first, _)) = lods.first().and_then(|level| level.first()) else { continue };
        let mesh = match meshes.entry(first) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => new.insert(json.get(Id::<schema::Mesh>::new(first), node)?),
        };
        // From the skin's bind pose to the pose that the nodes are saved in, in the scene's space.
        let posed = |(joint, inverse): (usize, DAffine3)| hierarchy.global[joint] * inverse;
        let joints =
            node.skin.map(|id| skin(file, id, node)).transpose()?.map(|it| it.into_iter().map(posed).collect());
        let to_scene = if joints.is_some() { DAffine3::IDENTITY } else { global };
        let transforms = match &node.extensions.instancing.attributes {
            Some(attributes) => instances(file, node, attributes, &to_scene, limits::SCENE_PLACEMENTS - placements)?,
            None => vec![to_scene],
        };
        placements = (placements + transforms.len()).min(limits::SCENE_PLACEMENTS);
        let within = |number: &f64| number.abs() <= limits::COORDINATE_M;
        if !transforms.iter().all(|transform| transform.to_cols_array().iter().all(within)) {
            return Err(fault(node, format!("its transform is not within ±{:e}", limits::COORDINATE_M)));
        }
        scene.nodes.push(MeshNode {
            index,
            name: node.name.clone(),
            mesh_name: mesh.name.clone().unwrap_or_else(|| format!("mesh{}", mesh.index)),
            lods,
            transforms,
            attributes: Vec::new(),
            weights: node.weights.as_ref().unwrap_or(&mesh.weights).clone(),
            is_mirrored: global.matrix3.determinant() < 0.0,
            joints,
        });
    }
    Ok(scene)
}

fn instances(
    file: &Container,
    node: &Entry<Node>,
    attributes: &Attributes,
    to_scene: &DAffine3,
    max_count: usize,
) -> Result<Vec<DAffine3>> {
    let path = format_args!("{node}.extensions.EXT_mesh_gpu_instancing");
    let read = |name: &str| attributes.get(name).map(|&id| floats(file, id, path, name == "ROTATION")).transpose();
    let parts = [read("SCALE")?, read("ROTATION")?, read("TRANSLATION")?];
    let count = parts.iter().flatten().map(|part| part.len()).min().unwrap_or(1);
    if parts.iter().flatten().any(|part| part.len() != count) {
        return Err(fault(path, "the attributes differ in length"));
    } else if count > 1000 + 16 * file.buffer_bytes() {
        return Err(fault(path, format!("the file is too small to hold {count} instances")));
    } else if count > max_count {
        return Err(fault(path, format!("the scene is over the limit of {} placements", limits::SCENE_PLACEMENTS)));
    }
    let instance = |index| {
        let part = |part: usize, rest: [f32; 4]| {
            DVec4::from(parts[part].as_ref().map_or(rest, |all| all.get(index, rest)).map(f64::from))
        };
        let scale = part(0, [1.0; 4]).truncate();
        let rotation = unit_rotation(Some(part(1, [0.0, 0.0, 0.0, 1.0]).into()));
        *to_scene * DAffine3::from_scale_rotation_translation(scale, rotation, part(2, [0.0; 4]).truncate())
    };
    Ok((0..count).map(instance).collect())
}

/// The node and the inverse bind matrix of each of a skin's joints.
pub(super) fn skin(file: &Container, id: Id<Skin>, node: &Entry<Node>) -> Result<Vec<(usize, DAffine3)>> {
    let skin = file.json.get(id, format_args!("{node}.skin"))?;
    let inverses = skin.inverse_bind_matrices.map(|id| floats(file, id, &skin, false)).transpose()?;
    let joint = |(slot, &joint): (usize, &Id<Node>)| {
        let identity = glam::Mat4::IDENTITY.to_cols_array();
        let inverse = inverses.as_ref().filter(|all| slot < all.len()).map_or(identity, |all| all.get(slot, identity));
        let inverse = DAffine3::from_mat4(DMat4::from_cols_array(&inverse.map(f64::from)));
        Ok((file.json.index(joint, format_args!("{skin}.joints[{slot}]"))?, inverse))
    };
    skin.joints.iter().enumerate().map(joint).collect()
}

fn light(file: &Container, id: Id<schema::Light>, node: &Entry<Node>, global: &DAffine3) -> Result<Option<Light>> {
    let json = file.json.get(id, node)?;
    if global.translation.abs().max_element() > limits::COORDINATE_M || !global.is_finite() {
        return Err(fault(node, format!("the light is not within ±{:e}", limits::COORDINATE_M)));
    }
    let mut light = Light::default();
    light.id = node.index as u64;
    light.position = global.translation;
    let intensity_cd = json.color.map_or(Vec3::ONE, |color| color.0.as_vec3()) * json.intensity.unwrap_or(1.0);
    light.intensity_cd = intensity_cd.clamp(Vec3::ZERO, Vec3::splat(1e9));
    light.range_m = json.range.unwrap_or(0.0).clamp(0.0, 1e5);
    match json.kind.as_str() {
        "point" => {}
        "spot" => {
            let cone = json.spot.as_ref().unwrap_or(&json.cone);
            let outer_deg = cone.outer_cone_angle.unwrap_or(std::f32::consts::FRAC_PI_4).to_degrees().clamp(0.1, 90.0);
            let inner_deg = cone.inner_cone_angle.unwrap_or(0.0).to_degrees().clamp(0.0, outer_deg);
            light.spot = Some(Spot::new(global.transform_vector3(DVec3::NEG_Z).as_vec3(), inner_deg, outer_deg));
        }
        _ => {
            file.warn("a directional light is left out; [environment] in world.toml sets the sun");
            return Ok(None);
        }
    }
    Ok(Some(light))
}
