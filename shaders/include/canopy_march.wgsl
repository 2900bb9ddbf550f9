// Where a ray meets the far forest.

#include "canopy_maps.wgsl"

const MOST_STEPS = 64u;

// The height of triangles whose vertices are `stride` texels apart.
fn triangle_height(texel: vec2f, stride: f32) -> f32 {
    let quad = floor(min(texel, vec2f(TILE_QUADS - 1e-3)) / stride);
    let across = texel / stride - quad;
    let first = quad * stride;
    let corners = vec3f(
        height_at(first),
        height_at(first + select(vec2f(0.0, stride), vec2f(stride, 0.0), across.x >= across.y)),
        height_at(first + stride),
    );
    return corners.x + (corners.y - corners.x) * max(across.x, across.y) + (corners.z - corners.y) * min(across.x, across.y);
}

// The trees stand on the ground as it is drawn, or its errors would bury them.
fn drawn_height(texel: vec2f, stride: f32, morph: f32) -> f32 {
    var height = triangle_height(texel, stride);
    if morph < 1.0 {
        height = mix(triangle_height(texel, stride * 2.0), height, morph);
    }
    return height;
}

// The square metres of one tree's outline to each unit of relative height, on average between two relative heights.
fn outline_density(row: u32, first: f32, second: f32) -> f32 {
    let last = f32(HEIGHT_BANDS * BAND_POINTS - 2u);
    let start = floor((1.0 - max(first, second)) * last) - 2.0;
    let end = floor((1.0 - min(first, second)) * last) + 3.0;
    let columns = vec2u(clamp(vec2f(start, end), vec2f(0.0), vec2f(last))) + 1u;
    return (profile_number(columns.y, row) - profile_number(columns.x, row)) * last / (end - start);
}

struct Hit {
    // Along the ray; negative if it meets no tree.
    distance_m: f32,
    // From 0 at the ground to 1 at the top of the tallest tree there.
    height: f32,
    // The first row of the profile.
    row: u32,
    // Whether it is of a part that is much thinner than a crown.
    is_thin: bool,
}

// The step in which a ray ends.
struct Step {
    start_m: f32,
    length_m: f32,
    // The relative heights of its two ends.
    span: vec2f,
    // Of its optical depth, which the ray passes.
    share: f32,
    row: u32,
    is_thin: bool,
}

fn area_above_m2(row: u32, height: f32) -> f32 {
    return profile_number(u32((1.0 - height) * f32(HEIGHT_BANDS * BAND_POINTS - 2u)) + 1u, row);
}

// Crowns are not spread evenly over a step: only the tips of the tallest species reach its top.
fn hit_within(step: Step) -> Hit {
    let ends = saturate(step.span);
    if abs(ends.y - ends.x) < 0.02 {
        return Hit(step.start_m + step.length_m * step.share, ends.x, step.row, step.is_thin);
    }
    let area_m2 = mix(area_above_m2(step.row, ends.x), area_above_m2(step.row, ends.y), step.share);
    var height = (ends.x + ends.y) * 0.5;
    var reach = abs(ends.y - ends.x) * 0.25;
    for (var halving = 0u; halving < 3u; halving++) {
        height += select(-reach, reach, area_above_m2(step.row, height) > area_m2);
        reach *= 0.5;
    }
    return Hit(step.start_m + step.length_m * (height - step.span.x) / (step.span.y - step.span.x), height, step.row, step.is_thin);
}

// Follows a ray to the edge of its patch. `luck`, from 0 to 1, decides how much optical depth it passes: of crowns, and of
// trunks and other thin parts. Those would clot if they shared a crown's luck.
fn march(in: Varyings, direction: vec3f, luck: vec2f, seed: u32) -> Hit {
    let texel_m = in.origin.w;
    let start_m = in.position.xy - in.origin.xy;
    let start = in.grid.xy + start_m / texel_m;
    let per_m = direction.xy / texel_m;
    let exits_m = select(start_m, in.size_and_anchor.xy - start_m, direction.xy > vec2f(0.0)) / max(abs(direction.xy), vec2f(1e-6));
    let end_m = min(exits_m.x, exits_m.y);
    let texel_step_m = texel_m / max(length(direction.xy), 1e-3);

    let chance = random4(seed + 2u).x;
    var budget = vec2f(depth_passed(luck.x), depth_passed(luck.y));
    var last = Step(-1.0, 0.0, vec2f(0.0), 0.0, 0u, false);
    var along_m = 0.0;
    var above_m = in.position.w;
    // How fast the height above the ground changes, and how many texels are known to be free of trees.
    var climb = direction.z;
    var free = 0.0;
    // The longest step. It grows fastest among trees, where the edge of the wood has been found.
    var texels = select(0.5, 0.25, canopy.has_clearings != 0u);
    for (var step = 0u; step < MOST_STEPS && along_m < end_m; step++) {
        let fine_m = min(canopy.top_m * 0.3 / max(abs(climb), 1e-4), texel_step_m * texels);
        var step_m = min(max(fine_m, free * texel_step_m), end_m - along_m + 1e-3);
        let next = along_m + step_m;
        let next_above_m = in.position.z + direction.z * next - in.origin.z - drawn_height(start + per_m * next, in.grid.z, in.grid.w);
        climb = (next_above_m - above_m) / step_m;

        // One point, chosen by chance, stands for the whole step.
        let jitter = random4(seed + 3u + step);
        let sample_m = along_m + step_m * jitter.x;
        let texel = start + per_m * sample_m;
        let crown = textureLoad(crowns, tile_texel(texel + jitter.yz), 0);
        free = (crown.a * 255.0 - 2.0) - step_m * (1.0 - jitter.x) / texel_step_m;
        texels += 0.01;
        if crown.a < 1.5 / 255.0 {
            // The trees that it stands in for fill the gaps between those that are still drawn, which trees at random would not.
            let stood_for = canopy_share(in, in.position.xyz + direction * sample_m);
            let per_m2 = trees_per_m2(texel) * trees_left(texel) * stood_for * (1.3 - 0.3 * stood_for);
            texels += select(0.0, 0.1, per_m2 > 0.0);
            let height_m = max(crown.g, 1e-3) * canopy.tallest_m;
            let row = profile_row(crown, direction.z, chance);
            let span = vec2f(above_m, next_above_m) / height_m;
            let width_m = outline_density(row, span.x, span.y) / height_m;
            // A step that is mostly over the trees has a small mean width, whatever it meets.
            let within = (abs(saturate(span.y) - saturate(span.x)) + 0.01) / (abs(span.y - span.x) + 0.01);
            let of_crowns = smoothstep(0.2, 0.7, width_m / (within * canopy.tallest_m * CROWN_WIDTH));
            let depth = per_m2 * width_m * step_m * vec2f(of_crowns, 1.0 - of_crowns);
            let shares = (budget + 1e-6) / max(depth, vec2f(1e-9));
            let share = min(shares.x, shares.y);
            if share < 1.0 && trees_left(start + per_m * (along_m + step_m * share)) > 0.0 {
                last = Step(along_m, step_m, span, share, row, shares.y < shares.x);
                break;
            }
            // A ray that would have ended in a clearing goes on.
            budget = select(budget - depth, budget, depth > budget);
        }
        along_m = next;
        above_m = next_above_m;
        if above_m < 0.0 || above_m > canopy.top_m * 1.02 {
            break;
        }
    }
    return hit_within(last);
}
