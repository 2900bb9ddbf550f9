//! The camera.

use glam::{DVec3, Mat3, Mat4, Vec4};
use timberline_spatial::{DAabb, Frustum};

/// A camera with a perspective or a parallel projection.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Camera {
    /// Where it stands.
    pub eye: DVec3,
    /// The unit vector that it looks along.
    pub forward: DVec3,
    /// The unit vector towards the top of the picture, at right angles to `forward`.
    pub up: DVec3,
    /// The vertical field of view of a perspective projection.
    pub fov_deg: f64,
    /// The height of the view, if the projection is parallel.
    pub ortho_height_m: Option<f64>,
    /// Whether left and right are swapped, as in a mirror.
    pub mirrored: bool,
    /// Nothing nearer along the view axis is drawn.
    pub near_m: f64,
    /// Objects that lie wholly beyond this, along the view axis, are not drawn.
    pub far_m: Option<f64>,
}

impl Camera {
    /// How deep a parallel projection with no far plane reaches. Its depth buffer is linear, so it needs an end.
    pub const ORTHO_DEPTH_M: f64 = 200_000.0;

    /// An upright camera with a 60° view and no far plane. Looking straight down, north is up.
    pub fn look_at(eye: DVec3, target: DVec3) -> Self {
        let forward = (target - eye).try_normalize().unwrap_or(DVec3::Y);
        let level = forward.cross(DVec3::Z);
        let right = if level.length() > 1e-9 { level.normalize() } else { DVec3::X };
        Self {
            eye,
            forward,
            up: right.cross(forward),
            fov_deg: 60.0,
            ortho_height_m: None,
            mirrored: false,
            near_m: 0.1,
            far_m: None,
        }
    }

    /// The same camera, turned about its view axis. With a positive angle its top leans to the right.
    #[must_use]
    pub fn rolled(self, degrees: f64) -> Self {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        Self { up: self.up * cosine + self.right() * sine, ..self }
    }

    /// The camera whose picture is what this one sees in a flat mirror through `point`.
    #[must_use]
    pub fn reflected(self, point: DVec3, normal: DVec3) -> Self {
        let normal = normal.normalize_or(DVec3::Z);
        Self {
            eye: point + (self.eye - point).reflect(normal),
            forward: self.forward.reflect(normal),
            up: self.up.reflect(normal),
            mirrored: !self.mirrored,
            ..self
        }
    }

    /// A camera that looks at `target` from the south and a little above, from just so far that it sees all of `bounds`.
    /// The south is the side that a glTF model faces.
    pub fn framing(bounds: &DAabb, target: DVec3, fov_deg: f64, aspect: f64) -> Self {
        let size = if bounds.is_empty() { DVec3::ONE } else { bounds.size() };
        // A landscape is best seen from above, and anything upright from the front.
        let rise = if size.z < 0.2 * size.y { 0.7 } else { 0.3 };
        let mut camera = Self { fov_deg, ..Self::look_at(target + DVec3::new(0.2, -1.0, rise), target) };
        let tan = camera.tan_half_fov() * 0.92;
        let needs = bounds.corners().map(|corner| corner - target).map(|corner| {
            (corner.dot(camera.right()).abs() / aspect).max(corner.dot(camera.up).abs()) / tan
                - corner.dot(camera.forward)
        });
        let distance_m = if bounds.is_empty() { 10.0 } else { needs.into_iter().fold(1e-4, f64::max) };
        camera.eye = target - camera.forward * distance_m;
        camera.near_m = camera.near_m.min(distance_m * 0.1);
        camera
    }

    /// The unit vector towards the right of the picture.
    pub fn right(&self) -> DVec3 {
        if self.mirrored { self.up.cross(self.forward) } else { self.forward.cross(self.up) }
    }

    /// Half the picture's height at a distance of one.
    pub fn tan_half_fov(&self) -> f64 {
        (self.fov_deg.to_radians() * 0.5).tan()
    }

    /// The pixels that one metre covers at a distance of one metre, in a picture this tall.
    pub fn focal_px(&self, height_px: u32) -> f64 {
        f64::from(height_px) * 0.5 / self.tan_half_fov()
    }

    /// What it sees in a picture whose width is `aspect` times its height.
    pub fn frustum(&self, aspect: f64) -> Frustum {
        let mut frustum = Frustum::EVERYTHING;
        for (outward, stretch) in [(-self.right(), aspect), (self.right(), aspect), (-self.up, 1.0), (self.up, 1.0)] {
            frustum = match self.ortho_height_m {
                Some(height_m) => frustum.with_plane(-outward, self.eye + outward * (height_m * 0.5 * stretch)),
                None => frustum.with_plane(self.forward * (self.tan_half_fov() * stretch) - outward, self.eye),
            };
        }
        let frustum = frustum.with_plane(self.forward, self.eye + self.forward * self.near_m);
        match self.far_m {
            Some(far_m) => frustum.with_plane(-self.forward, self.eye + self.forward * far_m),
            None => frustum,
        }
    }

    /// Turns positions relative to the eye into view space: X right, Y up, looking along -Z.
    pub fn view_rotation(&self) -> Mat3 {
        Mat3::from_cols(self.right().as_vec3(), self.up.as_vec3(), -self.forward.as_vec3()).transpose()
    }

    /// View space to Vulkan's clip space (Y down), with reversed depth: 1 at the near plane, and 0 at infinity or, in a
    /// parallel projection, at [`ORTHO_DEPTH_M`](Self::ORTHO_DEPTH_M).
    pub fn projection(&self, aspect: f64) -> Mat4 {
        if let Some(height_m) = self.ortho_height_m {
            let depth_m = Self::ORTHO_DEPTH_M;
            return Mat4::from_cols(
                Vec4::new((2.0 / (height_m * aspect)) as f32, 0.0, 0.0, 0.0),
                Vec4::new(0.0, (-2.0 / height_m) as f32, 0.0, 0.0),
                Vec4::new(0.0, 0.0, (1.0 / depth_m) as f32, 0.0),
                Vec4::new(0.0, 0.0, (1.0 + self.near_m / depth_m) as f32, 1.0),
            );
        }
        let focal = 1.0 / self.tan_half_fov();
        Mat4::from_cols(
            Vec4::new((focal / aspect) as f32, 0.0, 0.0, 0.0),
            Vec4::new(0.0, -focal as f32, 0.0, 0.0),
            Vec4::new(0.0, 0.0, 0.0, -1.0),
            Vec4::new(0.0, 0.0, self.near_m as f32, 0.0),
        )
    }
}

impl Default for Camera {
    fn default() -> Self {
        Self::look_at(DVec3::new(0.0, -10.0, 3.0), DVec3::ZERO)
    }
}
