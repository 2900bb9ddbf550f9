// Heaped clouds. SHADOWS draws the map of their shadows. Otherwise each texel of a small picture marches through them, and
// holds their exposed light and how much they hide.

#variants _ | SHADOWS

#include "screen.wgsl"
#include "air.wgsl"
#include "cumulus_shape.wgsl"

#ifdef SHADOWS
const SHADOW_STEPS = 6u;

@fragment
fn fragment(in: Screen) -> @location(0) f32 {
    let base = vec3f(environment.cloud_shadows_center + (in.uv - 0.5) * CLOUD_SHADOWS_M, environment.cumulus.y);
    let to_light = to_light_in_clouds();
    let step_m = environment.cumulus.z / (to_light.z * f32(SHADOW_STEPS));
    var depth = 0.0;
    for (var i = 0u; i < SHADOW_STEPS; i++) {
        depth += cumulus_at(base + to_light * ((f32(i) + 0.5) * step_m), false) * step_m;
    }
    // Light that is scattered on its way through still reaches the ground.
    return 0.08 + 0.92 * exp(-0.5 * depth);
}
#else
@group(1) @binding(0) var depths: texture_depth_2d;

var<immediate> steps: u32;

const FARTHEST_M = 50000.0;
const LONGEST_PATH_M = 9000.0;

fn henyey_greenstein(cosine: f32, g: f32) -> f32 {
    return (1.0 - g * g) / (4.0 * PI * pow(1.0 + g * g - 2.0 * g * cosine, 1.5));
}

fn cloud_light(position: vec3f, direction: vec3f) -> vec3f {
    let to_light = to_light_in_clouds();
    let depth = cumulus_at(position + to_light * 50.0, false) * 100.0 + cumulus_at(position + to_light * 260.0, false) * 320.0;
    // Scattered once, light goes mostly on. Scattered many times it goes every way, and gets much deeper.
    let once = henyey_greenstein(dot(direction, to_light), 0.65) * exp(-depth);
    let often = 0.2 * exp(-0.22 * depth) + 0.02;
    let height = saturate((position.z - environment.cumulus.y) / environment.cumulus.z);
    return direct_lux(position) * (0.5 * once + often) + mix(0.6 * ambient[0].rgb, ambient_light(vec3f(0.0, 0.0, 1.0)), height);
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let origin = ray_origin(in.uv);
    let direction = normalize(ray_through(in.uv));
    let depth = textureLoad(depths, vec2i(in.uv * view.size_px), 0);
    let rise = select(direction.z, 1e-5, abs(direction.z) < 1e-5);
    let crossings_m = (environment.cumulus.y + vec2f(0.0, environment.cumulus.z) - origin.z) / rise;
    let start_m = max(min(crossings_m.x, crossings_m.y), 0.0);
    let end_m = min(min(max(crossings_m.x, crossings_m.y), start_m + LONGEST_PATH_M), ray_length(position_at(in.uv, depth)));
    let step_m = (end_m - start_m) / f32(steps);

    var light = vec3f(0.0);
    var through = 1.0;
    var mean_m = 0.0;
    var along_m = start_m + step_m * pixel_noise(in.pixel.xy);
    while along_m < min(end_m, FARTHEST_M) && through > 0.02 {
        let position = origin + direction * along_m;
        let hidden = through * (1.0 - exp(-cumulus_at(position, true) * step_m));
        if hidden > 0.0 {
            light += cloud_light(position, direction) * hidden;
            mean_m += along_m * hidden;
            through -= hidden;
        }
        along_m += max(step_m, 1.0);
    }
    let cover = 1.0 - through;
    if cover <= 0.0 {
        return vec4f(0.0);
    }
    let haze = haze_at(origin + direction * (mean_m / cover));
    let shown = saturate(cover / 0.98) * (1.0 - smoothstep(0.4 * FARTHEST_M, FARTHEST_M, mean_m / cover));
    return vec4f(limit((light / cover * haze.through + haze.added) * metering.exposure), 1.0) * shown;
}
#endif
