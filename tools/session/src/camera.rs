//! Cameras as users give them, and between world points and their pixels.

use serde::Deserialize;
use timberline::glam::{DMat3, DMat4, DVec2, DVec3, Vec3Swizzles};
use timberline::{Camera, Curve, Frustum, World};
use timberline_import::{Crs, Projection};

use crate::error::{Error, Result};

/// A camera, of which the world supplies whatever is not given.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CameraChoice {
    /// Where it stands.
    pub eye: Option<[f64; 3]>,
    /// What it looks at.
    pub target: Option<[f64; 3]>,
    /// In place of `eye`: a longitude, a latitude and the world's z.
    pub eye_geo: Option<[f64; 3]>,
    /// The same for `target`.
    pub target_geo: Option<[f64; 3]>,
    /// In place of those: the rows of the matrix from its space to the world's. Its X is right, Y down and Z ahead.
    pub pose: Option<[[f64; 4]; 4]>,
    /// The vertical field of view in degrees.
    pub fov: f64,
    /// In place of that: the height of a parallel view.
    pub ortho: Option<f64>,
    /// In place of that too: the rows of a pinhole's matrix, as OpenCV has it.
    pub intrinsics: Option<[[f64; 3]; 3]>,
    /// Its turn about its axis, in degrees.
    pub roll: f64,
    /// The picture's width and height.
    pub size: [u32; 2],
    /// Nothing nearer is drawn.
    pub near: Option<f64>,
    /// Nothing wholly beyond this is drawn.
    pub far: Option<f64>,
}

impl Default for CameraChoice {
    fn default() -> Self {
        Self {
            eye: None,
            target: None,
            eye_geo: None,
            target_geo: None,
            pose: None,
            fov: 60.0,
            ortho: None,
            intrinsics: None,
            roll: 0.0,
            size: [1280, 720],
            near: None,
            far: None,
        }
    }
}

/// A longitude, a latitude and a height in the metres of a world with this origin.
fn projected([lon, lat, z]: [f64; 3], origin_deg: Option<[f64; 2]>) -> Result<[f64; 3]> {
    let refusal =
        |cause: &str| Error::Failed(format!("longitude {lon}, latitude {lat} has no place in the world: {cause}"));
    let origin = origin_deg.ok_or_else(|| refusal("that is not on the globe; give it an `origin` under [world]"))?;
    let point = Projection::new(origin.into()).to_world(&Crs::lon_lat(), [lon, lat].into());
    Ok(point.ok_or_else(|| refusal("it is too far from the origin"))?.extend(z).into())
}

impl CameraChoice {
    fn pose_columns(&self) -> Option<[DVec3; 4]> {
        self.pose.map(|rows| [0, 1, 2, 3].map(|column| DVec3::from([0, 1, 2].map(|row| rows[row][column]))))
    }

    fn check(&self) -> Result {
        let is_positive = |length: Option<f64>| length.is_none_or(|it| it > 0.0 && it.is_finite());
        let points = [self.eye, self.target, self.eye_geo, self.target_geo];
        let is_pinhole = |[[fx, skew, _], [zero, fy, _], last]: [[f64; 3]; 3]| {
            fx > 0.0 && fy > 0.0 && [skew, zero] == [0.0; 2] && last == [0.0, 0.0, 1.0]
        };
        let rules = [
            ((0.001..=179.0).contains(&self.fov), "fov must be from 0.001 to 179"),
            (self.size.iter().all(|edge| (1..=16_384).contains(edge)), "size must be from 1 to 16384 each way"),
            ([self.ortho, self.near, self.far].into_iter().all(is_positive), "ortho, near and far must be above 0"),
            (points.as_slice().iter().flatten().flatten().all(|it| it.is_finite()), "eye and target must be finite"),
            (self.pose.is_none() || points == [None; 4], "a pose takes the place of eye and target"),
            (self.eye.is_none() || self.eye_geo.is_none(), "give eye or eye_geo, not both"),
            (self.target.is_none() || self.target_geo.is_none(), "give target or target_geo, not both"),
            (self.intrinsics.is_none() || self.ortho.is_none(), "give intrinsics or ortho, not both"),
            (
                self.intrinsics.is_none_or(is_pinhole),
                "intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with fx and fy above 0",
            ),
            (self.pose.is_none_or(|rows| rows[3] == [0.0, 0.0, 0.0, 1.0]), "the last row of a pose must be 0, 0, 0, 1"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::Usage(rule.into())))
    }

