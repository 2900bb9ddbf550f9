// The frame's light: what the host knows of it, and the sky.

#include "view.wgsl"

struct Cascade {
    // The map's u, v and depth are `offset + scale * (position * light_axes)`.
    offset: vec3f,
    scale: f32,
    // The distance along the camera's axis at which it ends, and at which the next starts to show.
    end_m: f32,
    blend_m: f32,
    texel_m: f32,
    // How far a receiver is moved towards the light.
    bias_m: f32,
}

const SKY_ATMOSPHERE = 0u;
const SKY_IMAGE = 1u;
const SKY_UNIFORM = 2u;

struct Environment {
    to_sun: vec3f,
    // Above the atmosphere.
    sun_lux: f32,
    // Towards the light that casts shadows: the sun, or at night the moon.
    to_light: vec3f,
    sky_kind: u32,
    // That light at sea level.
    light_low_lux: vec3f,
    // The luminance of a sky texel of 1.
    sky_scale: f32,
    // That light 4 km up.
    light_high_lux: vec3f,
    // How much of the stars shows.
    night: f32,
    to_moon: vec3f,
    cascade_count: u32,
    moon_lux: vec3f,
    // The shadow filter takes the square of this many samples.
    shadow_taps: u32,
    // Extinction at the base, the base's height, and the climb over which it thins by e.
    fog: vec3f,
    shadow_size_px: f32,
    cluster_grid: vec3u,
    // 0 without lights. The slice at a distance is log2(distance) times this.
    slices_per_octave: f32,
    cloud_cover: f32,
    // Set if the backdrop draws the disc of the sun or moon.
    has_sun_disc: u32,
    // How many pixels a side each texel of the indirect light's picture stands for.
    indirect_step_px: u32,
    // How many blended surfaces of each pixel are put in order; 0 if none are.
    blend_layers: u32,
    // The cumulus: how much of the sky it covers, which is 0 without any; its base above the eye; its thickness.
    cumulus: vec3f,
    // The share of the sun that it lets through, on the whole.
    mean_cloud_light: f32,
    // Where the eye is in the drifting pattern of the cumulus.
    cumulus_eye_m: vec2f,
    // The middle of the map of its shadows, at its base.
    cloud_shadows_center: vec2f,
    // Along u, along v and towards the light.
    light_axes: mat3x3f,
    // Those past `cascade_count` have an endless `end_m`.
    cascades: array<Cascade, 8>,
}

@group(2) @binding(0) var<uniform> environment: Environment;
@group(2) @binding(1) var sky_map: texture_2d<f32>;
@group(2) @binding(2) var sky_sampler: sampler;

// The atmosphere's table is symmetric about the sun, and spends its rows near the horizon.
const SKY_TABLE_PX = vec2f(96.0, 129.0);

fn sky_table_uv(direction: vec3f) -> vec2f {
    let level = direction.xy * inverseSqrt(max(dot(direction.xy, direction.xy), 1e-12));
    let sun = normalize(environment.to_sun.xy + vec2f(1e-9, 0.0));
    let p = vec2f(0.5 * distance(level, sun), 0.5 - 0.5 * sign(direction.z) * sqrt(abs(direction.z)));
    return (p * (SKY_TABLE_PX - 1.0) + 0.5) / SKY_TABLE_PX;
}

// In texels' units, without the sun's disc.
fn sky_texel(direction: vec3f, mip: f32) -> vec3f {
    var uv = sky_table_uv(direction);
#ifndef NO_PANORAMA
    if environment.sky_kind == SKY_IMAGE {
        uv = vec2f(0.5 + atan2(direction.x, direction.y + 1e-12) / TAU, acos(clamp(direction.z, -1.0, 1.0)) / PI);
    }
#endif
    return textureSampleLevel(sky_map, sky_sampler, uv, mip).rgb;
}

// The mip whose texels cover about this solid angle.
fn sky_mip(steradians: f32) -> f32 {
    let size = vec2f(textureDimensions(sky_map));
    return max(0.5 * log2(steradians * size.x * size.y / (4.0 * PI)), 0.0);
}
