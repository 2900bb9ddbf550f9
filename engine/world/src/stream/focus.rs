//! The places that streaming centres on: one for each camera of a frame, and one for each streaming source.
//!
//! For a perspective camera streaming goes by distance and never by direction, so turning on the spot loads nothing. A
//! parallel camera sees everything at one scale, so for it distance is how far a thing lies outside its view.

use std::time::Duration;

use glam::DVec3;
use timberline_scene::{Detail, Frame, View, ViewKind};
use timberline_spatial::{DAabb, Frustum};

/// A camera moves this far before streaming notices, so one that trembles on a border loads nothing.
const SLACK_M: f64 = 4.0;
/// What lies this far outside the needed range is prefetched, for a camera that starts from rest.
const MARGIN_M: f64 = 128.0;
const LOOK_AHEAD_S: f64 = 1.5;
/// A longer step is a teleport, and says nothing about where the camera goes next.
const MAX_STEP_M: f64 = 1000.0;
/// A parallel camera needs what lies this far outside its view, which may cast a shadow into it.
const PARALLEL_RANGE_M: f32 = 64.0;

/// How far a box is from a viewpoint. `needed_m` is at least `prefetch_m`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distances {
    /// From the viewpoint, which decides what is needed and drawn.
    pub needed_m: f32,
    /// From it or from where it is heading, less a margin, which decides what is prefetched.
    pub prefetch_m: f32,
}

/// One place that streaming centres on, and how far and finely it reaches from there.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Viewpoint {
    /// Within a few metres of the camera.
    pub eye: DVec3,
    /// Where the camera is in this frame. A change in it alone does not make a stream stale.
    pub exact_eye: DVec3,
    /// Where the camera will soon be.
    pub ahead: DVec3,
    /// Nothing is needed at a greater [distance](Self::distances). Infinite for a perspective with no far plane.
    pub range_m: f32,
    /// The pixels that a metre covers at a distance of one metre or, for a parallel camera, at any distance.
    pub focal_px: f32,
    /// What a parallel camera sees.
    pub parallel: Option<Frustum>,
    /// Whether the frame draws the sun's shadow for it.
    pub sun_shadows: bool,
    /// False for a streaming source, for which things are loaded and not drawn.
    pub is_drawn: bool,
    moved_at: Duration,
}

impl Viewpoint {
    fn new(view: &View, sun_shadows: bool, now: Duration) -> Self {
        let is_parallel = view.has_parallel_camera();
        Self {
            eye: view.eye,
            exact_eye: view.eye,
            ahead: view.eye,
            range_m: if is_parallel { PARALLEL_RANGE_M } else { view.range_m },
            focal_px: if is_parallel { 1.0 / view.texel_m } else { view.focal_px },
            parallel: is_parallel.then_some(view.frustum),
            sun_shadows,
            is_drawn: true,
            moved_at: now,
        }
    }

    /// How far a box is, never overstated and at least a centimetre.
    #[inline]
    pub fn distances(&self, aabb: &DAabb) -> Distances {
        let (needed, soon) = match &self.parallel {
            Some(frustum) => [frustum.distance_outside(aabb); 2].into(),
            None => (aabb.distance(self.eye), aabb.distance(self.ahead)),
        };
        let [needed_m, prefetch_m] = [needed, needed.min(soon) - MARGIN_M].map(|it| (it - SLACK_M).max(0.01) as f32);
        Distances { needed_m, prefetch_m }
    }

    /// How large a length looks from a distance.
    #[inline]
    pub fn px(&self, length_m: f32, distance_m: f32) -> f32 {
        length_m * self.focal_px / if self.parallel.is_some() { 1.0 } else { distance_m }
    }

    /// The same camera, standing still at another place.
    fn source_at(&self, position: DVec3) -> Self {
        let parallel = self.parallel.map(|frustum| frustum.translated(position - self.eye));
        Self { eye: position, exact_eye: position, ahead: position, parallel, is_drawn: false, ..*self }
    }

    /// True if the two differ in nothing but where they are.
    fn is_like(&self, other: &Self) -> bool {
        let sees_alike = match (self.parallel, other.parallel) {
            (Some(own), Some(others)) => {
                let others = others.translated(self.eye - other.eye);
                let centred = |frustum: Frustum| frustum.translated(-self.eye);
                let (own, others) = (centred(own), centred(others));
                own.planes().len() == others.planes().len()
                    && own.planes().iter().zip(others.planes()).all(|(a, b)| a.abs_diff_eq(*b, 1e-6))
            }
            (own, others) => own.is_none() && others.is_none(),
        };
        sees_alike
            && (self.range_m, self.focal_px) == (other.range_m, other.focal_px)
            && (self.sun_shadows, self.is_drawn) == (other.sun_shadows, other.is_drawn)
    }

