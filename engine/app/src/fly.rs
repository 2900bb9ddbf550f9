//! A camera that flies.

use glam::{DVec2, DVec3};
use timberline_scene::Camera;

use crate::{Input, Key};

const RADIANS_PER_PX: f64 = 0.003;
const RADIANS_PER_S: f64 = 1.2;
const MAX_PITCH: f64 = 1.57;
const HASTE: f64 = 6.0;

/// Steers a camera by keyboard and mouse.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FlyCamera {
    /// Where it is now.
    pub camera: Camera,
    /// Without Shift.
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
            let right = DVec2::from_angle(-turn.x).rotate(camera.right().truncate()).normalize();
            let (rise, level) =
                (camera.forward.z.clamp(-1.0, 1.0).asin() - turn.y).clamp(-MAX_PITCH, MAX_PITCH).sin_cos();
            camera.forward = (right.perp() * level).extend(rise);
            camera.up = right.extend(0.0).cross(camera.forward);
        }

        self.speed_m_per_s = (self.speed_m_per_s * 1.25_f64.powf(input.scrolled())).clamp(1e-3, 1e5);
        let haste = if input.is_held(Key::ShiftLeft) || input.is_held(Key::ShiftRight) { HASTE } else { 1.0 };
        let way = camera.forward * axis(Key::KeyW, Key::KeyS)
            + camera.right() * axis(Key::KeyD, Key::KeyA)
            + DVec3::Z * axis(Key::KeyE, Key::KeyQ);
        camera.eye += way.normalize_or_zero() * self.speed_m_per_s * haste * elapsed_s;
    }
}
