//! Transforms in the numbers that people type.

use glam::{DAffine3, DMat3, DQuat, DVec3, EulerRot};

/// A transform as translation · Rz(yaw) · Rx(pitch) · Ry(roll) · scale, as in a table of placements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// Of the model's pivot.
    pub position: DVec3,
    /// Yaw, pitch and roll.
    pub rotation_deg: DVec3,
    /// Along the model's axes. A mirrored model has a negative x.
    pub scale: DVec3,
}

pub(super) fn rounded(vector: DVec3, steps: f64) -> [f64; 3] {
    // The sum turns -0 into 0.
    vector.to_array().map(|number| (number * steps).round() / steps + 0.0)
}

impl Pose {
    /// The nearest to a transform. Any shear is lost.
    pub fn of(transform: &DAffine3) -> Self {
        let DMat3 { x_axis, y_axis, z_axis } = transform.matrix3;
        let sign = if transform.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 };
        let scale = DVec3::new(x_axis.length() * sign, y_axis.length(), z_axis.length());
        // A flattened model lacks an axis, which the other two then give.
        let z = z_axis.try_normalize().or(x_axis.cross(y_axis).try_normalize()).unwrap_or(DVec3::Z);
        let x = (x_axis * sign).reject_from_normalized(z).try_normalize().or(y_axis.cross(z).try_normalize());
        let x = x.unwrap_or_else(|| z.any_orthonormal_vector());
        let angles = DQuat::from_mat3(&DMat3::from_cols(x, z.cross(x), z)).normalize().to_euler(EulerRot::ZXY);
        Self { position: transform.translation, rotation_deg: DVec3::from(angles).map(f64::to_degrees), scale }
    }

    /// Its rotation.
    pub fn rotation(&self) -> DQuat {
        let [yaw, pitch, roll] = self.rotation_deg.to_array().map(f64::to_radians);
        DQuat::from_euler(EulerRot::ZXY, yaw, pitch, roll)
    }

    /// From model space to world space.
    pub fn transform(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation(), self.position)
    }

    /// Without the digits that are only the noise of a cell's records.
    pub(super) fn rounded(self) -> Self {
        let short = |number: f64| format!("{number:.5e}").parse().unwrap_or(number);
        Self { rotation_deg: rounded(self.rotation_deg, 1e4).into(), scale: self.scale.map(short), ..self }
    }
}
