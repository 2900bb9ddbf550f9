// Finds how near and how far the surfaces in the depth buffer are, for fitting the sun's cascades.

#include "view.wgsl"

// Both start at 0. The bits of positive floats are in the same order as the floats.
struct DepthRange {
    inverted_nearest_bits: atomic<u32>,
    farthest_bits: atomic<u32>,
}

@group(1) @binding(0) var depths: texture_depth_2d;
@group(1) @binding(1) var<storage, read_write> range: DepthRange;

// Each thread reads a square of pixels this wide.
const BLOCK_PX = 8u;

@compute @workgroup_size(8, 8)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    var nearest_m = 1e30;
    var farthest_m = 0.0;
    for (var i = 0u; i < BLOCK_PX * BLOCK_PX; i++) {
        let pixel = min(id.xy * BLOCK_PX + vec2u(i % BLOCK_PX, i / BLOCK_PX), vec2u(view.size_px) - 1u);
        let depth = textureLoad(depths, pixel, 0);
        if depth > 0.0 {
            let distance_m = distance_at((vec2f(pixel) + 0.5) / view.size_px, depth);
            nearest_m = min(nearest_m, distance_m);
            farthest_m = max(farthest_m, distance_m);
        }
    }
    if farthest_m > 0.0 {
        atomicMax(&range.inverted_nearest_bits, ~bitcast<u32>(max(nearest_m, 0.0)));
        atomicMax(&range.farthest_bits, bitcast<u32>(farthest_m));
    }
}
