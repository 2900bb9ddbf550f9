// What level water mirrors, as the light cache has it: exposed light, and the share that is not sky. It stands in where
// the picture does not hold what a reflected ray meets.

#include "screen.wgsl"
#include "cache_rays.wgsl"
#include "waves.wgsl"

@group(1) @binding(0) var depths: texture_depth_2d;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    if !has_cache() {
        return vec4f(0.0);
    }
    let hit = level_hit(in.uv);
    let bed_m = distance_at(in.uv, textureLoad(depths, vec2i(in.uv * view.size_px), 0));
    // Texels a little past the shore are filtered into the water's.
    if hit.distance_m < 0.0 || hit.is_submerged || bed_m < 0.7 * hit.distance_m {
        return vec4f(0.0);
    }
    let direction = flat_direction(hit.position, normalize(ray_through(in.uv)));
    let position = hit.position + vec3f(0.0, 0.0, curve_drop_m(hit.position));
    let seen = mirrored_in_cache(position, vec3f(0.0, 0.0, 1.0), vec3f(direction.xy, abs(direction.z)), 0u);
    return select(vec4f(0.0), vec4f(limit(seen.rgb * metering.exposure), 1.0), seen.a > 0.0);
}
