//! The camera flags.

use clap::Args;
use timberline::glam::DVec3;
use timberline::{Camera, World};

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
    pub fn aspect(&self) -> f64 {
        f64::from(self.size[0]) / f64::from(self.size[1])
    }

    pub fn camera(&self, world: &World) -> Result<Camera> {
        let index = world.index();
        let bounds = index.bounds();
        let own = index.description.settings.camera;
        let middle = if bounds.is_empty() { DVec3::ZERO } else { bounds.center() };
        let target = self.target.or(own.map(|camera| camera.target)).map_or(middle, DVec3::from);
        let mut camera = match self.eye.or(own.map(|camera| camera.eye)).map(DVec3::from) {
            Some(eye) if eye == target && self.target.is_some() => {
                return Err(Failure::Usage("--eye and --target are the same point".into()));
            }
            Some(eye) => Camera::look_at(eye, target),
            None => Camera::framing(&bounds, target, self.fov, self.aspect()),
        };
        camera.fov_deg = self.fov;
        camera.ortho_height_m = self.ortho;
        camera.near_m = self.near.unwrap_or(camera.near_m);
        camera.far_m = self.far;
        // A parallel projection's depth buffer has an end, which must lie beyond the world.
        let corners = bounds.corners().into_iter().filter(|_| !bounds.is_empty());
        let farthest_m = corners.map(|corner| (corner - camera.eye).dot(camera.forward)).fold(0.0, f64::max);
        if self.far.is_none() && 1.1 * farthest_m > camera.depth_range_m() {
            camera.far_m = Some(1.1 * farthest_m);
        }
        if self.far.is_some_and(|far_m| far_m <= camera.near_m) {
            return Err(Failure::Usage("--far must be greater than --near".into()));
        }
        Ok(camera.rolled(self.roll))
    }
}
