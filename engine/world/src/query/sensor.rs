//! A scanning range sensor, such as a spinning lidar.

use glam::{DAffine3, DVec2, DVec3};
use timberline_format::Error;
use timberline_spatial::Curve;

use super::ray_hit::RayHit;
use super::ray_scene::RayScene;
use super::solids::PlacedModel;

/// Beams above one another that sweep about the sensor's Z axis. It looks along its X axis, and Y is to its left.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RangeSensor {
    /// Of each beam, above the level.
    pub elevations_deg: Vec<f64>,
    /// Of each column of the scan, anticlockwise from X.
    pub azimuths_deg: Vec<f64>,
    /// It sees nothing beyond this.
    pub range_m: f64,
}

/// One sweep: a row for each beam, with an entry for each azimuth.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RangeScan {
    /// What each ray met.
    pub hits: Vec<RayHit>,
    /// Where that is in the world; NaN where it met nothing.
    pub points: Vec<DVec3>,
}

impl RangeSensor {
    /// With these beams, and `columns` azimuths spread evenly over a whole turn.
    pub fn spinning(elevations_deg: Vec<f64>, columns: u32, range_m: f64) -> Self {
        let azimuths_deg = (0..columns).map(|column| 360.0 * f64::from(column) / f64::from(columns)).collect();
        Self { elevations_deg, azimuths_deg, range_m }
    }

    /// Scans the world and further `objects`. The sensor moves from the first pose to the second while it sweeps, which skews
    /// the scan as a real one is skewed.
    pub fn scan(&self, scene: &RayScene, poses: [DAffine3; 2], objects: &[PlacedModel]) -> Result<RangeScan, Error> {
        let [(_, first_turn, start), (_, last_turn, end)] = poses.map(|pose| pose.to_scale_rotation_translation());
        let column = |(index, azimuth_deg): (usize, &f64)| {
            let progress = index as f64 / self.azimuths_deg.len() as f64;
            let turn = first_turn.slerp(last_turn, progress);
            let ahead = DVec2::from_angle(azimuth_deg.to_radians()).extend(0.0);
            [start.lerp(end, progress), turn * ahead, turn * DVec3::Z]
        };
        let columns: Vec<_> = self.azimuths_deg.iter().enumerate().map(column).collect();
        let beams: Vec<_> = self.elevations_deg.iter().map(|angle| DVec2::from_angle(angle.to_radians())).collect();
        let ray = |index: usize| {
            let [origin, ahead, up] = columns[index % columns.len()];
            let beam = beams[index / columns.len()];
            [origin, ahead * beam.x + up * beam.y]
        };
        let mut hits = vec![RayHit::MISS; beams.len() * columns.len()];
        scene.cast(ray, self.range_m, objects, &mut hits)?;
        let radius_m = scene.planet_radius_m();
        let point = |(index, hit): (usize, &RayHit)| {
            let [origin, direction] = ray(index);
            let point = Curve::new(radius_m, origin).unbend(origin + direction * hit.distance_m);
            if hit.distance_m.is_finite() { point } else { DVec3::NAN }
        };
        Ok(RangeScan { points: hits.iter().enumerate().map(point).collect(), hits })
    }
}
