//! The meshes of features, on the graded ground.

mod barrier;
mod bridge;
mod building;
mod drape;
mod look;
mod markings;
mod mesh;
mod roof;
mod street;
mod sweep;
mod water;

use glam::{DVec2, DVec3};
use timberline_import::Result;
use timberline_landscape::FineField;

pub use self::look::{Look, Pattern};
pub use self::mesh::{Level, Mesh, Part};
use crate::feature::{Feature, Group, Kind, Object};
use crate::plane::grown;
use crate::plane::line::{foot, segments};
use crate::{Entry, Site};

/// An object faces a way that is this near.
const FACING_M: f64 = 15.0;

/// One placement of a named model.
pub struct Prop {
    /// The model's name.
    pub model: String,
    /// Where it stands.
    pub position: DVec3,
    /// Counter-clockwise.
    pub yaw_deg: f64,
    /// `None` for the model's own.
    pub height_m: Option<f64>,
}

/// What a feature becomes.
pub enum Built {
    /// A model of its own.
    Mesh(Mesh),
    /// A placement of a named one.
    Prop(Prop),
}

impl Site<'_> {
    /// A feature's GUID, and what it becomes. `None` if it is nothing to see, or others cover it.
    pub fn build(&self, entry: &Entry, ground: &FineField<'_>) -> Result<Option<(u64, Built)>> {
        if matches!(entry.group, Group::Land | Group::Lake) {
            return Ok(None);
        }
        let feature = self.town.read(entry)?;
        let mesh = match &feature.kind {
            Kind::Object(object) => return Ok(Some((feature.guid, Built::Prop(self.prop(&feature, object, ground)?)))),
            Kind::Building(_) | Kind::Part(_) => building::build(self, &feature, ground)?,
            Kind::Way(_) | Kind::Plaza(_) => street::build(self, &feature, ground)?,
            Kind::Sheet(_) | Kind::River { is_hidden: false, .. } => water::build(self, &feature, ground)?,
            Kind::Barrier(own) => barrier::build(self, &feature, own, ground)?,
            _ => None,
        };
        Ok(mesh.map(|mesh| (feature.guid, Built::Mesh(mesh))))
    }

    fn prop(&self, feature: &Feature, object: &Object, ground: &FineField<'_>) -> Result<Prop> {
        let point = feature.line()[0];
        let (mut yaw_deg, mut lift_m) = (object.yaw_deg.unwrap_or(0.0), 0.0);
        // Only what has a front is small enough to be buried by a pavement.
        if object.height_m.is_none() {
            let near = self.town.near(grown([point; 2], FACING_M), &[Group::Way, Group::Plaza])?;
            let is_on = |it: &Feature| {
                it.area.contains(point) || it.way().is_some_and(|way| way.with_sidewalks.contains(point))
            };
            lift_m = if near.iter().any(is_on) { street::KERB_LIFT_M } else { 0.0 };
            let to_ways = near.iter().flat_map(|way| segments(way.line())).map(|(from, to)| {
                let toward = from.lerp(to, foot((from, to), point).clamp(0.0, 1.0)) - point;
                if toward.length() < 0.05 { (to - from).perp().normalize_or(DVec2::Y) * 0.05 } else { toward }
            });
            let nearest = to_ways.min_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
            yaw_deg = object.yaw_deg.or(nearest.map(|toward| toward.to_angle().to_degrees() - 90.0)).unwrap_or(0.0);
        }
        let position = point.extend(ground.height(point)? + lift_m);
        Ok(Prop { model: object.model.clone(), position, yaw_deg, height_m: object.height_m })
    }
}
