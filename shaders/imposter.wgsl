// A tree as a card that faces its viewer, showing the baked picture that was taken from most nearly that way.
//
// The three nearest pictures are blended by dithering, which takes a third of the samples that mixing them would. Each
// pixel follows its own ray into the picture by the depth stored there, so that the three agree.
//
// A forest covers each pixel with many cards, so the fragment stage is kept lean: it reads no table, and filters only
// coverage, within one mip.

#variants OPAQUE | MOTION | PICK | SHADOW | TINT | VOXEL

#ifdef VOXEL
#include "voxels.wgsl"
#else
#define WRITES_DEPTH
#endif
#include "material_table.wgsl"
#include "mesh_vertex.wgsl"
#include "wind.wgsl"
#include "gbuffer.wgsl"

// Just behind the near plane.
const NEAREST_DEPTH = 0.9999;
// The leaves that a ray meets inside a crown.
const LEAVES_PER_M = 0.6;

struct Varyings {
    @builtin(position) clip: vec4f,
    // On the card, from the model's centre, in its space.
    @location(0) point: vec3f,
    @location(1) position: vec3f,
    // Towards the viewer in the model's space, and the card's height in the texels that it calls for.
    @location(2) @interpolate(flat) toward: vec4f,
    // The same step in the world, and the frames along the atlas's edge.
    @location(3) @interpolate(flat) step: vec4f,
    // The half height and the radius of the model, its translucency, and its roughness.
    @location(4) @interpolate(flat) model: vec4f,
    // In bytes: the layers of the colour, shape and normal atlases, and the fade. Then their mips, and the next
    // coarser mip of the shape. Then the material's flags.
    @location(9) @interpolate(flat) tags: vec3u,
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
    // The GUID and the class.
    @location(8) @interpolate(flat) identity: vec3u,
#endif
}

// How far a model of this half height and radius reaches along each of those.
fn reach_of(toward: vec3f, size: vec2f) -> vec3f {
    let slope = vec2f(length(toward.xy), abs(toward.z));
    return vec3f(size.y, dot(size, slope), dot(size, slope.yx));
}

// The mip that is nearest to a width of 2^wanted. The atlases stream apart, so they may differ in size.
fn mip_of(atlas: texture_2d_array<f32>, wanted: f32) -> u32 {
    return u32(clamp(log2(f32(textureDimensions(atlas).x)) - wanted + 0.5, 0.0, f32(textureNumLevels(atlas) - 1u)));
}

@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) instance_index: u32) -> Varyings {
    let instance = fetch_instance(merged_word(instance_index));
    let material = &materials[material_row(instance_index)].material;
    let size = vec2f(material.imposter_half_height_m, material.imposter_radius_m);
    let center = bend_to_curve(instance.position + instance.matrix * material.imposter_center);
    let normals = normal_matrix(instance);
    let toward = normalize(to_viewer(center) * normals + 1e-20);
    let axes = axes_of(toward);
    let reach = reach_of(toward, size);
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
    out.step = vec4f(instance.matrix * toward, material.imposter_frames);
    out.model = vec4f(size, material.translucency, material.roughness);

    // The card has the depth of the model's front, so that pixels only move back from it and early depth tests hold.
    // The pictures' own directions differ from the viewer's by a few degrees, which the second term allows for.
    let front = project(out.position + out.step.xyz * (reach.z + 0.25 * max(reach.x, reach.y)));
    let front_depth = select(NEAREST_DEPTH, min(front.z / front.w, NEAREST_DEPTH), front.w > 0.0);
    out.clip.z = max(out.clip.z, front_depth * out.clip.w);

    let middle = project(center);
    let up = instance.matrix * axes[1] * reach.y;
    let top = project(center + up);
    var height_px = length((top.xy / top.w - middle.xy / middle.w) * view.size_px);
#ifdef SHADOW | VOXEL
    // No sharper than the camera has streamed, or the shadow would depend on what other views have loaded.
    height_px = min(height_px, 4.0 * length(up) / pixel_m(length(center)));
#endif
    // Below eight texels, neighbouring pictures would bleed into each other.
    let frame_px = max(height_px * 1.4, 8.0) * exp2(-view.mip_bias);
    out.toward = vec4f(toward, frame_px);
    let wanted = log2(frame_px * material.imposter_frames);
    let layers = vec3u(map_layer(material.maps[0]), map_layer(material.maps[1]), map_layer(material.maps[2]));
    var mips = vec4u(0u, mip_of(metallic_roughness_maps, wanted), 0u, mip_of(metallic_roughness_maps, wanted - 1.0));
#ifndef SHADOW
    mips.x = mip_of(base_color_maps, wanted);
    mips.z = mip_of(normal_maps, wanted);
#endif
    out.tags = vec3u(pack_bytes(vec4u(layers, instance.fade)), pack_bytes(mips), material.flags);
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
    out.identity = vec3u(instance.guid, material.flags >> MATERIAL_CLASS);
#endif
    return out;
}

