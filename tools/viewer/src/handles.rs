//! The handles by which the selected thing is moved, turned and scaled.

use std::f64::consts::TAU;

use timberline::glam::{DAffine3, DMat3, DVec2, DVec3};
use timberline::overlay::{Canvas, Color};
use timberline::{Camera, Ground};

use crate::steering::{pixel_m, project, ray};

/// The length of an arrow, the radius of the ring, and how near the pointer must come.
const ARROW_PX: f64 = 90.0;
const RING_PX: f64 = 60.0;
const GRIP_PX: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Handle {
    /// The square on the pivot slides it over the ground.
    Slide,
    /// An arrow moves it along an axis.
    Axis(usize),
    /// The ring turns it about Z.
    Turn,
    /// The diamond scales it.
    Scale,
}

const ALL: [Handle; 6] =
    [Handle::Slide, Handle::Scale, Handle::Axis(0), Handle::Axis(1), Handle::Axis(2), Handle::Turn];

/// The handles of one thing, as one camera sees them.
#[derive(Clone, Copy)]
pub(crate) struct Handles {
    pub camera: Camera,
    pub size_px: [u32; 2],
    pub transform: DAffine3,
}

impl Handles {
    /// A handle's outline.
    fn points(&self, handle: Handle) -> Vec<DVec3> {
        let camera = &self.camera;
        let pivot = self.transform.translation;
        let px_m = pixel_m(camera, self.size_px, pivot);
        let around = |middle: DVec3, [right, up]: [DVec3; 2], radius_px: f64, corners: u32, start: f64| {
            let corner = |index: u32| {
                DVec2::from_angle((f64::from(index) + start) / f64::from(corners) * TAU) * radius_px * px_m
            };
            (0..=corners).map(corner).map(|offset| middle + right * offset.x + up * offset.y).collect()
        };
        let facing = [camera.right(), camera.up];
        match handle {
            Handle::Slide => around(pivot, facing, 10.0, 4, 0.5),
            Handle::Scale => around(pivot + (camera.up - camera.right()) * 56.0 * px_m, facing, 7.0, 4, 0.0),
            Handle::Turn => around(pivot, [DVec3::X, DVec3::Y], RING_PX, 40, 0.0),
            Handle::Axis(axis) => {
                let along = DVec3::AXES[axis] * px_m;
                let tip = pivot + along * ARROW_PX;
                let side = along.cross(camera.forward).normalize_or_zero() * 5.0 * px_m;
                vec![pivot + along * 16.0, tip, tip - along * 14.0 + side, tip - along * 14.0 - side, tip]
            }
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, lit: Option<Handle>) {
        canvas.set_line_style(2.5, 1.0);
        for handle in ALL.into_iter().rev() {
            let color = match handle {
                _ if lit == Some(handle) => Color::rgb(255, 230, 60),
                Handle::Axis(axis) => {
                    [Color::rgb(240, 70, 70), Color::rgb(90, 220, 90), Color::rgb(80, 140, 255)][axis]
                }
                Handle::Turn => Color::rgb(90, 220, 230),
                Handle::Slide | Handle::Scale => Color::WHITE,
            };
            self.points(handle).windows(2).for_each(|pair| canvas.line(pair[0], pair[1], color));
        }
    }

    /// The handle under the pointer.
    pub fn at(&self, pointer_px: DVec2) -> Option<Handle> {
        ALL.into_iter().find(|&handle| {
            let points: Vec<_> =
                self.points(handle).into_iter().filter_map(|it| project(&self.camera, self.size_px, it)).collect();
            points.windows(2).any(|pair| {
                let start = pair[0];
                let along = pair[1] - pair[0];
                let share = ((pointer_px - start).dot(along) / along.length_squared().max(1e-9)).clamp(0.0, 1.0);
                pointer_px.distance(start + along * share) <= GRIP_PX
            })
        })
    }

    /// Where dragging a handle takes the thing; `None` where the pointer is past its horizon.
    pub fn dragged(
        &self,
        handle: Handle,
        [from_px, to_px]: [DVec2; 2],
        mut ground: Option<&mut Ground>,
    ) -> Option<DAffine3> {
        let camera = &self.camera;
        let mut transform = self.transform;
        let pivot = transform.translation;
        let pivot_px = project(camera, self.size_px, pivot)?;
        // From the pivot to where the pointer's ray meets a plane through it.
        let on_plane = |at_px: DVec2, normal: DVec3| {
            let (origin, direction) = ray(camera, self.size_px, at_px);
            let offset = pivot - origin;
            let distance_m = offset.dot(normal) / direction.dot(normal);
            (distance_m > 0.0 && distance_m < 100.0 * offset.length()).then(|| direction * distance_m - offset)
        };
        match handle {
            Handle::Axis(axis) => {
                let normal =
                    ray(camera, self.size_px, pivot_px).1.reject_from_normalized(DVec3::AXES[axis]).try_normalize()?;
                transform.translation[axis] += (on_plane(to_px, normal)? - on_plane(from_px, normal)?)[axis];
            }
            Handle::Turn => {
                let angle = on_plane(from_px, DVec3::Z)?.truncate().angle_to(on_plane(to_px, DVec3::Z)?.truncate());
                transform.matrix3 = DMat3::from_rotation_z(angle) * transform.matrix3;
            }
            Handle::Scale => transform.matrix3 *= (to_px.distance(pivot_px) / from_px.distance(pivot_px)).max(0.02),
            Handle::Slide => {
                // What stands on the ground stays on it, and anything else keeps its height.
                let at_px = pivot_px + to_px - from_px;
                let lift_m =
                    ground.as_mut().and_then(|it| it.height(pivot.truncate()).ok()?).map(|height| pivot.z - height);
                let hit = ground.zip(lift_m.filter(|lift_m| lift_m.abs() < 1.0)).and_then(|(ground, lift_m)| {
                    let (origin, direction) = ray(camera, self.size_px, at_px);
                    let hit = ground.raycast(origin - DVec3::Z * lift_m, direction).ok()??;
                    Some(hit.position + DVec3::Z * lift_m)
                });
                transform.translation = hit.or_else(|| Some(pivot + on_plane(at_px, DVec3::Z)?))?;
            }
        }
        Some(transform).filter(DAffine3::is_finite)
    }
}
