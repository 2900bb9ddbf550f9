// Enters the water's surface in the G-buffer and the depth buffer.

#variants OPAQUE | MOTION | PICK

#define WRITES_DEPTH
#include "screen.wgsl"
#include "gbuffer.wgsl"
#include "waves.wgsl"

@fragment
fn fragment(in: Screen) -> Output {
    let ray = ray_through(in.uv);
    let distance_m = water_distance(ray);
    if distance_m < 0.0 {
        discard;
    }
    var surface = plain_surface(vec3f(0.01, 0.04, 0.06), vec3f(0.0, 0.0, 1.0));
    surface.roughness = 0.0;
    return write_surface(surface, ray * distance_m, vec3f(0.0), vec2u(0u));
}
