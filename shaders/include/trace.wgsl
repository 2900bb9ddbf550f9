// Following a ray through the depth buffer.

#include "view.wgsl"

fn depth_in(depths: texture_depth_2d, size_px: vec2f, uv: vec2f) -> f32 {
    return textureLoad(depths, vec2i(clamp(uv * size_px, vec2f(0.0), size_px - 1.0)), 0);
}

fn depth_at(depths: texture_depth_2d, uv: vec2f) -> f32 {
    return depth_in(depths, view.size_px, uv);
}

// In a perspective, the depth at infinity through a point of the picture: 0, unless the camera has a clip plane. In a
// parallel projection, the change of depth over a metre.
fn horizon_depth(uv: vec2f) -> f32 {
    return (view.clip_from_world * vec4f(ray_through(uv), 0.0)).z;
}

// Where in the picture a ray ends, and how far to trust that, from 0 to 1. A surface counts as `thickness` times as
// thick as it is far or, in a parallel projection, as the picture is tall.
fn trace_picture(depths: texture_depth_2d, origin: vec3f, direction: vec3f, steps: u32, thickness: f32, noise: f32) -> vec3f {
    // Depth changes linearly across the picture, so the whole ray is a line, up to its vanishing point.
    let distance_m = dot(origin, view.forward);
    // A parallel projection has no such point, so there the ray is as long as the picture is wide and tall.
    let longest_m = select(distance_m * 1e4, view.parallel_pixel_m * (view.size_px.x + view.size_px.y), view.is_parallel != 0u);
    let reach_m = min(longest_m, 0.8 * distance_m / max(-dot(direction, view.forward), 1e-9));
    let start = to_picture(origin);
    var line = to_picture(origin + direction * reach_m) - start;
    // Past the sides the outermost column stands in, which is nearer the truth than the sky is.
    line *= min(1.0, select(start.y, 1.0 - start.y, line.y > 0.0) / max(abs(line.y), 1e-9));

    let horizon = vec2f(horizon_depth(start.xy), horizon_depth(start.xy + line.xy));
    let parallel_span = -horizon.x * view.parallel_pixel_m * view.size_px.y;
    // The depth of a surface's back is `scene * back_scale + back_offset`, and the offset is linear along the ray.
    let back_scale = select(1.0 - thickness, 1.0, view.is_parallel != 0u);
    let back_offsets = thickness * select(horizon, vec2f(-parallel_span), view.is_parallel != 0u);
    let size_px = view.size_px;
    let per_step = 1.0 / f32(steps);
    var before = 0.0;
    var after = 0.0;
    var found = false;
    for (var i = 0u; i < steps && !found; i++) {
        before = after;
        // The last step reaches the very end, where all that is far lies.
        let stride = min((f32(i) + 1.0 + 0.5 * noise) * per_step, 1.0);
        after = stride * (0.25 + 0.75 * stride);
        let p = start + line * after;
        let scene = depth_in(depths, size_px, p.xy);
        let back = scene * back_scale + mix(back_offsets.x, back_offsets.y, after);
        // The surface must also lie beyond the ray's last step, or the ray merely passes behind it.
        found = scene > p.z && back < max(p.z, start.z + line.z * before);
    }
    for (var halving = 0u; halving < 4u && found; halving++) {
        let middle = 0.5 * (before + after);
        let p = start + line * middle;
        if depth_in(depths, size_px, p.xy) > p.z { after = middle; } else { before = middle; }
    }
    let uv = saturate(start.xy + line.xy * after);
    return vec3f(uv, f32(found) * saturate(min(uv.y, 1.0 - uv.y) * 25.0));
}

// For a ray that ended unseen at `uv`, behind something nearer than `origin`: what lies beside that thing. Else a tree
// before a lake would be ringed with mirrored sky that the far mountains hide.
fn look_past(depths: texture_depth_2d, origin: vec3f, uv: vec2f) -> vec3f {
    let start = to_picture(origin).z;
    var probe = uv;
    var depth = depth_at(depths, probe);
    var aside = 0.004;
    while depth > start && abs(aside) < 1.0 {
        probe.x = saturate(uv.x + aside);
        depth = depth_at(depths, probe);
        aside *= -1.5;
    }
    return vec3f(probe, f32(depth > 0.0 && depth <= start) * saturate(min(uv.y, 1.0 - uv.y) * 25.0));
}
