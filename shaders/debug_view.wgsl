// Tints each pixel by the CASCADE that shades it, or else blacks it out, for overdraw to be added to.

#variants _ | CASCADE

#include "screen.wgsl"
#include "shadow.wgsl"

@group(1) @binding(0) var depths: texture_depth_2d;

struct Tints {
    first: mat4x4f,
    rest: mat4x4f,
}

var<immediate> tints: Tints;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
#ifdef CASCADE
    let index = cascade_at(distance_at(in.uv, textureLoad(depths, vec2i(in.pixel.xy), 0)));
    let indices = vec4u(0u, 1u, 2u, 3u);
    let tint = tints.first * vec4f(indices == vec4u(index)) + tints.rest * vec4f(indices + 4u == vec4u(index));
    return tint * f32(index < environment.cascade_count) * 0.5;
#else
    return vec4f(0.0, 0.0, 0.0, 1.0);
#endif
}
