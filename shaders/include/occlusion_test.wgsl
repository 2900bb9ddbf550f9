// Whether an instance is hidden behind what the depth pyramid holds.
#include "instance.wgsl"
#include "pyramid.wgsl"

struct Bucket {
    min: vec3f,
    margin_m: f32,
    max: vec3f,
    flags: u32,
}

// It is drawn over whatever is there, so that nothing hides it and it must come last.
const BUCKET_ON_TOP = 1u;
// Its words lead to the records of moving objects.
const BUCKET_MOVING = 2u;

struct Pyramid {
    levels: array<Level, 12>,
}

@group(2) @binding(0) var<storage> buckets: array<Bucket>;
@group(2) @binding(1) var<storage> depths: array<f32>;
@group(2) @binding(2) var<uniform> pyramid: Pyramid;

// More than any rasteriser moves a vertex when it snaps it, or errs in depth.
const SNAP_PX = 0.07;
const DEPTH_SLACK = 1.001;
// The same for the linear depth of a parallel projection.
const LINEAR_DEPTH_SLACK = 2e-6;

// The pixels whose centres a box may cover, which may lie outside the picture, and its nearest depth.
struct ScreenRect {
    first: vec2f,
    last: vec2f,
    depth: f32,
}

fn screen_rect(instance: Instance, bucket: Bucket, clip_from_world: mat4x4f) -> ScreenRect {
    let m = instance.matrix;
    let lengths = sqrt(vec3f(dot(m[0], m[0]), dot(m[1], m[1]), dot(m[2], m[2])));
    let own_half = (bucket.max - bucket.min) * 0.5;
    let middle = instance.position + m * ((bucket.min + bucket.max) * 0.5);
    let margin_m = bucket.margin_m * abs(instance.scale) + curve_range_m(middle, dot(own_half, lengths));
    let half = own_half + margin_m / max(lengths, vec3f(1e-20));
    let center = clip_from_world * vec4f(bend_to_curve(middle), 1.0);
    let a = clip_from_world * vec4f(m[0] * half.x, 0.0);
    let b = clip_from_world * vec4f(m[1] * half.y, 0.0);
    let c = clip_from_world * vec4f(m[2] * half.z, 0.0);

    // Each column is one clip coordinate of the four corners of the box's middle section. Adding and subtracting `c`
    // gives the two faces.
    let section = transpose(mat4x4f(center - a - b, center + a - b, center - a + b, center + a + b));
    let over = mat2x4f(1.0 / (section[3] - c.w), 1.0 / (section[3] + c.w));
    let xs = mat2x4f((section[0] - c.x) * over[0], (section[0] + c.x) * over[1]);
    let ys = mat2x4f((section[1] - c.y) * over[0], (section[1] + c.y) * over[1]);
    let low = vec2f(least(min(xs[0], xs[1])), least(min(ys[0], ys[1])));
    let high = -vec2f(least(-max(xs[0], xs[1])), least(-max(ys[0], ys[1])));
    let nearest = -least(-max((section[2] - c.z) * over[0], (section[2] + c.z) * over[1]));
    let depth = select(nearest * DEPTH_SLACK, nearest + LINEAR_DEPTH_SLACK, view.is_parallel != 0u);

    // What reaches past the near plane, or behind the eye, may cover anything.
    let is_cut = !(least(section[3]) > abs(c.w) && nearest < 1.0);
    return ScreenRect(
        select(ceil((low * 0.5 + 0.5) * view.size_px - 0.5 - SNAP_PX), vec2f(0.0), is_cut),
        select(floor((high * 0.5 + 0.5) * view.size_px - 0.5 + SNAP_PX), view.size_px - 1.0, is_cut),
        select(depth, 2.0, is_cut),
    );
}

fn least(v: vec4f) -> f32 {
    return min(min(v.x, v.y), min(v.z, v.w));
}

// True if the pyramid hides a rectangle, or it covers no pixel's centre. This reads the finest level at which the
// rectangle spans at most 4 by 4 texels.
fn is_hidden(rect: ScreenRect) -> bool {
    let first_px = max(rect.first, vec2f(0.0));
    let last_px = min(rect.last, view.size_px - 1.0);
    if any(first_px > last_px) {
        return true;
    }
    let span = u32(max(last_px.x - first_px.x, last_px.y - first_px.y));
    let shift = select(0u, firstLeadingBit(span / 3u) + 1u, span > 3u);
    let level = pyramid.levels[min(max(shift, pyramid.levels[0].shift) - pyramid.levels[0].shift, 11u)];
    let first = vec2u(first_px) >> vec2u(level.shift);
    let last = vec2u(last_px) >> vec2u(level.shift);
    var at = first;
    var hidden = true;
    while hidden && at.y <= last.y {
        hidden = depths[level.start + at.y * level.size.x + at.x] > rect.depth;
        at = select(vec2u(at.x + 1u, at.y), vec2u(first.x, at.y + 1u), at.x == last.x);
    }
    return hidden;
}
