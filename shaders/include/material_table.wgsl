// All standard materials, for a shader that draws many of them in one call. Their maps are layers of these arrays.

#include "material_row.wgsl"
#include "merged_draw.wgsl"

struct MaterialRow {
    material: Material,
    // What every vertex needs of that, in one load: the base colour's red and green in halves; its blue and the colour
    // variation; roughness, metalness, translucency and the flags in bytes; and emission as `pack_emissive` has it.
    packed: vec4u,
    // The base colour map's layer, and those of the other four maps in bytes.
    base_layer: u32,
    other_layers: u32,
    // The normal scale and the occlusion strength, in halves.
    @size(232) strengths: u32,
}

@group(1) @binding(33) var<storage> materials: array<MaterialRow>;
@group(1) @binding(34) var base_color_maps: texture_2d_array<f32>;
@group(1) @binding(35) var metallic_roughness_maps: texture_2d_array<f32>;
@group(1) @binding(36) var normal_maps: texture_2d_array<f32>;
@group(1) @binding(37) var occlusion_maps: texture_2d_array<f32>;
@group(1) @binding(38) var emissive_maps: texture_2d_array<f32>;

// The index in `materials` of an instance's material.
fn material_row(instance_index: u32) -> u32 {
    return draws[merged_draw(instance_index)].material;
}

fn map_layer(map: MapTransform) -> u32 {
    return u32(map.v.w);
}
