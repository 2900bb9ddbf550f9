//! A light as cells and the edit log store it.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};
use rkyv::{Archive, Deserialize, Serialize};
use timberline_scene::{Light, LightShape, Spot};

const POINT: u32 = 0;
const TUBE: u32 = 1;
const RECTANGLE: u32 = 2;
const TURN_STEPS: f32 = 65_536.0;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Archive, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct StoredLight {
    pub id: u64,
    pub position: [f64; 3],
    intensity_cd: [f32; 3],
    pub range_m: f32,
    /// The axis of a spot or a tube, or a rectangle's normal; else zeros.
    direction: [f32; 3],
    /// A spot's inner and outer angle in degrees; half a tube's length, and its radius; half a rectangle's sides.
    sizes: [f32; 2],
    /// The kind of shape and, in the upper half, how far a rectangle is turned from `level_axes`.
    shape: u32,
}

/// Two axes across a normal, of which the first is level.
fn level_axes(normal: Vec3) -> [Vec3; 2] {
    let along = Vec3::Z.cross(normal).normalize_or(Vec3::X);
    [along, normal.cross(along)]
}

impl From<&Light> for StoredLight {
    fn from(light: &Light) -> Self {
        let (direction, sizes, shape) = match (light.shape, light.spot) {
            (LightShape::Tube { half_length, radius_m }, _) => {
                (half_length.normalize_or_zero(), [half_length.length(), radius_m], TUBE)
            }
            (LightShape::Rectangle { half_width, half_height }, _) => {
                let normal = half_width.cross(half_height).normalize_or(Vec3::NEG_Z);
                let turn = Vec2::from(level_axes(normal).map(|axis| axis.dot(half_width))).to_angle();
                let steps = (turn / TAU * TURN_STEPS).round() as i32 as u32;
                (normal, [half_width.length(), half_height.length()], RECTANGLE | steps << 16)
            }
            (_, Some(spot)) => (spot.direction, [spot.inner_deg, spot.outer_deg], POINT),
            _ => (Vec3::ZERO, [0.0; 2], POINT),
        };
        Self {
            id: light.id,
            position: light.position.into(),
            intensity_cd: light.intensity_cd.into(),
            range_m: light.range_m,
            direction: direction.into(),
            sizes,
            shape,
        }
    }
}

impl From<&StoredLight> for Light {
    fn from(stored: &StoredLight) -> Self {
        let mut light = Self::default();
        light.id = stored.id;
        light.position = stored.position.into();
        light.intensity_cd = stored.intensity_cd.into();
        light.range_m = stored.range_m;
        let direction = Vec3::from(stored.direction);
        let [first, second] = stored.sizes;
        match stored.shape & 0xffff {
            TUBE => light.shape = LightShape::Tube { half_length: direction * first, radius_m: second },
            RECTANGLE => {
                let turn = Vec2::from_angle((stored.shape >> 16) as f32 / TURN_STEPS * TAU);
                let [along, across] = level_axes(direction);
                let width = along * turn.x + across * turn.y;
                let half_height = direction.cross(width) * second;
                light.shape = LightShape::Rectangle { half_width: width * first, half_height };
            }
            _ => light.spot = (direction != Vec3::ZERO).then(|| Spot::new(direction, first, second)),
        }
        light
    }
}

#[cfg(test)]
mod tests {
    use glam::{EulerRot, Quat};

    use super::*;

    #[test]
    fn a_panel_keeps_its_sides_however_it_is_turned() {
        for step in 0..200 {
            let [a, b, c] = [0.7, 0.0, 1.3].map(|rate| step as f32 * rate);
            let turn = Quat::from_euler(EulerRot::ZXY, a, b + (step / 2) as f32, c * (step % 2) as f32);
            let sides = [turn * Vec3::X * 2.0, turn * Vec3::NEG_Y * 0.3];
            let mut light = Light::default();
            light.shape = LightShape::Rectangle { half_width: sides[0], half_height: sides[1] };
            let LightShape::Rectangle { half_width, half_height } = Light::from(&StoredLight::from(&light)).shape
            else {
                panic!("it is no longer a rectangle");
            };
            assert!(half_width.distance(sides[0]) < 1e-3 && half_height.distance(sides[1]) < 1e-3, "{turn}");
        }
    }
}
