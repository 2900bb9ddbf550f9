// Scales a finished picture into what is shown.

#include "screen.wgsl"

struct Framing {
    origin_px: vec2f,
    scale: vec2f,
    border: vec3f,
    is_smooth: u32,
    // Set if the target encodes sRGB itself.
    is_linear: u32,
    // Set if what lies outside the picture stays as it is.
    keeps_border: u32,
}

@group(1) @binding(0) var picture: texture_2d<f32>;
var<immediate> framing: Framing;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let size_px = vec2f(textureDimensions(picture));
    let at = (in.pixel.xy - framing.origin_px) / framing.scale;
    let texel = textureSampleLevel(picture, linear_clamp, select(floor(at) + 0.5, at, framing.is_smooth != 0u) / size_px, 0.0);
    let is_inside = all(at >= vec2f(0.0)) && all(at < size_px);
    if !is_inside && framing.keeps_border != 0u {
        discard;
    }
    let color = select(framing.border, texel.rgb, is_inside);
    return vec4f(select(color, srgb_to_linear(color), framing.is_linear != 0u), 1.0);
}
