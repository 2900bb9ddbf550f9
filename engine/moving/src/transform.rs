//! Where a thing is.

use glam::{DAffine3, DVec3, Quat, Vec3};

/// Scale, then rotation, then translation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// Of the model's pivot.
    pub position: DVec3,
    /// A unit quaternion.
    pub rotation: Quat,
    /// Along the model's axes.
    pub scale: Vec3,
}

impl Transform {
    /// It changes nothing.
    pub const IDENTITY: Self = Self::at(DVec3::ZERO);

    /// A translation alone.
    pub const fn at(position: DVec3) -> Self {
        Self { position, rotation: Quat::IDENTITY, scale: Vec3::ONE }
    }

    /// The same, but turned so far anticlockwise about Z.
    #[must_use]
    pub fn with_yaw(self, yaw_deg: f32) -> Self {
        Self { rotation: Quat::from_rotation_z(yaw_deg.to_radians()), ..self }
    }

    /// The same, but with this scale.
    #[must_use]
    pub fn with_scale(self, scale: Vec3) -> Self {
        Self { scale, ..self }
    }

    /// As a matrix.
    pub fn affine(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale.as_dvec3(), self.rotation.as_dquat(), self.position)
    }

    /// The nearest to a matrix. Any shear is lost.
    pub fn from_affine(affine: &DAffine3) -> Self {
        let pose = timberline_format::Pose::of(affine);
        Self { position: pose.position, rotation: pose.rotation().as_quat(), scale: pose.scale.as_vec3() }
    }

    /// The share `progress` of the way to another.
    #[inline]
    #[must_use]
    pub fn lerp(&self, to: &Self, progress: f32) -> Self {
        Self {
            position: self.position.lerp(to.position, progress.into()),
            rotation: self.rotation.lerp(to.rotation, progress),
            scale: self.scale.lerp(to.scale, progress),
        }
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
