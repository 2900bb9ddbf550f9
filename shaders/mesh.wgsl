// Instanced meshes with glTF's materials.
//
// The vertex stage reads the material's row and hands on what the fragment stage needs of it, so that no pixel reads
// the table.

#variants OPAQUE | MOTION | PICK | SHADOW | SHADOW LIGHT_SHADOW | BLENDED | COVER | TINT | VOXEL
#variants _ | BASE_MAP | ALL_MAPS
#variants _ | CUTOUT
#variants _ | SWAY

#include "material_table.wgsl"
#include "mesh_vertex.wgsl"
#include "wind.wgsl"
#ifdef MOVING
#include "skin.wgsl"
#endif
#ifdef BLENDED
#include "forward.wgsl"
#else
#include "gbuffer.wgsl"
#endif
#ifdef COVER
#include "cover.wgsl"
#endif
#ifdef VOXEL
#include "voxels.wgsl"
#endif

// The bits of `Varyings.tags`: the base map's layer, an instance's fade, `is_palette`, and whether it is a plant's.
const TAG_FADE = 8u;
const TAG_PALETTE = 0x10000u;
const TAG_PLANT = 0x20000u;

// An instance with this GUID is merged from many objects, whose own are in its UVs.
const MERGED_GUID = vec2u(0x4544ffffu, 0x4d455247u);

struct Varyings {
    @builtin(position) clip: vec4f,
#ifndef SHADOW
    @location(0) color: vec3f,
    @location(1) normal: vec3f,
    // The last two words of `MaterialRow.packed`.
    @location(2) @interpolate(flat) finish: vec2u,
#endif
    // The tags, and the bits of the alpha cutoff.
    @location(3) @interpolate(flat) tags: vec2u,
#ifdef BASE_MAP | ALL_MAPS | CUTOUT | BLENDED | COVER
    // The base map's UV, and alpha.
    @location(4) base: vec3f,
#endif
#ifdef ALL_MAPS
    @location(5) tangent: vec4f,
    @location(8) finish_and_normal_uvs: vec4f,
    @location(9) occlusion_and_emissive_uvs: vec4f,
    // Those four maps' layers in bytes; then the normal scale and the occlusion strength in halves.
    @location(10) @interpolate(flat) maps: vec2u,
#endif
#ifdef MOTION | BLENDED | COVER
    @location(6) position: vec3f,
    @location(7) moved: vec3f,
#endif
#ifdef PICK
    // The GUID and the class.
    @location(6) @interpolate(flat) identity: vec3u,
#endif
#ifdef LIGHT_SHADOW
    // See `is_housing`.
    @location(6) from_light: vec4f,
#endif
}

// Many models take their colours from patches of one palette, whose smallest mips are all one grey; and those of a leaf
// cannot keep its shape, so a far crown would bloat or go bare. Such a map is told by its not repeating.
fn is_palette(uv_span: vec2f) -> bool {
    return max(uv_span.x, uv_span.y) < 1.5;
}

// `finish` is the third word of `MaterialRow.packed`.
fn has_flag(finish: u32, flag: u32) -> bool {
    return ((finish >> 24u) & flag) != 0u;
}

