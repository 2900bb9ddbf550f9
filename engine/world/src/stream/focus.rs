//! The places that streaming centres on.
//!
//! Streaming goes by distance and never by direction, so turning on the spot loads nothing.

use std::time::Duration;

use glam::DVec3;
use timberline_scene::{Detail, Frame, ViewKind};
use timberline_spatial::DAabb;

/// The camera moves this far before streaming notices, so one that trembles on a border loads nothing.
const SLACK_M: f64 = 4.0;
/// What lies this far outside the needed range is prefetched, for a camera that starts from rest.
const MARGIN_M: f64 = 128.0;
const LOOK_AHEAD_S: f64 = 1.5;
/// A longer step is a teleport, and says nothing about where the camera goes next.
const MAX_STEP_M: f64 = 1000.0;

/// How far a box is from the places that matter. None is more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distances {
    /// From the camera, which decides what is drawn.
    pub eye_m: f32,
    /// From the camera or any other streaming source, which decides what is needed.
    pub needed_m: f32,
    /// From those or from where the camera is heading, less a margin, which decides what is prefetched.
    pub prefetch_m: f32,
}

/// Where streaming centres, and how far and finely it reaches.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Focus {
    /// Within a few metres of the camera.
    pub eye: DVec3,
    /// Where the camera will soon be.
    pub ahead: DVec3,
    /// The other streaming sources.
    pub sources: Vec<DVec3>,
    /// The distance to the far corners of the camera's frustum; infinite if it has no far plane.
    pub range_m: f32,
    /// The camera view's [`focal_px`](timberline_scene::View::focal_px).
    pub focal_px: f32,
    /// The detail asked for.
    pub detail: Detail,
    /// Whether the frame draws the sun's shadow.
    pub sun_shadows: bool,
    /// False as long as the camera has stayed where it began.
    pub(super) has_moved: bool,
    moved_at: Option<Duration>,
}

impl Focus {
    /// How far a box is, never overstated and at least a centimetre.
    #[inline]
    pub fn distances(&self, aabb: &DAabb) -> Distances {
        let eye = aabb.distance(self.eye);
        let needed = self.sources.iter().fold(eye, |least, &source| least.min(aabb.distance(source)));
        let prefetch = needed.min(aabb.distance(self.ahead)) - MARGIN_M;
        let [eye_m, needed_m, prefetch_m] =
            [eye, needed, prefetch].map(|distance| (distance - SLACK_M).max(0.01) as f32);
        Distances { eye_m, needed_m, prefetch_m }
    }

    /// How large a length looks from a distance.
    #[inline]
    pub fn px(&self, length_m: f32, distance_m: f32) -> f32 {
        length_m * self.focal_px / distance_m
    }

    /// Says whether the eye moved, and whether anything else changed.
    pub(super) fn follow(&mut self, frame: &Frame<'_>, now: Duration) -> (bool, bool) {
        let eye = frame.views.first().map_or(frame.camera.eye, |view| view.eye);
        let step = eye - self.eye;
        let moved = self.moved_at.is_none() || step.length() > SLACK_M;
        if moved {
            let elapsed = self.moved_at.filter(|_| step.length() < MAX_STEP_M).map(|then| now.saturating_sub(then));
            let lead = elapsed.map_or(DVec3::ZERO, |elapsed| step * LOOK_AHEAD_S / elapsed.as_secs_f64().max(1e-3));
            (self.eye, self.ahead) = (eye, eye + lead.clamp_length_max(MAX_STEP_M));
            self.has_moved = self.moved_at.replace(now).is_some();
        }
        let range_m = range_m(frame);
        // The range is worked out from planes, so it flickers in its last digits as the camera turns.
        let stretched = !(self.range_m * 0.9999..=self.range_m * 1.0001).contains(&range_m);
        if stretched {
            self.range_m = range_m;
        }
        let focal_px = frame.views.first().map_or(1.0, |view| view.focal_px);
        let sun_shadows = frame.views.iter().any(|view| matches!(view.kind, ViewKind::SunShadow(_)));
        let before = (self.focal_px, self.detail, self.sun_shadows);
        (self.focal_px, self.detail, self.sun_shadows) = (focal_px, frame.detail, sun_shadows);
        (moved, stretched || before != (focal_px, frame.detail, sun_shadows))
    }
}

fn range_m(frame: &Frame<'_>) -> f32 {
    let (Some(far_m), Some(view)) = (frame.camera.far_m, frame.views.first()) else { return f32::INFINITY };
    let sines = view.frustum.planes().iter().map(|plane| plane.truncate().dot(frame.camera.forward));
    let widest = sines.filter(|&sine| sine < 0.999_999).fold(0.0, f64::max);
    let squared_tangents = widest * widest / (1.0 - widest * widest) + frame.camera.tan_half_fov().powi(2);
    (far_m * (1.0 + squared_tangents).sqrt()) as f32
}
