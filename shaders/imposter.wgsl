// A tree as a card that faces its viewer, showing the baked picture that was taken from most nearly that way.
//
// The three nearest pictures are blended by dithering, which takes a third of the samples that mixing them would. Each
// pixel follows its own ray into the picture by the depth stored there, so that the three agree.

#variants OPAQUE | MOTION | PICK | SHADOW | TINT

#define WRITES_DEPTH
#include "material_table.wgsl"
#include "mesh_vertex.wgsl"
#include "wind.wgsl"
#include "gbuffer.wgsl"

var<private> material: Material;

struct Varyings {
    @builtin(position) clip: vec4f,
    // On the card, from the model's centre, in its space.
    @location(0) point: vec3f,
    @location(1) position: vec3f,
    // Towards the viewer in the model's space, and the logarithm of the atlas's width that the card's size calls for.
    @location(2) @interpolate(flat) toward: vec4f,
    // The same step in the world.
    @location(3) @interpolate(flat) step: vec3f,
    @location(4) @interpolate(flat) fade: u32,
    @location(9) @interpolate(flat) row: u32,
#ifndef SHADOW
    // The matrix for normals, with the tint in w.
    @location(5) @interpolate(flat) x_axis: vec4f,
    @location(6) @interpolate(flat) y_axis: vec4f,
    @location(7) @interpolate(flat) z_axis: vec4f,
#endif
#ifdef MOTION
    @location(8) moved: vec3f,
#endif
#ifdef PICK
    @location(8) @interpolate(flat) guid: vec2u,
#endif
}

// Right, up and towards the viewer, as the baker has them.
fn axes_of(toward: vec3f) -> mat3x3f {
    let right = normalize(vec3f(1e-9 - toward.y, toward.x, 0.0));
    return mat3x3f(right, cross(toward, right), toward);
}

// How far the model reaches along each of those.
fn reach_of(toward: vec3f) -> vec3f {
    let slope = vec2f(length(toward.xy), abs(toward.z));
    let size = vec2f(material.imposter_half_height_m, material.imposter_radius_m);
    return vec3f(size.y, dot(size, slope), dot(size, slope.yx));
}

@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) instance_index: u32) -> Varyings {
    let instance = fetch_instance(merged_word(instance_index));
    let row = material_row(instance_index);
    material = materials[row];
    let center = instance.position + instance.matrix * material.imposter_center;
    let normals = normal_matrix(instance);
    let toward = normalize(to_viewer(center) * normals + 1e-20);
    let axes = axes_of(toward);
    let reach = reach_of(toward);
    let corner = signs((in.position - material.imposter_center).xz) * reach.xy;

    var out: Varyings;
    out.point = axes[0] * corner.x + axes[1] * corner.y;
    // The whole card leans as the middle of the crown does. Leaves tremble by less than a pixel from here.
    let crown = vec3f(0.0, 0.0, material.sway.x * 0.6);
    let sway = vec3f(material.sway.xy, 0.0);
    let bend = (material.imposter_center.z + out.point.z) / max(crown.z, 1e-6);
    let swayed = wind_offset(instance, crown, sway, view.time_s) * bend;
    out.position = center + instance.matrix * out.point + swayed;
    out.clip = project(out.position);
    out.step = instance.matrix * toward;
    out.fade = instance.fade;
    out.row = row;

    let middle = project(center);
    let up = instance.matrix * axes[1] * reach.y;
    let top = project(center + up);
    var height_px = length((top.xy / top.w - middle.xy / middle.w) * view.size_px);
#ifdef SHADOW
    // No sharper than the camera has streamed, or the shadow would depend on what other views have loaded.
    height_px = min(height_px, 4.0 * length(up) / pixel_m(length(center)));
#endif
    // Below eight texels, neighbouring pictures would bleed into each other.
    out.toward = vec4f(toward, log2(max(height_px * 1.4, 8.0) * material.imposter_frames) - view.mip_bias);
#ifndef SHADOW
    let tint = color_variation(instance.guid, material.color_variation);
    out.x_axis = vec4f(normals[0], tint.r);
    out.y_axis = vec4f(normals[1], tint.g);
    out.z_axis = vec4f(normals[2], tint.b);
#endif
#ifdef MOTION
    out.moved = swayed - wind_offset(instance, crown, sway, view.previous_time_s) * bend;
#endif
#ifdef PICK
    out.guid = instance.guid;
#endif
    return out;
}

// The column and row of one of the three pictures around a direction: the nearer, the likelier.
fn choose_frame(toward: vec3f, chance: f32) -> vec2f {
    let level = toward.xy / (abs(toward.x) + abs(toward.y) + max(toward.z, 0.0) + 1e-9);
    let last = material.imposter_frames - 1.0;
    let at = saturate(vec2f(level.x + level.y, level.x - level.y) * 0.5 + 0.5) * last;
    let cell = min(floor(at), vec2f(last - 1.0));
    let within = at - cell;
    var weights = vec3f(1.0 - max(within.x, within.y), abs(within.x - within.y), min(within.x, within.y));
    weights = weights * weights * weights;
    let pick = chance * (weights.x + weights.y + weights.z);
    let side = select(vec2f(0.0, 1.0), vec2f(1.0, 0.0), within.x > within.y);
    return cell + select(select(vec2f(1.0), side, pick < weights.x + weights.y), vec2f(0.0), pick < weights.x);
}

