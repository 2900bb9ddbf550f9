//! Nodes as bones, meshes as skins over them, and animations as clips.
//!
//! A mesh that has no skin of its own follows its node, as a skin with one joint. So one path draws both.

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use rustc_hash::FxHashMap;
use timberline_format::{Bone, Channel, Clip, Interpolation, Joint, Property, Rig};
use timberline_scene::Vertex;
use timberline_scene::motion::Influences;
use timberline_spatial::Aabb;

use super::json::Json;
use super::scene::{Hierarchy, local_transform};
use super::{Document, Scene};
use crate::bake::Surface;
use crate::error::bail;
use crate::{Result, limits};

/// An animated model, before it is baked.
pub(crate) struct Rigged {
    /// Each vertex's first tag is its place in `influences`.
    pub surfaces: Vec<Surface>,
    pub influences: Vec<Influences>,
    pub bones: Vec<Bone>,
    pub joints: Vec<Joint>,
    pub clips: Vec<Clip>,
}

/// Gathers the joints and influences that vertices use.
#[derive(Default)]
pub(super) struct Binder {
    /// For each joint of the current node's skin, its bone and its inverse bind matrix.
    skin: Vec<(u16, [f32; 12])>,
    /// For each of those, its place in `joints` once a vertex has used it.
    places: Vec<Option<u16>>,
    joints: Vec<Joint>,
    influences: Vec<Influences>,
    known: FxHashMap<Influences, u32>,
}

impl Binder {
    /// Tags a vertex with the joints of the current skin that pull it. With none it follows the first.
    pub fn bind(&mut self, vertex: &mut Vertex, pulls: &mut Vec<(usize, f32)>) -> Result<()> {
        pulls.sort_by(|a, b| b.1.total_cmp(&a.1));
        pulls.truncate(8);
        pulls.extend(pulls.is_empty().then_some((0, 1.0)));
        let total: f64 = pulls.iter().map(|pull| f64::from(pull.1)).sum();
        let (mut influences, mut bend) = (Influences::default(), 0.0);
        for (slot, &(joint, weight)) in pulls.iter().enumerate() {
            let (bone, inverse_bind) = self.skin[joint];
            if self.places[joint].is_none() {
                if self.joints.len() == Rig::MAX_BONES {
                    bail!("the model has more than the limit of {} joints", Rig::MAX_BONES);
                }
                self.places[joint] = Some(self.joints.len() as u16);
                self.joints.push(Joint { bone, inverse_bind, bounds: [[0.0; 3]; 2] });
            }
            let share = f64::from(weight) / total;
            influences.joints[slot] = self.places[joint].unwrap_or_default();
            influences.weights[slot] = (share * 65_535.0).round() as u16;
            // Far apart for bones that are neighbours, so that simplifying keeps the rings at which a limb bends.
            bend += share * (f64::from(bone) * 0.618_034).fract();
        }
        let place = *self.known.entry(influences).or_insert_with(|| {
            self.influences.push(influences);
            self.influences.len() as u32 - 1
        });
        if place >= 1 << f32::MANTISSA_DIGITS {
            bail!("the model has more than the limit of {} different skin weights", 1 << f32::MANTISSA_DIGITS);
        }
        vertex.tags = [place as f32, bend as f32];
        Ok(())
    }
}

/// Takes a node's transform, or its rate of change, from the file's axes and units to the model's.
#[derive(Clone, Copy)]
struct Axes {
    matrix: DMat3,
    turn: DMat3,
}

impl Axes {
    fn convert(&self, property: Property, [x, y, z, w]: [f64; 4]) -> [f32; 4] {
        let vector = DVec3::new(x, y, z);
        let converted = match property {
            Property::Translation => (self.matrix * vector).extend(0.0),
            Property::Rotation => (self.turn * vector).extend(w),
            Property::Scale => (self.turn.abs() * vector).extend(0.0),
        };
        converted.as_vec4().into()
    }

    fn bone(&self, name: &str, parent: u16, (scale, rotation, translation): (DVec3, DQuat, DVec3)) -> Bone {
        let vector =
            |property, vector: DVec3| Vec3::from_slice(&self.convert(property, vector.extend(0.0).into())).into();
        Bone {
            name: name.to_owned(),
            parent: Some(parent),
            translation: vector(Property::Translation, translation),
            rotation: self.convert(Property::Rotation, rotation.into()),
            scale: vector(Property::Scale, scale),
        }
    }
}