@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) instance_index: u32, @builtin(vertex_index) index: u32) -> Varyings {
    let word = merged_word(instance_index);
    let draw = &draws[merged_draw(instance_index)];
    let row = &materials[draw.material];
    let material = &row.material;
#ifdef MOVING
    let in_mesh = index - draw.first_vertex;
    let instance = fetch_moving(words[word], in_mesh);
#else
    let instance = fetch_instance(word);
#endif
    var out: Varyings;
    var position = bend_to_curve(instance.position + instance.matrix * in.position);
#ifdef SWAY
    let swayed = wind_offset(instance, in.position, material.sway, view.time_s);
    position += swayed;
#ifdef MOTION
    out.moved = swayed - wind_offset(instance, in.position, material.sway, view.previous_time_s);
#endif
#endif
#ifdef MOVING
#ifdef MOTION
    let before = fetch_moving(words[words[word] + RECORD_PREVIOUS], in_mesh);
    out.moved += instance.position - before.position + (instance.matrix - before.matrix) * in.position;
#endif
#endif
    out.clip = project(position);
#ifdef LIGHT_SHADOW
    let axes = instance.matrix;
    let sizes = abs((position - view.origin) * mat3x3f(normalize(axes[0] + 1e-20), normalize(axes[1] + 1e-20), normalize(axes[2] + 1e-20)));
    out.from_light = vec4f(position - view.origin, clamp(sizes.x, min(sizes.y, sizes.z), max(sizes.y, sizes.z)));
#endif

    let packed = row.packed;
    let color = vertex_color(in);
#ifndef SHADOW
    let base_color = vec4f(unpack2x16float(packed.x), unpack2x16float(packed.y));
    out.color = base_color.rgb * color.rgb * color_variation(instance.guid, base_color.w);
    if is_box(instance.form) {
        out.color *= box_color(instance.form, vertex_normal(in).z > 0.5);
    }
    out.normal = normalize(normal_matrix(instance) * vertex_normal(in) + 1e-20);
    let is_dark = has_flag(packed.z, MATERIAL_EMITS_AT_NIGHT) && (view.is_night == 0u || out.normal.z > 0.3);
    out.finish = vec2u(packed.z, select(packed.w, 0u, is_dark));
#endif
#ifdef CUTOUT | BLENDED | COVER
    out.base.z = material.base_color.a * color.a;
    out.tags = vec2u(instance.fade << TAG_FADE, bitcast<u32>(material.cutoff));
#endif
#ifdef BASE_MAP | ALL_MAPS
    let first_range = draw.uv_ranges[0];
    var uv = vertex_uvs(in, array(first_range, vec4f(0.0))).xy;
    var uv_span = first_range.zw;
#ifdef ALL_MAPS
    out.finish_and_normal_uvs = uv.xyxy;
    out.occlusion_and_emissive_uvs = uv.xyxy;
#endif
    if has_flag(packed.z, MATERIAL_OWN_UVS) {
        let second_range = draw.uv_ranges[1];
        let uvs = vertex_uvs(in, array(first_range, second_range));
        let base = material.maps[0];
        let span = select(first_range.zw, second_range.zw, base.u.w != 0.0);
        uv = map_uv(base, uvs);
        uv_span = vec2f(dot(abs(base.u.xy), span), dot(abs(base.v.xy), span));
#ifdef ALL_MAPS
        out.finish_and_normal_uvs = vec4f(map_uv(material.maps[1], uvs), map_uv(material.maps[2], uvs));
        out.occlusion_and_emissive_uvs = vec4f(map_uv(material.maps[3], uvs), map_uv(material.maps[4], uvs));
#endif
    }
    out.base = vec3f(uv, out.base.z);
    out.tags.x |= row.base_layer | select(0u, TAG_PALETTE, is_palette(uv_span));
#endif
#ifdef ALL_MAPS
    let tangent = vertex_tangent(in);
    out.tangent = vec4f(normalize(instance.matrix * tangent.xyz + 1e-20), tangent.w * sign(instance.scale));
    // Whole repeats in the clock's period.
    let drift = select(vec2f(0.0), fract(vec2f(0.013, 0.007) * view.time_s), has_flag(packed.z, MATERIAL_WATER));
    out.finish_and_normal_uvs += vec4f(0.0, 0.0, drift);
    out.maps = vec2u(row.other_layers, row.strengths);
#endif
#ifdef MOTION | BLENDED | COVER
    out.position = position;
#endif
#ifdef VOXEL
    out.tags.x |= select(0u, TAG_PLANT, material.sway.x > 0.0 || material.translucency > 0.0);
#endif
#ifdef PICK
    let own_guid = vec2u(pack2x16unorm(in.first_uv), pack2x16unorm(in.second_uv));
    out.identity = vec3u(select(instance.guid, own_guid, all(instance.guid == MERGED_GUID)), material.flags >> MATERIAL_CLASS);
#endif
    return out;
}

fn base_texel(in: Varyings) -> vec4f {
#ifdef BASE_MAP | ALL_MAPS
    let uv = in.base.xy;
    var bias = view.mip_bias;
    // A palette is never read at fewer than 32 texels a side.
    let across = dpdx(uv);
    let down = dpdy(uv);
    if (in.tags.x & TAG_PALETTE) != 0u {
        bias = min(bias, -0.5 * log2(max(dot(across, across), dot(down, down)) * 1024.0 + 1e-9));
    }
    return textureSampleBias(base_color_maps, base_color_sampler, uv, in.tags.x & 0xffu, bias);
#else
    return vec4f(1.0);
#endif
}

fn cut_out(in: Varyings, texel: vec4f) {
#ifdef CUTOUT
    if texel.a * in.base.z < bitcast<f32>(in.tags.y) || !fade_keeps((in.tags.x >> TAG_FADE) & 0xffu, in.clip.xy) {
        discard;
    }
#endif
}

