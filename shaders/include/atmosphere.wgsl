// The Earth's air: molecules, aerosols and ozone around a sphere. Lengths are in kilometres.

#include "math.wgsl"

const EARTH_KM = 6360.0;
const AIR_KM = 80.0;
const RAYLEIGH_PER_KM = vec3f(0.0064, 0.0132, 0.0315);
const RAYLEIGH_HEIGHT_KM = 8.0;
const MIE_PER_KM = 0.008;
const MIE_ALBEDO = 0.9;
const MIE_HEIGHT_KM = 1.2;
// The optical depth of the whole ozone layer, straight up. Red is that of the display's red, near 620 nm: the usual
// 680 nm lies outside ozone's band, and turns twilight magenta.
const OZONE = vec3f(0.0195, 0.0285, 0.0015);
const OZONE_KM = 25.0;
const GROUND_ALBEDO = vec3f(0.13, 0.13, 0.11);

// The air from a height to space, in kilometres at sea level's density: an approximation of Chapman's function.
fn air_column(height: f32, cos_zenith: f32, scale_height: f32) -> f32 {
    let level = sqrt(0.5 * PI * (EARTH_KM + height) / scale_height);
    let slant = level * abs(cos_zenith);
    let upward = exp(-height / scale_height) * level / (0.637 * slant + sqrt(0.132 * slant * slant + 1.0));
    let lowest = max((EARTH_KM + height) * sqrt(max(1.0 - cos_zenith * cos_zenith, 0.0)) - EARTH_KM, -2.0);
    return scale_height * select(upward, 2.0 * level * exp(-lowest / scale_height) - upward, cos_zenith < 0.0);
}

// The share of a light in space that reaches a height. `daylight.rs` has the same function for the host.
fn transmittance(height: f32, cos_zenith: f32) -> vec3f {
    let radius = EARTH_KM + height;
    let grazing = square(radius / (EARTH_KM + OZONE_KM)) * (1.0 - cos_zenith * cos_zenith);
    let passes = select(saturate((OZONE_KM + 15.0 - height) / 30.0), 1.0 + saturate(height / OZONE_KM), cos_zenith < 0.0);
    let depth = RAYLEIGH_PER_KM * air_column(height, cos_zenith, RAYLEIGH_HEIGHT_KM)
        + MIE_PER_KM * air_column(height, cos_zenith, MIE_HEIGHT_KM)
        + OZONE * passes * inverseSqrt(max(1.0 - grazing, 0.004));
    let horizon = -sqrt(max(1.0 - square(EARTH_KM / radius), 0.0));
    return exp(-depth) * smoothstep(-0.005, 0.005, cos_zenith - horizon);
}

// How far a ray goes before it meets the ground or leaves the air.
fn path_km(height: f32, cos_zenith: f32) -> f32 {
    let along = (EARTH_KM + height) * cos_zenith;
    let ground = along * along - height * (2.0 * EARTH_KM + height);
    let space = -along + sqrt(along * along + (AIR_KM - height) * (2.0 * EARTH_KM + AIR_KM + height));
    return select(space, -along - sqrt(max(ground, 0.0)), ground > 0.0 && along < 0.0);
}

// One segment of a ray.
struct AirStep {
    height: f32,
    up: vec3f,
    // The shares of light that the segment scatters towards the ray's start, before phase functions.
    rayleigh: vec3f,
    mie: vec3f,
    // The share that passes through it.
    through: vec3f,
}

// Steps lengthen along the ray, since the air is densest near its start.
fn air_step(height: f32, direction: vec3f, length_km: f32, index: u32, count: u32) -> AirStep {
    let start = length_km * square(f32(index) / f32(count));
    let end = length_km * square(f32(index + 1u) / f32(count));
    let point = vec3f(0.0, 0.0, EARTH_KM + height) + direction * mix(start, end, 0.45);
    let here = max(length(point) - EARTH_KM, 0.0);
    let rayleigh = RAYLEIGH_PER_KM * exp(-here / RAYLEIGH_HEIGHT_KM);
    let mie = MIE_PER_KM * exp(-here / MIE_HEIGHT_KM);
    let extinction = rayleigh + mie + OZONE / 15.0 * saturate(1.0 - abs(here - OZONE_KM) / 15.0);
    let through = exp(-extinction * (end - start));
    let lost = (1.0 - through) / extinction;
    return AirStep(here, normalize(point), rayleigh * lost, mie * MIE_ALBEDO * lost, through);
}
