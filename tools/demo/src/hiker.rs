//! A hiker with a skin and two clips, who faces -Y as a glTF model does.

use std::f32::consts::TAU;

use glam::{Quat, Vec3, vec3};

use crate::model::{Bone, Clip, Material, Model, Part, Rig};

const JACKET: Vec3 = vec3(0.62, 0.07, 0.03);
const TROUSERS: Vec3 = vec3(0.035, 0.06, 0.11);
const SKIN: Vec3 = vec3(0.62, 0.38, 0.26);
const LEATHER: Vec3 = vec3(0.09, 0.045, 0.02);
const CANVAS: Vec3 = vec3(0.4, 0.3, 0.05);
const HIP_M: f32 = 0.92;
const KNEE_M: f32 = 0.5;
const SHOULDER_M: f32 = 1.42;
const ELBOW_M: f32 = 1.13;

pub fn model() -> Model {
    let mut body = Part::new(Material::PLAIN);
    let mut limb = |x: f32, y: f32, rings: &[(f32, f32)], color| {
        body.tube(&rings.iter().map(|&(z, radius)| (vec3(x, y, z), radius)).collect::<Vec<_>>(), 12, color);
    };
    limb(0.0, 0.0, &[(0.84, 0.0), (0.86, 0.17), (1.0, 0.175), (1.3, 0.185), (1.43, 0.17), (1.5, 0.07)], JACKET);
    limb(0.0, 0.0, &[(1.48, 0.05), (1.54, 0.06), (1.58, 0.095), (1.66, 0.105), (1.71, 0.1)], SKIN);
    limb(0.0, 0.0, &[(1.69, 0.0), (1.7, 0.2), (1.72, 0.115), (1.8, 0.095), (1.82, 0.0)], vec3(0.05, 0.12, 0.05));
    limb(0.0, 0.22, &[(0.98, 0.0), (1.0, 0.13), (1.2, 0.16), (1.42, 0.14), (1.48, 0.0)], CANVAS);
    for side in [-1.0, 1.0] {
        let leg = [(0.1, 0.055), (0.3, 0.07), (0.44, 0.068), (0.56, 0.078), (0.8, 0.095), (0.95, 0.09)];
        limb(side * 0.09, 0.0, &leg, TROUSERS);
        limb(side * 0.26, 0.0, &[(0.9, 0.042), (1.07, 0.052), (1.19, 0.056), (1.42, 0.064), (1.47, 0.0)], JACKET);
        limb(side * 0.26, 0.0, &[(0.79, 0.0), (0.82, 0.04), (0.91, 0.034)], SKIN);
    }
    for side in [-1.0, 1.0] {
        body.block(vec3(side * 0.09, -0.045, 0.0), vec3(0.115, 0.27, 0.12), LEATHER);
    }
    vec![body]
}

/// The bone that moves a point, the next one down its limb, and that one's share.
fn pulls(point: Vec3) -> (u8, u8, f32) {
    let side = u8::from(point.x > 0.0);
    let below = |joint_m: f32| ((joint_m - point.z) / 0.12 + 0.5).clamp(0.0, 1.0);
    if point.x.abs() > 0.193 && (0.7..1.5).contains(&point.z) {
        (6 + side * 2, 7 + side * 2, below(ELBOW_M))
    } else if point.z < 0.83 {
        (2 + side * 2, 3 + side * 2, below(KNEE_M))
    } else {
        (1, 0, below(1.05))
    }
}

/// Each leg and the other side's arm swing together, and a knee bends most as its leg comes forward.
fn stride(bone: usize, phase: f32, vigour: f32) -> Quat {
    let turn = (phase + if (bone / 2).is_multiple_of(2) { 0.5 } else { 0.0 }) * TAU;
    match bone {
        0 => Quat::IDENTITY,
        1 => {
            Quat::from_rotation_z(0.12 * vigour * turn.sin())
                * Quat::from_rotation_x(0.09 * vigour + 0.015 * turn.cos())
        }
        2 | 4 => Quat::from_rotation_x(-(0.12 + 0.5 * turn.sin()) * vigour),
        3 | 5 => Quat::from_rotation_x((0.15 + 0.8 * turn.cos().max(0.0)) * vigour),
        6 | 8 => Quat::from_rotation_x(0.5 * turn.sin() * vigour + 0.03 * turn.cos()),
        _ => Quat::from_rotation_x(-0.15 - (0.35 - 0.2 * turn.sin()) * vigour),
    }
}

pub fn rig() -> Rig {
    let bone = |name, parent, x, z| Bone { name, parent, at: vec3(x, 0.0, z) };
    let bones = vec![
        bone("hips", None, 0.0, HIP_M),
        bone("chest", Some(0), 0.0, 1.05),
        bone("right thigh", Some(0), -0.09, HIP_M),
        bone("right shin", Some(2), -0.09, KNEE_M),
        bone("left thigh", Some(0), 0.09, HIP_M),
        bone("left shin", Some(4), 0.09, KNEE_M),
        bone("right arm", Some(1), -0.26, SHOULDER_M),
        bone("right forearm", Some(6), -0.26, ELBOW_M),
        bone("left arm", Some(1), 0.26, SHOULDER_M),
        bone("left forearm", Some(8), 0.26, ELBOW_M),
    ];
    let clips = vec![
        Clip { name: "Idle", duration_s: 4.0, rotation: |bone, phase| stride(bone, phase, 0.0) },
        Clip { name: "Walk", duration_s: 0.9, rotation: |bone, phase| stride(bone, phase, 1.0) },
    ];
    Rig { bones, pulls, clips }
}
