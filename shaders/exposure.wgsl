// Chooses the exposure from the meter's picture.

#include "math.wgsl"

struct Metering {
    exposure: f32,
    log_luminance: f32,
    unused: vec2f,
}

struct Adaptation {
    // The exposure, if it is not to be metered; else 0.
    fixed: f32,
    // How much of the way to the metered luminance the eye goes in this frame.
    step: f32,
}

@group(1) @binding(0) var meter: texture_2d<f32>;
@group(1) @binding(1) var<storage, read_write> metering: Metering;
// Each column's sum.
@group(1) @binding(2) @coherent var<storage, read_write> columns: array<vec2f, COLUMNS>;
var<immediate> adaptation: Adaptation;

// The mean of a power lies between the plain mean, which lamps rule, and the logarithmic one, which shadows do.
const POWER = 0.6;

// The meter's width.
const COLUMNS = 64u;

@compute @workgroup_size(COLUMNS)
fn compute(@builtin(local_invocation_index) x: u32) {
    var sum = vec2f(0.0);
    for (var y = 0u; y < textureDimensions(meter).y; y++) {
        let texel = textureLoad(meter, vec2u(x, y), 0);
        sum += vec2f(exp2(texel.x * POWER), 1.0) * texel.y;
    }
    columns[x] = sum;
    storageBarrier();
    if x != 0u {
        return;
    }
    if adaptation.fixed > 0.0 {
        metering = Metering(adaptation.fixed, log2(0.18 / adaptation.fixed), vec2f(0.0));
        return;
    }
    for (var other = 1u; other < COLUMNS; other++) {
        sum += columns[other];
    }
    var level = clamp(log2(sum.x / max(sum.y, 1e-6)) / POWER, -7.0, 17.0);
    if adaptation.step < 1.0 {
        level = mix(metering.log_luminance, level, adaptation.step);
    }
    // The eye does not adapt fully: dusk looks dim, and night dark.
    let grey = exp2(mix(log2(0.014), log2(0.19), saturate((level + 7.0) / 18.0)));
    metering = Metering(grey / exp2(level), level, vec2f(0.0));
}
