//! When the models are planned, and how thoroughly.
//!
//! A full plan costs as much as there are models. So a camera in flight only adds what it has come closer to, and lets go of
//! the rest now and then. One that stands still, or is short of memory, gets exactly what it needs.

use glam::DVec3;
use timberline_scene::View;

use super::tables::Scope;
use crate::stream::Stream;

/// While a camera moves, the detail of models is reconsidered every so many frames.
const PLAN_FRAMES: u32 = 8;
/// A camera is still after this many frames in one place.
const STILL_FRAMES: u32 = 3;
/// Plans stay full for this many frames after memory was short.
const CAREFUL_FRAMES: u32 = 600;
/// A flight has a full plan after this distance, and after any jump of the second.
const FULL_PLAN_M: f64 = 512.0;
const JUMP_M: f64 = 32.0;

#[derive(Default)]
pub(super) struct Pacing {
    /// The sum of the last frame's eyes, and for how many more frames that counts as moving.
    eyes: Option<DVec3>,
    moving_frames: u32,
    careful_frames: u32,
    viewpoints: Vec<DVec3>,
    travelled_m: f64,
    full_plan_at_m: f64,
    /// The frames since the last plan.
    age: u32,
    /// The viewpoints have moved since then, and that may matter.
    pub is_outdated: bool,
    /// More may be held than the viewpoints need.
    pub has_surplus: bool,
}

impl Pacing {
    /// The plan that this frame needs, if any. `is_forced` says that cells or sets have changed, and `refines` that any model
    /// has detail to choose by distance.
    pub fn next(&mut self, stream: &Stream<'_>, views: &[View], is_forced: bool, refines: bool) -> Option<Scope> {
        let eyes = views.iter().map(|view| view.eye).sum();
        let has_moved = self.eyes.replace(eyes).is_some_and(|before| before != eyes);
        self.moving_frames = if has_moved { STILL_FRAMES } else { self.moving_frames.saturating_sub(1) };
        self.careful_frames =
            if stream.is_short_of_memory() { CAREFUL_FRAMES } else { self.careful_frames.saturating_sub(1) };
        let viewpoints = || stream.focus().viewpoints.iter().map(|viewpoint| viewpoint.eye);
        let step_m = viewpoints().zip(&self.viewpoints).map(|(eye, &before)| eye.distance(before)).fold(0.0, f64::max);
        self.viewpoints.clear();
        self.viewpoints.extend(viewpoints());
        self.travelled_m += step_m;
        self.age = self.age.saturating_add(1);

        let leads = self.moving_frames > 0 && self.careful_frames == 0 && step_m < JUMP_M;
        self.is_outdated = stream.is_stale() && refines;
        let is_due = self.is_outdated && self.age >= PLAN_FRAMES || self.has_surplus && !leads;
        if !(is_due || is_forced || stream.have_items_changed()) {
            return None;
        }
        let is_full = !leads || !stream.has_same_settings() || self.travelled_m > self.full_plan_at_m + FULL_PLAN_M;
        if is_full {
            self.full_plan_at_m = self.travelled_m;
        }
        self.age = 0;
        self.is_outdated = false;
        self.has_surplus = leads;
        Some(Scope { is_full, leads, travelled_m: self.travelled_m })
    }
}
