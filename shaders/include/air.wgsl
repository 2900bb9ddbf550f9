// What lies between the eye and a surface: haze and fog.

#include "environment.wgsl"
#include "atmosphere.wgsl"

struct Metering {
    // From cd/m² to the picture's units, in which the display's white is about 1.
    exposure: f32,
    log_luminance: f32,
    unused: vec2f,
}

@group(2) @binding(3) var<uniform> metering: Metering;
// Nine spherical harmonics, scaled so that they sum to a white surface's luminance.
@group(2) @binding(4) var<uniform> ambient: array<vec4f, 9>;

@group(2) @binding(12) var haze_shadows: texture_2d<f32>;

const HAZE_ROWS = 32.0;
const HAZE_SLICES = 20.0;
const HAZE_NEAREST_M = 50.0;

// The share of the air between the eye and a position that the sun reaches.
fn sunlit_air(position: vec3f) -> f32 {
    let uv = to_picture(position).xy;
    let slice = clamp(2.0 * log2(dot(position, view.forward) / HAZE_NEAREST_M), 0.0, HAZE_SLICES - 0.001);
    let v = (floor(slice) + clamp(uv.y, 0.5 / HAZE_ROWS, 1.0 - 0.5 / HAZE_ROWS)) / HAZE_SLICES;
    let pair = textureSampleLevel(haze_shadows, linear_clamp, vec2f(uv.x, v), 0.0);
    return mix(pair.x, pair.y, fract(slice));
}

// The luminance of a white matt surface under the sky.
fn ambient_light(n: vec3f) -> vec3f {
    let sum = ambient[0] + ambient[1] * n.x + ambient[2] * n.y + ambient[3] * n.z
        + ambient[4] * (n.x * n.y) + ambient[5] * (n.y * n.z) + ambient[6] * (n.x * n.z)
        + ambient[7] * (3.0 * n.z * n.z - 1.0) + ambient[8] * (n.x * n.x - n.y * n.y);
    return max(sum.rgb, vec3f(0.0));
}

// The sun or the moon at a position, shadows aside. Peaks stay lit after the valleys.
fn direct_lux(position: vec3f) -> vec3f {
    return mix(environment.light_low_lux, environment.light_high_lux, saturate((view.eye_height_m + position.z) / 4000.0));
}

// The mean density between two heights, given in scale heights, of a gas whose density is 1 at height 0.
fn mean_density(start: vec3f, end: vec3f) -> vec3f {
    let span = max(abs(end - start), vec3f(0.01));
    return exp(min(-min(start, end), vec3f(3.0))) * (1.0 - exp(-span)) / span;
}

// A surface's luminance becomes `luminance * through + added`.
struct Haze {
    through: vec3f,
    added: vec3f,
    // The share that the fog alone lets through.
    fog: f32,
}

const FOG_ALBEDO = 0.9;

// The share of a light that fog scatters into each steradian, by the cosine to the light's own direction.
fn fog_phase(cosine: f32) -> f32 {
    return FOG_ALBEDO * (0.6 + 0.3 * pow(1.25 - cosine, -1.5)) / (4.0 * PI);
}

// The luminance of endless fog in full sun, without the sky's part.
fn sunlit_fog(direction: vec3f) -> vec3f {
    return direct_lux(vec3f(0.0)) * fog_phase(dot(direction, environment.to_light));
}

// The luminance of endless fog. `fog.wgsl` adds the sun's part before opaque surfaces, so that counts only under WHOLE_FOG.
fn fog_light(direction: vec3f, sunlit: f32) -> vec3f {
    let from_sky = FOG_ALBEDO * mix(ambient[0].rgb, ambient_light(vec3f(0.0, 0.0, 1.0)), 0.5);
#ifdef WHOLE_FOG
    return from_sky + sunlit_fog(direction) * sunlit;
#else
    return from_sky;
#endif
}

// Air of any depth tends to the colour of the horizon, which is air of all but endless depth.
fn haze_at(position: vec3f) -> Haze {
    let direction = -to_viewer(position);
    let length_m = ray_length(position);
    // A ray that goes straight down has no azimuth, so steep ones turn towards the horizon beside the sun.
    let sun = normalize(environment.to_sun.xy + vec2f(1e-9, 0.0));
    let cosine = clamp(dot(direction.xy, sun) / max(length(direction.xy), 0.7), -1.0, 1.0);
    let horizon = sky_texel(vec3f(sun * cosine + vec2f(-sun.y, sun.x) * sqrt(1.0 - cosine * cosine), 0.0), 0.0) * environment.sky_scale;
    let base = vec3f(0.0, 0.0, environment.fog.y);
    let per_m = 1.0 / vec3f(RAYLEIGH_HEIGHT_KM * 1000.0, MIE_HEIGHT_KM * 1000.0, environment.fog.z);
    let end = view.eye_height_m + position.z - base;
    let columns_m = mean_density((end - direction.z * length_m) * per_m, (end + curve_drop_m(position)) * per_m) * length_m;
    let has_air = f32(environment.sky_kind == SKY_ATMOSPHERE);
    let air = exp((RAYLEIGH_PER_KM * columns_m.x + MIE_PER_KM * columns_m.y) * (-0.001 * has_air));
    // Air in shadow is lit by the sky alone. And the horizon glows with light scattered over hundreds of kilometres,
    // of which a short path has less.
    let sunlit = sunlit_air(position);
    let risen = saturate(environment.to_sun.z * 25.0 + 0.25);
    let glow = mix(min(horizon, ambient[0].rgb), horizon, sunlit * risen) * (1.0 - 0.2 * air.g);
    var haze = Haze(air, glow * (1.0 - air), 1.0);
    if environment.fog.x > 0.0 {
        let fog = exp(-environment.fog.x * columns_m.z);
        haze = Haze(air * fog, mix(fog_light(direction, sunlit), haze.added, fog), fog);
    }
    return haze;
}

// The picture's 16-bit floats must not overflow, and the sun's disc must not drown the bloom. A NaN, which
// would spread through every filter, becomes black.
fn limit(color: vec3f) -> vec3f {
    let limited = color * min(1.0, 400.0 / max(peak(color), 1e-9));
    return select(vec3f(0.0), limited, limited > vec3f(0.0));
}
