//! The node hierarchy, flattened.

use std::sync::Arc;

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4, Vec3};
use timberline_scene::{Light, Spot};

use super::Document;
use super::json::Json;
use crate::{Result, limits};

/// The default scene of a file.
#[derive(Default)]
pub(crate) struct Scene {
    pub nodes: Vec<MeshNode>,
    /// In the scene's space, with their node's index as `id`. A `range_m` of 0 is none given.
    pub lights: Vec<Light>,
}

/// A node that draws a mesh.
pub(crate) struct MeshNode {
    pub index: usize,
    pub name: Option<String>,
    pub mesh_name: String,
    /// The mesh, then its authored coarser levels, each with the transform into this node's space.
    pub lods: Vec<(usize, DAffine3)>,
    /// Into the scene's space: one for each instance.
    pub transforms: Vec<DAffine3>,
    pub(super) weights: Vec<f32>,
    pub(super) joints: Option<Arc<[DAffine3]>>,
}

impl MeshNode {
    /// The same for nodes that draw the same geometry.
    pub fn shape(&self) -> (usize, Vec<u32>, Option<usize>) {
        let own = self.joints.is_some() || self.lods.len() > 1;
        (self.lods[0].0, self.weights.iter().map(|weight| weight.to_bits()).collect(), own.then_some(self.index))
    }
}

fn from_parts(scale: [f64; 3], rotation: [f64; 4], translation: [f64; 3]) -> DAffine3 {
    let rotation = DQuat::from_vec4(DVec4::from(rotation).normalize_or(DVec4::W));
    DAffine3::from_scale_rotation_translation(scale.into(), rotation, translation.into())
}

pub(super) fn local_transform(node: &Json) -> Result<DAffine3> {
    let matrix = DMat4::from_cols_array(&node.numbers_or("matrix", DMat4::IDENTITY.to_cols_array())?);
    if matrix != DMat4::IDENTITY {
        return Ok(DAffine3::from_mat4(matrix));
    }
    let (scale, rotation) = (node.numbers_or("scale", [1.0; 3])?, node.numbers_or("rotation", [0.0, 0.0, 0.0, 1.0])?);
    Ok(from_parts(scale, rotation, node.numbers_or("translation", [0.0; 3])?))
}

/// The nodes of a file, with what ties them together.
pub(super) struct Hierarchy<'a> {
    pub nodes: Vec<Json<'a>>,
    pub children: Vec<Vec<usize>>,
    pub is_root: Vec<bool>,
    /// Into the scene's space, by way of each node's first parent.
    pub global: Vec<DAffine3>,
}

impl<'a> Hierarchy<'a> {
    pub fn read(root: &Json<'a>) -> Result<Self> {
        let nodes = root.items("nodes")?;
        let mut parents = vec![None; nodes.len()];
        let mut children = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            for reference in node.items("children")? {
                root.item("nodes", &reference)?;
                let child = reference.index()?;
                match parents[child].replace(index) {
                    None => children[index].push(child),
                    Some(other) if other == index => {}
                    Some(other) => {
                        let cause = format!("nodes[{child}] is also a child of nodes[{other}]");
                        return Err(reference.error(format!("{cause}: the nodes form a cycle, or share a child")));
                    }
                }
            }
        }
        let is_root: Vec<_> = parents.iter().map(Option::is_none).collect();
        let mut global = vec![None; nodes.len()];
        let mut stack: Vec<_> = (0..nodes.len()).filter(|&node| is_root[node]).map(|node| (node, 1)).collect();
        while let Some((index, depth)) = stack.pop() {
            if depth > limits::NODE_DEPTH {
                return Err(nodes[index].error(format!("nodes nest deeper than the limit of {}", limits::NODE_DEPTH)));
            }
            let parent = parents[index].and_then(|parent| global[parent]).unwrap_or(DAffine3::IDENTITY);
            global[index] = Some(parent * local_transform(&nodes[index])?);
            stack.extend(children[index].iter().map(|&child| (child, depth + 1)));
        }
        if let Some(unreached) = global.iter().position(Option::is_none) {
            return Err(nodes[unreached].error("the nodes form a cycle: this one or one above it is its own ancestor"));
        }
        Ok(Self { nodes, children, is_root, global: global.into_iter().flatten().collect() })
    }

    /// `roots` and all below them, each once, in the order of the file.
    fn below(&self, mut roots: Vec<usize>) -> Vec<usize> {
        let mut found = std::collections::BTreeSet::new();
        while let Some(node) = roots.pop() {
            if found.insert(node) {
                roots.extend(&self.children[node]);
            }
        }
        found.into_iter().collect()
    }
}

