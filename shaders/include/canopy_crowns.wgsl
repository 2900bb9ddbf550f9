// How the far forest looks where a ray has met it.

#include "canopy_march.wgsl"
#include "foliage.wgsl"
#include "surface.wgsl"

// As in the trees' own materials.
const COLOR_VARIATION = 0.2;

// A patch of the picture that is about the size of a crown, and that stays with the ground. Its pixels share their luck,
// so the forest shows trees and not noise.
struct Crown {
    seed: u32,
    // Where the pixel lies in it, rightwards and upwards from 0 to 1.
    within: vec2f,
    // From 0 while it is some pixels wide, to 1 once it is under one.
    blur: f32,
}

fn crown_at(in: Varyings, toward: vec3f) -> Crown {
    // The direction is rounded, or the patches would slide as the camera moves.
    let rounded = normalize(round(toward * 6.0) + vec3f(0.0, 1e-4, 0.0));
    let right = normalize(vec3f(-rounded.y, rounded.x, 0.0));
    let anchored = vec3f(in.position.xy + in.size_and_anchor.zw, in.position.z - in.origin.z);
    let width_m = canopy.tallest_m * CROWN_WIDTH;
    var at = vec2f(dot(anchored, right), dot(anchored, cross(rounded, right)) / (2.0 - abs(rounded.z))) / width_m;
    // Columns that wind, each with its own start, so that no grid shows.
    at.x += 2.0 * lattice_noise(at * vec2f(0.35, 0.6), 0xffffu);
    let column = hash(bitcast<u32>(i32(floor(at.x))));
    at.y = at.y * (0.8 + 0.4 * random4(column).y) + random4(column).x;
    let blur = smoothstep(0.3, 0.9, pixel_m(length(in.position.xyz)) / width_m);
    return Crown(hash(column + bitcast<u32>(i32(floor(at.y)))), fract(at), blur);
}

// The chances, spread evenly from 0 to 1, that decide how deep a ray gets. The first is least in the middle of a crown, and
// the second is the pixel's own.
fn luck_of(in: Varyings, crown: Crown) -> vec2f {
    let pixel = in.clip.xy;
    let noise = pixel_noise(pixel.yx + 31.0);
    let parts = vec4f(random4(crown.seed).w, abs(crown.within.x * 2.0 - 1.0), crown.within.y, noise) - 0.5;
    // Their sum is about normal, and the logistic curve is about its distribution.
    let shaped = 1.0 / (1.0 + exp(-dot(parts, vec4f(4.2, 2.6, 2.0, 2.4))));
    // Evenly spread noise converges sooner. Each patch shifts it, since a ray may cross several.
    let corner = bitcast<vec2u>(vec2i(round((in.origin.xy + in.size_and_anchor.zw) / in.origin.w + 0.25)));
    let even = fract(vec2f(noise, pixel_noise(pixel + 47.0)) + random4(hash(corner.x) + corner.y).xy);
    return vec2f(select(shaped, even.x, random4(crown.seed).z < crown.blur), even.y);
}

// About how much of the sun a surface sends to the viewer, as `reflect_light` has it.
fn sun_response(normal: vec3f, translucency: f32, toward: vec3f) -> f32 {
    let cosine = dot(normal, view.to_sun);
    let behind = saturate(0.25 - cosine) * 0.7 + 0.6 * square(square(saturate(-dot(view.to_sun, toward))));
    return saturate(cosine) + 1.45 * translucency * behind;
}

