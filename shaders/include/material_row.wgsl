// A standard material's constants, and the samplers of its maps. A map that is missing is white.

#include "view.wgsl"

// Two rows of an affine transform. The first's w is the UV set, and the second's the map's layer in its array.
struct MapTransform {
    u: vec4f,
    v: vec4f,
}

struct Material {
    base_color: vec4f,
    emissive: vec3f,
    // Alpha below this is cut away. It is negative if nothing is.
    cutoff: f32,
    metallic: f32,
    roughness: f32,
    translucency: f32,
    color_variation: f32,
    // Height, lean and flutter; all 0 if it does not sway.
    sway: vec3f,
    flags: u32,
    imposter_center: vec3f,
    imposter_frames: f32,
    imposter_half_height_m: f32,
    imposter_radius_m: f32,
    // 0 without a normal map.
    normal_scale: f32,
    occlusion_strength: f32,
    // Base colour, metallic-roughness, normal, occlusion and emissive.
    maps: array<MapTransform, 5>,
}

const MATERIAL_UNLIT = 1u;
const MATERIAL_PREMULTIPLIED = 2u;
const MATERIAL_ADDITIVE = 4u;
// Some map has a transform, or reads the second UV set.
const MATERIAL_OWN_UVS = 8u;
const MATERIAL_EMITS_AT_NIGHT = 16u;
const MATERIAL_WATER = 32u;
const MATERIAL_DOUBLE_SIDED = 64u;
// The flags from this bit on are the class.
const MATERIAL_CLASS = 16u;

@group(1) @binding(17) var base_color_sampler: sampler;
@group(1) @binding(18) var metallic_roughness_sampler: sampler;
@group(1) @binding(19) var normal_sampler: sampler;
@group(1) @binding(20) var occlusion_sampler: sampler;
@group(1) @binding(21) var emissive_sampler: sampler;

// Where a map is sampled, given both UV sets.
fn map_uv(map: MapTransform, uvs: vec4f) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, map.u.w != 0.0), 1.0);
    return vec2f(dot(map.u.xyz, uv), dot(map.v.xyz, uv));
}
