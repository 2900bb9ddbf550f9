// The vertex stage of a pass that covers its target. Such a pass has its textures in group 1, from binding 0.

#include "view.wgsl"

struct Screen {
    @builtin(position) pixel: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Screen {
    let uv = vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0;
#ifdef SCREEN_DEPTH
    return Screen(vec4f(uv * 2.0 - 1.0, screen_depth(uv), 1.0), uv);
#else
    return Screen(vec4f(uv * 2.0 - 1.0, 0.0, 1.0), uv);
#endif
}
