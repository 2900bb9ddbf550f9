// Where the water lies, and its waves.

#include "view.wgsl"

struct Water {
    // West, south, east and north.
    extent: vec4f,
    // Relative to the eye.
    level_m: f32,
    trace_steps: u32,
    // The depth at which it ends, if the camera has a far plane.
    far_depth: f32,
    unused: f32,
}

var<immediate> water: Water;

// How far along the view axis a ray meets the water; negative if it does not.
fn water_distance(ray: vec3f) -> f32 {
    let distance_m = water.level_m / select(ray.z, -1e-9, abs(ray.z) < 1e-9);
    let place = ray.xy * distance_m;
    let inside = all(place >= water.extent.xy) && all(place <= water.extent.zw);
    return select(-1.0, distance_m, inside && distance_m > view.near_m && view.near_m >= water.far_depth * distance_m);
}

// The normal, and the variance of the slopes that are too fine for this pixel.
fn waves(position: vec3f) -> vec4f {
    let place = position.xy + view.eye_wrapped.xy;
    let distance_m = length(position);
    let outward = position.xy / distance_m;
    let strength = length(view.wind);
    let downwind = normalize(view.wind + vec2f(1e-9, 0.0));
    // Gusts ruffle some stretches and leave others glassy.
    let gust = 0.3 + 1.3 * square(lattice_noise(place / vec2f(256.0, 128.0), 15u));
    // Without these bends, crossing waves would draw a grid.
    let bends = vec2f(lattice_noise(place / 16.0, 255u), lattice_noise((place + vec2f(place.y, -place.x)) / 32.0, 127u));
    let steepness = (0.002 + 0.035 * strength * strength) * gust;

    var slope = vec2f(0.0);
    var lost = 0.0;
    var length_m = 11.0;
    var warp = 0.0;
    for (var i = 0u; i < 12u; i++) {
        let turn = fract(f32(i) * 0.618034) * 2.0 - 1.0;
        let heading = normalize(downwind * (1.1 - abs(turn)) + vec2f(-downwind.y, downwind.x) * turn);
        // Whole cycles in 4096 m and in 1000 s, so that nothing jumps when the eye or the clock wraps.
        let cycles = round(heading * (4096.0 / length_m)) / 4096.0;
        let hertz = round(1249.0 * inverseSqrt(length_m)) * 0.001;
        let phase = TAU * fract(dot(cycles, place) - hertz * view.time_s) + warp + dot(bends, fract(f32(i) * vec2f(0.755, 0.57) + 0.1) - 0.5) * 22.0;
        // A pixel is stretched along the line of sight.
        let stretched = dot(cycles, outward) * distance_m / max(abs(position.z), 1e-3);
        let kept = saturate(1.3 - 2.0 * length(vec2f(stretched, 1.0 / length_m)) * distance_m / view.focal_px);
        let tilt = cos(phase);
        slope += heading * (steepness * kept * tilt);
        lost += 0.5 * square(steepness) * (1.0 - kept * kept);
        warp = 0.6 * warp + 1.1 * tilt;
        length_m *= 0.73;
    }
    return vec4f(normalize(vec3f(-slope, 1.0)), lost);
}
