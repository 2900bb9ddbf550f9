// Far forest, as a volume over the ground.
//
// Trees stand at random, so the chance that a ray passes them all falls exponentially with the area of crowns along it.
// Each pixel draws the optical depth at which its ray is to end, and marches until it has gathered that much. There it
// shows a point that was really seen at that height on such trees, so it is lit as they are.
//
// The triangles only say where rays start: they are the ground's, lifted over the trees, with walls around the patch.
// A shadow map has too many texels to march. There the triangles are a sheet through the crowns, and one point of the
// maps stands for the whole ray.

#variants OPAQUE | MOTION | PICK | SHADOW | TINT

#define WRITES_DEPTH
#include "canopy_crowns.wgsl"
#include "mesh_vertex.wgsl"
#include "gbuffer.wgsl"

// As a share of the height of the tallest tree there.
const SHEET_HEIGHT = 0.55;
// A solid crown does not shade the side of it that faces the sun, though loose leaves shade each other. So in a shadow
// map a crown lies deeper, by up to this share of that height.
const SHADOW_SUNK = 0.22;

// From 0 where the shadow maps are as an ordinary lens has them, to 1 under a lens so long that they show single crowns.
// Coarse maps leave most leaves of true trees in the sun, by their bias alone, and the canopy is to look as those do.
fn in_fine_maps(position: vec3f) -> f32 {
    return smoothstep(5.0, 12.0, view.shadow_end_m / max(length(position), 1.0));
}

@vertex
fn vertex(in: MeshVertex, @builtin(instance_index) instance: u32) -> Varyings {
    let at = merged_record(instance, PATCH_WORDS);
    let own = read_patch(at);
    let limit = min(word_vec2(at + PATCH_LIMIT), vec2f(PATCH_QUADS));
    let canopy_m = word_vec2(at + PATCH_CANOPY_M);
    let texel = own.first_texel + in.position.xy * own.stride;
    let height = vertex_height(texel, to_parent_vertices(in.position.xy, own.stride), own.morph);
    let ground = own.origin + vec3f(min(in.position.xy, limit) * own.quad_m, height);

    let crown = textureLoad(crowns, tile_texel(texel), 0);
#ifdef SHADOW
    let lift_m = crown.g * canopy.tallest_m * SHEET_HEIGHT;
#else
    // The triangles stay down around the camera, so that it is outside them.
    let is_around_eye = view.is_parallel == 0u && length(ground) < max(canopy_m.x - 2.0 * own.quad_m, 1.5 * own.quad_m);
    let lift_m = select(0.0, canopy.top_m, crown.a * 255.0 < own.stride + 0.5 && !is_around_eye && in.position.z < 0.5);
#endif

    var out: Varyings;
    out.position = vec4f(ground + vec3f(0.0, 0.0, lift_m), lift_m);
    out.clip = project(bend_to_curve(out.position.xyz));
    out.origin = vec4f(own.origin, own.quad_m / own.stride);
    out.grid = vec4f(own.first_texel, own.stride, own.morph);
    out.size_and_anchor = vec4f(limit * own.quad_m, word_vec2(at + PATCH_NOISE_ANCHOR) - own.origin.xy);
    out.forest_m = forest_distances_m(at);
    out.canopy_m = canopy_m;
    return out;
}

