// Rectangles, sprites, text and debug lines over the finished picture. Colours are premultiplied sRGB.

#variants _ | LINES

#include "math.wgsl"

@group(0) @binding(0) var depths: texture_depth_2d;
@group(1) @binding(0) var sprite: texture_2d<f32>;
@group(1) @binding(1) var sprite_sampler: sampler;

struct Screen {
    size_px: vec2f,
    // Set if the target encodes sRGB itself.
    is_linear: f32,
}

var<immediate> screen: Screen;

struct Varying {
    @builtin(position) pixel: vec4f,
    // For a line: the pixels from its middle, and half its width.
    @location(0) uv: vec2f,
    @location(1) color: vec4f,
    // For a line: its reversed depth, and its opacity where it is hidden.
    @location(2) line: vec2f,
}

@vertex
fn vertex(@location(0) position_px: vec2f, @location(1) uv: vec2f, @location(2) color: vec4f, @location(3) line: vec2f) -> Varying {
    return Varying(vec4f(position_px / screen.size_px * 2.0 - 1.0, 0.0, 1.0), uv, color, line);
}

@fragment
fn fragment(in: Varying) -> @location(0) vec4f {
#ifdef LINES
    let scene = textureLoad(depths, vec2i(in.pixel.xy / screen.size_px * vec2f(textureDimensions(depths))), 0);
    let color = in.color * saturate(in.uv.y + 0.5 - abs(in.uv.x)) * select(in.line.y, 1.0, in.line.x >= scene);
#else
    let color = in.color * textureSample(sprite, sprite_sampler, in.uv);
#endif
    if screen.is_linear != 0.0 {
        let alpha = select(1.0, color.a, color.a > 0.0);
        return vec4f(srgb_to_linear(color.rgb / alpha) * alpha, color.a);
    }
    return color;
}
