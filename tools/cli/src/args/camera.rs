//! The camera flags.

use clap::Args;
use timberline::glam::DVec3;
use timberline::{Camera, World};
use timberline_import::{Crs, Projection};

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

/// A longitude, a latitude and a height in the metres of a world with this origin.
fn projected([lon, lat, z]: [f64; 3], origin_deg: Option<[f64; 2]>) -> Result<[f64; 3]> {
    let refusal =
        |cause: &str| Failure::Error(format!("longitude {lon}, latitude {lat} has no place in the world: {cause}"));
    let origin = origin_deg.ok_or_else(|| refusal("that is not on the globe; give it an `origin` under [world]"))?;
    let point = Projection::new(origin.into()).to_world(&Crs::lon_lat(), [lon, lat].into());
    Ok(point.ok_or_else(|| refusal("it is too far from the origin"))?.extend(z).into())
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
        let origin_deg = index.description.settings.origin_deg;
        let given_eye = self.eye_geo.map(|it| projected(it, origin_deg)).transpose()?.or(self.eye);
        let given_target = self.target_geo.map(|it| projected(it, origin_deg)).transpose()?.or(self.target);
        let target = given_target.or(own.map(|camera| camera.target)).map_or(middle, DVec3::from);
        let mut camera = match given_eye.or(own.map(|camera| camera.eye)).map(DVec3::from) {
            Some(eye) if eye == target && given_target.is_some() => {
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
