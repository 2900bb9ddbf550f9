// The sky in every direction from the eye's height. Here `sky_map` is the table of scattering.wgsl.

#include "screen.wgsl"
#include "environment.wgsl"
#include "atmosphere.wgsl"

var<immediate> eye_height_km: f32;

const STEPS = 20u;
const AIRGLOW = vec3f(0.5e-3, 0.8e-3, 1.5e-3);

// The luminance for each lux of a light in space.
fn scatter(height: f32, direction: vec3f, to_light: vec3f) -> vec3f {
    let cosine = dot(direction, to_light);
    let rayleigh_phase = 3.0 / (16.0 * PI) * (1.0 + cosine * cosine);
    let g = 0.76;
    let mie_phase = (1.0 - g * g) / (4.0 * PI * pow(1.0 + g * g - 2.0 * g * cosine, 1.5));
    let length_km = path_km(height, direction.z);
    var through = vec3f(1.0);
    var sum = vec3f(0.0);
    for (var i = 0u; i < STEPS; i++) {
        let air = air_step(height, direction, length_km, i, STEPS);
        let cos_light = dot(air.up, to_light);
        let uv = vec2f(0.5 + 0.5 * sign(cos_light) * sqrt(abs(cos_light)), sqrt(air.height / AIR_KM));
        let again = exp2(textureSampleLevel(sky_map, linear_clamp, uv, 0.0).rgb);
        let once = transmittance(air.height, cos_light) * (air.rayleigh * rayleigh_phase + air.mie * mie_phase);
        sum += through * (once + again * (air.rayleigh + air.mie));
        through *= air.through;
    }
    return sum;
}

fn sky_light(height: f32, azimuth: vec2f, sine: f32) -> vec3f {
    // The world is flat, so the globe's lower horizon is lifted to the level.
    let dip = 0.9 * sqrt(1.0 - square(EARTH_KM / (EARTH_KM + height)));
    let z = sine + (0.012 - dip) * square(square(1.0 - sine));
    let direction = vec3f(azimuth * sqrt(max(1.0 - z * z, 0.0)), z);
    let sun = vec3f(length(environment.to_sun.xy), 0.0, environment.to_sun.z);
    // The last of the afterglow is seen with the eye's rods, which are all but blind to red.
    let sun_lux = environment.sun_lux * pow(vec3f(0.07, 0.25, 0.36), vec3f(environment.night));
    var sum = AIRGLOW * (2.0 - sine);
    for (var moon = 0u; moon <= u32(environment.moon_lux.g > 0.0); moon++) {
        let to_light = select(sun, vec3f(-length(environment.to_moon.xy), 0.0, environment.to_moon.z), moon == 1u);
        sum += scatter(height, direction, to_light) * select(sun_lux, environment.moon_lux, moon == 1u);
    }
    return sum;
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let p = (in.pixel.xy - 0.5) / (SKY_TABLE_PX - 1.0);
    let cos_azimuth = 1.0 - 2.0 * p.x * p.x;
    let azimuth = vec2f(cos_azimuth, sqrt(max(1.0 - cos_azimuth * cos_azimuth, 0.0)));
    let sine = (1.0 - 2.0 * p.y) * abs(1.0 - 2.0 * p.y);
    let height = eye_height_km;
    var color = sky_light(height, azimuth, max(sine, 0.0));
    if sine < 0.0 {
        // Plain land behind haze, wherever the scene has no ground of its own.
        let sun = environment.light_low_lux * (saturate(environment.to_light.z) / PI);
        let land = GROUND_ALBEDO * (sun + sky_light(0.01, vec2f(0.0, 1.0), 0.45));
        let air_km = RAYLEIGH_HEIGHT_KM * (1.0 - exp(-(height + 0.8) / RAYLEIGH_HEIGHT_KM)) / -sine;
        color = mix(color, land, exp(-(RAYLEIGH_PER_KM * 0.5 + 0.02) * air_km));
    }
    return vec4f(min(color / environment.sky_scale, vec3f(6e4)), 1.0);
}
