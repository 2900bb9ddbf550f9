//! Where the camera is in each frame. It is all worked out before any is timed.

use clap::ValueEnum;
use timberline::glam::{DQuat, DVec2, DVec3};
use timberline::{Camera, Ground, World};

use super::{Bench, FRAMES_PER_S};
use crate::output::Result;

const FRAMES_PER_TURN: f64 = 64.0;

/// Steps by these shares of the world's width and length cover it evenly and never repeat.
const TELEPORT_STEP: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Route {
    /// Turn on the spot, once in 64 frames
    Spin,
    /// Go straight ahead, at one height above the ground, and turn back at the world's edge
    Fly,
    /// Jump all over the world
    Teleport,
}

pub struct Flight {
    start: Camera,
    /// For each frame, the eye and how far the camera has turned, in radians.
    poses: Vec<(DVec3, f64)>,
}

impl Flight {
    pub fn new(bench: &Bench, world: &World) -> Result<Self> {
        let (start, bounds, mut ground) = (bench.camera.camera(world)?, world.index().bounds(), Ground::open(world)?);
        let home = start.eye.truncate();
        let (min, max) = if bounds.is_empty() { (home, home) } else { (bounds.min.truncate(), bounds.max.truncate()) };
        let heading = start.forward.truncate().try_normalize().unwrap_or(DVec2::Y);
        let step = heading * bench.speed / f64::from(FRAMES_PER_S);
        // A bad tile is reported when it is streamed.
        let mut height_at = |place| ground.height(place).ok().flatten();
        let clearance_m = (start.eye.z - height_at(home).unwrap_or(0.0)).max(2.0);

        let (mut place, mut turned_back) = (home, false);
        let pose = |frame: u32| {
            match bench.path {
                Route::Spin => return (start.eye, -f64::from(frame) / FRAMES_PER_TURN * std::f64::consts::TAU),
                _ if frame == 0 => return (start.eye, 0.0),
                Route::Fly => {
                    let inside = |place: DVec2| place.clamp(min, max) == place;
                    turned_back ^= inside(place) && !inside(place + if turned_back { -step } else { step });
                    place += if turned_back { -step } else { step };
                }
                Route::Teleport if frame.is_multiple_of(bench.teleport_frames) => {
                    place = min + (max - min) * (TELEPORT_STEP * f64::from(frame / bench.teleport_frames)).fract();
                }
                Route::Teleport => {}
            }
            let z = height_at(place).map_or(start.eye.z, |height| height + clearance_m);
            (place.extend(z), if turned_back { std::f64::consts::PI } else { 0.0 })
        };
        Ok(Self { start, poses: (0..bench.frames).map(pose).collect() })
    }

    pub fn camera(&self, frame: u32) -> Camera {
        let ((eye, yaw), mut camera) = (self.poses[frame as usize], self.start);
        let turn = DQuat::from_rotation_z(yaw);
        (camera.eye, camera.forward, camera.up) = (eye, turn * camera.forward, turn * camera.up);
        camera
    }
}
