//! Flying and walking, and between the picture and the world.

use timberline::app::{FlyCamera, Input, Key};
use timberline::glam::{DVec2, DVec3};
use timberline::{Camera, Ground};

const EYE_HEIGHT_M: f64 = 1.7;
const WALK_M_PER_S: f64 = 2.0;

/// Where a point is in a picture; `None` if it is behind the camera.
pub(crate) fn project(camera: &Camera, size_px: [u32; 2], point: DVec3) -> Option<DVec2> {
    let offset = point - camera.eye;
    let scale = camera.focal_px(size_px[1]) / offset.dot(camera.forward);
    let middle = DVec2::from(size_px.map(f64::from)) * 0.5;
    (scale > 0.0 && scale.is_finite())
        .then(|| middle + DVec2::new(offset.dot(camera.right()), -offset.dot(camera.up)) * scale)
}

/// The unit vector from the eye through a point of a picture.
pub(crate) fn ray(camera: &Camera, size_px: [u32; 2], at_px: DVec2) -> DVec3 {
    let offset = (at_px - DVec2::from(size_px.map(f64::from)) * 0.5) / camera.focal_px(size_px[1]);
    (camera.forward + camera.right() * offset.x - camera.up * offset.y).normalize()
}

pub(crate) struct Steering {
    pub fly: FlyCamera,
    is_walking: bool,
    /// The speed of the mode that it is not in.
    other_m_per_s: f64,
}

impl Steering {
    pub fn new(camera: Camera, speed_m_per_s: f64) -> Self {
        Self { fly: FlyCamera::new(camera, speed_m_per_s), is_walking: false, other_m_per_s: WALK_M_PER_S }
    }

    pub fn is_walking(&self) -> bool {
        self.is_walking
    }

    pub fn set_walking(&mut self, is_walking: bool) {
        if std::mem::replace(&mut self.is_walking, is_walking) != is_walking {
            std::mem::swap(&mut self.fly.speed_m_per_s, &mut self.other_m_per_s);
        }
    }

    pub fn steer(&mut self, input: &Input, elapsed_s: f64, ground: Option<&mut Ground>) {
        let before = self.fly.camera.eye;
        // S is for saving too.
        let is_command =
            [Key::ControlLeft, Key::ControlRight, Key::SuperLeft].into_iter().any(|key| input.is_held(key));
        self.fly.steer(input, if is_command { 0.0 } else { elapsed_s });
        if self.is_walking {
            let eye = &mut self.fly.camera.eye;
            let place = before.truncate() + (*eye - before).truncate().normalize_or_zero() * eye.distance(before);
            // A bad tile is reported when it is streamed.
            let height = ground.and_then(|ground| ground.height(place).ok().flatten());
            *eye = place.extend(height.map_or(before.z, |height| height + EYE_HEIGHT_M));
        }
    }
}
