//! Walls, hedges and fences.

use glam::DVec2;
use timberline_import::Result;
use timberline_landscape::FineField;
use timberline_scene::Class;

use super::drape::Support;
use super::look::Look;
use super::mesh::{Builder, Finish, Mesh};
use super::sweep::{beam, post, runs};
use crate::Site;
use crate::feature::{Barrier, Feature, Group, Traffic};
use crate::plane::grown;
use crate::plane::line::Route;

const FOOTING_M: f64 = -0.5;
const POST_SPACING_M: f64 = 2.5;

pub(super) fn build(
    site: &Site<'_>,
    feature: &Feature,
    barrier: &Barrier,
    ground: &FineField<'_>,
) -> Result<Option<Mesh>> {
    let Barrier { height_m, width_m, color, is_fence } = *barrier;
    let relief = ground.relief(grown(feature.bounds(), width_m))?;
    let support = Support { height: &|point| relief.height(point), grid: None };
    let finish = Finish { look: Look::Grain, class: Class::OBJECT, color: color.into() };
    // A road is often drawn wider than it is, and a wall must not stand in it.
    let mut roads = site.town.near(feature.bounds(), &[Group::Way])?;
    roads.retain(|road| road.way().is_some_and(|way| way.traffic == Traffic::Road));
    let mut builder = Builder::new(support.lifted(feature.line()[feature.line().len() / 2]), 1);
    for run in runs(feature.line(), 0.0, support, |point, _| roads.iter().all(|road| !road.area.contains(point))) {
        if !is_fence {
            beam(&mut builder, finish, &run, width_m, [FOOTING_M, height_m]);
            continue;
        }
        for share in [0.35, 0.65, 0.95] {
            beam(&mut builder, finish, &run, width_m * 0.6, [height_m * share - width_m * 0.7, height_m * share]);
        }
        let flat: Vec<_> = run.iter().map(|point| point.truncate()).collect();
        let route = Route::new(&flat);
        let gaps = (route.length_m() / POST_SPACING_M).round().max(1.0) as u32;
        for (point, along) in (0..=gaps).map(|step| route.at(route.length_m() * f64::from(step) / f64::from(gaps))) {
            post(&mut builder, finish, (support.lifted(point), along), DVec2::splat(width_m), [FOOTING_M, height_m]);
        }
    }
    Ok(builder.finish("barrier"))
}
