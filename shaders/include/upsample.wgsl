// Enlarges a small picture of what lies in the air, without carrying it across the outlines of surfaces.

#include "view.wgsl"

// Each of the small picture's texels was drawn for the pixel at its centre.
fn upsample_air(small: texture_2d<f32>, depths: texture_depth_2d, uv: vec2f) -> vec4f {
    let size = vec2f(textureDimensions(small));
    let own = textureLoad(depths, vec2i(uv * view.size_px), 0);
    var sum = vec4f(0.0);
    var weights = 0.0;
    for (var i = 0; i < 9; i++) {
        let texel = clamp(floor(uv * size) + vec2f(f32(i % 3 - 1), f32(i / 3 - 1)), vec2f(0.0), size - 1.0) + 0.5;
        let depth = textureLoad(depths, vec2i(texel / size * view.size_px), 0);
        let offset = texel - uv * size;
        let unlike = abs(depth - own) / (max(depth, own) + 1e-20);
        let weight = exp2(-1.2 * dot(offset, offset)) / (1.0 + 4000.0 * unlike * unlike * unlike);
        sum += textureLoad(small, vec2i(texel), 0) * weight;
        weights += weight;
    }
    return sum / weights;
}
