//! Flying and walking, and conversions between pixels and the world.

use timberline::app::{FlyCamera, Input, Key};
use timberline::glam::{DVec2, DVec3};
use timberline::{Camera, Ground};

const EYE_HEIGHT_M: f64 = 1.7;
const WALK_M_PER_S: f64 = 2.0;

/// The metres that a pixel spans at a point's distance.
pub(crate) fn pixel_m(camera: &Camera, size_px: [u32; 2], point: DVec3) -> f64 {
    2.0 * camera.half_height_m((point - camera.eye).dot(camera.forward)) / f64::from(size_px[1])
}

/// Where a point is in a picture; `None` if it is behind the camera.
pub(crate) fn project(camera: &Camera, size_px: [u32; 2], point: DVec3) -> Option<DVec2> {
    let offset = point - camera.eye;
    let across = DVec2::new(offset.dot(camera.right()), -offset.dot(camera.up));
    let at_px = DVec2::from(size_px.map(f64::from)) * 0.5 + across / pixel_m(camera, size_px, point);
    (offset.dot(camera.forward) > 0.0 && at_px.is_finite()).then_some(at_px)
}

/// The origin and the unit direction of the ray through a point of a picture.
pub(crate) fn ray(camera: &Camera, size_px: [u32; 2], at_px: DVec2) -> (DVec3, DVec3) {
    let offset = (at_px - DVec2::from(size_px.map(f64::from)) * 0.5) * 2.0 / f64::from(size_px[1]);
    let across = camera.right() * offset.x - camera.up * offset.y;
    let [start, ahead] =
        [0.0, 1.0].map(|distance_m| camera.forward * distance_m + across * camera.half_height_m(distance_m));
    (camera.eye + start, (ahead - start).normalize())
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
        // Ctrl+S must not move the camera.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ray_through_a_pixel_projects_to_that_pixel() {
        for ortho_height_m in [None, Some(40.0)] {
            let mut camera = Camera::look_at(DVec3::new(3.0, -9.0, 5.0), DVec3::ZERO).rolled(20.0);
            camera.ortho_height_m = ortho_height_m;
            let at_px = DVec2::new(30.0, 170.0);
            let (origin, direction) = ray(&camera, [320, 200], at_px);
            for distance_m in [1.0, 500.0] {
                assert!(project(&camera, [320, 200], origin + direction * distance_m).unwrap().distance(at_px) < 1e-6);
            }
        }
    }
}