fn frame_direction(frame: vec2f) -> vec3f {
    let square = frame / (material.imposter_frames - 1.0) * 2.0 - 1.0;
    let level = vec2f(square.x + square.y, square.x - square.y) * 0.5;
    return normalize(vec3f(level, 1.0 - abs(level.x) - abs(level.y)));
}

fn atlas_uv(frame: vec2f, in_frame: vec2f) -> vec2f {
    return (frame + clamp(in_frame * vec2f(0.5, -0.5) + 0.5, vec2f(0.01), vec2f(0.99))) / material.imposter_frames;
}

// The atlases stream apart, so they may differ in size.
fn mip_of(atlas: texture_2d_array<f32>, wanted: f32) -> f32 {
    return clamp(log2(f32(textureDimensions(atlas).x)) - wanted, 0.0, f32(textureNumLevels(atlas) - 1u));
}

// Coverage and nearness, from -1 to 1.
fn shape_at(uv: vec2f, mip: f32) -> vec2f {
    return textureSampleLevel(metallic_roughness_maps, metallic_roughness_sampler, uv, map_layer(material.maps[1]), mip).xy * 2.0 - 1.0;
}

// Unfiltered: the mean of several leaves' normals faces the viewer, and would catch too much light.
fn normal_at(uv: vec2f, wanted: f32) -> vec3f {
    let mip = u32(mip_of(normal_maps, wanted) + 0.5);
    let texel = vec2u(uv * vec2f(textureDimensions(normal_maps, mip)));
    return from_octahedron(textureLoad(normal_maps, texel, map_layer(material.maps[2]), mip).xy * 2.0 - 1.0);
}

@fragment
fn fragment(in: Varyings) -> Output {
    material = materials[in.row];
#ifdef SHADOW
    // It lies a little deeper, or its coarse depth would shade it with itself. Leaves do shade each other.
    // However sharp the shadow map is, a twig with its leaves is some centimetres deep.
    let twig_m = min(0.1, 0.03 * material.imposter_radius_m);
    let sunk = select(0.12, 0.01, material.translucency > 0.0) * material.imposter_radius_m
        + max(length(dpdx(in.point)), twig_m);
#endif
    // The atlas holds only views from above. From below, the view from the opposite direction has the same outline, and its
    // depth is mirrored about the card. Just under the horizon the two are dithered.
    let from_below = in.toward.z < -0.05 - 0.15 * pixel_noise(in.clip.xy + 17.0);
    let toward = select(in.toward.xyz, -in.toward.xyz, from_below);
    let frame = choose_frame(toward, pixel_noise(in.clip.yx));
    let taken_from = frame_direction(frame);
    let axes = axes_of(taken_from);
    // The ray in the picture's own box, which goes from -1 to 1 each way.
    let scale = 1.0 / reach_of(taken_from);
    let start = in.point * axes * scale;
    var ray = toward * axes * scale;
    ray.z = max(ray.z, 0.3 * scale.z);
    let slant = ray.xy / ray.z;
    let middle = start.xy - slant * start.z;

    let shape_mip = mip_of(metallic_roughness_maps, in.toward.w);
    var guess = shape_at(atlas_uv(frame, middle), shape_mip + 1.0).y;
    // What stands well before the middle lies elsewhere in the picture. On a small card that is under a pixel away.
    if in.toward.w > log2(32.0 * material.imposter_frames) {
        let front = shape_at(atlas_uv(frame, middle + slant * 0.6), shape_mip + 1.0);
        guess = select(guess, front.y, front.x > 0.0 && front.y > 0.3);
    }
    let in_frame = middle + slant * guess;
    let uv = atlas_uv(frame, in_frame);
    let shape = shape_at(uv, shape_mip);
    if shape.x < 0.0 || max(abs(in_frame.x), abs(in_frame.y)) > 1.0 || !fade_keeps(in.fade, in.clip.xy) {
        discard;
    }
#ifdef SHADOW
    let along = (shape.y - start.z) / ray.z - sunk;
    return write_surface(plain_surface(vec3f(0.0), taken_from), in.position + in.step * along, vec3f(0.0), vec2u(0u));
#else
    let color = textureSampleLevel(base_color_maps, base_color_sampler, uv, map_layer(material.maps[0]), mip_of(base_color_maps, in.toward.w));
    let position = in.position + in.step * ((shape.y - start.z) / ray.z);
    var baked = normal_at(uv, in.toward.w);
    if from_below {
        // A leaf shows its other side, and a solid the mirror image of its far side.
        baked *= select(vec3f(1.0, 1.0, -1.0), vec3f(-1.0), color.a > 0.5);
    }
    let normal = normalize(mat3x3f(in.x_axis.xyz, in.y_axis.xyz, in.z_axis.xyz) * (axes * baked) + 1e-12);
    var surface = plain_surface(color.rgb * vec3f(in.x_axis.w, in.y_axis.w, in.z_axis.w), normal);
    surface.roughness = material.roughness;
    surface.translucency = material.translucency * color.a;
    surface.unlit = (material.flags & MATERIAL_UNLIT) != 0u;
    var moved = vec3f(0.0);
    var guid = vec2u(0u);
#ifdef MOTION
    moved = in.moved;
#endif
#ifdef PICK
    guid = in.guid;
#endif
    return write_surface(surface, position, moved, guid);
#endif
}
