//! The levels of lakes and rivers.

use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;
use timberline_import::Result;

use super::terrain::Terrain;
use crate::Town;
use crate::feature::{Feature, Group, Key, Kind};
use crate::plane::line::{divided, nearest, segments};
use crate::plane::{Spot, spot};

/// Water lies this far under the ground beside it.
const BANK_M: f64 = 0.7;
/// This share of a lake's shore is lower than the rest, and is banked up. Heightmaps have the trees along a shore.
const LOW_SHORE: f64 = 0.15;
/// A river that ends this much higher than it starts was drawn backwards.
const BACKWARDS_M: f64 = 4.0;
/// How far a river falls in a metre, at most, as it nears the sea.
const ESTUARY: (f64, f64) = (60.0, 0.02);

/// The surface of an area of water.
pub(crate) enum WaterLevel {
    Still(f64),
    /// That of the nearest of some rivers.
    Flowing(Vec<Vec<DVec3>>),
}

impl WaterLevel {
    pub fn at(&self, point: DVec2) -> f64 {
        match self {
            Self::Still(level_m) => *level_m,
            Self::Flowing(rivers) => {
                let distance = |on: &DVec3| on.truncate().distance_squared(point);
                let each = rivers.iter().map(|river| nearest(river, point));
                each.min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("it has a river").z
            }
        }
    }
}

pub(crate) struct Waters {
    lakes: FxHashMap<Key, WaterLevel>,
    /// The level at each point of a river.
    rivers: FxHashMap<Spot, f64>,
}

impl Waters {
    pub(super) fn new(town: &Town, terrain: Terrain<'_>) -> Result<Self> {
        let sea_level_m = terrain.coast.map_or(f64::MIN, |coast| coast.sea_level_m + 0.05);
        let mut waters = Self { lakes: FxHashMap::default(), rivers: FxHashMap::default() };
        let rivers = town.all(Group::River)?;
        for &point in rivers.iter().flat_map(Feature::line) {
            let inland_m = terrain.coast.map(|coast| coast.inland_m(point)).filter(|&inland_m| inland_m < ESTUARY.0);
            let level_m = terrain.field.height(point)? - BANK_M;
            let most_m = inland_m
                .filter(|_| level_m < sea_level_m + 4.0)
                .map_or(f64::MAX, |it| sea_level_m + it.max(0.0) * ESTUARY.1);
            waters.rivers.insert(spot(point), level_m.min(most_m).max(sea_level_m));
        }
        let mut flowing = Vec::new();
        for entry in town.entries().filter(|entry| entry.group == Group::Lake) {
            let lake = town.read(entry)?;
            let shore = lake.area.rings().flat_map(|ring| divided(ring, 20.0));
            let mut heights = shore.map(|point| terrain.field.height(point)).collect::<Result<Vec<_>>>()?;
            let rank = (heights.len() as f64 * LOW_SHORE) as usize;
            let level_m = (*heights.select_nth_unstable_by(rank, f64::total_cmp).1 - BANK_M).max(sea_level_m);
            waters.lakes.insert(lake.key, WaterLevel::Still(level_m));
            let mut within = town.near(entry.bounds, &[Group::River])?;
            within.retain(|river| river.line().iter().any(|&point| lake.area.contains(point)));
            if matches!(lake.kind, Kind::Lake { flows: true }) && !within.is_empty() {
                flowing.push((lake.key, within));
                continue;
            }
            for &point in within.iter().flat_map(Feature::line).filter(|&&point| lake.area.contains(point)) {
                waters.rivers.entry(spot(point)).and_modify(|own_m| *own_m = own_m.min(level_m));
            }
        }
        waters.run_downhill(&rivers);
        for (lake, within) in flowing {
            let profiles =
                within.iter().map(|river| crate::plane::line::thinned(&waters.profile(river), 0.02)).collect();
            waters.lakes.insert(lake, WaterLevel::Flowing(profiles));
        }
        Ok(waters)
    }

    /// Lowers each point of a river to the lowest that lies upstream of it.
    fn run_downhill(&mut self, rivers: &[Feature]) {
        let mut downstream = FxHashMap::<Spot, Vec<Spot>>::default();
        for pieces in rivers.chunk_by(|a, b| (a.key.source, a.key.row) == (b.key.source, b.key.row)) {
            let levels = || pieces.iter().flat_map(Feature::line).map(|&point| self.rivers[&spot(point)]);
            let is_backwards = levels().next_back() > levels().next().map(|first_m| first_m + BACKWARDS_M);
            for (from, to) in pieces.iter().flat_map(|piece| segments(piece.line())) {
                let (from, to) = if is_backwards { (to, from) } else { (from, to) };
                downstream.entry(spot(from)).or_default().push(spot(to));
            }
        }
        // From the lowest point up, so that each is lowered once.
        let mut points: Vec<_> = self.rivers.iter().map(|(&at, &level_m)| (level_m, at)).collect();
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for (level_m, start) in points {
            let mut pending = vec![start];
            while let Some(at) = pending.pop() {
                for next in downstream.remove(&at).into_iter().flatten() {
                    self.rivers.entry(next).and_modify(|own_m| *own_m = own_m.min(level_m));
                    pending.push(next);
                }
            }
        }
    }

    /// A river's centre line, at the level of its water.
    pub fn profile(&self, river: &Feature) -> Vec<DVec3> {
        river.line().iter().map(|&point| point.extend(self.rivers[&spot(point)])).collect()
    }

    pub fn lake(&self, key: Key) -> &WaterLevel {
        &self.lakes[&key]
    }
}
