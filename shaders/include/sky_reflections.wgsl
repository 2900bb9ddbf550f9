// The sky as surfaces of six roughnesses mirror it, in octahedral maps whose outer texels lie on the edge.

#include "environment.wgsl"

@group(2) @binding(10) var reflections: texture_2d_array<f32>;

// In the units of the sky's texels.
fn blurred_sky(direction: vec3f, layer: u32) -> vec3f {
    let size_px = f32(textureDimensions(reflections).x);
    let uv = ((to_octahedron(direction) * 0.5 + 0.5) * (size_px - 1.0) + 0.5) / size_px;
    return textureSampleLevel(reflections, linear_clamp, uv, layer, 0.0).rgb;
}
