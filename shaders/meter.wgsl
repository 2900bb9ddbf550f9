// The small picture that exposure is chosen from: for each pixel, a logarithm of luminance and a weight.

#variants _ | INDIRECT

#define LIGHTS
#define CLOUD_SHADOWS
#define WHOLE_FOG
#include "screen.wgsl"
#include "lighting.wgsl"

@group(1) @binding(0) var surfaces: texture_2d<u32>;
@group(1) @binding(1) var depths: texture_depth_2d;
@group(1) @binding(2) var added_light: texture_2d<f32>;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.uv * view.size_px);
    let depth = textureLoad(depths, pixel, 0);
    let uv = (vec2f(pixel) + 0.5) / view.size_px;
    let ray = ray_through(uv);
    if depth == 0.0 {
        return vec4f(log2(luminance(sky_texel(normalize(ray), 0.0)) * environment.sky_scale + 1e-6), 0.6, 0.0, 0.0);
    }
    // Metering mostly the light that falls on things keeps snow white and forests dark.
    var surface = unpack_surface(textureLoad(surfaces, pixel, 0));
    surface.albedo = mix(surface.albedo, vec3f(0.18), 0.7);
    surface.metallic = 0.0;
    surface.roughness = 1.0;
    let position = position_at(uv, depth);
    let haze = haze_at(position);
    let added = textureLoad(added_light, min(vec2u(pixel), textureDimensions(added_light) - 1u), 0).rgb;
    let seen = (light_surface(surface, position, -normalize(ray)) + surface.albedo * added) * haze.through + haze.added;
    return select(vec4f(0.0), vec4f(log2(luminance(seen) + 1e-6), 1.0, 0.0, 0.0), luminance(seen) >= 0.0);
}
