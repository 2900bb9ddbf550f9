// Lights the G-buffer, and puts the sky behind it.

#variants _ | LIGHTS
#variants _ | OCCLUSION

#include "screen.wgsl"
#include "lighting.wgsl"

@group(1) @binding(0) var surfaces: texture_2d<u32>;
@group(1) @binding(1) var depths: texture_depth_2d;
@group(1) @binding(2) var occlusions: texture_2d<f32>;

// Set while it draws the small picture that exposure is metered from: a logarithm of luminance, and a weight.
var<immediate> is_meter: u32;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.uv * view.size_px);
    let depth = textureLoad(depths, pixel, 0);
    let ray = ray_through((vec2f(pixel) + 0.5) / view.size_px);
    let direction = normalize(ray);
    // One sample serves the sky and the haze.
    let sky = sky_texel(vec3f(direction.xy, select(0.0, direction.z, depth == 0.0)), 0.0) * environment.sky_scale;
    if depth == 0.0 {
        if is_meter != 0u {
            return vec4f(log2(luminance(sky) * 0.6 + 1e-6), 0.3, 0.0, 0.0);
        }
        return vec4f(limit(backdrop(direction, sky) * metering.exposure), 0.0);
    }

    var surface = unpack_surface(textureLoad(surfaces, pixel, 0));
#ifdef OCCLUSION
    surface.occlusion *= textureLoad(occlusions, pixel, 0).r;
#endif
    if is_meter != 0u {
        // Metering mostly the light that falls on things keeps snow white and forests dark.
        surface.albedo = mix(surface.albedo, vec3f(0.18), 0.7);
        surface.metallic = 0.0;
        surface.roughness = 1.0;
    }
    let position = ray * distance_of(depth);
    let lit = light_surface(surface, position, -direction);
    let haze = haze_towards(position, direction, sky);
    if is_meter != 0u {
        return vec4f(log2(luminance(lit * haze.through + haze.added) + 1e-6), 1.0, 0.0, 0.0);
    }
    return expose(surface, lit, haze);
}
