//! From clips to bones, and from bones to joints and bounds.

use glam::{Affine3A, Quat, Vec3, Vec4};
use timberline_format::{Channel, Interpolation, Property, Rig};
use timberline_spatial::Aabb;

use crate::Animator;

/// A bone's translation, rotation and scale.
type Local = [Vec4; 3];

fn at_rest(rig: &Rig) -> impl Iterator<Item = Local> {
    rig.bones.iter().map(|bone| {
        [Vec3::from(bone.translation).extend(0.0), bone.rotation.into(), Vec3::from(bone.scale).extend(0.0)]
    })
}

fn unit(rotation: Vec4) -> Quat {
    Quat::from_vec4(rotation.normalize_or(Vec4::W))
}

fn sample(channel: &Channel, time_s: f32) -> Vec4 {
    let times = &channel.times_s;
    let next = times.partition_point(|&key_s| key_s <= time_s);
    let (from, to) = (next.saturating_sub(1), next.min(times.len() - 1));
    let span_s = times[to] - times[from];
    let t = if span_s > 0.0 { (time_s - times[from]) / span_s } else { 0.0 };
    let value = |key: usize| Vec4::from(channel.values[key]);
    match (channel.interpolation, channel.property) {
        (Interpolation::Step, _) => value(from),
        (Interpolation::Linear, Property::Rotation) => unit(value(from)).slerp(unit(value(to)), t).into(),
        (Interpolation::Linear, _) => value(from).lerp(value(to), t),
        (Interpolation::Cubic, _) => {
            let tangents = value(from * 3 + 2) * (1.0 - t) - value(to * 3) * t;
            value(from * 3 + 1).lerp(value(to * 3 + 1), t * t * (3.0 - 2.0 * t)) + tangents * (span_s * t * (1.0 - t))
        }
    }
}

/// Scratch space.
#[derive(Default)]
pub(crate) struct Poser {
    clip: Vec<Local>,
    sum: Vec<Local>,
}

impl Poser {
    /// Appends each bone's transform to the model's space, the share `blend` of the way through the last step.
    pub fn pose(&mut self, animator: &Animator, blend: f32, bones: &mut Vec<Affine3A>) {
        let rig = &*animator.rig;
        let weight_of = |[before, after]: [f32; 2]| before + (after - before) * blend;
        let total: f32 = animator.layers.iter().map(|layer| weight_of(layer.weight)).sum();
        self.sum.clear();
        self.sum.extend(at_rest(rig).map(|local| local.map(|part| part * (1.0 - total).max(0.0))));
        for layer in animator.layers.iter().filter(|layer| weight_of(layer.weight) > 0.0) {
            let (clip, [before_s, after_s]) = (&rig.clips[layer.clip], layer.time_s);
            let (time_s, duration_s) =
                (before_s + (after_s - before_s) * f64::from(blend), f64::from(clip.duration_s()));
            let time_s = if layer.repeats && duration_s > 0.0 { time_s.rem_euclid(duration_s) } else { time_s };
            self.clip.clear();
            self.clip.extend(at_rest(rig));
            for channel in &clip.channels {
                self.clip[usize::from(channel.bone)][channel.property as usize] = sample(channel, time_s as f32);
            }
            let weight = weight_of(layer.weight) / total.max(1.0);
            for (sum, &[translation, rotation, scale]) in self.sum.iter_mut().zip(&self.clip) {
                // A quaternion and its negative are one rotation, and must not cancel.
                let rotation = Vec4::from(unit(rotation)) * sum[1].dot(rotation).signum();
                *sum = [sum[0] + translation * weight, sum[1] + rotation * weight, sum[2] + scale * weight];
            }
        }
        let first = bones.len();
        for (bone, &[translation, rotation, scale]) in rig.bones.iter().zip(&self.sum) {
            let local =
                Affine3A::from_scale_rotation_translation(scale.truncate(), unit(rotation), translation.truncate());
            bones.push(bone.parent.map_or(local, |parent| bones[first + usize::from(parent)] * local));
        }
    }
}

/// From the mesh's space to the model's, for each joint.
pub(crate) fn joints<'a>(rig: &'a Rig, bones: &'a [Affine3A]) -> impl Iterator<Item = Affine3A> + 'a {
    rig.joints.iter().map(|joint| bones[usize::from(joint.bone)] * Affine3A::from_cols_array(&joint.inverse_bind))
}

/// A vertex is a mean of its places under its joints, so it stays within the box around theirs.
pub(crate) fn bounds(rig: &Rig, bones: &[Affine3A]) -> Aabb {
    let boxes = rig.joints.iter().map(|joint| Aabb::new(joint.bounds[0].into(), joint.bounds[1].into()));
    let moved = boxes.zip(joints(rig, bones)).filter(|(aabb, _)| !aabb.is_empty());
    moved.fold(Aabb::EMPTY, |all, (aabb, joint)| all.union(aabb.transformed(&joint)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_step_slide_and_follow_splines() {
        let channel = |interpolation, values: &[f32]| Channel {
            bone: 0,
            property: Property::Translation,
            interpolation,
            times_s: vec![1.0, 3.0],
            values: values.iter().map(|&x| [x, 0.0, 0.0, 0.0]).collect(),
        };
        let along = |channel: Channel| [0.0, 1.0, 2.0, 3.0, 9.0].map(|time_s| sample(&channel, time_s).x);
        assert_eq!(along(channel(Interpolation::Step, &[2.0, 6.0])), [2.0, 2.0, 2.0, 6.0, 6.0]);
        assert_eq!(along(channel(Interpolation::Linear, &[2.0, 6.0])), [2.0, 2.0, 4.0, 6.0, 6.0]);
        // The cube of the time, whose slopes at the keys are 3 and 27.
        assert_eq!(
            along(channel(Interpolation::Cubic, &[0.0, 1.0, 3.0, 27.0, 27.0, 0.0])),
            [1.0, 1.0, 8.0, 27.0, 27.0]
        );
    }
}