impl Document {
    pub fn scene(&self) -> Result<Scene> {
        self.read_scene().map_err(|error| error.in_file(&self.path))
    }

    fn read_scene(&self) -> Result<Scene> {
        let root = self.root();
        let hierarchy = Hierarchy::read(&root)?;
        let listed = |references: Vec<Json>| {
            references.iter().map(|node| root.item("nodes", node).and(node.index())).collect::<Result<Vec<_>>>()
        };
        let mut coarser = vec![Vec::new(); hierarchy.nodes.len()];
        for (levels, node) in coarser.iter_mut().zip(&hierarchy.nodes) {
            *levels = node.extension("MSFT_lod").map_or(Ok(Vec::new()), |lod| listed(lod.items("ids")?))?;
        }
        let roots = match (root.get("scene"), root.items("scenes")?.first()) {
            (Some(chosen), Some(_)) => listed(root.item("scenes", &chosen)?.items("nodes")?)?,
            (None, Some(first)) => listed(first.items("nodes")?)?,
            (_, None) => (0..hierarchy.nodes.len()).filter(|&node| hierarchy.is_root[node]).collect(),
        };
        let stand_ins = hierarchy.below(coarser.concat());

        let (mut scene, mut placements) = (Scene::default(), 0);
        for index in hierarchy.below(roots).into_iter().filter(|node| stand_ins.binary_search(node).is_err()) {
            let (node, global) = (&hierarchy.nodes[index], hierarchy.global[index]);
            if let Some(light) = node.extension("KHR_lights_punctual") {
                scene.lights.extend(self.light(&light.required("light")?, index, &global)?);
            }
            let Some(reference) = node.get("mesh") else {
                if !coarser[index].is_empty() {
                    self.warn("MSFT_lod on a node with no mesh of its own is ignored, and LODs are made instead");
                }
                continue;
            };
            let (mesh, mesh_index) = (root.item("meshes", &reference)?, reference.index()?);
            let mut lods = vec![(mesh_index, DAffine3::IDENTITY)];
            for level in coarser[index].iter().map(|&level| &hierarchy.nodes[level]) {
                let to_node = local_transform(node)?.inverse() * local_transform(level)?;
                if let (Some(mesh), true) = (level.get("mesh"), to_node.is_finite()) {
                    lods.push((root.item("meshes", &mesh).and(mesh.index())?, to_node));
                }
            }
            let joints = node.get("skin").map(|skin| self.joints(&skin, &hierarchy)).transpose()?;
            // Joints lead straight into the scene's space.
            let global = if joints.is_some() { DAffine3::IDENTITY } else { global };
            let instancing =
                node.extension("EXT_mesh_gpu_instancing").and_then(|extension| extension.get("attributes"));
            let transforms = match &instancing {
                Some(attributes) => self.instances(attributes, &global, limits::SCENE_PLACEMENTS - placements)?,
                None => vec![global],
            };
            placements = (placements + transforms.len()).min(limits::SCENE_PLACEMENTS);
            let within = |number: &f64| number.abs() <= limits::COORDINATE_M;
            if !transforms.iter().all(|transform| transform.to_cols_array().iter().all(within)) {
                return Err(node.error(format!("its transform is not within ±{:e}", limits::COORDINATE_M)));
            }
            let weights = if node.get("weights").is_some() { node.items("weights")? } else { mesh.items("weights")? };
            scene.nodes.push(MeshNode {
                index,
                name: node.text_of("name").map(str::to_owned),
                mesh_name: mesh.text_of("name").map_or_else(|| format!("mesh{mesh_index}"), str::to_owned),
                lods,
                transforms,
                weights: weights.iter().map(|weight| Ok(weight.number()? as f32)).collect::<Result<_>>()?,
                joints,
            });
        }
        Ok(scene)
    }

