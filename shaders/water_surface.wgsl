// Enters the water's surface in the G-buffer and the depth buffer, or under SHADOW in the depth buffer alone.

#variants OPAQUE | MOTION | PICK | SHADOW
#variants _ | OCEAN

#define WRITES_DEPTH
#include "screen.wgsl"
#include "gbuffer.wgsl"
#include "ocean.wgsl"

@fragment
fn fragment(in: Screen) -> Output {
    var hit = level_hit(in.uv);
#ifdef OCEAN
    // Troughs stay at the level, since a heightmap's sea bed lies there.
    let on_swell = swell_hit(in.uv, hit);
    if on_swell.distance_m < hit.distance_m {
        hit = on_swell;
    }
#endif
    if hit.distance_m < 0.0 {
        discard;
    }
    var surface = plain_surface(vec3f(0.01, 0.04, 0.06), vec3f(0.0, 0.0, 1.0));
    surface.roughness = 0.0;
    // Ground at the water's own level is flooded, so the water must win that tie.
    let ray = ray_through(in.uv);
    let nearer_m = min(height_error_m(hit.distance_m) / max(abs(ray.z), 1e-9), 0.004 * hit.distance_m);
    return with_class(write_surface(surface, hit.position - ray * (nearer_m * view.tie_bias), vec3f(0.0), vec2u(0u)), CLASS_WATER);
}