// The column and row of one of the three pictures around a direction: the nearer, the likelier.
fn choose_frame(toward: vec3f, frames: f32, chance: f32) -> vec2f {
    let level = toward.xy / (abs(toward.x) + abs(toward.y) + max(toward.z, 0.0) + 1e-9);
    let last = frames - 1.0;
    let at = saturate(vec2f(level.x + level.y, level.x - level.y) * 0.5 + 0.5) * last;
    let cell = min(floor(at), vec2f(last - 1.0));
    let within = at - cell;
    var weights = vec3f(1.0 - max(within.x, within.y), abs(within.x - within.y), min(within.x, within.y));
    weights = weights * weights * weights;
    let pick = chance * (weights.x + weights.y + weights.z);
    let side = select(vec2f(0.0, 1.0), vec2f(1.0, 0.0), within.x > within.y);
    return cell + select(select(vec2f(1.0), side, pick < weights.x + weights.y), vec2f(0.0), pick < weights.x);
}

fn frame_direction(frame: vec2f, frames: f32) -> vec3f {
    let square = frame / (frames - 1.0) * 2.0 - 1.0;
    let level = vec2f(square.x + square.y, square.x - square.y) * 0.5;
    return normalize(vec3f(level, 1.0 - abs(level.x) - abs(level.y)));
}

fn atlas_uv(frame: vec2f, frames: f32, in_frame: vec2f) -> vec2f {
    return (frame + clamp(in_frame * vec2f(0.5, -0.5) + 0.5, vec2f(0.01), vec2f(0.99))) / frames;
}

// The texel at a point, or one beside it: `aside` is in texels.
fn texel_near(atlas: texture_2d_array<f32>, layer: u32, mip: u32, uv: vec2f, aside: vec2f) -> vec4f {
    let size = vec2f(max(textureDimensions(atlas) >> vec2u(mip), vec2u(1u)));
    return textureLoad(atlas, vec2u(clamp(uv * size + aside, vec2f(0.0), size - 1.0)), layer, mip);
}

// The red and green of the texel at a point, from -1 to 1.
fn texel_at(atlas: texture_2d_array<f32>, layer: u32, uv: vec2f, mip: u32) -> vec2f {
    return texel_near(atlas, layer, mip, uv, vec2f(0.0)).xy * 2.0 - 1.0;
}

#ifndef VOXEL
// `write_surface`, no nearer than the card.
fn write_behind(in: Varyings, surface: Surface, along: f32, moved: vec3f, guid: vec2u) -> Output {
    var out = write_surface(surface, in.position + in.step.xyz * along, moved, guid);
    out.depth = min(out.depth, in.clip.z);
    return out;
}
#endif

