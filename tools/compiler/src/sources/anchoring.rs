//! Where a scene lies in the world: as it is, at an anchor, or by the coordinate system of its vertices.

use glam::{DAffine3, DMat3, DVec2, DVec3};
use timberline_import::model::{Document, ModelFormat, bounds};
use timberline_import::{Crs, Inputs, Projection};

use super::context::Sources;
use crate::config::{Anchor, SourceConfig};
use crate::{Error, Result};

/// How many of a scene's nodes are decoded to find its middle.
const SAMPLED_NODES: usize = 32;

/// The system of a scene's coordinates, if it has one.
fn crs_of(source: &SourceConfig, document: &Document) -> Result<Option<Crs>> {
    let is_placed_otherwise = source.options.local || source.at.is_some();
    let crs = if source.options.crs.is_some() || is_placed_otherwise {
        source.options.crs.clone()
    } else {
        document.crs()?
    };
    if crs.as_ref().is_some_and(Crs::is_geographic) {
        let error = Error::new("a scene's `crs` must be a map grid, and this one is in degrees").in_file(&source.file);
        return Err(error.with_hint("place the scene with `at = { lon = ..., lat = ... }`"));
    }
    Ok(crs)
}

fn off_the_map(point: DVec2) -> Error {
    let error = Error::new(format!("the position {:.1}, {:.1} cannot be projected into the world", point.x, point.y));
    error.with_hint("check `crs`, `up` and `origin`")
}

/// Longitudes and latitudes within a scene; none if it is not on the globe.
pub(super) fn lon_lats(source: &SourceConfig, format: ModelFormat, inputs: &Inputs) -> Result<Vec<DVec2>> {
    if source.at.is_some()
        || source.options.crs.is_none() && !matches!(format, ModelFormat::CityJson | ModelFormat::Tileset)
    {
        return Ok(source.at.iter().filter(|at| at.is_geographic).map(|at| at.position).collect());
    }
    let document = Document::open(&source.file, inputs)?;
    let Some(crs) = crs_of(source, &document)? else { return Ok(Vec::new()) };
    let nodes = &document.scene().nodes;
    let mut lon_lats = Vec::new();
    for node in nodes.iter().step_by(nodes.len().div_ceil(SAMPLED_NODES).max(1)) {
        let own = bounds(&document.surfaces(node, 0)?);
        let Some(transform) = node.transforms.first().filter(|_| !own.is_empty()) else { continue };
        let to_map = source.up.unwrap_or(document.up()).to_world() * *transform;
        let point = to_map.transform_point3(own.center().as_dvec3()).truncate();
        let lon_lat = crs.convert(point, &Crs::lon_lat()).filter(|it| it.y.abs() <= 90.0);
        lon_lats.push(lon_lat.ok_or_else(|| off_the_map(point).in_file(&source.file))?);
    }
    Ok(lon_lats)
}

/// From a scene, turned so that Z is up, to the world.
pub(super) enum Anchoring<'a> {
    Rigid(DAffine3),
    Projected { crs: Crs, projection: &'a Projection, z_offset_m: f64 },
}

impl<'a> Anchoring<'a> {
    pub fn new(sources: &Sources<'a>, source: &SourceConfig, document: &Document) -> Result<Self> {
        let z_offset_m = source.z_offset_m;
        if let Some((crs, projection)) = crs_of(source, document)?.zip(sources.projection) {
            return Ok(Self::Projected { crs, projection, z_offset_m });
        }
        let Some(Anchor { mut position, is_geographic, z, yaw_deg }) = source.at else {
            return Ok(Self::Rigid(DAffine3::from_translation(DVec3::Z * z_offset_m)));
        };
        let mut yaw = yaw_deg.to_radians();
        if let Some(projection) = sources.projection.filter(|_| is_geographic) {
            yaw += projection.convergence(&Crs::lon_lat(), position).unwrap_or(0.0);
            position = projection
                .to_world(&Crs::lon_lat(), position)
                .ok_or_else(|| off_the_map(position).in_file(&source.file))?;
        }
        let z = z.map_or_else(|| (sources.ground)(position), Ok)?;
        Ok(Self::Rigid(DAffine3::from_translation(position.extend(z + z_offset_m)) * DAffine3::from_rotation_z(yaw)))
    }

    /// The transform for what lies around a point of the scene. A projection turns and scales each thing a little.
    pub fn around(&self, point: DVec3) -> Result<DAffine3> {
        let (crs, projection, z_offset_m) = match self {
            Self::Rigid(transform) => return Ok(*transform),
            Self::Projected { crs, projection, z_offset_m } => {
                (crs.continuous_around(point.truncate()), projection, z_offset_m)
            }
        };
        let at = |step: DVec2| {
            projection.to_world(&crs, point.truncate() + step).ok_or_else(|| off_the_map(point.truncate()))
        };
        let slope = |axis: DVec2| Ok::<_, Error>(((at(axis * 10.0)? - at(axis * -10.0)?) / 20.0).extend(0.0));
        // Heights are in the grid's own unit, unless the system gives another.
        let height_unit_m = crs.height_unit_m().or(crs.unit_m()).unwrap_or(1.0);
        let linear = DMat3::from_cols(slope(DVec2::X)?, slope(DVec2::Y)?, DVec3::Z * height_unit_m);
        let position = at(DVec2::ZERO)?.extend(point.z * height_unit_m + z_offset_m);
        Ok(DAffine3::from_mat3_translation(linear, position - linear * point))
    }
}