    /// The camera in a world. `prefix` comes before the names of fields in messages.
    pub fn camera(&self, world: &World, prefix: &str) -> Result<Camera> {
        self.check()?;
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
                return Err(Error::Usage(format!("{prefix}eye and {prefix}target are the same point")));
            }
            Some(eye) => Camera::look_at(eye, target),
            None => Camera::framing(&bounds, target, self.fov, f64::from(self.size[0]) / f64::from(self.size[1])),
        };
        camera.fov_deg = self.fov;
        camera.ortho_height_m = self.ortho;
        if let Some([right, down, forward, eye]) = self.pose_columns() {
            camera.eye = eye;
            camera.forward = forward.normalize();
            camera.up = right.cross(forward).normalize();
            if !DMat3::from_cols(camera.right(), -camera.up, camera.forward)
                .abs_diff_eq(DMat3::from_cols(right, down, forward), 1e-3)
            {
                return Err(Error::Usage(
                    "the pose must be a rotation and a translation, with no scale and no mirror".into(),
                ));
            }
        }
        if let Some([[fx, _, cx], [_, fy, cy], _]) = self.intrinsics {
            camera = camera.with_intrinsics(DVec2::new(fx, fy), DVec2::new(cx, cy), self.size);
        }
        camera.near_m = self.near.unwrap_or(camera.near_m);
        camera.far_m = self.far;
        // A parallel projection's depth buffer has an end, which must lie beyond the world.
        let corners = bounds.corners().into_iter().filter(|_| !bounds.is_empty());
        let farthest_m = corners.map(|corner| (corner - camera.eye).dot(camera.forward)).fold(0.0, f64::max);
        if self.far.is_none() && 1.1 * farthest_m > camera.depth_range_m() {
            camera.far_m = Some(1.1 * farthest_m);
        }
        if self.far.is_some_and(|far_m| far_m <= camera.near_m) {
            return Err(Error::Usage(format!("{prefix}far must be greater than {prefix}near")));
        }
        Ok(camera.rolled(self.roll))
    }
}

/// A camera with its picture, on the curve of its world. As in OpenCV, the centre of the top left pixel is 0, 0.
#[derive(Clone, Copy, Debug)]
pub struct Projector {
    /// The camera.
    pub camera: Camera,
    /// The picture's width and height.
    pub size_px: [u32; 2],
    curve: Curve,
    /// Pixels for each metre across and down, a metre ahead; and the pixel on the view axis.
    focal_px: DVec2,
    center_px: DVec2,
}

impl Projector {
    /// For pictures of `world`.
    pub fn new(world: &World, camera: Camera, size_px: [u32; 2]) -> Self {
        let radius_m = world.index().description.settings.planet_radius_m().filter(|_| camera.ortho_height_m.is_none());
        let half_px = DVec2::from(size_px.map(f64::from)) * 0.5;
        Self {
            camera,
            size_px,
            curve: Curve::new(radius_m, camera.eye),
            focal_px: DVec2::new(camera.pixel_aspect.recip(), 1.0) * (half_px.y / camera.half_height_m(1.0)),
            center_px: (camera.lens_shift * DVec2::new(1.0, -1.0) + 1.0) * half_px - 0.5,
        }
    }

    /// What it sees.
    pub fn frustum(&self) -> Frustum {
        self.camera.frustum(f64::from(self.size_px[0]) / f64::from(self.size_px[1])).with_curve(self.curve)
    }

    /// Its pinhole's matrix. For a parallel projection the focal lengths are pixels to a metre.
    pub fn intrinsics(&self) -> DMat3 {
        DMat3::from_cols(DVec3::X * self.focal_px.x, DVec3::Y * self.focal_px.y, self.center_px.extend(1.0))
    }

    /// From its space, in which X is right, Y down and Z ahead, to the world's.
    pub fn pose(&self) -> DMat4 {
        DMat4::from_mat3_translation(self.axes(), self.camera.eye)
    }

    fn axes(&self) -> DMat3 {
        DMat3::from_cols(self.camera.right(), -self.camera.up, self.camera.forward)
    }

    fn spread(&self, depth_m: f64) -> f64 {
        if self.camera.ortho_height_m.is_some() { 1.0 } else { depth_m }
    }

    /// A point's column, row and depth. The first two are NaN behind a perspective camera.
    pub fn project(&self, point: DVec3) -> DVec3 {
        self.project_offset(self.curve.bend(point) - self.camera.eye)
    }

    pub(crate) fn project_offset(&self, offset: DVec3) -> DVec3 {
        let local = self.axes().transpose() * offset;
        let pixel = local.xy() * self.focal_px / self.spread(local.z) + self.center_px;
        (if self.spread(local.z) > 0.0 { pixel } else { DVec2::NAN }).extend(local.z)
    }

    /// The point at a column, a row and a depth.
    pub fn unproject(&self, pixel: DVec3) -> DVec3 {
        self.curve.unbend(self.camera.eye + self.offset_at(pixel))
    }

    pub(crate) fn offset_at(&self, pixel: DVec3) -> DVec3 {
        self.axes() * ((pixel.xy() - self.center_px) / self.focal_px * self.spread(pixel.z)).extend(pixel.z)
    }
}
