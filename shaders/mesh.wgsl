// Instanced meshes with glTF's materials.

enable draw_index;

#variants OPAQUE | MOTION | PICK | SHADOW | SHADOW LIGHT_SHADOW | BLENDED | TINT
#variants _ | BASE_MAP | ALL_MAPS
#variants _ | CUTOUT
#variants _ | SWAY

#include "instance.wgsl"
#include "material.wgsl"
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

struct Varyings {
    @builtin(position) clip: vec4f,
#ifndef SHADOW
    @location(0) color: vec3f,
    @location(1) normal: vec3f,
#ifdef ALL_MAPS
    @location(2) tangent: vec4f,
#endif
#endif
#ifdef CUTOUT | BLENDED
    @location(3) alpha: f32,
    @location(4) @interpolate(flat) fade: u32,
#endif
#ifdef BASE_MAP
    @location(5) uv: vec2f,
#endif
#ifdef ALL_MAPS
    @location(5) uvs: vec4f,
#endif
#ifdef BASE_MAP | ALL_MAPS
    @location(8) @interpolate(flat) uv_span: f32,
#endif
#ifdef MOTION | BLENDED
    @location(6) position: vec3f,
    @location(7) moved: vec3f,
#endif
#ifdef PICK
    @location(6) @interpolate(flat) guid: vec2u,
#endif
#ifdef LIGHT_SHADOW
    // See `is_housing`.
    @location(6) from_light: vec4f,
#endif
}

@vertex
#ifdef MOVING
fn vertex(
    in: MeshVertex, @builtin(instance_index) word: u32, @builtin(draw_index) draw: u32, @builtin(vertex_index) index: u32,
) -> Varyings {
    let in_mesh = index - draws[first_draw + draw].first_vertex;
    let instance = fetch_moving(words[word], in_mesh);
#else
fn vertex(in: MeshVertex, @builtin(instance_index) word: u32, @builtin(draw_index) draw: u32) -> Varyings {
    let instance = fetch_instance(word);
#endif
    var out: Varyings;
    var position = instance.position + instance.matrix * in.position;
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

    let color = material.base_color * vertex_color(in);
#ifndef SHADOW
    out.color = color.rgb * color_variation(instance.guid, material.color_variation);
    out.normal = normalize(normal_matrix(instance) * vertex_normal(in) + 1e-20);
#ifdef ALL_MAPS
    let tangent = vertex_tangent(in);
    out.tangent = vec4f(normalize(instance.matrix * tangent.xyz + 1e-20), tangent.w * sign(instance.scale));
#endif
#endif
#ifdef CUTOUT | BLENDED
    out.alpha = color.a;
    out.fade = instance.fade;
#endif
#ifdef BASE_MAP | ALL_MAPS
    let ranges = draws[first_draw + draw].uv_ranges;
    let base = material.maps[0];
    let span = select(ranges[0].zw, ranges[1].zw, base.u.w != 0.0);
    out.uv_span = max(1.0, max(dot(abs(base.u.xy), span), dot(abs(base.v.xy), span)));
#ifdef BASE_MAP
    out.uv = map_uv(base, vertex_uvs(in, ranges));
#else
    out.uvs = vertex_uvs(in, ranges);
#endif
#endif
#ifdef MOTION | BLENDED
    out.position = position;
#endif
#ifdef PICK
    out.guid = instance.guid;
#endif
    return out;
}

fn base_texel(in: Varyings) -> vec4f {
#ifdef BASE_MAP | ALL_MAPS
#ifdef BASE_MAP
    let uv = in.uv;
#else
    let uv = map_uv(material.maps[0], in.uvs);
#endif
    var bias = view.mip_bias;
    // Many models take their colours from patches of one palette, whose smallest mips are all one grey; and those of a
    // leaf cannot keep its shape, so a far crown would bloat or go bare. A map that does not repeat is therefore never
    // read at fewer than 32 texels a side.
    let across = dpdx(uv);
    let down = dpdy(uv);
    if in.uv_span < 1.5 {
        bias = min(bias, -0.5 * log2(max(dot(across, across), dot(down, down)) * 1024.0 + 1e-9));
    }
    return textureSampleBias(base_color_map, base_color_sampler, uv, bias);
#else
    return vec4f(1.0);
#endif
}

fn cut_out(in: Varyings, texel: vec4f) {
#ifdef CUTOUT
    if texel.a * in.alpha < material.cutoff || !fade_keeps(in.fade, in.clip.xy) {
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
    var surface = Surface(
        in.color * texel.rgb, normalize(in.normal), material.roughness, material.metallic, 1.0, material.translucency,
        1.0, material.emissive, (material.flags & MATERIAL_UNLIT) != 0u,
    );
#ifdef ALL_MAPS
    let finish = textureSample(metallic_roughness_map, metallic_roughness_sampler, map_uv(material.maps[1], in.uvs));
    surface.roughness *= finish.g;
    surface.metallic *= finish.b;
    let occlusion = textureSample(occlusion_map, occlusion_sampler, map_uv(material.maps[3], in.uvs)).r;
    surface.occlusion = mix(1.0, occlusion, material.occlusion_strength);
    surface.emissive *= textureSample(emissive_map, emissive_sampler, map_uv(material.maps[4], in.uvs)).rgb;

    let bump = textureSample(normal_map, normal_sampler, map_uv(material.maps[2], in.uvs)).xy * 2.0 - 1.0;
    let tangent = normalize(in.tangent.xyz - surface.normal * dot(in.tangent.xyz, surface.normal) + 1e-12);
    let tilt = (tangent * bump.x + cross(surface.normal, tangent) * (bump.y * sign(in.tangent.w))) * material.normal_scale;
    surface.normal = normalize(tilt + surface.normal * sqrt(max(1.0 - dot(bump, bump), 1e-4)));
#endif
    surface.normal *= select(-1.0, 1.0, front);
    return surface;
}

#ifdef BLENDED
@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let texel = base_texel(in);
    var surface = surface_at(in, texel, front);
    cut_out(in, texel);
    let alpha = saturate(texel.a * in.alpha);
    var share = alpha;
    if (material.flags & MATERIAL_PREMULTIPLIED) != 0u {
        share = max(alpha, peak(surface.albedo));
        surface.albedo /= max(share, 1e-4);
    }
    return blend_surface(surface, in.position, share, select(alpha, 0.0, (material.flags & MATERIAL_ADDITIVE) != 0u));
}
#else
@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) -> Output {
    let texel = base_texel(in);
    let surface = surface_at(in, texel, front);
    cut_out(in, texel);
#ifdef MOTION
    return write_surface(surface, in.position, in.moved, vec2u(0u));
#else
#ifdef PICK
    return write_surface(surface, vec3f(0.0), vec3f(0.0), in.guid);
#else
    return write_surface(surface, vec3f(0.0), vec3f(0.0), vec2u(0u));
#endif
#endif
}
#endif
#endif
