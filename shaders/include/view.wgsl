// The view that is being drawn. In every view, "world" positions are relative to the camera's eye.

#include "math.wgsl"

struct View {
    // With the jitter.
    clip_from_world: mat4x4f,
    // The inverse of the camera's matrix, without the jitter.
    world_from_clip: mat4x4f,
    // The last frame's view of this frame's positions, without jitter.
    previous_clip_from_world: mat4x4f,
    // Where a perspective view looks from: 0, except in a light's shadow view.
    origin: vec3f,
    is_shadow: u32,
    // The view axis. In the sun's shadow views, the direction in which the light travels.
    forward: vec3f,
    is_parallel: u32,
    right: vec3f,
    // In a light's shadow view, the radius of the lamp's housing.
    near_m: f32,
    up: vec3f,
    // The pixels that a metre covers a metre from a perspective camera. See `pixel_m`.
    focal_px: f32,
    // The eye's position modulo 4096 m. Add a position to it for noise that stays put and repeats in that period.
    eye_wrapped: vec3f,
    eye_height_m: f32,
    size_px: vec2f,
    // In normalised device coordinates.
    jitter: vec2f,
    // The size of a pixel if the camera's projection is parallel; else 0.
    parallel_pixel_m: f32,
    // Set if the near plane is the camera's clip plane, so that depth does not follow distance alone.
    is_clipped: u32,
    // The wind's direction times its strength, which is at most 1.
    wind: vec2f,
    // Modulo 1000 s, so frequencies must be multiples of 0.001 Hz.
    time_s: f32,
    previous_time_s: f32,
    // Counts the samples that are blended into one picture. It stays 0 where none are.
    sample_index: u32,
    // For `textureSampleBias`: negative where several samples are blended.
    mip_bias: f32,
    // Towards the sun, or at night the moon.
    to_sun: vec3f,
    // The distance along the camera's axis beyond which only the terrain casts shadows; 0 with shadows off.
    shadow_end_m: f32,
    // 1 to move ground and water by `height_error_m`, so that ties in depth end well. 0 when depth is what is wanted.
    tie_bias: f32,
    // The step to which the rasteriser rounds vertices.
    snap_px: f32,
    // How far the ground falls away for each square metre of level distance from the eye; 0 in a flat world.
    drop_per_m2: f32,
    // Set from dusk to dawn.
    is_night: u32,
    // The middle of the light cache, in the flat world.
    cache_focus: vec3f,
    // From 0 with no light cache to 1 once it is whole.
    cache_share: f32,
    // How many probes from the focus a cascade is used: sideways, and up or down.
    cache_reach: vec2f,
    // The spacing of the coarsest probes that know of objects, and of those that know of hills.
    cache_spacings_m: vec2f,
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var linear_clamp: sampler;

fn curve_drop_m(position: vec3f) -> f32 {
    return dot(position.xy, position.xy) * view.drop_per_m2;
}

// Where a position of the flat world appears on the curved Earth. What is read back from the depth buffer is bent already.
fn bend_to_curve(position: vec3f) -> vec3f {
    return vec3f(position.xy, position.z - curve_drop_m(position));
}

// A direction at a bent position, as the flat world has it.
fn flat_direction(position: vec3f, direction: vec3f) -> vec3f {
    return vec3f(direction.xy, direction.z + 2.0 * view.drop_per_m2 * dot(position.xy, direction.xy));
}

// The most that the drop differs, within a radius, from that at a position.
fn curve_range_m(position: vec3f, radius_m: f32) -> f32 {
    return view.drop_per_m2 * radius_m * (2.0 * length(position.xy) + radius_m);
}

// From 1 where probes of this spacing light a position in the flat world, to 0 beyond their reach.
fn cache_cover(position: vec3f, spacing_m: f32) -> f32 {
    let offset = position - view.cache_focus;
    let shares = vec2f(length(offset.xy), abs(offset.z)) / (view.cache_reach * spacing_m + 1e-9);
    return 1.0 - smoothstep(0.75, 1.0, max(shares.x, shares.y));
}

fn project(position: vec3f) -> vec4f {
    return view.clip_from_world * vec4f(position, 1.0);
}

// Reversed: 1 at the near plane, 0 at the far end.
fn depth_of(position: vec3f) -> f32 {
    let clip = project(position);
    return clip.z / clip.w;
}

// The unit vector from a position towards whoever looks at it: the camera, or a light.
fn to_viewer(position: vec3f) -> vec3f {
    return select(normalize(view.origin - position), -view.forward, view.is_parallel != 0u);
}

// How far a position is from the camera, along the ray on which it is seen.
fn ray_length(position: vec3f) -> f32 {
    return select(length(position), dot(position, view.forward), view.is_parallel != 0u);
}

// The size of one of the camera's pixels, at a distance.
fn pixel_m(distance_m: f32) -> f32 {
    return select(distance_m / view.focal_px, view.parallel_pixel_m, view.parallel_pixel_m > 0.0);
}

// How far the height of a surface in the depth buffer may be off: rasterisers snap vertices to a grid, and floats round.
// It is linear in `distance_m`, along the view axis, so that moving vertices by it keeps a plane flat.
fn height_error_m(distance_m: f32) -> f32 {
    let depth_step_m = f32(view.is_parallel) * 2e-7 * abs(view.world_from_clip[2].z);
    return pixel_m(distance_m) * 2.0 * view.snap_px + 2e-6 * distance_m + 2e-7 * abs(view.eye_height_m) + depth_step_m;
}

// A point of the picture with its depth, as a homogeneous position. In a perspective, the sky has a w of 0.
fn unproject(uv: vec2f, depth: f32) -> vec4f {
    let position = view.world_from_clip * vec4f(uv * 2.0 - 1.0 - view.jitter, depth, 1.0);
    return vec4f(position.xyz, max(position.w, 0.0));
}

// The position at a point of the picture with this depth. The sky is very far, but not infinitely.
fn position_at(uv: vec2f, depth: f32) -> vec3f {
    let position = unproject(uv, depth);
    return position.xyz / max(position.w, 1e-11);
}

// The direction of the ray through a point of the picture, one metre long along the view axis.
fn ray_through(uv: vec2f) -> vec3f {
    return select(unproject(uv, 0.0).xyz, view.forward, view.is_parallel != 0u);
}

// Where that ray starts: at the eye or, in a parallel projection, beside it.
fn ray_origin(uv: vec2f) -> vec3f {
    let aside = (view.world_from_clip * vec4f(uv * 2.0 - 1.0 - view.jitter, 0.0, 0.0)).xyz;
    return (aside - view.forward * dot(aside, view.forward)) * f32(view.is_parallel);
}

// Metres along the camera's axis, at a point of the picture with this depth.
fn distance_at(uv: vec2f, depth: f32) -> f32 {
    return dot(position_at(uv, depth), view.forward);
}

// As `distance_at`, for a camera with no clip plane.
fn distance_of(depth: f32) -> f32 {
    return distance_at(vec2f(0.5), depth);
}

// Where a position appears: its coordinates in the picture from 0 to 1, and its depth.
fn to_picture(position: vec3f) -> vec3f {
    let clip = project(position);
    return vec3f(clip.xy * 0.5 + 0.5 * clip.w, clip.z) / clip.w;
}

// From 0 to 1, far apart for neighbouring pixels and for successive samples.
fn pixel_noise(pixel: vec2f) -> f32 {
    return fract(dot(floor(pixel), vec2f(0.7548777, 0.5698403)) + f32(view.sample_index % 256u) * 0.618034);
}