// One surface that is lit as four points of the profile are on average: that which catches the most sun, dimmed.
fn surface_at(hit: Hit, crown: Crown, toward: vec3f, pixel: vec2f, in_maps: f32) -> Surface {
    let first = min(u32((1.0 - hit.height) * f32(HEIGHT_BANDS)), HEIGHT_BANDS - 1u) * BAND_POINTS;
    let axes = axes_of(toward);
    let noise = vec2f(pixel_noise(pixel), pixel_noise(pixel.yx + 11.0));
    let kind = random4(crown.seed + 1u).x;
    // Leaves on the far side from the sun lie in their own crown's shadow, which the maps lack. Bark has its normal for that.
    let own_shadow = (0.3 - 0.34 * min(abs(toward.z), 0.5)) * solidity(hit.row) * in_maps * saturate(0.5 - dot(view.to_sun, toward));
    var color = vec4f(0.0);
    var brightest = vec4f(toward, -1.0);
    // Of the sun's response, the sky's, and the roughness.
    var sums = vec3f(0.0);
    for (var index = 0u; index < 4u; index++) {
        let along = fract(kind + (f32(index) + noise.x) * 0.25 * mix(0.12, 1.0, crown.blur));
        let point = textureLoad(profiles, vec2u(first + u32(along * f32(BAND_POINTS)), hit.row + 1u), 0);
        color += vec4f(point.rgb * point.rgb, point.a) * 0.25;

        let spread = ((vec2f(vec2u(index & 1u, index >> 1u)) + noise) * 0.5 - 0.5) * mix(0.4, 1.0, crown.blur);
        // Mirrored at the crown's edges, which keeps all points equally likely.
        let at = vec2u((1.0 - abs(1.0 - abs(crown.within + spread))) * 7.999);
        let finish = textureLoad(profiles, vec2u(first + at.y * 8u + at.x, hit.row + 2u), 0);
        let normal = normalize(axes * (finish.xyz * 2.0 - 1.0));
        let response = sun_response(normal, point.a, toward);
        sums += vec3f(response * (1.0 - own_shadow * sign(point.a)), sky_response(normal), finish.a) * 0.25;
        brightest = select(brightest, vec4f(normal, response), response > brightest.w);
    }
    let variation = color_variation(vec2u(crown.seed, 0u), COLOR_VARIATION * (1.0 - 0.7 * crown.blur));
    var surface = plain_surface(color.rgb * variation, brightest.xyz);
    surface.translucency = color.a;
    surface.roughness = sums.z;
    surface.sun_visibility = sums.x / max(sun_response(brightest.xyz, color.a, toward), 1e-3);
    surface.occlusion = saturate(sums.y / sky_response(brightest.xyz));
    return surface;
}

// About how much of the sky's light a surface gets.
fn sky_response(normal: vec3f) -> f32 {
    return 1.0 + 0.3 * normal.z;
}

// The shading that shadow maps are too coarse for, as a factor that averages 1 on level ground. Trees shade each other
// more on slopes that face away from the sun, in the hollows between clumps, and low on each crown.
fn relief_at(in: Varyings, crown: Crown, position: vec3f) -> f32 {
    let texel = floor(texel_under(in, position) + random4(crown.seed + 1u).yz);
    let low = max(texel - 1.0, vec2f(0.0));
    let high = min(texel + 1.0, vec2f(TILE_QUADS));
    let rise = vec2f(
        height_at(vec2f(high.x, texel.y)) - height_at(vec2f(low.x, texel.y)),
        height_at(vec2f(texel.x, high.y)) - height_at(vec2f(texel.x, low.y)),
    );
    let normal = normalize(vec3f(-rise / max(high - low, vec2f(1.0)), in.origin.w));
    let slope = (saturate(dot(normal, view.to_sun)) + 0.08) / (saturate(view.to_sun.z) + 0.08);

    let width_m = canopy.tallest_m * CROWN_WIDTH;
    let anchored = (position.xy + in.size_and_anchor.zw + position.z - in.origin.z) / width_m;
    // Larger clumps take over as the smaller shrink to a pixel.
    let far = 0.7 * smoothstep(0.8, 2.5, pixel_m(length(position)) / width_m);
    let clumps = lattice_noise(anchored / 3.5, 0xffffu) + far * (lattice_noise(anchored.yx / 9.0, 0xffffu) - 0.5) - 0.5;
    let on_crown = (crown.within.y - 0.5) * (1.0 - crown.blur);
    return mix(1.0, min(slope, 0.85 + 0.15 * min(slope, 2.0)), 0.6 + 0.4 * beyond_shadow_maps(position)) * (1.0 + 0.9 * clumps) * (1.0 + 0.8 * on_crown);
}
