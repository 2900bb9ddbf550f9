//! The terrain: a glacial valley that runs north into high mountains, with a lake on its floor.

use glam::{UVec2, Vec2, vec2};
use image::{GrayImage, ImageBuffer, Luma};
use timberline_import::raster::Plane;
use timberline_landscape::noise::{Noise, smoothstep};

use crate::erosion::{Bedrock, erode};

// `world.toml` repeats these four constants.
const SAMPLES: u32 = 2049;
const SPACING_M: f32 = 10.0;
const HEIGHTS_M: [f32; 2] = [500.0, 4596.0];
pub const LAKE_M: f32 = 600.0;

const WIDTH_M: f32 = (SAMPLES - 1) as f32 * SPACING_M;

/// The point of land on which the village stands.
pub const VILLAGE: Vec2 = vec2(150.0, -2010.0);
/// The top of the knoll from which the world is first seen.
pub const LOOKOUT: Vec2 = vec2(338.0, -2352.0);

/// The valley's line from south to north, with the half width of its floor.
const AXIS: [(Vec2, f32); 8] = [
    (vec2(1500.0, -10500.0), 500.0),
    (vec2(-300.0, -6500.0), 450.0),
    (vec2(150.0, -2200.0), 650.0),
    (vec2(300.0, -700.0), 680.0),
    (vec2(-100.0, 400.0), 420.0),
    (vec2(250.0, 1200.0), 200.0),
    (vec2(-400.0, 1900.0), 60.0),
    (vec2(-1100.0, 2300.0), 0.0),
];

/// Massifs: where, how wide, and how much harder their rock is.
const MASSIFS: [(Vec2, f32, f32); 4] = [
    (vec2(200.0, 4300.0), 2100.0, 1.9),
    (vec2(-2700.0, 1900.0), 1600.0, 1.0),
    (vec2(2900.0, 2000.0), 1600.0, 1.0),
    (vec2(3500.0, -5000.0), 2500.0, 0.4),
];

fn bell(position: Vec2, middle: Vec2, radius_m: f32) -> f32 {
    (-position.distance_squared(middle) / (radius_m * radius_m)).exp()
}

