// The shadows of the cumulus, from a map of how much sun comes through each point of its base.

#include "environment.wgsl"

@group(2) @binding(18) var cloud_shadows: texture_2d<f32>;

// `SHADOWS_M` in `cumulus.rs`.
const CLOUD_SHADOWS_M = 32768.0;

// Towards the light, but never so low that a ray would take for ever to reach the clouds.
fn to_light_in_clouds() -> vec3f {
    return normalize(vec3f(environment.to_light.xy, max(environment.to_light.z, 0.08)));
}

// The share of the sun that the clouds let through to a position.
fn cloud_shadow(position: vec3f) -> f32 {
    if environment.cumulus.x == 0.0 {
        return 1.0;
    }
    let to_light = to_light_in_clouds();
    let below_m = environment.cumulus.y - position.z - curve_drop_m(position);
    let offset = (position.xy + to_light.xy * (below_m / to_light.z) - environment.cloud_shadows_center) / CLOUD_SHADOWS_M;
    let mapped = textureSampleLevel(cloud_shadows, linear_clamp, offset + 0.5, 0.0).r;
    let lit = mix(mapped, environment.mean_cloud_light, smoothstep(0.4, 0.5, length(offset)));
    // Peaks rise out of the shadow as they rise through the clouds.
    return mix(lit, 1.0, saturate(-below_m / environment.cumulus.z));
}
