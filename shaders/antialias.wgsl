// Blends a jittered picture into those before it: plainly for a still, and under TEMPORAL following motion.

#variants _ | TEMPORAL

#include "screen.wgsl"

@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var history: texture_2d<f32>;

// The new picture's share.
var<immediate> share: f32;

// Blending compressed colours keeps one very bright sample from turning a whole pixel white.
fn compress(color: vec4f) -> vec4f {
    return vec4f(color.rgb / (1.0 + 0.25 * peak(color.rgb)), color.a);
}

fn expand(color: vec4f) -> vec4f {
    return vec4f(color.rgb / max(1.0 - 0.25 * peak(color.rgb), 1e-3), color.a);
}

#ifdef TEMPORAL
@group(1) @binding(2) var depths: texture_depth_2d;
@group(1) @binding(3) var motions: texture_2d<f32>;

// A Catmull-Rom filter without its corners. A bilinear one would blur the history a little more in every frame.
fn sample_history(uv: vec2f) -> vec4f {
    let center = floor(uv * view.size_px - 0.5) + 0.5;
    let t = uv * view.size_px - center;
    let before = t * (t * (1.0 - 0.5 * t) - 0.5);
    let after = t * t * (0.5 * t - 0.5);
    let inner = 1.0 - before - after;
    let middle = center + t * (0.5 + t * (2.0 - 1.5 * t)) / inner;
    var taps = array(
        vec3f(middle, inner.x * inner.y),
        vec3f(center.x - 1.0, middle.y, before.x * inner.y),
        vec3f(center.x + 2.0, middle.y, after.x * inner.y),
        vec3f(middle.x, center.y - 1.0, inner.x * before.y),
        vec3f(middle.x, center.y + 2.0, inner.x * after.y),
    );
    var sum = vec4f(0.0);
    var weight = 0.0;
    for (var i = 0; i < 5; i++) {
        sum += compress(textureSampleLevel(history, linear_clamp, taps[i].xy / view.size_px, 0.0)) * taps[i].z;
        weight += taps[i].z;
    }
    return sum / weight;
}
#endif

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.pixel.xy);
    let now = compress(textureLoad(picture, pixel, 0));
    if share >= 1.0 {
        return expand(now);
    }
#ifdef TEMPORAL
    var low = now;
    var high = now;
    // An edge moves with the nearest surface around it.
    var nearest = vec3f(in.pixel.xy, 0.0);
    for (var i = 0; i < 9; i++) {
        let other = clamp(pixel + vec2i(i % 3, i / 3) - 1, vec2i(0), vec2i(view.size_px) - 1);
        let color = compress(textureLoad(picture, other, 0));
        low = min(low, color);
        high = max(high, color);
        let depth = textureLoad(depths, other, 0);
        nearest = select(nearest, vec3f(vec2f(other), depth), depth > nearest.z);
    }
    let clip = view.previous_clip_from_world * unproject(in.uv + 0.5 * view.jitter, nearest.z);
    let uv = clip.xy / clip.w * 0.5 + 0.5 + textureLoad(motions, vec2i(nearest.xy), 0).xy;
    if clip.w <= 0.0 || any(uv != saturate(uv)) {
        return expand(now);
    }
    // The faster a pixel moves, the less of its history is kept.
    let speed_px = length((uv - in.uv) * view.size_px);
    return expand(mix(clamp(sample_history(uv), low, high), now, max(share, min(0.25, 0.04 * speed_px))));
#else
    return expand(mix(compress(textureLoad(history, pixel, 0)), now, share));
#endif
}
