// Lights the G-buffer.

#variants _ | LIGHTS | LIGHTS AREA_LIGHTS
#variants _ | INDIRECT
#variants _ | CLOUD_SHADOWS
#variants _ | NO_PANORAMA
#variants _ | OCCLUSION
#variants _ | ADDED_LIGHT

#include "screen.wgsl"
#include "lighting.wgsl"

@group(1) @binding(0) var surfaces: texture_2d<u32>;
@group(1) @binding(1) var depths: texture_depth_2d;
@group(1) @binding(2) var occlusions: texture_2d<f32>;
// What plugins add, as the luminance that it gives a white matt surface.
@group(1) @binding(3) var added_light: texture_2d<f32>;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.pixel.xy);
    var surface = unpack_surface(textureLoad(surfaces, pixel, 0));
#ifdef OCCLUSION
    surface.occlusion *= textureLoad(occlusions, pixel, 0).r;
#endif
    let position = position_at(in.uv, textureLoad(depths, pixel, 0));
    var lit = light_surface(surface, position, to_viewer(position));
#ifdef ADDED_LIGHT
    lit += surface.albedo * surface.occlusion * textureLoad(added_light, pixel, 0).rgb;
#endif
    return expose(surface, lit, haze_at(position));
}
