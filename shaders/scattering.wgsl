// Light that the air has scattered more than once, by the sun's height (u) and the altitude (v), as its logarithm.
// After Hillaire, "A Scalable and Production Ready Sky and Atmosphere Rendering Technique" (2020).

#include "screen.wgsl"
#include "atmosphere.wgsl"

const DIRECTIONS = 48u;
const STEPS = 10u;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let side = in.uv.x * 2.0 - 1.0;
    let cos_sun = side * abs(side);
    let to_sun = vec3f(sqrt(1.0 - cos_sun * cos_sun), 0.0, cos_sun);
    let height = in.uv.y * in.uv.y * AIR_KM;
    var once = vec3f(0.0);
    var returned = vec3f(0.0);
    for (var ray = 0u; ray < DIRECTIONS; ray++) {
        let direction = on_sphere(lattice(ray, DIRECTIONS));
        let length_km = path_km(height, direction.z);
        var through = vec3f(1.0);
        for (var i = 0u; i < STEPS; i++) {
            let air = air_step(height, direction, length_km, i, STEPS);
            let scattered = through * (air.rayleigh + air.mie);
            once += scattered * transmittance(air.height, dot(air.up, to_sun)) / (4.0 * PI);
            returned += scattered;
            through *= air.through;
        }
        let end = vec3f(0.0, 0.0, EARTH_KM + height) + direction * length_km;
        if length(end) < EARTH_KM + 1.0 {
            let cosine = dot(normalize(end), to_sun);
            once += through * transmittance(0.0, cosine) * GROUND_ALBEDO * (saturate(cosine) / PI);
        }
    }
    // Each further bounce returns the same share, so the bounces are a geometric series.
    return vec4f(log2(max(once / (f32(DIRECTIONS) - returned), vec3f(1e-12))), 1.0);
}