    fn instances(&self, attributes: &Json, global: &DAffine3, room: usize) -> Result<Vec<DAffine3>> {
        let read = |name| attributes.get(name).map(|accessor| self.floats(&accessor, name == "ROTATION")).transpose();
        let parts = [read("SCALE")?, read("ROTATION")?, read("TRANSLATION")?];
        let count = parts.iter().flatten().map(|part| part.len()).min().unwrap_or(1);
        if parts.iter().flatten().any(|part| part.len() != count) {
            return Err(attributes.error("the attributes differ in length"));
        } else if count > 1000 + 16 * self.buffers.iter().flatten().map(Vec::len).sum::<usize>() {
            return Err(attributes.error(format!("the file is too small to hold {count} instances")));
        } else if count > room {
            return Err(
                attributes.error(format!("the scene is over the limit of {} placements", limits::SCENE_PLACEMENTS))
            );
        }
        let instance = |index| {
            let part = |part: usize, rest: [f32; 4]| {
                DVec4::from(parts[part].as_ref().map_or(rest, |all| all.get(index, rest)).map(f64::from))
            };
            let (scale, translation) = (part(0, [1.0; 4]).truncate(), part(2, [0.0; 4]).truncate());
            *global * from_parts(scale.into(), part(1, [0.0, 0.0, 0.0, 1.0]).into(), translation.into())
        };
        Ok((0..count).map(instance).collect())
    }

    /// From a skin's bind pose to the pose that the nodes are saved in.
    fn joints(&self, reference: &Json, hierarchy: &Hierarchy) -> Result<Arc<[DAffine3]>> {
        Ok(self.skin(reference)?.into_iter().map(|(node, inverse)| hierarchy.global[node] * inverse).collect())
    }

    /// The node and the inverse bind matrix of each of a skin's joints.
    pub(super) fn skin(&self, reference: &Json) -> Result<Vec<(usize, DAffine3)>> {
        let skin = self.root().item("skins", reference)?;
        let inverses = skin.get("inverseBindMatrices").map(|accessor| self.floats(&accessor, false)).transpose()?;
        let joint = |(slot, joint): (usize, &Json)| {
            self.root().item("nodes", joint)?;
            let identity = glam::Mat4::IDENTITY.to_cols_array();
            let inverse =
                inverses.as_ref().filter(|all| slot < all.len()).map_or(identity, |all| all.get(slot, identity));
            Ok((joint.index()?, DAffine3::from_mat4(DMat4::from_cols_array(&inverse.map(f64::from)))))
        };
        skin.items("joints")?.iter().enumerate().map(joint).collect()
    }

    fn light(&self, reference: &Json, node: usize, global: &DAffine3) -> Result<Option<Light>> {
        let lights = self.root().extension("KHR_lights_punctual");
        let json = lights.ok_or_else(|| reference.error("the file defines no lights"))?.item("lights", reference)?;
        if global.translation.abs().max_element() > limits::COORDINATE_M || !global.is_finite() {
            return Err(reference.error(format!("the light is not within ±{:e}", limits::COORDINATE_M)));
        }
        let mut light = Light::default();
        (light.id, light.position) = (node as u64, global.translation);
        let intensity_cd = Vec3::from(json.floats_or("color", [1.0; 3])?) * json.number_or("intensity", 1.0)?;
        light.intensity_cd = intensity_cd.clamp(Vec3::ZERO, Vec3::splat(1e9));
        light.range_m = json.number_or("range", 0.0)?.clamp(0.0, 1e5);
        match json.required("type")?.text()? {
            "point" => {}
            "spot" => {
                let cone = json.get("spot").unwrap_or_else(|| json.clone());
                let outer_deg =
                    cone.number_or("outerConeAngle", std::f32::consts::FRAC_PI_4)?.to_degrees().clamp(0.1, 90.0);
                let inner_deg = cone.number_or("innerConeAngle", 0.0)?.to_degrees().clamp(0.0, outer_deg);
                light.spot = Some(Spot::new(global.transform_vector3(DVec3::NEG_Z).as_vec3(), inner_deg, outer_deg));
            }
            _ => {
                self.warn("a directional light is left out; [environment] in world.toml sets the sun");
                return Ok(None);
            }
        }
        Ok(Some(light))
    }
}
