//! From `[[forests]]` and `[[cover]]` to the rules that tiles are baked with.

use std::path::Path;

use timberline_format::landscape::{Landscape, Scatter, Species};
use timberline_landscape::canopy::CrownViews;
use timberline_landscape::{Crown, Forest, Heightfield, Imagery};

use crate::Result;
use crate::bake::BakedModel;
use crate::config::{Config, ScatterConfig};
use crate::error::bail;

const DEFAULT_RANGE_M: f64 = 80.0;
/// Nothing grows this close above the water, where waves would reach it.
const SHORE_M: f64 = 0.3;

/// Forests first, each with its table's name and whether it is a cover. Those of no density are left out.
fn listed(config: &Config) -> impl Iterator<Item = (String, &ScatterConfig, bool)> {
    let kinds = [("forests", &config.forests, false), ("cover", &config.cover, true)].into_iter();
    let all = kinds.flat_map(|(key, list, is_cover)| {
        (1..).zip(list).map(move |(number, scatter)| (format!("[[{key}]] number {number}"), scatter, is_cover))
    });
    all.filter(|(_, scatter, _)| scatter.density_per_ha > 0.0)
}

/// The index among all forests and covers of the one that a map's style has under a name.
pub(super) fn of_planting(config: &Config, name: &str) -> Option<usize> {
    listed(config).position(|(_, given, _)| given.planting.as_deref() == Some(name))
}

/// `drape` reads a mask, and lays it on the terrain.
pub(super) fn prepare(
    config: &Config,
    models: &[BakedModel],
    drape: &mut dyn FnMut(&Path) -> Result<Imagery>,
) -> Result<Vec<Forest>> {
    let mut forests = Vec::<Forest>::new();
    for (name, given, is_cover) in listed(config) {
        if forests.len() == Landscape::MAX_SCATTERS {
            bail!("{name}: a world may have at most {} forests and covers", Landscape::MAX_SCATTERS);
        } else if given.species.len() > Scatter::MAX_SPECIES {
            bail!("{name}: it has more than the limit of {} species", Scatter::MAX_SPECIES);
        }
        let mut scatter = rules(config, models, given, is_cover);
        if scatter.species.iter().any(|species| species.bounds.as_flattened().iter().any(|x| x.abs() >= 1e4)) {
            bail!("{name}: one of its models is over 10 km wide; give that model a `scale` or a `height`");
        }
        // Two forests with one seed would put their plants on the same spots.
        while forests.iter().any(|other| other.scatter.seed == scatter.seed) {
            scatter.seed = crate::random::mix(scatter.seed.wrapping_add(1));
        }
        let crowns = given.species.iter().filter(|_| !is_cover);
        let crowns = crowns.map(|&(model, _)| crown_of(&models[model]).0).collect();
        let mask = given.mask.as_deref().map(&mut *drape).transpose()?;
        forests.push(Forest { scatter, crowns, mask, is_mapped: given.planting.is_some() });
    }
    Ok(forests)
}

fn rules(config: &Config, models: &[BakedModel], given: &ScatterConfig, is_cover: bool) -> Scatter {
    let total: f64 = given.species.iter().map(|&(_, weight)| weight).sum();
    let species = given.species.iter().map(|&(index, weight)| {
        let palette = models[index].palette;
        Species {
            name: config.models[index].name.clone(),
            model: palette.model,
            share: (weight / total) as f32,
            bounds: [palette.bounds.min.into(), palette.bounds.max.into()],
            margin_m: palette.margin_m,
        }
    });
    let [lowest_m, highest_m] = given.altitude_m.unwrap_or([-1e6, 1e6]);
    let shore_m =
        config.terrain.as_ref().and_then(|terrain| terrain.sea_level_m).map_or(f64::MIN, |level| level + SHORE_M);
    let peak_per_m2 = (given.density_per_ha / 1e4) as f32 * Forest::PEAK_OVER_MEAN;
    Scatter {
        species: species.collect(),
        peak_per_m2: peak_per_m2.clamp(*Scatter::PEAK_PER_M2.start(), *Scatter::PEAK_PER_M2.end()),
        altitude_m: [lowest_m.min(highest_m).max(shore_m) as f32, highest_m.max(lowest_m) as f32],
        max_gradient: given.max_slope_deg.unwrap_or(90.0).clamp(0.01, 89.99).to_radians().tan() as f32,
        clear: given.clear.clone(),
        seed: given.seed.unwrap_or(0),
        range_m: is_cover.then(|| given.range_m.unwrap_or(DEFAULT_RANGE_M) as f32),
        plants: 0,
    }
}

/// The forests without the covers, each with the views of its species. `forests` are what [`prepare`] gave.
pub(super) fn with_views<'a>(
    config: &Config,
    models: &'a [BakedModel],
    forests: &'a [Forest],
) -> Vec<(&'a Scatter, Vec<&'a CrownViews>)> {
    let views = |given: &ScatterConfig| given.species.iter().map(|&(model, _)| &crown_of(&models[model]).1).collect();
    let trees = forests.iter().zip(listed(config)).filter(|(_, (.., is_cover))| !is_cover);
    trees.map(|(forest, (_, given, _))| (&forest.scatter, views(given))).collect()
}

/// The forests' average tree: its height, and its area from the side over its area from above.
pub(super) fn average_tree(forests: &[Forest]) -> (f32, f32) {
    let trees = forests.iter().flat_map(|forest| {
        forest.scatter.species.iter().zip(&forest.crowns).map(|(species, crown)| {
            let height_m = species.bounds[1][2] - species.bounds[0][2];
            glam::Vec4::new(height_m, crown.side_m2, crown.top_m2, 1.0) * species.share * forest.scatter.peak_per_m2
        })
    });
    let sum: glam::Vec4 = trees.sum();
    ((sum.x / sum.w.max(1e-12)).min(9999.0), (sum.y / sum.z.max(1e-12)).min(20.0))
}

pub(super) fn warn_of_barren(landscape: &Landscape, config: &Config, field: &Heightfield, warnings: &mut Vec<String>) {
    let grows =
        landscape.terrain.as_ref().map_or(0, |terrain| terrain.root_pyramid().patch(terrain.grid.top_patch()).grows);
    let [[.., lowest_m], [.., highest_m]] = field.bounds();
    let barren =
        listed(config).enumerate().filter(|(index, (_, given, _))| grows >> index & 1 == 0 && given.planting.is_none());
    for (_, (name, ..)) in barren {
        warnings.push(format!(
            "{name} grows nowhere; the ground lies from {lowest_m:.0} to {highest_m:.0} m, so check its altitude, slope \
             and mask, and the sea level"
        ));
    }
}

fn crown_of(model: &BakedModel) -> &(Crown, CrownViews) {
    model.crown.as_ref().expect("measured for every species of a forest")
}
