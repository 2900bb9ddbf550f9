//! The surfaces of lakes and rivers.

use glam::Vec3;
use timberline_import::Result;
use timberline_landscape::FineField;
use timberline_scene::Class;

use super::drape::{Support, drape};
use super::look::Look;
use super::mesh::{Builder, Finish, Mesh};
use crate::Site;
use crate::feature::{Feature, Group, Kind};
use crate::site::WaterLevel;

const WATER: Finish = Finish { look: Look::Water, class: Class::WATER, color: Vec3::new(0.012, 0.035, 0.04) };

pub(super) fn build(site: &Site<'_>, feature: &Feature, ground: &FineField<'_>) -> Result<Option<Mesh>> {
    let river;
    let (level, area) = match feature.kind {
        Kind::Sheet(lake) => (site.waters.lake(lake), feature.area.clone()),
        _ => {
            river = WaterLevel::Flowing(vec![site.waters.profile(feature)]);
            // A lake has the water where a river runs through it, and so has an earlier piece of river.
            let mut others = site.town.near(feature.bounds(), &[Group::Lake, Group::River])?;
            others.retain(|other| match other.kind {
                Kind::River { is_hidden, .. } => !is_hidden && other.key < feature.key,
                _ => true,
            });
            (&river, feature.area.without(others.iter().map(|other| &other.area)).larger_than(0.1))
        }
    };
    let Some(corner) = area.corners().next() else { return Ok(None) };
    let is_level = match level {
        WaterLevel::Still(_) => true,
        WaterLevel::Flowing(rivers) => rivers.iter().flatten().all(|point| point.z == rivers[0][0].z),
    };
    let grid = ground.relief([corner; 2])?.lattice.grid;
    let support = Support { height: &|point| level.at(point), grid: (!is_level).then_some(grid) };
    let [min, max] = area.bounds();
    let mut builder = Builder::new(support.lifted((min + max) / 2.0), if is_level { 1 } else { 2 });
    drape(&area, &[], support).add_top(&mut builder, WATER, WATER.color, support, 0.0);
    Ok(builder.finish("water"))
}