#ifdef LIGHT_SHADOW
// True for a lamp's own housing or pole, which must not shut its light in: a surface that is near the light and narrow.
// W is the second largest of a vertex's offsets from the light along the model's axes, so a wall's is large even
// where the wall is near.
fn is_housing(from_light: vec4f) -> bool {
    return all(abs(from_light) < vec4f(view.near_m));
}
#endif

#ifdef SHADOW
#ifdef CUTOUT | LIGHT_SHADOW
@fragment
fn fragment(in: Varyings) {
    cut_out(in, base_texel(in));
#ifdef LIGHT_SHADOW
    if is_housing(in.from_light) {
        discard;
    }
#endif
}
#endif
#else

fn surface_at(in: Varyings, texel: vec4f, front: bool) -> Surface {
    let finish = unpack4x8unorm(in.finish.x);
    let emissive = unpack_emissive(in.finish.y);
    var surface = Surface(
        in.color * texel.rgb, normalize(in.normal), finish.x, finish.y, 1.0, finish.z, 1.0, emissive,
        has_flag(in.finish.x, MATERIAL_UNLIT),
    );
#ifdef ALL_MAPS
    let layers = unpack_bytes(in.maps.x);
    let strengths = unpack2x16float(in.maps.y);
    let factors = textureSample(metallic_roughness_maps, metallic_roughness_sampler, in.finish_and_normal_uvs.xy, layers.x);
    surface.roughness *= factors.g;
    surface.metallic *= factors.b;
    let occlusion = textureSample(occlusion_maps, occlusion_sampler, in.occlusion_and_emissive_uvs.xy, layers.z).r;
    surface.occlusion = mix(1.0, occlusion, strengths.y);
    surface.emissive *= textureSample(emissive_maps, emissive_sampler, in.occlusion_and_emissive_uvs.zw, layers.w).rgb;

    let bump = textureSample(normal_maps, normal_sampler, in.finish_and_normal_uvs.zw, layers.y).xy * 2.0 - 1.0;
    let tangent = normalize(in.tangent.xyz - surface.normal * dot(in.tangent.xyz, surface.normal) + 1e-12);
    let tilt = (tangent * bump.x + cross(surface.normal, tangent) * (bump.y * sign(in.tangent.w))) * strengths.x;
    surface.normal = normalize(tilt + surface.normal * sqrt(max(1.0 - dot(bump, bump), 1e-4)));
#endif
    surface.normal *= select(-1.0, 1.0, front);
    return surface;
}

#ifdef VOXEL
@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) {
    let normal = voxel_normal(in.clip);
    let texel = base_texel(in);
    cut_out(in, texel);
    let solid = solid_kinds(front, has_flag(in.finish.x, MATERIAL_DOUBLE_SIDED));
    let kinds = select(solid, leaf_kinds(unpack4x8unorm(in.finish.x).z), (in.tags.x & TAG_PLANT) != 0u);
    write_voxel(in.clip, normal, in.color * texel.rgb, kinds);
}
#endif

#ifdef COVER
@fragment @early_depth_test(force)
fn fragment(in: Varyings) {
    let texel = base_texel(in);
    cut_out(in, texel);
    write_cover(in.clip, in.position, select(texel.a * in.base.z, 0.0, has_flag(in.finish.x, MATERIAL_ADDITIVE)));
}
#endif

#ifdef BLENDED
@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let texel = base_texel(in);
    var surface = surface_at(in, texel, front);
    cut_out(in, texel);
    let alpha = saturate(texel.a * in.base.z);
    var share = alpha;
    if has_flag(in.finish.x, MATERIAL_PREMULTIPLIED) {
        share = max(alpha, peak(surface.albedo));
        surface.albedo /= max(share, 1e-4);
    }
    return blend_surface(surface, in.position, share, select(alpha, 0.0, has_flag(in.finish.x, MATERIAL_ADDITIVE)));
}
#endif

#ifdef OPAQUE | MOTION | PICK | TINT
@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) -> Output {
    let texel = base_texel(in);
    let surface = surface_at(in, texel, front);
    cut_out(in, texel);
#ifdef MOTION
    var out = write_surface(surface, in.position, in.moved, vec2u(0u));
#else
#ifdef PICK
    var out = with_class(write_surface(surface, vec3f(0.0), vec3f(0.0), in.identity.xy), in.identity.z);
#else
    var out = write_surface(surface, vec3f(0.0), vec3f(0.0), vec2u(0u));
#endif
#endif
#ifndef ALL_MAPS | TINT | PICK
    // With no map, emission is packed already.
    out.surface.w = in.finish.y;
#endif
    return out;
}
#endif
#endif