/// Scale, rotation and translation as the node gives them, since a matrix loses the signs and zeros of a scale.
fn parts(node: &Json) -> Result<(DVec3, DQuat, DVec3)> {
    let unit = |rotation: [f64; 4]| DQuat::from_vec4(glam::DVec4::from(rotation).normalize_or(glam::DVec4::W));
    let transform = local_transform(node)?;
    if node.get("matrix").is_none() {
        let rotation = unit(node.numbers_or("rotation", [0.0, 0.0, 0.0, 1.0])?);
        return Ok((node.numbers_or("scale", [1.0; 3])?.into(), rotation, transform.translation));
    } else if !transform.inverse().is_finite() {
        return Ok((DVec3::ZERO, DQuat::IDENTITY, transform.translation));
    }
    let (scale, rotation, translation) = transform.to_scale_rotation_translation();
    Ok((scale, unit(rotation.into()), translation))
}

impl Document {
    /// True if it has anything that a rig could move.
    pub fn is_animated(&self) -> bool {
        ["animations", "skins"].iter().any(|key| self.root().items(key).is_ok_and(|items| !items.is_empty()))
    }

    /// The default scene as one model that bends. `to_model` turns, evenly scales and moves it.
    pub fn rigged(&self, scene: &Scene, to_model: &DAffine3) -> Result<Rigged> {
        let hierarchy = Hierarchy::read(&self.root())?;
        if hierarchy.nodes.len() >= Rig::MAX_BONES {
            bail!("the model has more than the limit of {} bones", Rig::MAX_BONES);
        }
        let axes = Axes { matrix: to_model.matrix3, turn: to_model.matrix3 / to_model.matrix3.x_axis.length() };
        let (bones, bone_of) = bones(&hierarchy, axes, to_model.translation)?;

        let (mut binder, mut surfaces) = (Binder::default(), Vec::new());
        for node in &scene.nodes {
            let skin = match hierarchy.nodes[node.index].get("skin") {
                Some(skin) => self.skin(&skin)?,
                None => vec![(node.index, DAffine3::IDENTITY)],
            };
            let Some(&(first, inverse)) = skin.first() else {
                return Err(hierarchy.nodes[node.index].error("its skin has no joints"));
            };
            // Vertices are kept where they rest, or nearly, so that their errors and texel sizes are in metres.
            let rest = Some(hierarchy.global[first] * inverse).filter(|rest| rest.inverse().is_finite());
            let own = [rest.unwrap_or(DAffine3::IDENTITY)];
            let copies = if node.joints.is_none() && rest.is_some() { &node.transforms[..] } else { &own };
            let from_mesh = (*to_model * own[0]).inverse();
            let to_bone = |inverse: DAffine3| DAffine3::from_mat3(axes.matrix) * inverse * from_mesh;
            let joint = |&(node, inverse): &(usize, _)| (bone_of[node], to_bone(inverse).as_affine3a().to_cols_array());
            (binder.skin, binder.places) = (skin.iter().map(joint).collect(), vec![None; skin.len()]);
            for Surface { geometry, material } in self.bound_surfaces(node, 0, Some(&mut binder))? {
                let mut all = Surface { geometry: Default::default(), material };
                for transform in copies {
                    let mut copy = geometry.clone();
                    copy.transform(&(*to_model * *transform));
                    all.geometry.append(&copy);
                }
                surfaces.push(all);
            }
        }

        let mut boxes = vec![Aabb::EMPTY; binder.joints.len()];
        for vertex in surfaces.iter().flat_map(|surface| &surface.geometry.vertices) {
            if !vertex.position.abs().cmple(Vec3::splat(limits::COORDINATE_M as f32)).all() {
                bail!("unbent, the model reaches further than the limit of {:e} m", limits::COORDINATE_M);
            }
            let Influences { joints, weights } = binder.influences[vertex.tags[0] as usize];
            for (joint, _) in joints.into_iter().zip(weights).filter(|&(_, weight)| weight > 0) {
                boxes[usize::from(joint)] = boxes[usize::from(joint)].union(Aabb::around([vertex.position]));
            }
        }
        for (joint, aabb) in binder.joints.iter_mut().zip(boxes) {
            // A box with its corners swapped holds nothing.
            joint.bounds = if aabb.is_empty() { [[1.0; 3], [0.0; 3]] } else { [aabb.min.into(), aabb.max.into()] };
        }
        let clips = self.clips(&bone_of, axes)?;
        Ok(Rigged { surfaces, influences: binder.influences, bones, joints: binder.joints, clips })
    }

