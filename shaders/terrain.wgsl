// Patches of ground. Trees that are too small even for the canopy are shaded into it.

#variants OPAQUE | MOTION | PICK | SHADOW | TINT | VOXEL

#include "patch.wgsl"
#include "mesh_vertex.wgsl"
#include "gbuffer.wgsl"
#include "foliage.wgsl"
#include "ground.wgsl"
#ifdef VOXEL
#include "voxels.wgsl"
#endif

struct Varyings {
    @builtin(position) clip: vec4f,
#ifndef SHADOW
    @location(0) position: vec3f,
    @location(1) texel: vec2f,
    // The eye's position modulo the two periods.
    @location(2) @interpolate(flat) anchors: vec4f,
    @location(3) @interpolate(flat) forest_m: vec2f,
    @location(4) @interpolate(flat) canopy_m: vec2f,
#endif
}

// How far a vertex sinks to stay under what lies on the ground. The inverse of `encode_sink`.
fn sink_at(texel: vec2f, channel: u32, clearance_m: f32) -> f32 {
    let byte = textureLoad(sinks, tile_texel(texel), 0)[channel] * 255.0;
    return select(0.0, (exp2((byte - 1.0) / 14.0) - 1.0) * 0.01 + clearance_m, byte > 0.5);
}

@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) instance: u32) -> Varyings {
    let at = merged_record(instance, PATCH_WORDS);
    let own = read_patch(at);
    let quads = min(in.position.xy, word_vec2(at + PATCH_LIMIT));
    let skirt_m = word_f32(at + PATCH_SKIRT_M);

    let texel = own.first_texel + in.position.xy * own.stride;
    let odd = to_parent_vertices(in.position.xy, own.stride);
    let height = select(0.0, vertex_height(texel, odd, own.morph), ground.has_heights != 0u);
    var position = own.origin + vec3f(quads * own.quad_m, height - in.position.z * skirt_m);
    if ground.has_sinks != 0u {
        // The quad under the camera stays where it is.
        let clearance_m = word_f32(at + PATCH_CLEARANCE_PX) * pixel_m(max(length(position) - 1.5 * own.quad_m, 0.0));
        let channel = u32(own.stride * 0.5);
        let parent = (sink_at(texel - odd, channel + 1u, clearance_m) + sink_at(texel + odd, channel + 1u, clearance_m)) * 0.5;
        // Ground that sank under the sea would be flooded.
        position.z -= min(mix(parent, sink_at(texel, channel, clearance_m), own.morph), 0.6 * max(height - ground.shore_m, 0.0));
    }

    var out: Varyings;
#ifdef SHADOW
    out.clip = project(bend_to_curve(position));
#else
    // The ground gives way by a fraction of a pixel, so that whatever lies flat on it is drawn whole.
    out.clip = project(bend_to_curve(position) - vec3f(0.0, 0.0, view.tie_bias * height_error_m(dot(position, view.forward))));
    out.position = position;
    out.texel = own.first_texel + quads * own.stride;
    let anchors = vec4f(word_vec2(at + PATCH_DETAIL_ANCHOR), word_vec2(at + PATCH_NOISE_ANCHOR)) - own.origin.xyxy;
    out.anchors = anchors - floor(anchors / vec4f(1e3, 1e3, 1e5, 1e5)) * vec4f(1e3, 1e3, 1e5, 1e5);
    out.forest_m = forest_distances_m(at);
    out.canopy_m = word_vec2(at + PATCH_CANOPY_M);
#endif
    return out;
}

#ifndef SHADOW
// The outermost texels of a tile's pictures are centred on its edges.
fn tile_uv(texel: vec2f, edge_px: u32) -> vec2f {
    return (texel / TILE_QUADS * f32(edge_px - 1u) + 0.5) / f32(edge_px);
}

// The forest's colour, and its optical depth from above.
fn forest_at(texel: vec2f) -> vec4f {
    let forest = textureSampleLevel(canopy_map, clamping, tile_uv(texel, u32(TILE_QUADS) + 1u), 0.0);
    var depth = square(forest.a) * ground.max_canopy_depth * f32(ground.has_canopy);
    if ground.has_clearings != 0u {
        depth *= dot(textureSampleLevel(clearings, clamping, texel / TILE_QUADS, 0.0), vec4f(0.25));
    }
    return vec4f(forest.rgb, depth);
}

// Leaves that are seen edge on mirror the sky, which one surface that faces the viewer would not.
const LEAF_SHEEN = vec3f(0.0, 0.012, 0.014);

