//! The camera.

use glam::{DMat3, DMat4, DVec2, DVec3, DVec4, Mat3, Mat4};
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
    /// Where the axis of a perspective projection meets the picture: 0 in the middle, and 1 at the right and the top.
    pub lens_shift: DVec2,
    /// A pixel's width over its height, in a perspective projection.
    pub pixel_aspect: f64,
    /// The height of the view, if the projection is parallel.
    pub ortho_height_m: Option<f64>,
    /// Whether left and right are swapped, as in a mirror.
    pub mirrored: bool,
    /// Nothing nearer along the view axis is drawn.
    pub near_m: f64,
    /// Objects that lie wholly beyond this, along the view axis, are not drawn.
    pub far_m: Option<f64>,
    /// A plane between the eye and what it is to see, as a unit normal and an offset: `p` is drawn where
    /// `xyz · p + w >= 0`. It takes the place of the near plane. See [`clipped`](Self::clipped).
    pub clip_plane: Option<DVec4>,
}

impl Camera {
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
            lens_shift: DVec2::ZERO,
            pixel_aspect: 1.0,
            ortho_height_m: None,
            mirrored: false,
            near_m: 0.1,
            far_m: None,
            clip_plane: None,
        }
    }

    /// The same camera with a calibrated lens, for a picture of this size. As in OpenCV, lengths are in pixels and the centre
    /// of the top left pixel is 0, 0.
    #[must_use]
    pub fn with_intrinsics(self, focal_px: DVec2, principal_point_px: DVec2, size_px: [u32; 2]) -> Self {
        let half_px = DVec2::from(size_px.map(f64::from)) * 0.5;
        Self {
            fov_deg: 2.0 * (half_px.y / focal_px.y).atan().to_degrees(),
            lens_shift: ((principal_point_px + 0.5) / half_px - 1.0) * DVec2::new(1.0, -1.0),
            pixel_aspect: focal_px.y / focal_px.x,
            ortho_height_m: None,
            ..self
        }
    }

    /// The lens shift, and how much wider than tall the view is in a picture of this aspect.
    fn lens(&self, aspect: f64) -> (DVec2, f64) {
        if self.ortho_height_m.is_some() {
            (DVec2::ZERO, aspect)
        } else {
            (self.lens_shift, aspect * self.pixel_aspect)
        }
    }

    /// A camera with square pixels and no lens shift that sees all that this one does, and the aspect of its picture.
    pub fn centred(&self, aspect: f64) -> (Self, f64) {
        let (shift, aspect) = self.lens(aspect);
        let reach = 1.0 + shift.abs();
        let fov_deg =
            if shift.y == 0.0 { self.fov_deg } else { 2.0 * (self.tan_half_fov() * reach.y).atan().to_degrees() };
        (Self { fov_deg, lens_shift: DVec2::ZERO, pixel_aspect: 1.0, ..*self }, aspect * reach.x / reach.y)
    }

    /// The same camera, turned about its view axis. With a positive angle its top leans to the right.
    #[must_use]
    pub fn rolled(self, degrees: f64) -> Self {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        Self { up: self.up * cosine + self.right() * sine, ..self }
    }

    /// The same camera, which draws only what lies beyond a plane through `point`, such as the cut of a section.
    #[must_use]
    pub fn clipped(self, point: DVec3, normal: DVec3) -> Self {
        let normal = normal.normalize_or(DVec3::Z);
        let away = if normal.dot(point - self.eye) < 0.0 { -normal } else { normal };
        Self { clip_plane: Some(away.extend(-away.dot(point))), ..self }
    }

    /// The camera whose picture is what this one sees in a flat mirror through `point`. What lies behind the mirror is
    /// [clipped](Self::clipped).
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
        .clipped(point, normal)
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

    /// Half the height of what it sees, this far along the view axis.
    pub fn half_height_m(&self, distance_m: f64) -> f64 {
        self.ortho_height_m.map_or(distance_m * self.tan_half_fov(), |height_m| height_m * 0.5)
    }

    /// How far along the view axis it can draw. A perspective has no end. A parallel projection has a linear depth
    /// buffer, which ends at twice `far_m` or, without that, at a distance that suits the view's size and altitude.
    pub fn depth_range_m(&self) -> f64 {
        match (self.ortho_height_m, self.far_m) {
            (None, _) => f64::INFINITY,
            (Some(_), Some(far_m)) => 2.0 * far_m,
            (Some(height_m), None) => {
                let by_size_m = (2000.0 * height_m).min(20_000.0).max(100.0 * height_m);
                self.near_m + by_size_m.max(4.0 * self.eye.z.abs())
            }
        }
    }

    /// The pixels that one metre covers at a distance of one metre, in a perspective picture this tall.
    pub fn focal_px(&self, height_px: u32) -> f64 {
        f64::from(height_px) * 0.5 / self.tan_half_fov()
    }

    /// What it sees in a picture whose width is `aspect` times its height.
    pub fn frustum(&self, aspect: f64) -> Frustum {
        let mut frustum = Frustum::EVERYTHING;
        let (shift, aspect) = self.lens(aspect);
        let sides = [(-self.right(), aspect * (1.0 + shift.x)), (self.right(), aspect * (1.0 - shift.x))];
        for (outward, stretch) in sides.into_iter().chain([(-self.up, 1.0 + shift.y), (self.up, 1.0 - shift.y)]) {
            frustum = match self.ortho_height_m {
                Some(height_m) => frustum.with_plane(-outward, self.eye + outward * (height_m * 0.5 * stretch)),
                None => frustum.with_plane(self.forward * (self.tan_half_fov() * stretch) - outward, self.eye),
            };
        }
        frustum = frustum.with_plane(self.forward, self.eye + self.forward * self.near_m);
        if let Some(plane) = self.clip_plane {
            frustum = frustum.with_plane(plane.truncate(), plane.truncate() * -plane.w);
        }
        match self.far_m {
            Some(far_m) => frustum.with_plane(-self.forward, self.eye + self.forward * far_m),
            None => frustum,
        }
    }

    /// Turns positions relative to the eye into view space: X right, Y up, looking along -Z.
    pub fn view_rotation(&self) -> Mat3 {
        self.axes().transpose().as_mat3()
    }

    /// View space to Vulkan's clip space (Y down), with reversed depth: 1 at the near plane, and 0 at
    /// [`depth_range_m`](Self::depth_range_m).
    pub fn projection(&self, aspect: f64) -> Mat4 {
        self.clip_from_view(aspect).as_mat4()
    }

    /// [`view_rotation`](Self::view_rotation) and then [`projection`](Self::projection), in full precision.
    pub fn clip_from_eye_offset(&self, aspect: f64) -> DMat4 {
        self.clip_from_view(aspect) * DMat4::from_mat3(self.axes().transpose())
    }

    fn axes(&self) -> DMat3 {
        DMat3::from_cols(self.right(), self.up, -self.forward)
    }

    fn clip_from_view(&self, aspect: f64) -> DMat4 {
        let half_height = self.half_height_m(1.0);
        let (shift, aspect) = self.lens(aspect);
        let clip_plane = self
            .clip_plane
            .map(|plane| (self.axes().transpose() * plane.truncate()).extend(plane.w + plane.truncate().dot(self.eye)));
        let clip_plane = clip_plane.filter(|plane| plane.w < -self.near_m);
        let (depth_row, w_row) = match (self.ortho_height_m, clip_plane) {
            (None, None) => (DVec4::W * self.near_m, DVec4::NEG_Z),
            (None, Some(plane)) => {
                // An oblique near plane, scaled so that depth reaches 0 only at infinity in the steepest corner.
                let reach = 1.0 + shift.abs();
                let steepest = (plane.x.abs() * aspect * reach.x + plane.y.abs() * reach.y) * half_height - plane.z;
                (DVec4::NEG_Z - plane / steepest.max(1e-3), DVec4::NEG_Z)
            }
            (Some(_), plane) => {
                let near = plane.filter(|plane| plane.z < -1e-3).unwrap_or(DVec4::new(0.0, 0.0, -1.0, -self.near_m));
                (DVec4::W - near / (-near.z * (self.depth_range_m() - self.near_m)), DVec4::W)
            }
        };
        let x_row = DVec4::X / (half_height * aspect) + w_row * shift.x;
        DMat4::from_cols(x_row, DVec4::NEG_Y / half_height - w_row * shift.y, depth_row, w_row).transpose()
    }
}

impl Default for Camera {
    fn default() -> Self {
        Self::look_at(DVec3::new(0.0, -10.0, 3.0), DVec3::ZERO)
    }
}
