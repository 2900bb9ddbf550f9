// Patches of ground. Where the forest's trees have thinned out, the ground is shaded as the canopy that is missing.

enable draw_index;

#variants OPAQUE | MOTION | PICK | SHADOW | TINT

#include "instance.wgsl"
#include "mesh_vertex.wgsl"
#include "gbuffer.wgsl"
#include "foliage.wgsl"
#include "ground.wgsl"

const PATCH_WORDS = 20u;
const TILE_QUADS = 128.0;

struct Varyings {
    @builtin(position) clip: vec4f,
#ifndef SHADOW
    @location(0) position: vec3f,
    @location(1) texel: vec2f,
    // The eye's place modulo the two periods.
    @location(2) @interpolate(flat) anchors: vec4f,
    // Where forests start to thin, and where no trees can be counted on.
    @location(3) @interpolate(flat) forest_m: vec2f,
#endif
}

fn words2(at: u32) -> vec2f {
    return vec2f(word_f32(at), word_f32(at + 1u));
}

fn height_at(texel: vec2f) -> f32 {
    return textureLoad(heights, vec2i(clamp(texel, vec2f(0.0), vec2f(TILE_QUADS))), 0).r;
}

@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) instance: u32, @builtin(draw_index) draw: u32) -> Varyings {
    let at = record_start(draw, instance, PATCH_WORDS);
    let origin = vec3f(words2(at), word_f32(at + 2u));
    let quad_m = word_f32(at + 3u);
    let first_texel = words2(at + 4u);
    let stride = word_f32(at + 6u);
    let morph = word_f32(at + 7u);
    let quads = min(in.position.xy, words2(at + 8u));
    let skirt_m = word_f32(at + 10u);

    // The parent has only the even vertices. Each other one lies halfway along one of its edges or diagonals.
    let texel = first_texel + in.position.xy * stride;
    let odd = fract(in.position.xy * 0.5) * 2.0 * stride;
    let parent = (height_at(texel - odd) + height_at(texel + odd)) * 0.5;
    let height = select(0.0, mix(parent, height_at(texel), morph), ground.has_heights != 0u);
    let position = origin + vec3f(quads * quad_m, height - in.position.z * skirt_m);

    var out: Varyings;
    out.clip = project(position);
#ifndef SHADOW
    out.position = position;
    out.texel = first_texel + quads * stride;
    let anchors = vec4f(words2(at + 12u), words2(at + 14u)) - origin.xyxy;
    out.anchors = anchors - floor(anchors / vec4f(1e3, 1e3, 1e5, 1e5)) * vec4f(1e3, 1e3, 1e5, 1e5);
    out.forest_m = vec2f(word_f32(at + 11u), word_f32(at + 16u));
#endif
    return out;
}

#ifndef SHADOW
// The outermost texels of a tile's pictures are centred on its edges.
fn tile_uv(texel: vec2f, edge_px: u32) -> vec2f {
    return (texel / TILE_QUADS * f32(edge_px - 1u) + 0.5) / f32(edge_px);
}

// The share of the forest's trees that are not drawn at a distance.
fn thinned_out(distance_m: f32, forest_m: vec2f) -> f32 {
    let kept = saturate((square(min(forest_m.x / distance_m, 2.0)) - 0.0625) / 0.9375);
    return 1.0 - kept * ease(forest_m.y * 1.3 + 1.0, forest_m.y, distance_m);
}

// Leaves that are seen edge on mirror the sky, which one surface that faces the viewer would not.
const LEAF_SHEEN = vec3f(0.0, 0.012, 0.014);

