// A tile of far forest: its maps, as `timberline_scene::canopy` describes them, and what its triangles pass on.

#include "patch.wgsl"

// As in `timberline_scene::canopy`. A test compares them.
const ELEVATIONS = 5u;
const HEIGHT_BANDS = 8u;
const BAND_POINTS = 64u;

// As a share of the height of the tallest tree that can grow.
const CROWN_WIDTH = 0.17;

struct Canopy {
    peak_per_m2: f32,
    tallest_m: f32,
    top_m: f32,
    has_clearings: u32,
}

@group(1) @binding(0) var<uniform> canopy: Canopy;
@group(1) @binding(2) var crowns: texture_2d<f32>;
@group(1) @binding(3) var clearings: texture_2d<f32>;
@group(1) @binding(4) var profiles: texture_2d<f32>;

struct Varyings {
    @builtin(position) clip: vec4f,
    // The position, and in w its height above the ground.
    @location(0) position: vec4f,
    // The patch's south-west corner at height 0, and the width of a texel.
    @location(1) @interpolate(flat) origin: vec4f,
    // Its first texel, stride and morph.
    @location(2) @interpolate(flat) grid: vec4f,
    // Its size in metres, and the eye's position modulo the period of the noise.
    @location(3) @interpolate(flat) size_and_anchor: vec4f,
    @location(4) @interpolate(flat) forest_m: vec2f,
    @location(5) @interpolate(flat) canopy_m: vec2f,
}

fn texel_under(in: Varyings, position: vec3f) -> vec2f {
    return in.grid.xy + (position.xy - in.origin.xy) / in.origin.w;
}

fn trees_per_m2(texel: vec2f) -> f32 {
    let quad = floor(clamp(texel, vec2f(0.0), vec2f(TILE_QUADS - 1e-3)));
    let roots = textureGather(0, crowns, linear_clamp, (quad + 1.0) / (TILE_QUADS + 1.0));
    let across = saturate(texel - quad);
    let rows = mix(roots.wx * roots.wx, roots.zy * roots.zy, across.x);
    return mix(rows.x, rows.y, across.y) * canopy.peak_per_m2;
}

fn trees_left(texel: vec2f) -> f32 {
    if canopy.has_clearings == 0u {
        return 1.0;
    }
    let squares = textureDimensions(clearings).x * 2u;
    let square = min(vec2u(texel * (f32(squares) / TILE_QUADS)), vec2u(squares - 1u));
    return textureLoad(clearings, square / 2u, 0)[square.y % 2u * 2u + square.x % 2u];
}

fn profile_number(column: u32, row: u32) -> f32 {
    return bitcast<f32>(pack4x8unorm(textureLoad(profiles, vec2u(column, row), 0)));
}

// The whole outline of one tree.
fn crown_m2(row: u32) -> f32 {
    return profile_number(HEIGHT_BANDS * BAND_POINTS - 1u, row);
}

// From 0 for crowns that the sun shines through, to 1 for those that it does not.
fn solidity(row: u32) -> f32 {
    return saturate(profile_number(0u, row) * 3.5 - 2.1);
}

// The first row of a texel's profile, for a ray with this slope. `chance` picks one of the two nearest elevations.
fn profile_row(crown: vec4f, slope: f32, chance: f32) -> u32 {
    let elevation = min(u32(abs(slope) * f32(ELEVATIONS - 1u) + chance), ELEVATIONS - 1u);
    return (u32(crown.b * 255.0 + 0.5) * ELEVATIONS + elevation) * 3u;
}

// The optical depth that a ray passes, for a chance from 0 to 1. Trees keep their distance, so where crowns meet they
// overlap less, and hide more, than if they stood wholly at random.
fn depth_passed(chance: f32) -> f32 {
    let at_random = -log(max(1.0 - chance, 1e-3));
    return at_random / (1.08 + 0.25 * min(at_random, 1.0));
}

// The share of the forest's trees that the canopy stands in for at a position.
fn canopy_share(in: Varyings, position: vec3f) -> f32 {
    let distance_m = thinning_distance_m(position);
    return thinned_out(distance_m, in.forest_m) * in_canopy(distance_m, in.canopy_m);
}