/// How far a position is beyond the edge of the valley's floor; negative on it.
fn beyond_floor_m(position: Vec2) -> f32 {
    let distances = AXIS.windows(2).map(|pair| {
        let (from, wide) = pair[0];
        let (to, narrow) = pair[1];
        let share = ((position - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0);
        position.distance(from.lerp(to, share)) - (wide + (narrow - wide) * share)
    });
    distances.fold(f32::MAX, f32::min) + 170.0 * Noise::new(1).fractal(position / 1100.0, 3, 0.5)
}

fn bedrock(position: Vec2) -> Bedrock {
    let beyond_m = beyond_floor_m(position);
    let hardness: f32 = MASSIFS.iter().map(|&(middle, radius_m, extra)| bell(position, middle, radius_m) * extra).sum();
    let strata = Noise::new(2).fractal(position / 700.0, 4, 0.6);
    // The ice left the foot of each wall rounded.
    let wall = 0.22 + 0.78 * smoothstep(0.0, 650.0, beyond_m);
    let outlet_m = if beyond_m < 0.0 {
        LAKE_M + 4.0 + (position.y - 900.0).max(0.0) * 0.05
    } else if position.abs().max_element() > WIDTH_M * 0.5 - 1.0 {
        LAKE_M + 4.0 + (beyond_m * 0.15).min(750.0)
    } else {
        f32::NAN
    };
    Bedrock {
        outlet_m,
        steepness: (1.25 + hardness * 1.5) * wall * (1.0 + 0.3 * strata),
        talus: (0.68 + hardness * 0.42 + 0.3 * strata).max(0.35) * wall.sqrt(),
    }
}

fn position_of(at: UVec2, samples: u32) -> Vec2 {
    (at.as_vec2() / (samples - 1) as f32 - 0.5) * WIDTH_M
}

/// Erodes a coarse grid and then ever finer ones, so that each size of valley is carved where it is cheap.
fn mountains() -> Plane<f32> {
    let start = |position: Vec2| LAKE_M + beyond_floor_m(position).clamp(0.0, 3500.0) * 0.3;
    let mut heights = Plane::from_fn(UVec2::splat(65), |at| start(position_of(at, 65)));
    for (samples, rounds, rate) in [(129, 30, 0.3), (257, 16, 0.25), (513, 10, 0.2), (1025, 7, 0.16)] {
        let spacing_m = WIDTH_M / (samples - 1) as f32;
        let bedrock = Plane::from_fn(UVec2::splat(samples), |at| bedrock(position_of(at, samples)));
        heights = Plane::from_fn(UVec2::splat(samples), |at| {
            let bumps = Noise::new(samples).fractal(at.as_vec2() / 5.0, 2, 0.6) * spacing_m * 0.45;
            // Bending the coarser grid's valleys takes them off its axes.
            let bend = Vec2::from([1, 2].map(|seed| Noise::new(samples + seed).fractal(at.as_vec2() / 13.0, 2, 0.5)));
            heights.bicubic((at.as_vec2() * 0.5 + bend * 1.5).as_dvec2())
                + if bedrock[at].outlet_m.is_nan() { bumps } else { 0.0 }
        });
        erode(&mut heights, &bedrock, spacing_m, rounds, rate);
    }
    heights
}

/// How far a position is from the lake's shore, roughly; negative in the water.
fn ashore_m(position: Vec2) -> f32 {
    let bays = 170.0 * Noise::new(6).smooth(position / 420.0);
    let ends = (-2290.0 - position.y + ((position.x - LOOKOUT.x) / 50.0).powi(2)).max(position.y - 450.0 + bays);
    let basin = (beyond_floor_m(position) + 50.0).max(ends);
    let point = 118.0 - ((position - VILLAGE - vec2(-230.0, 0.0)) * vec2(0.32, 1.0)).length();
    let island = 45.0 - ((position - vec2(520.0, -1250.0)) * vec2(0.7, 1.0)).length();
    basin.max(point).max(island) + 26.0 * Noise::new(3).fractal(position / 170.0, 3, 0.5)
}

pub struct Valley {
    /// Rows from the south.
    heights: Plane<f32>,
}

impl Valley {
    pub fn new() -> Self {
        let eroded = mountains();
        let heights = Plane::from_fn(UVec2::splat(SAMPLES), |at| {
            let position = position_of(at, SAMPLES);
            let mut height = eroded.bicubic(at.as_dvec2() * 0.5);
            let high = smoothstep(1300.0, 2100.0, height);
            let crags = 0.35 - Noise::new(4).fractal(position / 190.0, 4, 0.55).abs();
            height += crags * (3.5 + 48.0 * high);
            if height < LAKE_M + 120.0 && position.abs().max_element() < 3500.0 {
                let shore = ashore_m(position);
                let bed = LAKE_M + (shore * 0.11).max(-40.0);
                height = bed + (height - bed) * smoothstep(0.0, 70.0, shore);
                height += 24.0 * bell(position * vec2(0.6, 1.0), LOOKOUT * vec2(0.6, 1.0) - vec2(0.0, 8.0), 55.0);
            }
            height
        });
        Self { heights }
    }

    pub fn height(&self, position: Vec2) -> f32 {
        self.heights.bilinear((position + WIDTH_M * 0.5) / SPACING_M, |height| height)
    }

    pub fn heightmap(&self) -> ImageBuffer<Luma<u16>, Vec<u16>> {
        let [black, white] = HEIGHTS_M;
        ImageBuffer::from_fn(SAMPLES, SAMPLES, |x, y| {
            Luma([((self.heights[UVec2::new(x, SAMPLES - 1 - y)] - black) / (white - black) * 65535.0 + 0.5) as u16])
        })
    }

    /// Black on the meadows: around the village, on the lookout, and here and there on the valley's floor.
    pub fn forest_mask(&self) -> GrayImage {
        const EDGE_PX: u32 = 1025;
        let mask = Plane::from_fn(UVec2::splat(EDGE_PX), |at| {
            let position = position_of(at, EDGE_PX);
            let low = smoothstep(LAKE_M + 90.0, LAKE_M + 15.0, self.height(position));
            let noise = Noise::new(5).fractal(position / 330.0, 3, 0.55);
            let kept_open =
                bell(position, VILLAGE - vec2(40.0, 20.0), 190.0) + bell(position, LOOKOUT + vec2(-15.0, 20.0), 95.0);
            smoothstep(0.42, 0.3, kept_open + noise * (0.1 + low * 0.5) - low * 0.06)
        });
        GrayImage::from_fn(EDGE_PX, EDGE_PX, |x, y| Luma([(mask[UVec2::new(x, EDGE_PX - 1 - y)] * 255.0) as u8]))
    }
}
