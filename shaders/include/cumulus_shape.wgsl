// The shape of heaped clouds: a drifting pattern that repeats after 65,536 m, whose heaps narrow towards their tops.

#include "cloud_shadows.wgsl"

const CUMULUS_PER_M = 0.03;

// Smooth noise from 0 to 1, which repeats sideways after `mask + 1` cells.
fn volume_noise(p: vec3f, mask: u32) -> f32 {
    let layer = floor(p.z);
    let shift = vec2f(37.0, 17.0);
    let t = smoothstep(0.0, 1.0, p.z - layer);
    return mix(lattice_noise(p.xy + shift * layer, mask), lattice_noise(p.xy + shift * (layer + 1.0), mask), t);
}

// The extinction at a position in the flat world.
fn cumulus_at(position: vec3f, has_detail: bool) -> f32 {
    let height = (position.z - environment.cumulus.y) / environment.cumulus.z;
    let p = vec3f(position.xy + environment.cumulus_eye_m, position.z - environment.cumulus.y + 4096.0);
    let heaps = 0.62 * lattice_noise(p.xy / 2048.0, 31u) + 0.38 * lattice_noise((p.xy + vec2f(p.y, -p.x)) / 1024.0, 63u);
    var body = heaps + 0.3 * (volume_noise(p / 256.0, 255u) - 0.5) * (0.45 + height);
    if has_detail {
        body += 0.1 * (volume_noise(p / 64.0, 1023u) - 0.5);
    }
    // The pattern's values lie about a half, so these thresholds leave the asked share of the sky covered.
    let odds = environment.cumulus.x / (1.001 - environment.cumulus.x);
    let threshold = 0.52 - 0.105 * log(odds) + 0.24 * height * height;
    return CUMULUS_PER_M * saturate((body - threshold) * 14.0) * saturate(height * 12.0) * saturate((1.0 - height) * 6.0);
}