// Puts the crowns that are not drawn over the ground. They are scattered at random, so the chance of seeing past them
// falls exponentially with the area of them that lies along the ray.
fn add_canopy(bare: Surface, point: GroundPoint, canopy: vec4f, in: Varyings) -> Surface {
    let position = in.position;
    let to_eye = to_viewer(position);
    let area = abs(to_eye.z) + ground.tree_side_ratio * (1.0 - to_eye.z * to_eye.z);
    let path = point.normal.z / max(dot(point.normal, to_eye), 0.06);
    let distance_m = thinning_distance_m(position);
    let gone = thinned_out(distance_m, in.forest_m) * (1.0 - in_canopy(distance_m, in.canopy_m));
    let depth = canopy.a;
    let crowns = noise_at(point, point.far, 0.0025);
    let cover = 1.0 - exp(-depth * gone * area * path * (1.0 + 0.6 * crowns.x));

    // Crowns keep the sky and the sun off the forest floor. Those that the light cache and the shadow maps lack do it here.
    var surface = bare;
    let uncached = 1.0 - view.cache_share * cache_cover(position, view.cache_spacings_m.x) * (1.0 - in_canopy(distance_m, in.canopy_m));
    surface.occlusion *= 1.0 - 0.55 * point.forest * (1.0 - cover) * uncached;
    if view.shadow_end_m > 0.0 {
        let beyond = beyond_shadow_maps(position);
        let sun_path = min(ground.tree_side_ratio / max(view.to_sun.z, 0.1), 6.0);
        // The trees that are left shade the ground more than they would crowns, so only the rest is added. Beyond the maps,
        // lighting shades all leaves alike.
        let on_leaves = mix(1.0, sunlit_leaves(to_eye), square(square(gone)) * (1.0 - beyond));
        surface.sun_visibility = mix(exp(-depth * max(gone, beyond) * sun_path), on_leaves, cover);
    }
    let mottling = 0.9 + 0.9 * crowns.w + 0.3 * point.middling.x + 0.3 * point.broad.w;
    surface.albedo = mix(bare.albedo, canopy.rgb * mottling + LEAF_SHEEN, cover);
    // The leaves that are seen face every way, but mostly the viewer and the sky.
    let leaves = normalize(to_eye * 0.55 + point.normal * 0.75 + crowns.yzx * 0.6);
    surface.normal = normalize(mix(bare.normal, leaves, cover));
    surface.translucency = 0.4 * cover;
    return surface;
}

// Land cover from a map, as a picture with straight alpha. Banks stay rock.
fn detailed_paint(paint: vec4f, point: GroundPoint) -> vec4f {
    let grain = noise_at(point, point.near.xy, 0.7);
    let shade = 1.0 + 0.22 * grain.x + 0.14 * point.fine.y + 0.14 * point.middling.z;
    return vec4f(paint.rgb * (shade / max(paint.a, 1e-3)), paint.a * (1.0 - 0.8 * point.rockiness));
}

fn ground_surface(in: Varyings) -> Surface {
    let uv = tile_uv(in.texel, u32(TILE_QUADS) + 1u);
    let shape = select(vec4f(0.5, 0.5, 1.0, 0.0), textureSampleLevel(surface_map, clamping, uv, 0.0), ground.has_heights != 0u);
    let canopy = forest_at(in.texel);
    let picture_uv = tile_uv(in.texel, textureDimensions(imagery).x);
    let picture_steps = mat2x2f(dpdx(picture_uv), dpdy(picture_uv));

    var point: GroundPoint;
    point.near = in.position + vec3f(in.anchors.xy, view.eye_height_m);
    point.far = in.position.xy + in.anchors.zw;
    point.across = dpdx(in.position) * exp2(view.mip_bias);
    point.down = dpdy(in.position) * exp2(view.mip_bias);
    // A byte cannot hold one half, so the steps on both sides of it count as level.
    let lean = sign(shape.xy - 0.5) * max(abs(shape.xy * 2.0 - 1.0) - 1.0 / 255.0, vec2f(0.0));
    point.normal = normalize(vec3f(lean, sqrt(max(1.0 - dot(lean, lean), 0.01))));
    point.rockiness = shape.a;
    point.forest = 1.0 - exp(-canopy.a * 2.0);
    point.broad = noise_at(point, point.far, 0.00037);
    point.middling = noise_at(point, point.far.yx + point.broad.xy * 30.0, 0.0047);
    point.fine = noise_at(point, point.near.xy + point.middling.xy * 3.0, 0.061);

    let bare = bare_ground(point);
    var surface = plain_surface(bare.layer.color, normalize(point.normal + bare.layer.tilt));
    surface.roughness = bare.roughness;
    surface.occlusion = mix(shape.b, 1.0, view.cache_share * cache_cover(in.position, view.cache_spacings_m.y));
    if ground.has_imagery != 0u {
        var picture = textureSampleGrad(imagery, clamping, picture_uv, picture_steps[0], picture_steps[1]);
        if ground.is_painted != 0u {
            picture = detailed_paint(picture, point);
        }
        surface.albedo = mix(surface.albedo, picture.rgb, picture.a);
        surface.normal = normalize(mix(surface.normal, point.normal, picture.a * 0.6));
    }
    if canopy.a > 0.0 {
        surface = add_canopy(surface, point, canopy, in);
    }
    return surface;
}

#ifdef VOXEL
@fragment
fn fragment(in: Varyings, @builtin(front_facing) front: bool) {
    let normal = voxel_normal(in.clip);
    write_voxel(in.clip, normal, ground_surface(in).albedo, solid_kinds(front, false));
}
#else
@fragment
fn fragment(in: Varyings) -> Output {
    let surface = ground_surface(in);
    // Crowns that are shaded into the ground are all that makes it translucent.
    let number = select(CLASS_GROUND, CLASS_TREE, surface.translucency > 0.2);
    return with_class(write_surface(surface, in.position, vec3f(0.0), vec2u(0u)), number);
}
#endif
#endif
