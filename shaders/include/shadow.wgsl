// Looking up shadow maps.

#include "environment.wgsl"

@group(2) @binding(5) var sun_shadows: texture_depth_2d_array;
@group(2) @binding(6) var light_shadows: texture_depth_2d_array;
@group(2) @binding(7) var shadow_sampler: sampler_comparison;

// Where one light's shadow lies in `light_shadows`, and how it was projected.
struct LightShadowMap {
    // Where the light was when the map was drawn.
    position: vec3f,
    near_m: f32,
    // A spot light's axes. A cube map has a tile for each of +X, -X, +Y, -Y, +Z and -Z.
    forward: vec3f,
    // One over the tangent of half the field of view.
    focal: f32,
    right: vec3f,
    is_cube: u32,
    // Tiles of its size are counted row by row, and layer by layer.
    first_tile: u32,
    tiles_per_edge: u32,
}

@group(2) @binding(13) var<storage> light_shadow_maps: array<LightShadowMap>;

// A tent filter. Each bilinear sample weighs two texels a side, so `taps` of them span 2 * taps - 1.
fn filter_shadow(map: texture_depth_2d_array, size_px: f32, layer: u32, coords: vec3f, taps: u32) -> f32 {
    let center = coords.xy * size_px - 0.5;
    let first = floor(center) - f32(taps - 1u);
    var sum = vec2f(0.0);
    var tap = vec2u(0u);
    loop {
        let texel = first + vec2f(tap * 2u);
        let near = max(f32(taps) - abs(texel - center), vec2f(1e-5));
        let far = max(f32(taps) - abs(texel + 1.0 - center), vec2f(1e-5));
        let uv = (texel + 0.5 + far / (near + far)) / size_px;
        let weight = (near.x + far.x) * (near.y + far.y);
        sum += vec2f(textureSampleCompareLevel(map, shadow_sampler, uv, layer, coords.z), 1.0) * weight;
        continuing {
            tap = select(vec2u(tap.x + 1u, tap.y), vec2u(0u, tap.y + 1u), tap.x + 1u == taps);
            break if tap.y == taps;
        }
    }
    return sum.x / sum.y;
}

// Towards the lit side, and the further the more the light grazes, since a texel then spans more depth.
fn normal_offset(normal: vec3f, to_light: vec3f, taps: u32) -> vec3f {
    let cosine = dot(normal, to_light);
    return normal * (select(1.0, -1.0, cosine < 0.0) * sqrt(max(1.0 - cosine * cosine, 0.0)) * 0.7 * f32(taps));
}

// The cascade that shades a distance along the view axis; `cascade_count` beyond the last.
fn cascade_at(distance_m: f32) -> u32 {
    let all = &environment.cascades;
    let near = vec4u(vec4f(distance_m) > vec4f(all[0].end_m, all[1].end_m, all[2].end_m, all[3].end_m));
    let far = vec4u(vec4f(distance_m) > vec4f(all[4].end_m, all[5].end_m, all[6].end_m, all[7].end_m));
    return dot(near + far, vec4u(1u));
}

fn cascade_coords(index: u32, position: vec3f) -> vec3f {
    return environment.cascades[index].offset + environment.cascades[index].scale * (position * environment.light_axes);
}

// One sample of the sun's shadow, for a position in the air at a distance along the view axis.
fn is_sunlit(position: vec3f, distance_m: f32) -> f32 {
    let index = cascade_at(distance_m);
    let layer = min(index, max(environment.cascade_count, 1u) - 1u);
    let coords = cascade_coords(layer, position);
    let lit = textureSampleCompareLevel(sun_shadows, shadow_sampler, coords.xy, layer, coords.z);
    return select(lit, 1.0, index == environment.cascade_count || any(coords.xy != saturate(coords.xy)));
}

// The share of the sun that reaches a position.
fn sun_shadow(position: vec3f, normal: vec3f) -> f32 {
    let distance_m = dot(position, view.forward);
    var index = cascade_at(distance_m);
    let offset = normal_offset(normal, environment.to_light, environment.shadow_taps);
    var lit = 0.0;
    var rest = 1.0;
    // Once, or twice where two cascades blend.
    while index < environment.cascade_count && rest > 0.0 {
        let cascade = environment.cascades[index];
        let coords = cascade_coords(index, position + offset * cascade.texel_m + environment.to_light * cascade.bias_m);
        let share = rest * saturate((cascade.end_m - distance_m) / (cascade.end_m - cascade.blend_m));
        let filtered = filter_shadow(sun_shadows, environment.shadow_size_px, index, coords, environment.shadow_taps);
        // Cascades that were fitted to an earlier frame's depths may miss what has just come into view.
        lit += share * select(1.0, filtered, all(coords.xy == saturate(coords.xy)));
        rest -= share;
        index++;
    }
    return lit + rest;
}

// The share of a point or spot light that reaches a position.
fn light_shadow(index: u32, position: vec3f, normal: vec3f) -> f32 {
    let map = light_shadow_maps[index];
    let atlas_px = f32(textureDimensions(light_shadows).x);
    let tile_px = atlas_px / f32(map.tiles_per_edge);
    let distance_m = distance(map.position, position);
    let to_light = (map.position - position) / max(distance_m, 1e-6);
    // All the bias is along the normal. Towards the light it would carry the ground beside a wall through that wall.
    let bias = normal_offset(normal, to_light, 2u) + normal * dot(normal, to_light);
    let from_light = position + bias * (2.5 * distance_m / tile_px) - map.position;

    var forward = map.forward;
    var right = map.right;
    var tile = map.first_tile;
    if map.is_cube != 0u {
        let size = abs(from_light);
        let axis = select(select(2u, 1u, size.y >= size.z), 0u, size.x >= max(size.y, size.z));
        let is_negative = from_light[axis] < 0.0;
        forward = vec3f(vec3u(axis) == vec3u(0u, 1u, 2u)) * select(1.0, -1.0, is_negative);
        right = select(vec3f(forward.y, -forward.x, 0.0), vec3f(1.0, 0.0, 0.0), axis == 2u);
        tile += axis * 2u + u32(is_negative);
    }
    let along_m = max(dot(from_light, forward), 1e-6);
    let ndc = vec2f(dot(from_light, right), dot(from_light, cross(forward, right))) * (map.focal / along_m);
    // The filter must not reach into the neighbouring tiles.
    let in_tile = clamp((ndc * 0.5 + 0.5) * tile_px, vec2f(1.5), vec2f(tile_px - 1.5));
    let row = tile / map.tiles_per_edge;
    let corner = vec2f(vec2u(tile, row) % map.tiles_per_edge) * tile_px;
    let coords = vec3f((corner + in_tile) / atlas_px, map.near_m / along_m);
    let lit = filter_shadow(light_shadows, atlas_px, row / map.tiles_per_edge, coords, 2u);
    // The soft edge lies wholly on the lit side, or light would show along the foot of every thin wall.
    return saturate(2.0 * lit - 1.0);
}
