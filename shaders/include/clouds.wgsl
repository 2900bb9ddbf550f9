// Cirrus: a thin, high sheet of cloud. It moves with the eye, casts no shadow and gives no light.

#include "air.wgsl"

const CLOUD_KM = 8.0;

fn cloud_noise(point_km: vec2f) -> f32 {
    // Long fibres, bent by the coarsest octave.
    let bend = lattice_noise(point_km * 0.06 + 40.0, 255u);
    var p = vec2f(0.1 * point_km.x + 0.05 * point_km.y, 0.19 * point_km.y - 0.1 * point_km.x) + bend * 1.4 + 90.0;
    var sum = 0.3 * bend;
    var weight = 0.33;
    for (var octave = 0; octave < 6; octave++) {
        sum += weight * lattice_noise(p, 255u);
        p = mat2x2f(1.9, 0.7, -0.9, 1.9) * p + 17.0;
        weight *= 0.56;
    }
    return sum;
}

// The sky in a direction, in cd/m², with the clouds before it.
fn clouded_sky(direction: vec3f) -> vec3f {
    let sky = sky_texel(direction, 0.0) * environment.sky_scale;
#ifdef CLOUDS
    let clearance_km = CLOUD_KM - view.eye_height_m * 0.001;
    let rise = max(direction.z, 0.0);
    let distance_km = max(clearance_km, 1.0) / (rise + 0.06);
    let point_km = direction.xy * distance_km;
    let edge = mix(0.75, 0.2, environment.cloud_cover);
    let density = square(saturate((cloud_noise(point_km) - edge) * 3.2));

    // The far side of the sheet sees the sun higher, and keeps it longer.
    let cos_sun = environment.to_sun.z + dot(point_km, environment.to_sun.xy) / EARTH_KM;
    let sun = environment.sun_lux * transmittance(CLOUD_KM, cos_sun) + environment.moon_lux;
    let toward = select(environment.to_sun, environment.to_light, environment.night > 0.5);
    let phase = 0.115 + 0.02 * pow(1.12 - dot(direction, toward), -1.2);
    let light = sun * phase * (1.0 - 0.3 * density) + ambient_light(vec3f(0.0, 0.0, 1.0)) * 0.8;
    let shown = exp(-distance_km / 90.0) * smoothstep(0.0, 0.1, rise) * saturate(clearance_km * 0.5 - 0.25);
    return mix(sky, light, (1.0 - exp(-2.0 * density)) * shown);
#else
    return sky;
#endif
}
