//! The heights of bridges, and of the ramps that lead up to them.
//!
//! Bridges that touch are one structure. Its deck runs straight between its abutments, and is then raised as a whole until it
//! clears the ways under it. The ways that lead to it rise to meet it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::{DVec2, FloatExt};
use rustc_hash::{FxHashMap, FxHashSet};
use timberline_import::Result;

use super::terrain::Terrain;
use crate::Town;
use crate::feature::{Feature, Group, Traffic};
use crate::plane::line::{meeting, segments};
use crate::plane::{Spot, bounds, grown, spot};

/// From the surface of a way to that of a bridge over it.
fn clearance_m(under: Traffic) -> f64 {
    match under {
        Traffic::Road => 5.2,
        Traffic::Path => 3.3,
        Traffic::Rail => 6.2,
    }
}

/// How far a ramp falls in a metre.
fn ramp_slope(traffic: Traffic) -> f64 {
    match traffic {
        Traffic::Road => 0.07,
        Traffic::Path => 0.3,
        Traffic::Rail => 0.025,
    }
}

const MOST_RAISED_M: f64 = 12.0;
/// The abutments that are nearest along a deck, and so decide its height.
const NEAREST_ABUTMENTS: usize = 4;

#[derive(Default)]
pub(super) struct Bridges {
    /// The height of each point of a bridge.
    pub decks: FxHashMap<Spot, f64>,
    /// How far points of other ways are raised.
    pub ramps: FxHashMap<Spot, f64>,
    pub abutments: FxHashSet<Spot>,
}

/// For each point its position, and its neighbours with the cost of going there.
#[derive(Default)]
struct Graph(FxHashMap<Spot, (DVec2, Vec<(Spot, f64)>)>);

impl Graph {
    fn new(ways: &[Feature], cost_per_m: impl Fn(Traffic) -> f64) -> Self {
        let mut graph = Self::default();
        for (feature, way) in ways.iter().filter_map(|feature| Some((feature, feature.way()?))) {
            for (from, to) in segments(feature.line()).flat_map(|(from, to)| [(from, to), (to, from)]) {
                let neighbours = &mut graph.0.entry(spot(from)).or_insert((from, Vec::new())).1;
                neighbours.push((spot(to), from.distance(to) * cost_per_m(way.traffic)));
            }
        }
        graph
    }

    /// Dijkstra's search from several starts. Gives each point that costs less than `most` to reach its cheapest `count`
    /// starts, by their indices, with their costs.
    fn spread(&self, starts: &[Spot], count: usize, most: f64) -> FxHashMap<Spot, Vec<(usize, f64)>> {
        let mut found = FxHashMap::<Spot, Vec<(usize, f64)>>::default();
        // The bits of positive floats are in their order.
        let mut queue: BinaryHeap<_> =
            starts.iter().enumerate().map(|(start, &at)| Reverse((0_u64, start, at))).collect();
        while let Some(Reverse((bits, start, at))) = queue.pop() {
            let (cost, known) = (f64::from_bits(bits), found.entry(at).or_default());
            if known.len() < count && known.iter().all(|&(other, _)| other != start) {
                known.push((start, cost));
                let next = self.0.get(&at).into_iter().flat_map(|(_, neighbours)| neighbours);
                queue.extend(
                    next.filter(|(_, step)| cost + step < most)
                        .map(|&(to, step)| Reverse(((cost + step).to_bits(), start, to))),
                );
            }
        }
        found
    }
}

impl Bridges {
    pub fn new(town: &Town, terrain: Terrain<'_>) -> Result<Self> {
        let all = town.all(Group::Bridge)?;
        let graph = Graph::new(&all, |_| 1.0);
        let starts: Vec<_> = all.iter().map(|bridge| spot(bridge.line()[0])).collect();
        let mut structure_of = FxHashMap::<Spot, usize>::default();
        let mut structures = Vec::<Vec<&Feature>>::new();
        for (bridge, start) in all.iter().zip(starts) {
            if !structure_of.contains_key(&start) {
                structure_of.extend(graph.spread(&[start], 1, f64::MAX).into_keys().map(|at| (at, structures.len())));
                structures.push(Vec::new());
            }
            structures[structure_of[&start]].push(bridge);
        }
        let mut bridges = Self::default();
        structures.iter().try_for_each(|structure| bridges.add(town, terrain, &graph, structure))?;
        Ok(bridges)
    }