    /// Where a camera that has come from `before` will soon be.
    fn extrapolate(&mut self, before: &Self) {
        let step = self.eye - before.eye;
        if self.is_drawn && step.length() < MAX_STEP_M {
            let elapsed_s = self.moved_at.saturating_sub(before.moved_at).as_secs_f64().max(1e-3);
            self.ahead = self.eye + (step * LOOK_AHEAD_S / elapsed_s).clamp_length_max(MAX_STEP_M);
        }
    }
}

/// What [`Focus::follow`] found.
#[derive(Default)]
pub(super) struct FocusChange {
    /// A viewpoint has moved.
    pub has_moved: bool,
    /// A camera's viewpoint has.
    pub has_travelled: bool,
    /// Anything else is different.
    pub has_changed: bool,
}

/// Where streaming centres for one manager.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Focus {
    /// One for each camera's view, in the frame's order, and then one for each streaming source.
    pub viewpoints: Vec<Viewpoint>,
    /// The detail asked for.
    pub detail: Detail,
    /// For each view of the frame, the index of its camera's viewpoint.
    owners: Vec<usize>,
}

impl Focus {
    /// The index of the viewpoint that decides what one of the frame's views draws.
    #[inline]
    pub fn viewpoint_of(&self, view: usize) -> usize {
        self.owners[view]
    }

    /// The most pixels that a metre within a box covers from any viewpoint.
    pub fn px_per_m(&self, aabb: &DAabb) -> f32 {
        let seen = self.viewpoints.iter().map(|it| (it, it.distances(aabb).needed_m));
        let seen =
            seen.filter(|(viewpoint, distance_m)| viewpoint.parallel.is_none() || *distance_m <= viewpoint.range_m);
        seen.map(|(viewpoint, distance_m)| viewpoint.px(1.0, distance_m)).fold(0.0, f32::max)
    }

    /// As [`px_per_m`](Self::px_per_m), from where the cameras are in this very frame, for what is seen from close by.
    pub fn exact_px_per_m(&self, aabb: &DAabb) -> f32 {
        let of = |it: &Viewpoint| match it.parallel {
            Some(_) if it.distances(aabb).needed_m > it.range_m => 0.0,
            _ => it.px(1.0, (aabb.distance(it.exact_eye) as f32).max(1e-3)),
        };
        self.viewpoints.iter().map(of).fold(0.0, f32::max)
    }

    pub(super) fn follow(
        &mut self,
        frame: &Frame<'_>,
        sources: impl Iterator<Item = DVec3>,
        now: Duration,
    ) -> FocusChange {
        let mut change = FocusChange { has_changed: self.detail != frame.detail, ..FocusChange::default() };
        self.detail = frame.detail;
        // A frame of shadow views alone streams for the first of them.
        let has_camera = frame.views.iter().any(|view| !view.is_shadow());
        let cameras = || {
            frame
                .views
                .iter()
                .enumerate()
                .filter(move |(index, it)| if has_camera { !it.is_shadow() } else { *index == 0 })
                .map(|(_, view)| view)
        };
        self.owners.clear();
        self.owners.extend(frame.views.iter().enumerate().map(|(index, view)| match view.is_shadow() {
            true => cameras().position(|camera| camera.has_camera_of(view)).unwrap_or(0),
            false => frame.views[..index].iter().filter(|earlier| !earlier.is_shadow()).count(),
        }));

        let mut count = 0;
        for camera in cameras() {
            let is_sun =
                |(view, &owner): (&View, &usize)| owner == count && matches!(view.kind, ViewKind::SunShadow(_));
            let sun_shadows = frame.views.iter().zip(&self.owners).any(is_sun);
            self.set(count, Viewpoint::new(camera, sun_shadows, now), &mut change);
            count += 1;
        }
        change.has_travelled = change.has_moved;
        if let Some(first) = self.viewpoints.first().copied().filter(|_| count > 0) {
            for position in sources {
                self.set(count, first.source_at(position), &mut change);
                count += 1;
            }
        }
        change.has_changed |= self.viewpoints.len() != count;
        self.viewpoints.truncate(count);
        change
    }

    fn set(&mut self, index: usize, mut latest: Viewpoint, change: &mut FocusChange) {
        let Some(known) = self.viewpoints.get_mut(index) else {
            change.has_changed = true;
            return self.viewpoints.push(latest);
        };
        let has_moved = latest.eye.distance(known.eye) > SLACK_M;
        let has_changed = !latest.is_like(known);
        if has_moved {
            latest.extrapolate(known);
        } else {
            latest.ahead = known.ahead;
        }
        if has_moved || has_changed {
            *known = latest;
        }
        known.exact_eye = latest.eye;
        change.has_moved |= has_moved;
        change.has_changed |= has_changed;
    }
}
