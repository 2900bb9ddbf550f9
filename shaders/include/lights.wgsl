// Lamps.

#include "environment.wgsl"

struct Light {
    position: vec3f,
    range_m: f32,
    intensity_cd: vec3f,
    // Its index for `light_shadow`, plus 1; 0 if it casts no shadow.
    shadow: u32,
    // A spot's axis and cosine, scaled so that `cone` is one multiply-add. 0 and 1 for a point light; for a rectangle
    // its normal and 0.
    cone_axis: vec3f,
    cone_offset: f32,
    // From the middle of a tube to its end, or of a rectangle to two of its sides.
    half_width: vec3f,
    shape: u32,
    half_height: vec3f,
    // Of a sphere or a tube.
    radius_m: f32,
}

const SHAPE_POINT = 0u;
// A sphere is a tube of no length.
const SHAPE_TUBE = 1u;
const SHAPE_RECTANGLE = 2u;

@group(2) @binding(8) var<storage> lights: array<Light>;
// For each cluster, where in this array its light indices start. They end where the next cluster's start.
@group(2) @binding(9) var<storage> clusters: array<u32>;

fn cone(light: Light, outward: vec3f) -> f32 {
    let share = saturate(dot(light.cone_axis, outward) + light.cone_offset);
    return share * select(share, 1.0, light.shape == SHAPE_RECTANGLE);
}

// The range of `clusters` that lists the lights around a position.
fn lights_around(position: vec3f) -> vec2u {
    let grid = environment.cluster_grid;
    let distance_m = dot(position, view.forward);
    let uv = to_picture(position).xy - 0.5 * view.jitter;
    let coords = vec3f(uv * vec2f(grid.xy), log2(distance_m) * environment.slices_per_octave);
    let cell = vec3u(clamp(coords, vec3f(0.0), vec3f(grid - 1u)));
    let index = (cell.z * grid.y + cell.y) * grid.x + cell.x;
    return vec2u(clusters[index], clusters[index + 1u]);
}
