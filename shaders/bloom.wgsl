// One step down the bloom's pyramid, or one back up.

#include "screen.wgsl"

@group(1) @binding(0) var source: texture_2d<f32>;

// How much of the target it replaces.
var<immediate> share: f32;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let step = 0.9 / vec2f(textureDimensions(source));
    let sum = textureSampleLevel(source, linear_clamp, in.uv + step, 0.0)
        + textureSampleLevel(source, linear_clamp, in.uv - step, 0.0)
        + textureSampleLevel(source, linear_clamp, in.uv + vec2f(step.x, -step.y), 0.0)
        + textureSampleLevel(source, linear_clamp, in.uv - vec2f(step.x, -step.y), 0.0);
    return vec4f(sum.rgb * 0.25, 1.0) * share;
}
