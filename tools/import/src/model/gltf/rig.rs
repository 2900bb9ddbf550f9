//! Nodes as bones, meshes as skins over them, and animations as clips.
//!
//! A mesh that has no skin of its own follows its node, as a skin with one joint. So one path draws both.

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use timberline_format::{Bone, Channel, Clip, Interpolation, Joint, Property, Rig};
use timberline_scene::motion::Influences;
use timberline_spatial::Aabb;

use super::accessor::floats;
use super::container::Container;
use super::primitive;
use super::scene::{self, Hierarchy, local_transform, unit_rotation};
use super::schema::{self, Animation, Entry, Node, fault};
use super::skin::Binder;
use crate::error::{Result, bail};
use crate::limits;
use crate::model::scene::Scene;
use crate::model::surface::Surface;

/// An animated model, before it is baked.
pub struct Rigged {
    /// Each vertex's first tag is its index in `influences`.
    pub surfaces: Vec<Surface>,
    /// The distinct sets of skin weights.
    pub influences: Vec<Influences>,
    /// Each after its parent.
    pub bones: Vec<Bone>,
    /// Those that some vertex follows.
    pub joints: Vec<Joint>,
    /// The file's animations.
    pub clips: Vec<Clip>,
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
fn parts(node: &Node) -> (DVec3, DQuat, DVec3) {
    let transform = local_transform(node);
    if node.matrix.is_none() {
        return (node.scale.map_or(DVec3::ONE, |it| it.0), unit_rotation(node.rotation), transform.translation);
    } else if !transform.inverse().is_finite() {
        return (DVec3::ZERO, DQuat::IDENTITY, transform.translation);
    }
    let (scale, rotation, translation) = transform.to_scale_rotation_translation();
    (scale, unit_rotation(Some(rotation.into())), translation)
}

/// The scene as one skinned model.
pub(super) fn read(file: &Container, scene: &Scene, to_model: &DAffine3) -> Result<Rigged> {
    let hierarchy = Hierarchy::read(file)?;
    if hierarchy.nodes.len() >= Rig::MAX_BONES {
        bail!("the model has more than the limit of {} bones", Rig::MAX_BONES);
    }
    let axes = Axes { matrix: to_model.matrix3, turn: to_model.matrix3 / to_model.matrix3.x_axis.length() };
    let (bones, bone_of) = bones(&hierarchy, axes, to_model.translation);

    let mut binder = Binder::default();
    let mut surfaces = Vec::new();
    for node in &scene.nodes {
        let skin = match hierarchy.nodes[node.index].skin {
            Some(skin) => scene::skin(file, skin, &hierarchy.nodes[node.index])?,
            None => vec![(node.index, DAffine3::IDENTITY)],
        };
        let Some(&(first, inverse)) = skin.first() else {
            return Err(fault(&hierarchy.nodes[node.index], "its skin has no joints"));
        };
        // Vertices are kept where they rest, or nearly, so that their errors and texel sizes are in metres.
        let rest = Some(hierarchy.global[first] * inverse).filter(|rest| rest.inverse().is_finite());
        let own = [rest.unwrap_or(DAffine3::IDENTITY)];
        let copies = if node.joints.is_none() && rest.is_some() { &node.transforms[..] } else { &own };
        let from_mesh = (*to_model * own[0]).inverse();
        let to_bone = |inverse: DAffine3| DAffine3::from_mat3(axes.matrix) * inverse * from_mesh;
        let joint = |&(node, inverse): &(usize, _)| (bone_of[node], to_bone(inverse).as_affine3a().to_cols_array());
        binder.skin = skin.iter().map(joint).collect();
        binder.slots = vec![None; skin.len()];
        for Surface { geometry, material } in primitive::surfaces(file, node, 0, Some(&mut binder))? {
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
            bail!("in its bind pose, the model reaches further than the limit of {:e} m", limits::COORDINATE_M);
        }
        let Influences { joints, weights } = binder.influences[vertex.tags[0] as usize];
        for (joint, _) in joints.into_iter().zip(weights).filter(|&(_, weight)| weight > 0) {
            boxes[usize::from(joint)] = boxes[usize::from(joint)].union(Aabb::around([vertex.position]));
        }
    }
    for (joint, aabb) in binder.joints.iter_mut().zip(boxes) {
        // An empty box is stored with its minimum above its maximum.
        joint.bounds = if aabb.is_empty() { [[1.0; 3], [0.0; 3]] } else { [aabb.min.into(), aabb.max.into()] };
    }
    let clips = clips(file, &bone_of, axes)?;
    Ok(Rigged { surfaces, influences: binder.influences, bones, joints: binder.joints, clips })
}

fn clips(file: &Container, bone_of: &[u16], axes: Axes) -> Result<Vec<Clip>> {
    let mut clips = Vec::new();
    let mut keys = 0;
    for animation in file.json.all::<Animation>() {
        let animation = animation?;
        let name = animation.name.clone().unwrap_or_else(|| format!("clip{}", animation.index));
        let mut channels = Vec::new();
        for json in &animation.channels {
            let Some(channel) = channel(file, &animation, json, bone_of, axes)? else { continue };
            keys += channel.values.len();
            if keys > limits::ANIMATION_KEYS {
                return Err(fault(
                    &animation,
                    format!("the clips are over the limit of {} keys", limits::ANIMATION_KEYS),
                ));
            }
            channels.push(channel);
        }
        clips.push(Clip { name, channels });
    }
    Ok(clips)
}

fn channel(
    file: &Container,
    animation: &Entry<Animation>,
    channel: &schema::Channel,
    bone_of: &[u16],
    axes: Axes,
) -> Result<Option<Channel>> {
    let (property, node) = match (channel.target.path.as_str(), channel.target.node) {
        ("translation", Some(node)) => (Property::Translation, node),
        ("rotation", Some(node)) => (Property::Rotation, node),
        ("scale", Some(node)) => (Property::Scale, node),
        _ => {
            file.warn("clips move nodes only; their morph weights and other properties are left out");
            return Ok(None);
        }
    };
    let bone = bone_of[file.json.index(node, animation)?];
    let path = format_args!("{animation}.samplers[{}]", channel.sampler);
    let sampler = animation.samplers.get(channel.sampler).ok_or_else(|| fault(path, "there is no such sampler"))?;
    let (interpolation, values_per_key) = match sampler.interpolation.as_deref().unwrap_or("LINEAR") {
        "STEP" => (Interpolation::Step, 1),
        "LINEAR" => (Interpolation::Linear, 1),
        "CUBICSPLINE" => (Interpolation::Cubic, 3),
        _ => return Err(fault(path, "its interpolation is not STEP, LINEAR or CUBICSPLINE")),
    };
    let times_s = floats(file, sampler.input, path, false)?.values;
    let output = floats(file, sampler.output, path, property == Property::Rotation)?;
    if times_s.is_empty() || output.len() < times_s.len() * values_per_key {
        return Err(fault(path, format!("it has {} values for {} keys", output.len(), times_s.len())));
    } else if !(times_s.is_sorted() && times_s.iter().all(|time| time.is_finite())) {
        return Err(fault(path, "its times are out of order, or are not numbers"));
    }
    let value = |key| axes.convert(property, output.get(key, [0.0; 4]).map(f64::from));
    let values: Vec<_> = (0..times_s.len() * values_per_key).map(value).collect();
    if !values.as_flattened().iter().all(|value| value.is_finite()) {
        return Err(fault(path, "one of its values is not a number"));
    }
    Ok(Some(Channel { bone, property, interpolation, times_s, values }))
}

/// A root that moves the pivot, then every node after its parent. Also gives each node's bone.
fn bones(hierarchy: &Hierarchy, axes: Axes, pivot: DVec3) -> (Vec<Bone>, Vec<u16>) {
    let translation = pivot.as_vec3().into();
    let rotation = [0.0, 0.0, 0.0, 1.0];
    let mut bones = vec![Bone { name: String::new(), parent: None, translation, rotation, scale: [1.0; 3] }];
    let mut bone_of = vec![0; hierarchy.nodes.len()];
    let roots = (0..hierarchy.nodes.len()).rev().filter(|&node| hierarchy.is_root[node]);
    let mut waiting: Vec<_> = roots.map(|node| (node, 0)).collect();
    while let Some((index, parent)) = waiting.pop() {
        let node = &hierarchy.nodes[index];
        bone_of[index] = bones.len() as u16;
        bones.push(axes.bone(node.name.as_deref().unwrap_or_default(), parent, parts(node)));
        waiting.extend(hierarchy.children[index].iter().rev().map(|&child| (child, bone_of[index])));
    }
    (bones, bone_of)
}
