//! What a picture of boxes and a ball on level ground must show, found by a ray through each pixel.

use timberline::glam::DVec3;
use timberline::{Camera, DAabb};

/// Shapes on the ground at z = 0.
#[derive(Default)]
pub struct Shapes {
    pub boxes: Vec<DAabb>,
    /// A middle and a radius.
    pub ball: Option<(DVec3, f64)>,
}

/// What one pixel shows.
#[derive(Clone, Copy)]
pub struct Hit {
    /// Along the view axis. It is infinite for the sky.
    pub depth_m: f64,
    pub position: DVec3,
    pub is_shape: bool,
}

impl Shapes {
    pub fn of_boxes(corners: impl IntoIterator<Item = [DVec3; 2]>) -> Self {
        Self { boxes: corners.into_iter().map(|[min, max]| DAabb::new(min, max)).collect(), ball: None }
    }

    /// How far along a unit direction the first shape lies.
    pub fn distance_m(&self, origin: DVec3, direction: DVec3) -> Option<f64> {
        let on_ball = self.ball.and_then(|(middle, radius_m)| {
            let nearest_m = (middle - origin).dot(direction);
            let half_chord = radius_m * radius_m - middle.distance_squared(origin + direction * nearest_m);
            (half_chord >= 0.0 && nearest_m > 0.0).then(|| nearest_m - half_chord.sqrt())
        });
        let on_boxes = self.boxes.iter().filter_map(|it| Some(it.clip_ray(origin, direction)?.0));
        on_boxes.chain(on_ball).reduce(f64::min)
    }

    /// Row by row from the top, through points that lie `shift_px` from the pixels' middles.
    pub fn trace(&self, camera: &Camera, [width, height]: [u32; 2], shift_px: [f64; 2]) -> Vec<Hit> {
        let (right, pixel) = (camera.right(), 2.0 * camera.tan_half_fov() / f64::from(height));
        let offset =
            |at: u32, edge: u32, axis: usize| (f64::from(at) + 0.5 + shift_px[axis] - f64::from(edge) / 2.0) * pixel;
        let hit = |index: u32| {
            let aside = right * offset(index % width, width, 0)
                - right.cross(camera.forward) * offset(index / width, height, 1);
            let direction = (camera.forward + aside).normalize();
            let on_shape = self.distance_m(camera.eye, direction);
            let on_ground = (direction.z < 0.0).then(|| -camera.eye.z / direction.z);
            let distance_m = on_shape.or(on_ground).unwrap_or(f64::INFINITY);
            let position = camera.eye + direction * distance_m;
            Hit { depth_m: distance_m * direction.dot(camera.forward), position, is_shape: on_shape.is_some() }
        };
        (0..width * height).map(hit).collect()
    }
}