#ifdef SHADOW
@fragment
fn fragment(in: Varyings) -> Output {
    let position = in.position.xyz;
    let normal = cross(dpdx(position), dpdy(position));
    let share = canopy_share(in, position);
    if share <= 0.0 {
        discard;
    }
    let cell = bitcast<vec2u>(vec2i(floor((position.xy + in.size_and_anchor.zw) / (canopy.tallest_m * CROWN_WIDTH))));
    let chance = random4(cell.x + hash(cell.y));
    let texel = texel_under(in, position);
    let crown = textureLoad(crowns, tile_texel(texel + chance.xy), 0);
    if crown.r == 0.0 {
        discard;
    }
    // The metres of ray to each metre of height above the ground.
    let slant = min(abs(normal.z / dot(normal, view.forward)), 8.0);
    let per_m2 = square(crown.r) * canopy.peak_per_m2 * trees_left(texel) * share;
    let passed_m2 = depth_passed(chance.z) / max(per_m2 * slant, 1e-12);
    let row = profile_row(crown, view.forward.z, chance.w);
    var column = HEIGHT_BANDS * BAND_POINTS / 2u;
    if passed_m2 >= crown_m2(row) {
        discard;
    }
    for (var step = column / 2u; step >= BAND_POINTS / 4u; step /= 2u) {
        column = select(column + step, column - step, profile_number(column, row) > passed_m2);
    }
    let top_m = crown.g * canopy.tallest_m;
    let height = 1.0 - f32(column) / f32(HEIGHT_BANDS * BAND_POINTS);
    // Among trees that are still drawn it lies deeper yet, since real neighbours keep their distance from those.
    // So it does with the sun at the camera's back, where the leaves that are seen are the very ones that are lit.
    let hot_spot = 0.8 * saturate(-dot(normalize(position + 1e-9), view.to_sun)) * (1.0 - in_fine_maps(position));
    // And where crowns are narrower than the trees are apart, light crosses a gap before it meets the next.
    let gap = clamp(0.75 - sqrt(crown_m2(row) * per_m2 / share) * 0.6, -0.2, 0.4);
    let sunk = (3.0 - 2.0 * share) * max(solidity(row), min(0.45 + hot_spot, 1.0)) + 1.5 * gap * (1.0 - solidity(row));
    let sunk_m = top_m * SHADOW_SUNK * sunk * saturate(height * 3.0);
    let along_m = (in.position.w - height * top_m) * slant + sunk_m;
    return write_surface(plain_surface(vec3f(0.0), -view.forward), bend_to_curve(position) + view.forward * along_m, vec3f(0.0), vec2u(0u));
}
#else
@fragment @early_depth_test(less_equal)
fn fragment(in: Varyings) -> Output {
    if in.position.w <= 0.0 {
        discard;
    }
    let toward = flat_direction(in.position.xyz, to_viewer(bend_to_curve(in.position.xyz)));
    var crown = crown_at(in, toward);
    let hit = march(in, -toward, luck_of(in, crown), crown.seed);
    if hit.distance_m < 0.0 {
        discard;
    }
    crown.blur = max(crown.blur, f32(hit.is_thin));
    let position = in.position.xyz - toward * hit.distance_m;
    let in_maps = f32(view.shadow_end_m > 0.0) - beyond_shadow_maps(position);
    var surface = surface_at(hit, crown, toward, in.clip.xy, in_maps);
    let facing = dot(view.to_sun, toward);
    // With the sun at the viewer's back, the gaps that show leaves also light them. Pixels and shadow maps draw their
    // crowns apart from each other, and so lack that hot spot.
    let hot_spot = saturate(2.5 - 2.5 * solidity(hit.row)) * in_maps * min(abs(toward.z), 0.5) * (0.38 * facing - 0.05);
    // Fitted to woods of meshes: from the side and against the sun, it is the shaded rim of a wood that is seen, and from above
    // its sunlit tops, which are the darker the more the crowns overlap.
    let from_above = min(2.0 * abs(toward.z), 1.0);
    let crowding = min(trees_per_m2(texel_under(in, position)) * crown_m2(hit.row), 1.2) - 0.6;
    let looseness = 1.0 - solidity(hit.row) * in_maps;
    let on_tops = (0.07 - 0.05 * facing - 0.11 * crowding) * looseness - (0.07 + 0.05 * looseness) * in_fine_maps(position);
    let aspect = 1.0 + mix(0.42 * min(facing, 0.0), on_tops, from_above);
    let relief = relief_at(in, crown, position) * (aspect + hot_spot);
    // Sun visibility is stored up to 1.
    surface.albedo *= max(surface.sun_visibility * relief, 1.0);
    surface.sun_visibility *= relief;
    surface.occlusion = saturate(surface.occlusion * (0.6 + 0.4 * relief));
    // Where a long lens has the light cache, real trees would be in it and hide the sky from each other.
    surface.occlusion *= 1.0 - 0.4 * view.cache_share * cache_cover(position, view.cache_spacings_m.x);
    var out = with_class(write_surface(surface, bend_to_curve(position), vec3f(0.0), vec2u(0u)), CLASS_TREE);
    out.depth = min(out.depth, in.clip.z);
    return out;
}
#endif
