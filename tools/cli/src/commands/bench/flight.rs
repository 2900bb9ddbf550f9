//! Where the camera is in each frame. It is all worked out before any is timed.

use clap::{Args, ValueEnum};
use timberline::glam::{DQuat, DVec2, DVec3};
use timberline::{Camera, Ground, World};

use crate::args::number;
use crate::output::Result;

/// The frame rate that a flight's speed is reckoned by.
pub const FRAMES_PER_S: u32 = 60;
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

#[derive(Args)]
pub struct FlightArgs {
    /// How the camera moves
    #[arg(long, value_enum, default_value = "spin")]
    pub path: Route,
    /// How many frames to time, once the first picture has loaded
    #[arg(long, value_name = "N", default_value = "320", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub frames: u32,
    /// How fast to fly, at 60 frames a second
    #[arg(long, value_name = "M/S", default_value = "100", value_parser = speed)]
    speed: f64,
    /// The frames from one teleport to the next
    #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
    teleport_frames: u32,
}

fn speed(text: &str) -> std::result::Result<f64, String> {
    number(text).and_then(|speed| if speed >= 0.0 { Ok(speed) } else { Err("it is negative".into()) })
}

pub struct Flight {
    start: Camera,
    /// For each frame, the eye and how far the camera has turned, in radians.
    poses: Vec<(DVec3, f64)>,
}

impl Flight {
    pub fn new(args: &FlightArgs, start: Camera, world: &World) -> Result<Self> {
        let bounds = world.index().bounds();
        let mut ground = Ground::open(world)?;
        let home = start.eye.truncate();
        let (min, max) = if bounds.is_empty() { (home, home) } else { (bounds.min.truncate(), bounds.max.truncate()) };
        let heading = start.forward.truncate().try_normalize().unwrap_or(DVec2::Y);
        let step = heading * args.speed / f64::from(FRAMES_PER_S);
        // A bad tile is reported when it is streamed.
        let mut height_at = |place| ground.height(place).ok().flatten();
        let clearance_m = (start.eye.z - height_at(home).unwrap_or(0.0)).max(2.0);

        let mut place = home;
        let mut turned_back = false;
        let pose = |frame: u32| {
            match args.path {
                Route::Spin => return (start.eye, -f64::from(frame) / FRAMES_PER_TURN * std::f64::consts::TAU),
                _ if frame == 0 => return (start.eye, 0.0),
                Route::Fly => {
                    let inside = |place: DVec2| place.clamp(min, max) == place;
                    turned_back ^= inside(place) && !inside(place + if turned_back { -step } else { step });
                    place += if turned_back { -step } else { step };
                }
                Route::Teleport if frame.is_multiple_of(args.teleport_frames) => {
                    place = min + (max - min) * (TELEPORT_STEP * f64::from(frame / args.teleport_frames)).fract();
                }
                Route::Teleport => {}
            }
            let z = height_at(place).map_or(start.eye.z, |height| height + clearance_m);
            (place.extend(z), if turned_back { std::f64::consts::PI } else { 0.0 })
        };
        Ok(Self { start, poses: (0..args.frames).map(pose).collect() })
    }

    pub fn camera(&self, frame: u32) -> Camera {
        let (eye, yaw) = self.poses[frame as usize];
        let mut camera = self.start;
        let turn = DQuat::from_rotation_z(yaw);
        camera.eye = eye;
        camera.forward = turn * camera.forward;
        camera.up = turn * camera.up;
        camera
    }
}