// Puts the crowns that are not drawn over the ground. They are scattered at random, so the chance of seeing past them
// falls exponentially with the area of them that lies along the ray.
fn add_canopy(bare: Surface, spot: Spot, canopy: vec4f, position: vec3f, forest_m: vec2f) -> Surface {
    let to_eye = -normalize(position);
    let area = abs(to_eye.z) + ground.tree_side_ratio * (1.0 - to_eye.z * to_eye.z);
    let path = spot.normal.z / max(dot(spot.normal, to_eye), 0.06);
    let gone = thinned_out(length(position), forest_m);
    let depth = square(canopy.a) * ground.max_canopy_depth;
    let crowns = noise_at(spot, spot.far, 0.0025);
    let cover = 1.0 - exp(-depth * gone * area * path * (1.0 + 0.6 * crowns.x));

    // Crowns keep the sky off the forest floor. They keep the sun off too, and those that cast no shadow do it here.
    var surface = bare;
    surface.occlusion *= 1.0 - 0.55 * spot.forest * (1.0 - cover);
    if view.shadow_end_m > 0.0 {
        let beyond = beyond_shadow_maps(position);
        let sun_path = min(ground.tree_side_ratio / max(view.to_sun.z, 0.1), 6.0);
        // The trees that are left shade the ground more than they would crowns, so only the rest is added. Beyond the maps,
        // lighting shades all leaves alike.
        let on_leaves = mix(1.0, sunlit_leaves(to_eye), square(square(gone)) * (1.0 - beyond));
        surface.sun_visibility = mix(exp(-depth * max(gone, beyond) * sun_path), on_leaves, cover);
    }
    let mottling = 0.9 + 0.9 * crowns.w + 0.3 * spot.middling.x + 0.3 * spot.broad.w;
    surface.albedo = mix(bare.albedo, canopy.rgb * mottling + LEAF_SHEEN, cover);
    // The leaves that are seen face every way, but mostly the viewer and the sky.
    let leaves = normalize(to_eye * 0.55 + spot.normal * 0.75 + crowns.yzx * 0.6);
    surface.normal = normalize(mix(bare.normal, leaves, cover));
    surface.translucency = 0.4 * cover;
    return surface;
}

@fragment
fn fragment(in: Varyings) -> Output {
    let uv = tile_uv(in.texel, u32(TILE_QUADS) + 1u);
    let shape = select(vec4f(0.5, 0.5, 1.0, 0.0), textureSampleLevel(surface_map, clamping, uv, 0.0), ground.has_heights != 0u);
    let canopy = textureSampleLevel(canopy_map, clamping, uv, 0.0) * f32(ground.has_canopy);
    let picture_uv = tile_uv(in.texel, textureDimensions(imagery).x);
    let picture_steps = mat2x2f(dpdx(picture_uv), dpdy(picture_uv));

    var spot: Spot;
    spot.near = in.position + vec3f(in.anchors.xy, view.eye_height_m);
    spot.far = in.position.xy + in.anchors.zw;
    spot.across = dpdx(in.position) * exp2(view.mip_bias);
    spot.down = dpdy(in.position) * exp2(view.mip_bias);
    // A byte cannot hold one half, so the steps on both sides of it count as level.
    let lean = sign(shape.xy - 0.5) * max(abs(shape.xy * 2.0 - 1.0) - 1.0 / 255.0, vec2f(0.0));
    spot.normal = normalize(vec3f(lean, sqrt(max(1.0 - dot(lean, lean), 0.01))));
    spot.rockiness = shape.a;
    spot.forest = 1.0 - exp(-square(canopy.a) * ground.max_canopy_depth * 2.0);
    spot.broad = noise_at(spot, spot.far, 0.00037);
    spot.middling = noise_at(spot, spot.far.yx + spot.broad.xy * 30.0, 0.0047);
    spot.fine = noise_at(spot, spot.near.xy + spot.middling.xy * 3.0, 0.061);

    let bare = bare_ground(spot);
    var surface = plain_surface(bare.layer.color, normalize(spot.normal + bare.layer.tilt));
    surface.roughness = bare.roughness;
    surface.occlusion = shape.b;
    if ground.has_imagery != 0u {
        let picture = textureSampleGrad(imagery, clamping, picture_uv, picture_steps[0], picture_steps[1]);
        surface.albedo = mix(surface.albedo, picture.rgb, picture.a);
        surface.normal = normalize(mix(surface.normal, spot.normal, picture.a * 0.6));
    }
    if canopy.a > 0.0 {
        surface = add_canopy(surface, spot, canopy, in.position, in.forest_m);
    }
    return write_surface(surface, in.position, vec3f(0.0), vec2u(0u));
}
#endif
