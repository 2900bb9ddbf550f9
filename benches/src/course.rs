//! The cameras that the workloads are seen from, one for each frame. All are level, 30 m up, and see 2,000 m.

use glam::DVec3;
use timberline_scene::Camera;

/// Of the views that are only culled.
pub const SIZE_PX: [u32; 2] = [1280, 720];

const START: DVec3 = DVec3::new(37.0, -53.0, 30.0);
const YAWS: usize = 64;
const FRAMES_A_SECOND: f64 = 60.0;
const SPEED_M_S: f64 = 30.0;
const TURN_DEG_S: f64 = 20.0;

fn camera(eye: DVec3, yaw_deg: f64) -> Camera {
    let (east, north) = yaw_deg.to_radians().sin_cos();
    let mut camera = Camera::look_at(eye, eye + DVec3::new(east, north, 0.0));
    camera.far_m = Some(2000.0);
    camera
}

/// Once around on the spot, in 64 steps.
pub fn turn() -> Vec<Camera> {
    (0..YAWS).map(|yaw| camera(START, 360.0 * yaw as f64 / YAWS as f64)).collect()
}

/// At 30 m/s and 20° a second: east for one whole turn, and back for another. It ends where it starts.
pub fn flight() -> Vec<Camera> {
    let one_way = (360.0 / TURN_DEG_S * FRAMES_A_SECOND) as usize;
    let at = |frame: usize| {
        let east_m = frame.min(2 * one_way - frame) as f64 / FRAMES_A_SECOND * SPEED_M_S;
        camera(START + DVec3::X * east_m, frame as f64 / FRAMES_A_SECOND * TURN_DEG_S)
    };
    (0..2 * one_way).map(at).collect()
}
