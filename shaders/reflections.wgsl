// On glossy surfaces, swaps what they were taken to mirror for what the picture shows in that direction.

#variants _ | INDIRECT

#include "screen.wgsl"
#include "lighting.wgsl"
#include "trace.wgsl"

@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var depths: texture_depth_2d;
@group(1) @binding(2) var surfaces: texture_2d<u32>;

var<immediate> steps: u32;

const ROUGHEST = 0.45;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.pixel.xy);
    let color = textureLoad(picture, pixel, 0);
    let depth = textureLoad(depths, pixel, 0);
    let surface = unpack_surface(textureLoad(surfaces, pixel, 0));
    if surface.roughness >= ROUGHEST || surface.unlit {
        return color;
    }
    let position = position_at(in.uv, depth);
    let brdf = brdf_of(surface, to_viewer(position));
    let noise = pixel_noise(in.pixel.xy);
    // One ray a sample, spread over the lobe.
    let spread = on_sphere(vec2f(noise, pixel_noise(in.pixel.yx * 3.0) + noise * 7.0)) * (brdf.alpha * 0.6);
    let direction = reflect(-brdf.to_eye, normalize(surface.normal + spread));
    let origin = position + surface.normal * (2.0 * pixel_m(dot(position, view.forward)));
    let hit = trace_picture(depths, origin, direction, steps, 0.02, noise);
    let there = vec2i(hit.xy * (view.size_px - 0.01));
    let faces_ray = dot(unpack_surface(textureLoad(surfaces, there, 0)).normal, direction) < 0.1;
    var trust = hit.z * f32(faces_ray) * smoothstep(0.0, 0.15, ROUGHEST - surface.roughness);
#ifdef INDIRECT
    // Past the sides of the picture the light cache knows better.
    trust *= saturate(min(hit.x, 1.0 - hit.x) * 25.0);
#endif

    let assumed = mirrored_light(brdf, surface.roughness, surroundings_of(position, surface.normal)) * metering.exposure;
    let weight = brdf.specular * haze_at(position).through * (specular_occlusion(brdf, surface.occlusion) * trust);
    let seen = min(textureLoad(picture, there, 0).rgb, vec3f(16.0));
    return vec4f(max(color.rgb + (seen - assumed) * weight, color.rgb * 0.1), color.a);
}
