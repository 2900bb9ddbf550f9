// Ambient occlusion from the depth buffer, and under BLUR the filter that removes its noise.

#variants _ | BLUR

#include "screen.wgsl"
#include "surface.wgsl"
#include "trace.wgsl"

@group(1) @binding(0) var depths: texture_depth_2d;

#ifdef BLUR
@group(1) @binding(1) var noisy: texture_2d<f32>;

@fragment
fn fragment(in: Screen) -> @location(0) f32 {
    let center = textureLoad(noisy, vec2i(in.pixel.xy), 0).xy;
    var sum = vec2f(center.x, 1.0);
    for (var i = 0; i < 8; i++) {
        let cell = i + i32(i >= 4);
        let pixel = clamp(vec2i(in.pixel.xy) + vec2i(cell % 3, cell / 3) - 1, vec2i(0), vec2i(view.size_px) - 1);
        let other = textureLoad(noisy, pixel, 0).xy;
        sum += vec2f(other.x, 1.0) * saturate(1.0 - 12.0 * abs(other.y - center.y));
    }
    return sum.x / sum.y;
}
#else
@group(1) @binding(1) var surfaces: texture_2d<u32>;

var<immediate> taps: u32;

// The radius as a share of the picture's height, so that it shades a teapot's lid and a forest's floor alike.
const RADIUS = 0.03 / 0.577;

// Green is a measure of distance that tells the blur where edges are.
@fragment
fn fragment(in: Screen) -> @location(0) vec2f {
    let pixel = vec2u(in.pixel.xy);
    let depth = textureLoad(depths, pixel, 0);
    if depth == 0.0 {
        return vec2f(1.0, 100.0);
    }
    let position = position_at(in.uv, depth);
    let pixel_size_m = pixel_m(dot(position, view.forward));
    let normal = unpack_surface(textureLoad(surfaces, pixel, 0)).normal;
    let radius_m = RADIUS * view.size_px.y * pixel_size_m;
    // Nine turns in each 3x3 block, which the blur averages.
    let turn = (f32((pixel.x % 3u) * 3u + pixel.y % 3u) + pixel_noise(vec2f(0.0))) / 9.0;
    var offset = vec2f(cos(TAU * turn), sin(TAU * turn)) * (RADIUS * view.size_px.y);
    var hidden = 0.0;
    for (var i = 0u; i < taps; i++) {
        let along = (f32(i) + fract(turn * 4.0)) / f32(taps);
        let uv = (floor(in.pixel.xy + offset * mix(0.04, 1.0, along * along)) + 0.5) / view.size_px;
        let towards = position_at(uv, depth_at(depths, uv)) - position;
        let length_m = length(towards) + 1e-3 * radius_m;
        // What is far in front casts no halo.
        let counts = saturate(2.0 - 1.3 * length_m / radius_m) * f32(all(uv == saturate(uv)));
        hidden += saturate(dot(towards, normal) / length_m - 0.15) * counts;
        offset = mat2x2f(-0.7374, 0.6755, -0.6755, -0.7374) * offset;
    }
    let distance_m = dot(position, view.forward);
    let edge_key = select(log2(distance_m), fract(distance_m / (radius_m * 1024.0)) * 64.0, view.is_parallel != 0u);
    return vec2f(max(1.0 - 2.4 * hidden / f32(taps), 0.15), edge_key);
}
#endif
