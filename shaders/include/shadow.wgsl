// Looking up shadow maps.

#include "environment.wgsl"

@group(2) @binding(5) var sun_shadows: texture_depth_2d_array;
@group(2) @binding(6) var light_shadows: texture_depth_2d_array;
@group(2) @binding(7) var shadow_sampler: sampler_comparison;

// A tent filter. Each bilinear sample weighs two texels a side, so `taps` of them span 2 * taps - 1.
fn filter_shadow(map: texture_depth_2d_array, size_px: f32, layer: u32, place: vec3f, taps: u32) -> f32 {
    let center = place.xy * size_px - 0.5;
    let first = floor(center) - f32(taps - 1u);
    var sum = vec2f(0.0);
    var tap = vec2u(0u);
    loop {
        let texel = first + vec2f(tap * 2u);
        let near = max(f32(taps) - abs(texel - center), vec2f(1e-5));
        let far = max(f32(taps) - abs(texel + 1.0 - center), vec2f(1e-5));
        let uv = (texel + 0.5 + far / (near + far)) / size_px;
        let weight = (near.x + far.x) * (near.y + far.y);
        sum += vec2f(textureSampleCompareLevel(map, shadow_sampler, uv, layer, place.z), 1.0) * weight;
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

// The count of cascades, beyond the last.
fn cascade_at(distance_m: f32) -> u32 {
    let all = &environment.cascades;
    let near = vec3u(vec3f(distance_m) > vec3f(all[0].end_m, all[1].end_m, all[2].end_m));
    let far = vec3u(vec3f(distance_m) > vec3f(all[3].end_m, all[4].end_m, all[5].end_m));
    return dot(near + far, vec3u(1u));
}

fn cascade_place(index: u32, position: vec3f) -> vec3f {
    return environment.cascades[index].offset + environment.cascades[index].scale * (position * environment.light_axes);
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
        let place = cascade_place(index, position + offset * cascade.texel_m + environment.to_light * cascade.bias_m);
        let share = rest * saturate((cascade.end_m - distance_m) / (cascade.end_m - cascade.blend_m));
        lit += share * filter_shadow(sun_shadows, environment.shadow_size_px, index, place, environment.shadow_taps);
        rest -= share;
        index++;
    }
    return lit + rest;
}

// `first_view` counts from 1, and is negative for a light with a view along each axis.
fn light_shadow(first_view: i32, position: vec3f, normal: vec3f, to_light: vec3f, distance_m: f32) -> f32 {
    var layer = u32(abs(first_view)) - 1u;
    if first_view < 0 {
        let size = abs(to_light);
        let axis = select(select(2u, 1u, size.y >= size.z), 0u, size.x >= max(size.y, size.z));
        layer += axis * 2u + u32(to_light[axis] > 0.0);
    }
    let size_px = f32(textureDimensions(light_shadows).x);
    let offset = (normal_offset(normal, to_light, 2u) + to_light) * (2.5 * distance_m / size_px);
    let clip = environment.light_views[layer] * vec4f(position + offset, 1.0);
    return filter_shadow(light_shadows, size_px, layer, vec3f(clip.xy * 0.5 + 0.5 * clip.w, clip.z) / clip.w, 2u);
}
