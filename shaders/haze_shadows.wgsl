// The share of the air that the sun reaches, from the eye to each of a series of distances. The target is a stack of
// small pictures, one for each distance, and each also holds the next so that one sample can blend the two.

#include "screen.wgsl"
#include "air.wgsl"
#include "shadow.wgsl"

// The steps to one distance, and to the next, which is √2 times as far.
var<immediate> steps: vec2u;

@fragment
fn fragment(in: Screen) -> @location(0) vec2f {
    let slice = floor(in.uv.y * HAZE_SLICES);
    let uv = vec2f(in.uv.x, in.uv.y * HAZE_SLICES - slice);
    let origin = ray_origin(uv);
    let ray = ray_through(uv);
    let reach_m = HAZE_NEAREST_M * exp2(slice * 0.5);
    var sum = vec2f(0.0);
    for (var i = 0u; i < steps.y; i++) {
        let distance_m = reach_m * (f32(i) + 0.5) / f32(steps.x);
        sum += vec2f(f32(i < steps.x), 1.0) * is_sunlit(origin + ray * distance_m, distance_m);
    }
    return sum / vec2f(steps);
}
