// The light that fog scatters towards the eye from the sun and from lamps, with shafts wherever shadows cut it.
//
// Each texel of a small picture holds the lamps' exposed light, and the share of its fog that the sun reaches. ADD then
// adds both to the scene's picture.

#variants _ | LIGHTS | ADD

#include "screen.wgsl"
#include "air.wgsl"
#include "cloud_shadows.wgsl"
#include "lights.wgsl"
#include "shadow.wgsl"
#include "upsample.wgsl"

@group(1) @binding(0) var depths: texture_depth_2d;

struct FogRay {
    origin: vec3f,
    direction: vec3f,
    length_m: f32,
}

fn fog_ray(uv: vec2f) -> FogRay {
    let end = position_at(uv, textureLoad(depths, vec2i(uv * view.size_px), 0));
    return FogRay(ray_origin(uv), normalize(ray_through(uv)), min(ray_length(end), 1e6));
}

// The mean extinction between two distances along a ray.
fn fog_between(ray: FogRay, start_m: f32, end_m: f32) -> f32 {
    let heights = (view.eye_height_m + ray.origin.z - environment.fog.y + ray.direction.z * vec2f(start_m, end_m)) / environment.fog.z;
    return environment.fog.x * mean_density(vec3f(heights.x), vec3f(heights.y)).x;
}

// The share of the light from a distance that gets through.
fn fog_through(ray: FogRay, distance_m: f32) -> f32 {
    return exp(-fog_between(ray, 0.0, distance_m) * distance_m);
}

#ifdef ADD
@group(1) @binding(1) var scattered: texture_2d<f32>;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let ray = fog_ray(in.uv);
    let found = upsample_air(scattered, depths, in.uv);
    let sun = sunlit_fog(ray.direction) * (found.a * (1.0 - fog_through(ray, ray.length_m)) * metering.exposure);
    return vec4f(limit(found.rgb + sun), 0.0);
}
#else
var<immediate> steps: u32;

fn sunlit_share(ray: FogRay, noise: f32) -> f32 {
    // The ray is cut where the fog before it hides all, or where it has risen out of the fog. One that comes down starts
    // where it enters. Steps are shortest near the start.
    let height = (view.eye_height_m + ray.origin.z - environment.fog.y) / environment.fog.z;
    let start_m = select(0.0, min(max(height - 5.0, 0.0) * environment.fog.z / -ray.direction.z, 0.9 * ray.length_m), ray.direction.z < -1e-4);
    let deep_m = 4.0 / max(fog_between(ray, start_m, start_m), 1e-9);
    let end_m = min(ray.length_m, start_m + min(deep_m, 8.0 * environment.fog.z / max(abs(ray.direction.z), 1e-3)));
    var sum = vec2f(1e-20);
    var before = fog_through(ray, start_m);
    for (var i = 0u; i < steps; i++) {
        let after = fog_through(ray, mix(start_m, end_m, square(f32(i + 1u) / f32(steps))));
        let position = ray.origin + ray.direction * mix(start_m, end_m, square((f32(i) + noise) / f32(steps)));
        sum += vec2f(is_sunlit(position, dot(position, view.forward)) * cloud_shadow(position), 1.0) * max(before - after, 0.0);
        before = after;
    }
    return sum.x / sum.y;
}

// Each slice of the clusters has its own lamps. The inverse square is integrated exactly over it, and all else is taken at
// one point, which is likelier the nearer it is to the lamp.
fn lamplight(ray: FogRay, noise: f32) -> vec3f {
    let per_axis_m = 1.0 / dot(ray.direction, view.forward);
    var sum = vec3f(0.0);
    var start_m = 0.0;
    for (var slice = 1u; slice <= environment.cluster_grid.z && start_m < ray.length_m; slice++) {
        let end_m = min(exp2(f32(slice) / environment.slices_per_octave) * per_axis_m, ray.length_m);
        let entries = lights_around(ray.origin + ray.direction * mix(start_m, end_m, 0.6));
        for (var entry = entries.x; entry < entries.y; entry++) {
            let light = lights[clusters[entry]];
            let nearest_m = dot(light.position - ray.origin, ray.direction);
            let gap_m = max(distance(ray.origin + ray.direction * nearest_m, light.position), 0.15);
            let reach_m = sqrt(max(square(light.range_m) - gap_m * gap_m, 0.0));
            let angles = atan(clamp(vec2f(start_m, end_m) - nearest_m, vec2f(-reach_m), vec2f(reach_m)) / gap_m);
            if angles.y <= angles.x {
                continue;
            }
            let along_m = nearest_m + gap_m * tan(mix(angles.x, angles.y, noise));
            let position = ray.origin + ray.direction * along_m;
            let outward = position - light.position;
            let direction = normalize(outward + 1e-9);
            var share = square(saturate(1.0 - square(dot(outward, outward) / square(light.range_m)))) * cone(light, direction);
            if share > 0.0 && light.shadow != 0u {
                share *= light_shadow(light.shadow - 1u, position, vec3f(0.0));
            }
            let extinction = fog_between(ray, along_m, along_m);
            let scattered = extinction * fog_phase(-dot(direction, ray.direction)) * fog_through(ray, along_m) * exp(-extinction * length(outward));
            sum += light.intensity_cd * (share * scattered * (angles.y - angles.x) / gap_m);
        }
        start_m = end_m;
    }
    return sum;
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let ray = fog_ray(in.uv);
    let noise = pixel_noise(in.pixel.xy);
    var lamps = vec3f(0.0);
#ifdef LIGHTS
    lamps = limit(lamplight(ray, noise) * metering.exposure);
#endif
    return vec4f(lamps, sunlit_share(ray, noise));
}
#endif