    fn clips(&self, bone_of: &[u16], axes: Axes) -> Result<Vec<Clip>> {
        let (mut clips, mut keys) = (Vec::new(), 0);
        for (index, animation) in self.root().items("animations")?.iter().enumerate() {
            let name = animation.text_of("name").map_or_else(|| format!("clip{index}"), str::to_owned);
            let mut channels = Vec::new();
            for json in animation.items("channels")? {
                let Some(channel) = self.channel(animation, &json, bone_of, axes)? else { continue };
                keys += channel.values.len();
                if keys > limits::ANIMATION_KEYS {
                    return Err(json.error(format!("the clips are over the limit of {} keys", limits::ANIMATION_KEYS)));
                }
                channels.push(channel);
            }
            clips.push(Clip { name, channels });
        }
        Ok(clips)
    }

    fn channel(&self, animation: &Json, channel: &Json, bone_of: &[u16], axes: Axes) -> Result<Option<Channel>> {
        let target = channel.required("target")?;
        let (property, node) = match (target.required("path")?.text()?, target.get("node")) {
            ("translation", Some(node)) => (Property::Translation, node),
            ("rotation", Some(node)) => (Property::Rotation, node),
            ("scale", Some(node)) => (Property::Scale, node),
            _ => {
                self.warn("clips move nodes only; their morph weights and other properties are left out");
                return Ok(None);
            }
        };
        self.root().item("nodes", &node)?;
        let sampler = animation.item("samplers", &channel.required("sampler")?)?;
        let (interpolation, values_per_key) = match sampler.text_of("interpolation").unwrap_or("LINEAR") {
            "STEP" => (Interpolation::Step, 1),
            "LINEAR" => (Interpolation::Linear, 1),
            "CUBICSPLINE" => (Interpolation::Cubic, 3),
            _ => return Err(sampler.error("its interpolation is not STEP, LINEAR or CUBICSPLINE")),
        };
        let times_s = self.floats(&sampler.required("input")?, false)?.values;
        let output = self.floats(&sampler.required("output")?, property == Property::Rotation)?;
        if times_s.is_empty() || output.len() < times_s.len() * values_per_key {
            return Err(sampler.error(format!("it has {} values for {} keys", output.len(), times_s.len())));
        } else if !(times_s.is_sorted() && times_s.iter().all(|time| time.is_finite())) {
            return Err(sampler.error("its times are out of order, or are not numbers"));
        }
        let value = |key| axes.convert(property, output.get(key, [0.0; 4]).map(f64::from));
        let values: Vec<_> = (0..times_s.len() * values_per_key).map(value).collect();
        if !values.as_flattened().iter().all(|value| value.is_finite()) {
            return Err(sampler.error("one of its values is not a number"));
        }
        Ok(Some(Channel { bone: bone_of[node.index()?], property, interpolation, times_s, values }))
    }
}

/// A root that moves the pivot, then every node after its parent. Also gives each node's bone.
fn bones(hierarchy: &Hierarchy, axes: Axes, pivot: DVec3) -> Result<(Vec<Bone>, Vec<u16>)> {
    let (translation, rotation) = (pivot.as_vec3().into(), [0.0, 0.0, 0.0, 1.0]);
    let mut bones = vec![Bone { name: String::new(), parent: None, translation, rotation, scale: [1.0; 3] }];
    let mut bone_of = vec![0; hierarchy.nodes.len()];
    let roots = (0..hierarchy.nodes.len()).rev().filter(|&node| hierarchy.is_root[node]);
    let mut waiting: Vec<_> = roots.map(|node| (node, 0)).collect();
    while let Some((index, parent)) = waiting.pop() {
        let node = &hierarchy.nodes[index];
        bone_of[index] = bones.len() as u16;
        bones.push(axes.bone(node.text_of("name").unwrap_or_default(), parent, parts(node)?));
        waiting.extend(hierarchy.children[index].iter().rev().map(|&child| (child, bone_of[index])));
    }
    Ok((bones, bone_of))
}
