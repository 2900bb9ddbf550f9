// An ocean's swell: waves high enough to hide each other and to run up the shore, and their foam.

#include "waves.wgsl"

const SWELL_WAVES = 7u;
// No crest or trough is further from the level than this share of the significant height.
const SWELL_REACH = 0.95;
const SWELL_STEPS = 10u;

// The slope east and north, and the height above the level.
fn swell_at(position: vec3f) -> vec3f {
    let wrapped = position.xy + view.eye_wrapped.xy;
    let footprint_m = pixel_m(ray_length(position));
    let downwind = water.swell.yz;
    // Without this bend the crests would be straight for ever.
    let bend = lattice_noise(wrapped / 128.0, 31u) * 9.0;
    var length_m = clamp(26.0 * water.swell.x, 4.0, 300.0);
    var amplitude_m = 0.235 * water.swell.x;
    var sum = vec3f(0.0);
    for (var i = 0u; i < SWELL_WAVES; i++) {
        let turn = (fract(f32(i) * 0.618034 + 0.5) - 0.5) * (1.0 + 0.25 * f32(i));
        let heading = downwind * cos(turn) + vec2f(-downwind.y, downwind.x) * sin(turn);
        // Whole cycles in 4096 m and in 1000 s, at the speed of waves in deep water.
        let cycles = round(heading * (4096.0 / length_m)) / 4096.0;
        let hertz = round(1249.0 * inverseSqrt(length_m)) * 0.001;
        let phase = TAU * fract(dot(cycles, wrapped) - hertz * view.time_s) + bend * (fract(f32(i) * 0.755 + 0.3) - 0.5);
        let kept_m = amplitude_m * saturate(1.5 - 8.0 * footprint_m / length_m);
        // A second harmonic makes crests sharp and troughs flat.
        let wave = vec2f(cos(phase), sin(phase));
        sum += kept_m * vec3f(cycles * (-TAU * wave.y * (1.0 + 0.8 * wave.x)), wave.x + 0.2 * (2.0 * wave.x * wave.x - 1.0));
        length_m *= 0.69;
        amplitude_m *= 0.74;
    }
    return sum;
}

// Moves a hit on the level onto the first wave that its ray meets.
fn swell_hit(uv: vec2f, level: WaterHit) -> WaterHit {
    if level.distance_m < 0.0 || level.is_submerged {
        return level;
    }
    let ray = ray_through(uv);
    let descent = max(-flat_direction(level.position, ray).z, 1e-4);
    let reach_m = SWELL_REACH * water.swell.x / descent;
    // Each is a distance past the level's, and the height of the ray above the water there.
    var before = vec2f(max(-reach_m, -0.98 * level.distance_m), SWELL_REACH * water.swell.x);
    var after = before;
    let step_m = (reach_m - before.x) / f32(SWELL_STEPS);
    var refinements = 0u;
    for (var i = 0u; i < SWELL_STEPS + 3u && refinements < 3u; i++) {
        let is_bracketed = after.y < 0.0;
        let past_m = select(before.x + step_m, mix(before.x, after.x, before.y / max(before.y - after.y, 1e-9)), is_bracketed);
        let found = vec2f(past_m, -past_m * descent - swell_at(level.position + ray * past_m).z);
        before = select(before, found, found.y >= 0.0);
        after = select(after, found, found.y < 0.0);
        refinements += u32(is_bracketed);
    }
    let past_m = select(before.x, mix(before.x, after.x, before.y / max(before.y - after.y, 1e-9)), after.y < 0.0);
    return WaterHit(level.position + ray * past_m, level.distance_m + past_m, false);
}

// How much of the surface is foam, where the swell is this high and the water this deep.
fn foam_at(position: vec3f, height_m: f32, depth_m: f32) -> f32 {
    let wrapped = position.xy + view.eye_wrapped.xy;
    let patches = lattice_noise(wrapped / 8.0, 511u);
    // Surf comes in rows that follow the shore and run towards it.
    let shallows = 1.0 - saturate(depth_m / (1.3 * water.swell.x + 0.2));
    let row = fract(-2.2 * shallows + 0.125 * view.time_s + 0.6 * patches);
    let surf = shallows * (0.25 + 0.85 * row * row) + 0.6 * square(square(shallows));
    let whitecaps = smoothstep(0.35, 0.8, height_m / water.swell.x + 0.25 * (patches - 0.5)) * (0.25 + 0.7 * length(view.wind));
    let amount = saturate(surf + whitecaps);
    // Close up it is lace with holes, and from afar their mean.
    let lace = 1.0 - abs(lattice_noise(wrapped, 4095u) + lattice_noise(wrapped * 4.0 + patches * 3.0, 16383u) * 0.6 - 0.8) * 2.0;
    let sharpness = saturate(1.2 - 3.0 * pixel_m(ray_length(position)));
    return mix(amount * amount, saturate((lace - 1.08 + 1.2 * amount) * 3.0) * saturate(amount * 2.5), sharpness);
}
