//! Carves mountains with running water.
//!
//! Where uplift and erosion balance, a stream's slope falls as a power of the area that drains through it. So heights
//! follow from the drainage network, and the network from the heights. A few rounds of each give branching valleys with
//! sharp ridges between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::{IVec2, UVec2};
use timberline_import::raster::Plane;
use timberline_landscape::noise::{halves, hash};

/// What erosion must respect at one position.
#[derive(Clone, Copy)]
pub struct Bedrock {
    /// The fixed height of an outlet, where water leaves the map; NaN elsewhere.
    pub outlet_m: f32,
    /// The slope of a stream that drains one hectare.
    pub steepness: f32,
    /// The steepest slope that the rock can hold.
    pub talus: f32,
}

/// Where one sample's water goes.
struct Flow {
    from: UVec2,
    to: UVec2,
}

/// Every sample's flow, each after the one that it runs into. Flooding from the outlets leads water out of pits too.
fn drainage(heights: &Plane<f32>, bedrock: &Plane<Bedrock>, round: u32) -> Vec<Flow> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Dry,
        Shore,
        Flooded,
    }
    let size = heights.size();
    let mut states = Plane::from_fn(size, |at| if bedrock[at].outlet_m.is_nan() { State::Dry } else { State::Shore });
    // Heights are positive, so their bits sort as they do.
    let entry = |at: UVec2| Reverse(u64::from(heights[at].to_bits()) << 32 | u64::from(at.y << 16 | at.x));
    let positions = (0..size.y).flat_map(|y| (0..size.x).map(move |x| UVec2::new(x, y)));
    let mut shore: BinaryHeap<_> = positions.filter(|&at| states[at] == State::Shore).map(entry).collect();
    let mut flows = Vec::with_capacity(heights.values().len());
    while let Some(Reverse(bits)) = shore.pop() {
        let from = UVec2::new(bits as u32 & 0xffff, bits as u32 >> 16);
        let mut to = from;
        let mut steepest = f32::MIN;
        for (index, step) in (0..9).map(|i| (i, IVec2::new(i as i32 % 3 - 1, i as i32 / 3 - 1))) {
            let next = (from.as_ivec2() + step).max(IVec2::ZERO).as_uvec2().min(size - 1);
            if states[next] == State::Dry {
                states[next] = State::Shore;
                shore.push(entry(next));
            } else if states[next] == State::Flooded {
                // Without jitter, streams would run dead straight along the grid's eight directions.
                let luck = 0.4 + halves(hash(from.as_ivec2(), round * 9 + index)).x;
                let slope = (heights[from] - heights[next]) / step.as_vec2().length() * luck;
                if slope > steepest {
                    to = next;
                    steepest = slope;
                }
            }
        }
        states[from] = State::Flooded;
        if bedrock[from].outlet_m.is_nan() {
            flows.push(Flow { from, to });
        }
    }
    flows
}

/// Moves the heights a share `rate` of the way towards balance, `rounds` times.
pub fn erode(heights: &mut Plane<f32>, bedrock: &Plane<Bedrock>, spacing_m: f32, rounds: u32, rate: f32) {
    for round in 0..rounds {
        let flows = drainage(heights, bedrock, round);
        let mut hectares = Plane::filled(heights.size(), spacing_m * spacing_m / 1e4);
        for flow in flows.iter().rev() {
            hectares[flow.to] += hectares[flow.from];
        }
        let mut balanced = Plane::from_fn(heights.size(), |at| bedrock[at].outlet_m);
        for &Flow { from, to } in &flows {
            let slope = (bedrock[from].steepness * hectares[from].powf(-0.36)).min(bedrock[from].talus);
            balanced[from] = balanced[to] + slope * from.as_vec2().distance(to.as_vec2()) * spacing_m;
        }
        *heights = Plane::from_fn(heights.size(), |at| heights[at] + (balanced[at] - heights[at]) * rate);
    }
}
