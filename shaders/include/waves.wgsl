// Where the water lies, and its waves.

#include "view.wgsl"

struct Water {
    // West, south, east and north.
    extent: vec4f,
    // Relative to the eye.
    level_m: f32,
    trace_steps: u32,
    // The distance along the view axis at which it ends.
    far_m: f32,
    // Set if every ray starts well above it, and depth follows distance alone.
    is_far_below: u32,
    // The ocean's significant wave height, and the direction in which its swell runs.
    swell: vec3f,
}

var<immediate> water: Water;

// Where a pixel's ray meets the water.
struct WaterHit {
    position: vec3f,
    // Along the view axis; negative if the ray misses.
    distance_m: f32,
    // Whether the ray starts under water.
    is_submerged: bool,
}

fn is_over_water(position: vec3f) -> bool {
    return all(position.xy >= water.extent.xy) && all(position.xy <= water.extent.zw);
}

// For water with no swell.
fn level_hit(uv: vec2f) -> WaterHit {
    let origin = ray_origin(uv);
    let ray = ray_through(uv);
    // The nearer root of a quadratic, in a form that holds for flat water too. A ray over the horizon has none.
    let height_m = origin.z - water.level_m;
    let discriminant = ray.z * ray.z - 4.0 * curve_drop_m(ray) * height_m;
    let descent = select(1.0, -1.0, height_m < 0.0) * sqrt(max(discriminant, 0.0)) - ray.z;
    let distance_m = select(2.0 * height_m / descent, -1.0, discriminant < 0.0 || abs(descent) < 1e-9);
    let position = origin + ray * distance_m;
    // Rays start at the near plane. That of a camera which is reflected in the water is the water itself.
    let start = position_at(uv, 1.0);
    let start_m = dot(start, view.forward);
    let gap_m = start.z - water.level_m;
    let is_clear = view.is_clipped == 0u || abs(gap_m) > 0.01 + 1e-3 * abs(water.level_m);
    let hits = is_clear && is_over_water(position) && distance_m > start_m && distance_m <= water.far_m;
    return WaterHit(position, select(-1.0, distance_m, hits), is_clear && gap_m < 0.0 && is_over_water(start));
}

// The normal, and the variance of the slopes that are too fine for this pixel.
fn waves(position: vec3f) -> vec4f {
    let wrapped = position.xy + view.eye_wrapped.xy;
    let to_eye = to_viewer(position);
    let slant = to_eye.xy / max(abs(to_eye.z), 1e-7);
    let footprint_m = pixel_m(ray_length(position));
    let strength = length(view.wind);
    let downwind = normalize(view.wind + vec2f(1e-9, 0.0));
    // Gusts ruffle some areas and leave others glassy.
    let gust = 0.3 + 1.3 * square(lattice_noise(wrapped / vec2f(256.0, 128.0), 15u));
    // Without these bends, crossing waves would draw a grid.
    let bends = vec2f(lattice_noise(wrapped / 16.0, 255u), lattice_noise((wrapped + vec2f(wrapped.y, -wrapped.x)) / 32.0, 127u));
    let steepness = (0.002 + 0.035 * strength * strength) * gust;

    var slope = vec2f(0.0);
    var lost = 0.0;
    var length_m = 11.0;
    var warp = 0.0;
    for (var i = 0u; i < 12u; i++) {
        let turn = fract(f32(i) * 0.618034) * 2.0 - 1.0;
        let from_wind = normalize(vec2f(1.1 - abs(turn), turn));
        let heading = downwind * from_wind.x + vec2f(-downwind.y, downwind.x) * from_wind.y;
        // Whole cycles in 4096 m and in 1000 s, so that nothing jumps when the eye or the clock wraps.
        let cycles = round(heading * (4096.0 / length_m)) / 4096.0;
        let hertz = round(1249.0 * inverseSqrt(length_m)) * 0.001;
        let phase = TAU * fract(dot(cycles, wrapped) - hertz * view.time_s) + warp + dot(bends, fract(f32(i) * vec2f(0.755, 0.57) + 0.1) - 0.5) * 22.0;
        // A pixel is stretched along the line of sight.
        let stretched = dot(cycles, slant);
        let kept = saturate(1.3 - 2.0 * length(vec2f(stretched, 1.0 / length_m)) * footprint_m);
        let tilt = cos(phase);
        slope += heading * (steepness * kept * tilt);
        lost += 0.5 * square(steepness) * (1.0 - kept * kept);
        warp = 0.6 * warp + 1.1 * tilt;
        length_m *= 0.73;
    }
    return vec4f(normalize(vec3f(-slope, 1.0)), lost);
}
