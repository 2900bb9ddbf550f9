// From the scene's light to the display's colours.

#variants AGX | NEUTRAL
#variants _ | BLOOM

#include "screen.wgsl"

@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var bloom: texture_2d<f32>;

struct Output {
    bloom_share: f32,
    // Set if the target encodes sRGB itself.
    is_linear: u32,
}

var<immediate> output: Output;

// Sobotka's AgX: a sigmoid on the logarithms of slightly desaturated primaries. The curve here keeps middle grey,
// and has the contrast of a slide film.
fn agx(color: vec3f) -> vec3f {
    let inset = mat3x3f(0.8425, 0.0423, 0.0424, 0.0784, 0.8785, 0.0784, 0.0792, 0.0792, 0.8791);
    let outset = mat3x3f(1.1969, -0.0529, -0.0530, -0.0980, 1.1519, -0.0980, -0.0990, -0.0990, 1.1511);
    let stops = log2(max(inset * color, vec3f(1e-6)) / 0.18);
    let rise = stops * (0.172 + 0.003 * clamp(stops, vec3f(-4.0), vec3f(4.0)));
    let headroom = select(vec3f(0.50), vec3f(0.63), rise > vec3f(0.0));
    let curve = 0.47 + rise * inverseSqrt(1.0 + (rise / headroom) * (rise / headroom));
    let grey = luminance(curve);
    return saturate(outset * (grey + (curve - grey) * 1.17));
}

// Khronos PBR Neutral.
fn neutral(light: vec3f) -> vec3f {
    let least = min(light.r, min(light.g, light.b));
    let color = light - select(0.04, least - 6.25 * least * least, least < 0.08);
    let top = max(peak(color), 0.76);
    let new_top = 1.0 - 0.0576 / (top - 0.52);
    return linear_to_srgb(mix(vec3f(new_top), color * (new_top / top), 1.0 / (0.15 * (top - new_top) + 1.0)));
}

// Leaves what the display can show as it is, and takes brighter colours towards white.
fn verbatim(color: vec3f) -> vec3f {
    let top = max(peak(color), 1.0);
    return linear_to_srgb(mix(vec3f(1.0), color / top, 1.0 / (0.3 * (top - 1.0) + 1.0)));
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let texel = textureLoad(picture, vec2i(in.pixel.xy), 0);
    var light = texel.rgb;
#ifdef BLOOM
    light = mix(light, textureSampleLevel(bloom, linear_clamp, in.uv, 0.0).rgb, output.bloom_share * (1.0 - texel.a));
#endif
#ifdef AGX
    var color = agx(light);
#else
    var color = neutral(light);
#endif
    if texel.a > 0.0 {
        color = mix(color, verbatim(light), texel.a);
    }
    // Noise of one step hides the bands that eight bits would draw across a sky.
    color += (fract(dot(floor(in.pixel.xy), vec2f(0.7548777, 0.5698403))) - 0.5) * ((1.0 - texel.a) / 255.0);
    if output.is_linear != 0u {
        color = srgb_to_linear(color);
    }
    return vec4f(color, 1.0);
}
