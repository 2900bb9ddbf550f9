// Lights the G-buffer.

#variants _ | LIGHTS
#variants _ | NO_PANORAMA
#variants _ | OCCLUSION

#include "screen.wgsl"
#include "lighting.wgsl"

@group(1) @binding(0) var surfaces: texture_2d<u32>;
@group(1) @binding(1) var depths: texture_depth_2d;
@group(1) @binding(2) var occlusions: texture_2d<f32>;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.pixel.xy);
    var surface = unpack_surface(textureLoad(surfaces, pixel, 0));
#ifdef OCCLUSION
    surface.occlusion *= textureLoad(occlusions, pixel, 0).r;
#endif
    let position = ray_through(in.uv) * distance_of(textureLoad(depths, pixel, 0));
    return expose(surface, light_surface(surface, position, -normalize(position)), haze_at(position));
}
