// All the light that leaves a surface. Lamps count only under LIGHTS, their shapes under AREA_LIGHTS, and the shadows of
// clouds under CLOUD_SHADOWS.

#include "air.wgsl"
#include "brdf.wgsl"
#include "foliage.wgsl"
#include "shadow.wgsl"
#include "lights.wgsl"
#include "area_lights.wgsl"
#include "cloud_shadows.wgsl"
#include "sky_reflections.wgsl"
#include "surroundings.wgsl"

@group(2) @binding(11) var brdf_table: texture_2d<f32>;

fn brdf_of(surface: Surface, to_eye: vec3f) -> Brdf {
    let n_dot_v = clamp(abs(dot(surface.normal, to_eye)), 1e-3, 1.0);
    let uv = (vec2f(sqrt(n_dot_v), surface.roughness) * 31.0 + 0.5) / 32.0;
    return make_brdf(surface, to_eye, n_dot_v, textureSampleLevel(brdf_table, linear_clamp, uv, 0.0).xy);
}

// The sky that a surface mirrors, in cd/m².
fn mirrored_sky(brdf: Brdf, roughness: f32) -> vec3f {
    // A rough lobe leans from the mirror direction towards the normal.
    let direction = normalize(mix(reflect(-brdf.to_eye, brdf.normal), brdf.normal, brdf.alpha * 0.9));
    // The roughest lobes are as wide as a matt surface's, which needs no texture.
    let matt = smoothstep(0.6, 0.8, roughness);
    var color = ambient_light(direction) * matt;
    if matt < 1.0 {
        let layer = roughness * (5.0 / 0.8);
        var sharp = blurred_sky(direction, u32(layer));
#ifndef NO_PANORAMA
        if layer < 1.0 && environment.sky_kind == SKY_IMAGE {
            sharp = sky_texel(direction, sky_mip(2e-4));
        }
#endif
        let blurred = blurred_sky(direction, u32(layer) + 1u);
        color += mix(sharp, blurred, fract(layer)) * (environment.sky_scale * (1.0 - matt));
    }
    return color;
}

// All that a surface mirrors, as far as it is known without the picture.
fn mirrored_light(brdf: Brdf, roughness: f32, around: Surroundings) -> vec3f {
    return mirrored_sky(brdf, roughness) * around.sky + around.mirrored * reference_light(brdf.normal);
}

fn specular_occlusion(brdf: Brdf, occlusion: f32) -> f32 {
    return mix(saturate(square(brdf.n_dot_v + occlusion) - 1.0 + occlusion), occlusion, brdf.alpha);
}

fn local_light(brdf: Brdf, position: vec3f) -> vec3f {
    var sum = vec3f(0.0);
    let entries = lights_around(position);
    var next = entries.x;
    loop {
        // Each pixel first skips to its own next light in range, so that neighbours do the costly part together.
        var index = 0u;
        var offset = vec3f(0.0);
        var window = 0.0;
        while next < entries.y && window <= 0.0 {
            index = clusters[next];
            offset = lights[index].position - position;
            window = 1.0 - square(dot(offset, offset) / square(lights[index].range_m));
            next++;
        }
        if window <= 0.0 {
            break;
        }
        let light = lights[index];
        let distance2 = max(dot(offset, offset), 1e-4);
        let to_light = offset * inverseSqrt(distance2);
        var share = square(window);
        var reflected = reflect_light(brdf, to_light) * (cone(light, -to_light) / distance2);
#ifdef AREA_LIGHTS
        if light.shape != SHAPE_POINT {
            reflected = reflect_area_light(brdf, light, offset);
        }
#endif
        if peak(reflected) > 0.0 && light.shadow != 0u {
            share *= light_shadow(light.shadow - 1u, position, brdf.normal);
        }
        sum += reflected * light.intensity_cd * share;
        continuing {
            break if next == entries.y;
        }
    }
    return sum;
}

fn far_foliage_sun(surface: Surface, position: vec3f, to_eye: vec3f) -> f32 {
    return mix(1.0, sunlit_leaves(to_eye), beyond_shadow_maps(position) * saturate(surface.translucency * 2.5));
}

// In cd/m², without emission and haze.
fn light_surface(surface: Surface, position: vec3f, to_eye: vec3f) -> vec3f {
    let brdf = brdf_of(surface, to_eye);
    // Light that is occluded is partly reflected back in, the more so from bright surfaces.
    let open = surface.occlusion / (1.0 - brdf.diffuse * (0.8 - 0.8 * surface.occlusion));
    let around = surroundings_of(position, surface.normal);
    var color = (brdf.diffuse * reference_light(surface.normal) + brdf.transmitted * ambient[0].rgb) * around.diffuse * open
        + brdf.specular * mirrored_light(brdf, surface.roughness, around) * specular_occlusion(brdf, surface.occlusion);

    var sun = reflect_light(brdf, environment.to_light) * direct_lux(position) * surface.sun_visibility;
#ifdef CLOUD_SHADOWS
    sun *= cloud_shadow(position);
#endif
    if peak(sun) > 0.0 {
        color += sun * sun_shadow(position, surface.normal) * far_foliage_sun(surface, position, to_eye);
    }
#ifdef LIGHTS
    color += local_light(brdf, position);
#endif
    return color;
}

// A pixel of the scene's picture. Alpha is the share of it that is meant for the display as it is, such as an unlit
// colour, and that tone mapping therefore leaves alone.
fn expose(surface: Surface, lit: vec3f, haze: Haze) -> vec4f {
    let own = select(surface.emissive, surface.albedo, surface.unlit) * haze.through;
    let color = own + (select(lit, vec3f(0.0), surface.unlit) * haze.through + haze.added) * metering.exposure;
    return vec4f(limit(color), saturate(peak(own) / max(peak(color), 1e-6)));
}
