// A patch of ground, which both the terrain and the canopy over it are drawn from.

#include "merged_draw.wgsl"

// The size of a `Patch` record in words, and the offsets of its fields. A test compares them with the host's.
const PATCH_WORDS = 20u;
const PATCH_ORIGIN = 0u;
const PATCH_QUAD_M = 3u;
const PATCH_FIRST_TEXEL = 4u;
const PATCH_STRIDE = 6u;
const PATCH_MORPH = 7u;
const PATCH_LIMIT = 8u;
const PATCH_SKIRT_M = 10u;
const PATCH_THIN_M = 11u;
const PATCH_DETAIL_ANCHOR = 12u;
const PATCH_NOISE_ANCHOR = 14u;
const PATCH_TREES_END_M = 16u;
const PATCH_CANOPY_M = 17u;
const PATCH_CLEARANCE_PX = 19u;

const PATCH_QUADS = 32.0;
const TILE_QUADS = 128.0;

@group(1) @binding(1) var heights: texture_2d<f32>;

// Where a patch lies, and which texels of its tile it has.
struct PatchLayout {
    origin: vec3f,
    quad_m: f32,
    first_texel: vec2f,
    stride: f32,
    morph: f32,
}

fn read_patch(at: u32) -> PatchLayout {
    return PatchLayout(
        word_vec3(at + PATCH_ORIGIN),
        word_f32(at + PATCH_QUAD_M),
        word_vec2(at + PATCH_FIRST_TEXEL),
        word_f32(at + PATCH_STRIDE),
        word_f32(at + PATCH_MORPH),
    );
}

fn tile_texel(texel: vec2f) -> vec2i {
    return vec2i(clamp(texel, vec2f(0.0), vec2f(TILE_QUADS)));
}

fn height_at(texel: vec2f) -> f32 {
    return textureLoad(heights, tile_texel(texel), 0).r;
}

// A patch's parent has only its even vertices. Each other one lies halfway along one of the parent's edges or diagonals.
// This is the step, in texels, to either end of that.
fn to_parent_vertices(vertex: vec2f, stride: f32) -> vec2f {
    return fract(vertex * 0.5) * 2.0 * stride;
}

fn vertex_height(texel: vec2f, odd: vec2f, morph: f32) -> f32 {
    return mix((height_at(texel - odd) + height_at(texel + odd)) * 0.5, height_at(texel), morph);
}

// The distance by which forests thin out. A parallel camera thins them evenly, and gives its distances for one metre.
fn thinning_distance_m(position: vec3f) -> f32 {
    return select(length(position), 1.0, view.parallel_pixel_m > 0.0);
}

// Where forests start to thin, and where no trees can be counted on.
fn forest_distances_m(at: u32) -> vec2f {
    return vec2f(word_f32(at + PATCH_THIN_M), word_f32(at + PATCH_TREES_END_M));
}

// The share of the forest's trees that are not drawn at a distance.
fn thinned_out(distance_m: f32, forest_m: vec2f) -> f32 {
    let kept = saturate((square(min(forest_m.x / distance_m, 2.0)) - 0.0625) / 0.9375);
    return 1.0 - kept * (1.0 - smoothstep(forest_m.y, forest_m.y * 1.3 + 1e-3, distance_m));
}

// The share of those that the canopy stands in for. The ground is shaded for the rest.
fn in_canopy(distance_m: f32, canopy_m: vec2f) -> f32 {
    return f32(distance_m >= canopy_m.x) * saturate((canopy_m.y - distance_m) / (canopy_m.y * 0.4 + 1e-6));
}
