//! A camera that flies.

use glam::{DVec2, DVec3};
use timberline_scene::Camera;

use crate::{Input, Key};

const RADIANS_PER_PX: f64 = 0.003;
const RADIANS_PER_S: f64 = 1.2;
const MAX_PITCH: f64 = 1.57;
const SHIFT_FACTOR: f64 = 6.0;

/// Steers a camera by keyboard and mouse.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FlyCamera {
    /// Where it is now.
    pub camera: Camera,
    /// The speed while Shift is not held.
    pub speed_m_per_s: f64,
}

impl FlyCamera {
    /// The controls, in a line.
    pub const HELP: &str =
        "WASD flies, E and Q rise and sink, Shift is faster, the wheel sets the speed, dragging or the arrows turn";

    /// Starts from a camera.
    pub fn new(camera: Camera, speed_m_per_s: f64) -> Self {
        Self { camera, speed_m_per_s }
    }

    /// Moves it by one frame's input.
    pub fn steer(&mut self, input: &Input, elapsed_s: f64) {
        let axis = |more, less| input.axis(more, less);
        let arrows = DVec2::new(axis(Key::ArrowRight, Key::ArrowLeft), axis(Key::ArrowDown, Key::ArrowUp));
        let turn =
            input.dragged_px() * RADIANS_PER_PX * self.camera.fov_deg / 60.0 + arrows * RADIANS_PER_S * elapsed_s;
        let camera = &mut self.camera;
        if turn != DVec2::ZERO {
            let level = Camera::look_at(DVec3::ZERO, camera.forward);
            // Looking straight down, only `up` tells the heading, and there is no roll.
            let is_vertical = camera.forward.truncate().length() < 1e-6;
            let roll = if is_vertical { 0.0 } else { camera.up.dot(level.right()).atan2(camera.up.dot(level.up)) };
            let right = if is_vertical { camera.right() } else { level.right() };
            let right = DVec2::from_angle(-turn.x).rotate(right.truncate()).normalize();
            let pitch = (camera.forward.z.clamp(-1.0, 1.0).asin() - turn.y).clamp(-MAX_PITCH, MAX_PITCH);
            camera.forward = (right.perp() * pitch.cos()).extend(pitch.sin());
            camera.up = right.extend(0.0).cross(camera.forward);
            *camera = camera.rolled(roll.to_degrees());
        }

        self.speed_m_per_s = (self.speed_m_per_s * 1.25_f64.powf(input.scrolled())).clamp(1e-3, 1e5);
        let boost = if input.is_held(Key::ShiftLeft) || input.is_held(Key::ShiftRight) { SHIFT_FACTOR } else { 1.0 };
        let way = camera.forward * axis(Key::KeyW, Key::KeyS)
            + camera.right() * axis(Key::KeyD, Key::KeyA)
            + DVec3::Z * axis(Key::KeyE, Key::KeyQ);
        camera.eye += way.normalize_or_zero() * self.speed_m_per_s * boost * elapsed_s;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::InputEvent::{Motion, MouseDown, Pointer};
    use crate::{InputEvent, MouseButton};

    fn turned_by(events: &[InputEvent]) -> Camera {
        let mut input = Input::default();
        let mut fly = FlyCamera::new(Camera::look_at(DVec3::ZERO, DVec3::Y).rolled(10.0), 1.0);
        [Pointer([0.0; 2]), Motion([77.0; 2]), MouseDown(MouseButton::Left)]
            .iter()
            .chain(events)
            .for_each(|&it| input.apply(it));
        fly.steer(&input, 0.0);
        fly.camera
    }

    #[test]
    fn a_drag_turns_by_raw_motion_past_the_edge_of_the_screen_and_keeps_the_roll() {
        let by_pointer = turned_by(&[Pointer([300.0, 0.0])]);
        let stopped_at_edge =
            turned_by(&[Pointer([100.0, 0.0]), Motion([100.0, 0.0]), Motion([200.0, 0.0]), Pointer([120.0, 0.0])]);
        assert_eq!(by_pointer, stopped_at_edge);
        assert!((by_pointer.forward.x - 0.9_f64.sin()).abs() < 1e-9);
        assert!((by_pointer.up.z - 10_f64.to_radians().cos()).abs() < 1e-9);
    }
}
