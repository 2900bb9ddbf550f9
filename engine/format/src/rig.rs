//! Rigs: the bones, skin and clips of an animated model.
//!
//! All of it is in the model's own space, in the world's axes.

use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error, FileKind, ModelRef};

/// A node of the model's file.
#[derive(Clone, Debug, PartialEq)]
pub struct Bone {
    /// It may be empty, and need not be unique.
    pub name: String,
    /// An earlier bone.
    pub parent: Option<u16>,
    /// At rest, in its parent's space.
    pub translation: [f32; 3],
    /// At rest, as a quaternion.
    pub rotation: [f32; 4],
    /// At rest.
    pub scale: [f32; 3],
}

/// A bone as some vertices see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    /// An index into [`Rig::bones`].
    pub bone: u16,
    /// From the mesh's space to the bone's, as four columns.
    pub inverse_bind: [f32; 12],
    /// The box, in the mesh's space, around the vertices that it moves.
    pub bounds: [[f32; 3]; 2],
}

/// What a channel changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The bone's translation.
    Translation,
    /// Its rotation.
    Rotation,
    /// Its scale.
    Scale,
}

/// What happens between two keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// The earlier holds.
    Step,
    /// A straight line, or for a rotation the shortest arc.
    Linear,
    /// A Hermite spline. Each key has three values: the tangent in, the value, and the tangent out.
    Cubic,
}

/// One property of one bone, over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// An index into [`Rig::bones`].
    pub bone: u16,
    /// What it changes.
    pub property: Property,
    /// How.
    pub interpolation: Interpolation,
    /// At least one, in order.
    pub times_s: Vec<f32>,
    /// A vector has 0 as its fourth number.
    pub values: Vec<[f32; 4]>,
}

/// One animation.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// Its name.
    pub name: String,
    /// What it changes. All else stays at rest.
    pub channels: Vec<Channel>,
}

impl Clip {
    /// The time of its last key.
    pub fn duration_s(&self) -> f32 {
        self.channels.iter().filter_map(|channel| channel.times_s.last().copied()).fold(0.0, f32::max)
    }
}

/// All that animates one model.
#[derive(Clone, Debug, PartialEq)]
pub struct Rig {
    /// The model as its joints expect it. The one that is placed is another, in the pose that its file was saved in.
    pub model: ModelRef,
    /// Parents come before their children.
    pub bones: Vec<Bone>,
    /// What the influences name.
    pub joints: Vec<Joint>,
    /// For each mesh of the model's set and each of its vertices, eight joints and then their weights, as in
    /// [`Influences`](timberline_scene::motion::Influences).
    pub influences: Vec<Vec<[u16; 16]>>,
    /// Its animations.
    pub clips: Vec<Clip>,
}

impl Rig {
    /// The most bones, and the most joints.
    pub const MAX_BONES: usize = u16::MAX as usize;

    /// Its file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The rig in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let rig = Self::from_file(file)?;
        let finite = |numbers: &[f32]| numbers.iter().all(|number| number.is_finite());
        file.require(rig.model.set.kind == FileKind::Models, "it names no model")?;
        file.require(rig.bones.len().max(rig.joints.len()) <= Self::MAX_BONES, "it has too many bones")?;
        for (index, bone) in rig.bones.iter().enumerate() {
            file.require(bone.parent.is_none_or(|it| usize::from(it) < index), "a bone comes before its parent")?;
            let sound = finite(&bone.translation) && finite(&bone.rotation) && finite(&bone.scale);
            file.require(sound, "a bone's pose is not a number")?;
        }
        for joint in &rig.joints {
            file.require(usize::from(joint.bone) < rig.bones.len(), "a joint names a bone that is not there")?;
            let sound = finite(&joint.inverse_bind) && finite(joint.bounds.as_flattened());
            file.require(sound, "a joint's matrix or box is not a number")?;
        }
        let mut named = rig.influences.iter().flatten().flat_map(|vertex| &vertex[..8]);
        file.require(named.all(|&it| usize::from(it) < rig.joints.len()), "a vertex names a joint that is not there")?;
        file.require(rig.influences.iter().all(|mesh| !mesh.is_empty()), "a mesh has no influences")?;
        for channel in rig.clips.iter().flat_map(|clip| &clip.channels) {
            file.require(usize::from(channel.bone) < rig.bones.len(), "a clip names a bone that is not there")?;
            let values = channel.times_s.len() * if channel.interpolation == Interpolation::Cubic { 3 } else { 1 };
            file.require(values > 0 && values == channel.values.len(), "a clip's keys and values differ in number")?;
            let sound =
                finite(&channel.times_s) && channel.times_s.is_sorted() && finite(channel.values.as_flattened());
            file.require(sound, "a clip's keys are out of order, or are not numbers")?;
        }
        Ok(rig)
    }
}