    fn add(&mut self, town: &Town, terrain: Terrain<'_>, graph: &Graph, structure: &[&Feature]) -> Result<()> {
        let mut abutments = Vec::new();
        for bridge in structure {
            let ways = town.near(bridge.bounds(), &[Group::Way])?;
            let on_ground: FxHashSet<_> = ways.iter().flat_map(|way| way.line()).map(|&point| spot(point)).collect();
            abutments.extend(
                bridge
                    .line()
                    .iter()
                    .map(|&point| spot(point))
                    .filter(|at| on_ground.contains(at) || graph.0[at].1.len() == 1),
            );
        }
        abutments.sort_unstable();
        abutments.dedup();
        // A ring that leads nowhere still needs a height.
        let starts = if abutments.is_empty() { vec![spot(structure[0].line()[0])] } else { abutments.clone() };
        let heights = starts.iter().map(|at| terrain.smooth_height(graph.0[at].0)).collect::<Result<Vec<_>>>()?;
        let mut deck = FxHashMap::default();
        for (at, nearest) in graph.spread(&starts, NEAREST_ABUTMENTS, f64::MAX) {
            let sums: DVec2 =
                nearest.iter().map(|&(start, along_m)| DVec2::new(heights[start], 1.0) / along_m.max(1e-6)).sum();
            deck.insert(at, (sums.x / sums.y).max(terrain.smooth_height(graph.0[&at].0)?));
        }

        let raised_m = shortfall_m(town, terrain, structure, &deck)?;
        if raised_m > 0.0 {
            let reach = grown(bounds(starts.iter().map(|at| graph.0[at].0)), raised_m / ramp_slope(Traffic::Rail));
            let approaches = Graph::new(&town.near(reach, &[Group::Way])?, ramp_slope);
            for (at, nearest) in approaches.spread(&abutments, 1, raised_m) {
                let ramp_m = self.ramps.entry(at).or_default();
                *ramp_m = ramp_m.max(raised_m - nearest[0].1);
            }
        }
        self.decks.extend(deck.into_iter().map(|(at, height)| (at, height + raised_m)));
        self.abutments.extend(abutments);
        Ok(())
    }
}

/// How far a deck must be raised to clear all that it crosses.
fn shortfall_m(town: &Town, terrain: Terrain<'_>, structure: &[&Feature], deck: &FxHashMap<Spot, f64>) -> Result<f64> {
    let mut most_m = 0.0_f64;
    for (bridge, own) in structure.iter().filter_map(|&bridge| Some((bridge, bridge.way()?))) {
        for other in town.near(bridge.bounds(), &[Group::Way, Group::Bridge])? {
            // A way that joins the structure rises with it.
            let is_joined = other.line().iter().any(|&point| deck.contains_key(&spot(point)));
            let Some(under) = other.way().filter(|it| it.bridge_layer < own.bridge_layer && !is_joined) else {
                continue;
            };
            // A road is not raised for a path, which can dip.
            let need_m = if under.traffic == Traffic::Path && own.traffic != Traffic::Path {
                0.0
            } else {
                clearance_m(under.traffic)
            };
            for (from, to) in segments(bridge.line()) {
                for share in segments(other.line()).filter_map(|segment| meeting((from, to), segment)) {
                    let height = deck[&spot(from)].lerp(deck[&spot(to)], share);
                    let under_m = terrain.smooth_height(from.lerp(to, share))? + 5.2 * f64::from(under.bridge_layer);
                    most_m = most_m.max(under_m + need_m - height);
                }
            }
        }
    }
    Ok(most_m.min(MOST_RAISED_M))
}
