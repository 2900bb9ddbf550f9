//! The camera flags.

use clap::Args;
use timberline::{Camera, World};
use timberline_session::{CameraChoice, Error};

use super::{number, numbers, positive};
use crate::output::{Failure, Result};

const MAX_EDGE_PX: u32 = 16_384;

#[derive(Args)]
#[command(next_help_heading = "Camera")]
pub struct CameraArgs {
    /// Where the camera stands [default: as world.toml says, else where it sees the whole world]
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    pub eye: Option<[f64; 3]>,
    /// What it looks at
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    pub target: Option<[f64; 3]>,
    /// Where it stands, as a WGS84 longitude and latitude, and the world's z
    #[arg(long, value_name = "LON,LAT,HEIGHT", value_parser = on_the_globe, allow_hyphen_values = true, conflicts_with = "eye")]
    pub eye_geo: Option<[f64; 3]>,
    /// What it looks at, in the same way
    #[arg(long, value_name = "LON,LAT,HEIGHT", value_parser = on_the_globe, allow_hyphen_values = true, conflicts_with = "target")]
    pub target_geo: Option<[f64; 3]>,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", default_value = "60", value_parser = field_of_view)]
    pub fov: f64,
    /// Use a parallel projection, in which the view is this tall
    #[arg(long, value_name = "METRES", value_parser = view_height)]
    pub ortho: Option<f64>,
    /// Turn the camera about its axis; with a positive angle its top leans to the right
    #[arg(long, value_name = "DEGREES", default_value = "0", value_parser = number, allow_hyphen_values = true)]
    pub roll: f64,
    /// The picture's width and height
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    pub size: [u32; 2],
    /// Nothing nearer is drawn [default: 0.1]
    #[arg(long, value_name = "METRES", value_parser = positive)]
    pub near: Option<f64>,
    /// Nothing that lies wholly beyond this is drawn [default: no limit]
    #[arg(long, value_name = "METRES", value_parser = positive)]
    pub far: Option<f64>,
}

fn on_the_globe(text: &str) -> std::result::Result<[f64; 3], String> {
    let point @ [lon, lat, _] = numbers(text)?;
    let is_possible = lon.abs() <= 180.0 && lat.abs() <= 90.0;
    is_possible.then_some(point).ok_or_else(|| "the longitude must be within ±180, and the latitude within ±90".into())
}

fn field_of_view(text: &str) -> std::result::Result<f64, String> {
    number(text).and_then(|fov| {
        if (0.001..=179.0).contains(&fov) { Ok(fov) } else { Err("it must be from 0.001 to 179".into()) }
    })
}

fn view_height(text: &str) -> std::result::Result<f64, String> {
    number(text).and_then(|height_m| {
        if (1e-4..=1e8).contains(&height_m) { Ok(height_m) } else { Err("it must be from 0.0001 to 100000000".into()) }
    })
}

fn size(text: &str) -> std::result::Result<[u32; 2], String> {
    let edge = |text: &str| text.trim().parse().ok().filter(|edge| (1..=MAX_EDGE_PX).contains(edge));
    let parsed = text.split_once(['x', 'X']).and_then(|(width, height)| Some([edge(width)?, edge(height)?]));
    parsed.ok_or_else(|| format!("expected a width and a height from 1 to {MAX_EDGE_PX}, such as 1280x720"))
}

impl CameraArgs {
    pub fn camera(&self, world: &World) -> Result<Camera> {
        let &Self { eye, target, eye_geo, target_geo, fov, ortho, roll, size, near, far } = self;
        let choice = CameraChoice {
            eye,
            target,
            eye_geo,
            target_geo,
            fov,
            ortho,
            roll,
            size,
            near,
            far,
            intrinsics: None,
            pose: None,
        };
        choice.camera(world, "--").map_err(|error| match error {
            Error::Usage(message) => Failure::Usage(message),
            Error::Failed(message) => Failure::Error(message),
        })
    }
}
