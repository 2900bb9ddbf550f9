//! Between the engine's vectors and Rapier's, whose `glam` is another version.

use glam::{DQuat, DVec3};
use rapier3d_f64::math::{Pose, Rotation, Vector};
use timberline_moving::Transform;

/// A vector as Rapier has it.
pub fn to_rapier(vector: DVec3) -> Vector {
    vector.to_array().into()
}

/// A vector as the engine has it.
pub fn from_rapier(vector: Vector) -> DVec3 {
    vector.to_array().into()
}

/// A body's pose, for the moving object that shows it.
pub fn to_transform(pose: &Pose) -> Transform {
    Transform {
        rotation: DQuat::from_array(pose.rotation.to_array()).as_quat(),
        ..Transform::at(from_rapier(pose.translation))
    }
}

/// The pose of a transform, without its scale.
pub fn to_pose(transform: &Transform) -> Pose {
    Pose::from_parts(
        to_rapier(transform.position),
        Rotation::from_array(transform.rotation.as_dquat().normalize().to_array()),
    )
}