#ifdef VOXEL
@fragment
fn fragment(in: Varyings) {
#else
@fragment @early_depth_test(less_equal)
fn fragment(in: Varyings) -> Output {
#endif
    let frames = in.step.w;
    let size = in.model.xy;
    let translucency = in.model.z;
    let tags = unpack_bytes(in.tags.x);
    let mips = unpack_bytes(in.tags.y);
#ifdef SHADOW
    // It lies a little deeper, or its coarse depth would shade it with itself. Leaves do shade each other.
    // However sharp the shadow map is, a twig with its leaves is some centimetres deep.
    let twig_m = min(0.1, 0.03 * size.y);
    // A small card shows the mean depth of all in a pixel, which is behind what faces the sun.
    let pixel = pixel_m(length(in.position)) / length(in.step.xyz);
    let blur = 0.65 * max(pixel - select(0.05, 0.031, translucency > 0.0) * size.y, 0.0);
    let sunk = select(0.135, 0.01, translucency > 0.0) * size.y + max(length(dpdx(in.point)), twig_m) + blur;
#endif
    // The atlas holds only views from above. From below, the view from the opposite direction has the same outline, and its
    // depth is mirrored about the card. Just under the horizon the two are dithered.
    let from_below = in.toward.z < -0.05 - 0.15 * pixel_noise(in.clip.xy + 17.0);
    let toward = select(in.toward.xyz, -in.toward.xyz, from_below);
    let frame = choose_frame(toward, frames, pixel_noise(in.clip.yx));
    let taken_from = frame_direction(frame, frames);
    let axes = axes_of(taken_from);
    // The ray in the picture's own box, which goes from -1 to 1 each way.
    let scale = 1.0 / reach_of(taken_from, size);
    let start = in.point * axes * scale;
    var ray = toward * axes * scale;
    ray.z = max(ray.z, 0.3 * scale.z);
    let slant = ray.xy / ray.z;
    let middle = start.xy - slant * start.z;

    // The shape atlas holds coverage and nearness.
    // What stands well before the middle lies elsewhere in the picture, so a large card looks there first. On a small
    // card that is under a pixel away.
    var guess = 0.0;
    var is_front = in.toward.w > 32.0;
    loop {
        let at = middle + slant * select(0.0, 0.6, is_front);
        let found = texel_at(metallic_roughness_maps, tags.y, atlas_uv(frame, frames, at), mips.w);
        guess = found.y;
        if !is_front || (found.x > 0.0 && found.y > 0.3) {
            break;
        }
        is_front = false;
    }
    let in_frame = middle + slant * guess;
    let uv = atlas_uv(frame, frames, in_frame);
    let shape = textureSampleLevel(metallic_roughness_maps, metallic_roughness_sampler, uv, tags.y, f32(mips.y)).xy * 2.0 - 1.0;
    if shape.x < 0.0 || max(abs(in_frame.x), abs(in_frame.y)) > 1.0 || !fade_keeps(tags.w, in.clip.xy) {
        discard;
    }
    let along = (shape.y - start.z) / ray.z;
#ifdef SHADOW
    return write_behind(in, plain_surface(vec3f(0.0), taken_from), along - sunk, vec3f(0.0), vec2u(0u));
#else
    // Dithered between the four nearest texels, which samples and frames blend into a bilinear filter.
    let dither = fract(pixel_noise(in.clip.xy + 5.0) * vec2f(3.0, 7.0)) - 0.5;
    let color = texel_near(base_color_maps, tags.x, mips.x, uv, dither);
#ifdef VOXEL
    let albedo = color.rgb * vec3f(in.x_axis.w, in.y_axis.w, in.z_axis.w);
    // The atlas holds only the first leaf. The nearer that is, the denser the crown, and the more it hides behind it;
    // a deep crown hides more still. They lie around the middle of the crown, which from above is nearer than the tree's.
    let crown_middle = 0.33 * abs(toward.z) * size.x;
    let through_m = 2.0 * max(along - crown_middle, 0.0) * length(in.step.xyz);
    let by_nearness = 1.0 + f32(shape.y > 0.0) + f32(shape.y > 0.2) + f32(shape.y > 0.4);
    let leaves = clamp(floor(1.0 + LEAVES_PER_M * through_m), by_nearness, 8.0);
    for (var leaf = 0.0; leaf < leaves; leaf += 1.0) {
        let from_middle = 1.0 - 2.0 * leaf / max(leaves - 1.0, 1.0);
        let depth = depth_of(in.position + in.step.xyz * mix(min(crown_middle, along), along, from_middle));
        write_voxel(vec4f(in.clip.xy, depth, 1.0), vec3f(0.0, 0.0, 1.0), albedo, leaf_kinds(translucency * color.a));
    }
#else
    // Unfiltered: the mean of several leaves' normals faces the viewer, and would catch too much light.
    var baked = from_octahedron(texel_at(normal_maps, tags.z, uv, mips.z));
    if from_below {
        // A leaf shows its other side, and a solid the mirror image of its far side.
        baked *= select(vec3f(1.0, 1.0, -1.0), vec3f(-1.0), color.a > 0.5);
    }
    let normal = normalize(mat3x3f(in.x_axis.xyz, in.y_axis.xyz, in.z_axis.xyz) * (axes * baked) + 1e-12);
    var surface = plain_surface(color.rgb * vec3f(in.x_axis.w, in.y_axis.w, in.z_axis.w), normal);
    surface.roughness = in.model.w;
    surface.translucency = translucency * color.a;
    surface.unlit = (in.tags.z & MATERIAL_UNLIT) != 0u;
    var moved = vec3f(0.0);
    var identity = vec3u(0u);
#ifdef MOTION
    moved = in.moved;
#endif
#ifdef PICK
    identity = in.identity;
#endif
    return with_class(write_behind(in, surface, along, moved, identity.xy), identity.z);
#endif
#endif
}
