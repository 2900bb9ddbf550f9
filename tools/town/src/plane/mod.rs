//! Lines and areas in the plane.

pub(crate) mod area;
pub(crate) mod line;

use glam::DVec2;

/// The south-west and north-east corners.
pub(crate) type Rectangle = [DVec2; 2];

pub(crate) fn bounds(points: impl IntoIterator<Item = DVec2>) -> Rectangle {
    points.into_iter().fold([DVec2::MAX, DVec2::MIN], |[min, max], point| [min.min(point), max.max(point)])
}

pub(crate) fn grown([min, max]: Rectangle, margin_m: f64) -> Rectangle {
    [min - margin_m, max + margin_m]
}

/// A point to the millimetre. Lines that share a node have the same one there.
pub(crate) type Spot = [i64; 2];

pub(crate) fn spot(point: DVec2) -> Spot {
    point.to_array().map(|along| (along * 1e3).round() as i64)
}

/// 0 before `from`, 1 past `to`, and smooth between.
pub(crate) fn ease(from: f64, to: f64, x: f64) -> f64 {
    let share = ((x - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
