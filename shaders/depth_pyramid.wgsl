// One level of the depth pyramid: the FIRST from the depth buffer, and each other from the level before it.
#variants _ | FIRST
#include "pyramid.wgsl"

struct Step {
    source: Level,
    level: Level,
}

@group(1) @binding(0) var depths: texture_depth_2d;
@group(1) @binding(1) var<storage, read_write> pyramid: array<f32>;
var<immediate> step: Step;

fn source_at(texel: vec2u) -> f32 {
    let at = min(texel, step.source.size - 1u);
#ifdef FIRST
    return textureLoad(depths, at, 0);
#else
    return pyramid[step.source.start + at.y * step.source.size.x + at.x];
#endif
}

@compute @workgroup_size(16, 8)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= step.level.size) {
        return;
    }
    let shift = step.level.shift - step.source.shift;
    let corner = id.xy << vec2u(shift);
    var farthest = 1.0;
    for (var i = 0u; i < 1u << (2u * shift); i++) {
        farthest = min(farthest, source_at(corner + vec2u(i & ((1u << shift) - 1u), i >> shift)));
    }
    pyramid[step.level.start + id.y * step.level.size.x + id.x] = farthest;
}
