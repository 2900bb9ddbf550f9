// The view that is being drawn. In every view, "world" positions are relative to the camera's eye.

#include "math.wgsl"

struct View {
    // With the jitter.
    clip_from_world: mat4x4f,
    // The last frame's view of this frame's positions, without jitter.
    previous_clip_from_world: mat4x4f,
    // Where a perspective view looks from: 0, except in a light's shadow view.
    origin: vec3f,
    is_shadow: u32,
    // The way that it looks. In the sun's shadow views, the way that the light travels.
    forward: vec3f,
    is_parallel: u32,
    right: vec3f,
    near_m: f32,
    up: vec3f,
    // The pixels that a metre covers a metre from the camera, in the camera's picture.
    focal_px: f32,
    // The eye's position modulo 4096 m. Add a position to it for noise that stays put and repeats in that period.
    eye_wrapped: vec3f,
    eye_height_m: f32,
    size_px: vec2f,
    // In normalised device coordinates.
    jitter: vec2f,
    tan_half_fov: vec2f,
    // Its direction times its strength, which is at most 1.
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
}

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var linear_clamp: sampler;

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

// From the eye through a point of the picture, one metre long along the view axis.
fn ray_through(uv: vec2f) -> vec3f {
    let p = (uv * 2.0 - 1.0 - view.jitter) * view.tan_half_fov;
    return view.forward + view.right * p.x - view.up * p.y;
}

// Metres along the camera's axis. The sky is very far, but not infinitely.
fn distance_of(depth: f32) -> f32 {
    return view.near_m / max(depth, 1e-12);
}

// From 0 to 1, far apart for neighbouring pixels and for successive samples.
fn pixel_noise(pixel: vec2f) -> f32 {
    return fract(dot(floor(pixel), vec2f(0.7548777, 0.5698403)) + f32(view.sample_index % 256u) * 0.618034);
}
