// Rays through the light cache's voxels, and the light that leaves what they hit.

#include "light_cache.wgsl"

// Past this many steps in one cascade a ray is lost. None needs them all.
const MOST_RAY_STEPS = 512u;

// What `RayEnd.probe` is if it names no probe.
const RAY_ESCAPED = 0xffffffffu;
const RAY_LOST = 0xfffffffeu;

struct RayEnd {
    level: u32,
    // The index of the probe that lights what it hit, on the ray's own side of every wall.
    probe: u32,
    // The direction that the hit surface faces.
    side: u32,
    // The albedo's roots, and the cosine to the sun, in bytes.
    finish: u32,
}

// True if a solid stands between a cell and its neighbour at `step`.
fn is_barred(first_word: u32, cell: vec3i, step: vec3i) -> bool {
    let lower = min(cell, cell + step);
    let mask = cache_words[first_word + probe_index(block_of(lower), cache.size) * MASK_WORDS + u32(abs(step.y + 2 * step.z))];
    return (mask & MASK_SOLID) != 0u && (mask & face_bit(lower)) != 0u;
}

// A probe that can be reached from a cell without crossing a solid. W is 0 if none was found.
fn reach_probe(first_word: u32, start: vec3i) -> vec4i {
    var cell = start;
    // The step away from the nearest probe, once the way to that has proved barred.
    var away = vec3i(0);
    loop {
        let offset = cell - block_of(cell) * 3 - 1;
        let unit = unit_of(select(select(1u, 0u, offset.x != 0), 2u, offset.z != 0));
        if all(offset == vec3i(0)) {
            break;
        }
        away *= unit;
        let has_turned = any(away != vec3i(0));
        let step = select(-offset * unit, away, has_turned);
        if is_barred(first_word, cell, step) {
            if has_turned {
                return vec4i(0);
            }
            away = -step;
        } else {
            cell += step;
        }
    }
    return vec4i(block_of(cell), 1);
}

// Where a ray stops in one cascade: the last cell, and the step from it that hits a face, or 0 at the cascade's side.
struct Stop {
    cell: vec3i,
    step: vec3i,
}

// The outermost blocks are left out, so that `reach_probe` stays within the arrays.
fn is_traced(cell: vec3i) -> bool {
    return all(cell >= vec3i(3)) && all(cell < cache.size * 3 - 3);
}

fn march_cells(level: u32, start: vec3f, direction: vec3f, seed: u32) -> Stop {
    let first_word = cache.cascades[level].first_word;
    let first_cell = cache.cascades[level].first_probe * 3;
    let is_rising = direction >= vec3f(0.0);
    let sign = select(vec3i(-1), vec3i(1), is_rising);
    let per_cell = vec3f(sign) / max(abs(direction), vec3f(1e-6));
    let to_faces = vec3f(sign) * 0.5 - start;
    // A slanting ray crosses more faces than it would meet loose leaves, so it passes some.
    let leaf_stops = u32(255.9 / dot(abs(direction), vec3f(1.0)));
    var cell = vec3i(round(start));
    for (var steps = 0u; steps < MOST_RAY_STEPS; steps++) {
        let exits = (vec3f(cell) + to_faces) * per_cell;
        let axis = select(select(2u, 1u, exits.y <= exits.z), 0u, exits.x <= min(exits.y, exits.z));
        let step = unit_of(axis) * sign;
        let next = cell + step;
        if !is_traced(next) {
            break;
        }
        let lower = min(cell, next);
        let block = block_of(lower);
        let mask = cache_words[first_word + probe_index(block, cache.size) * MASK_WORDS + axis];
        if (mask & face_bit(lower)) != 0u && ((mask & MASK_SOLID) != 0u || ((cell_hash(lower + first_cell) + seed) & 255u) <= leaf_stops) {
            return Stop(cell, step);
        }
        cell = next;

        // In an empty cube, go straight to its last cell.
        let width = i32((1u << (mask >> MASK_EMPTY_LEVEL)) >> 1u);
        let corner = (block & vec3i(-width)) * 3;
        let low = max(corner, vec3i(3));
        let high = min(corner + width * 3, cache.size * 3 - 3) - 1;
        let last = select(low, high, is_rising);
        let ends = (vec3f(last) + to_faces) * per_cell;
        let there = vec3i(round(start + direction * min(ends.x, min(ends.y, ends.z))));
        if all(cell >= low) && all(cell <= high) {
            cell = clamp(there, min(cell, last), max(cell, last));
        }
    }
    return Stop(cell, vec3i(0));
}

// The mean cosine to the sun on the seen sides of leaves that face every way. `cosine` is that from the viewer to the sun.
fn leaf_phase(cosine: f32) -> f32 {
    return pow(saturate(0.5 + 0.5 * cosine), 1.7) * (2.0 / 3.0);
}

fn hit_of(level: u32, stop: Stop, probe: vec3i, ray: vec3f) -> RayEnd {
    let direction = u32(abs(stop.step.y + 2 * stop.step.z)) * 2u + u32(any(stop.step < vec3i(0)));
    // The record is that of the last probe that the ray has passed along this axis.
    let record = record_at(cache.cascades[level].first_word, block_of(stop.cell - stop.step), direction);
    let kind = record_kind(record);
    // Translucent leaves are lit from behind too.
    let is_translucent = kind == KIND_TRANSLUCENT_LEAF;
    let albedo = record_albedo(record) * select(1.0, 1.4, is_translucent);
    let sunward = dot(ray, environment.to_light);
    let on_leaves = mix(leaf_phase(-sunward), leaf_phase(sunward), select(0.0, 0.4 / 1.4, is_translucent));
    let cosine = select(dot(record_normal(record, direction), environment.to_light), on_leaves, kind >= KIND_LEAF);
    return RayEnd(level, probe_index(probe, cache.size), direction ^ 1u, pack4x8unorm(vec4f(sqrt(albedo), cosine)));
}

// Follows a ray from a point in one cascade's cells, through that and all coarser ones.
fn trace_cache(first_level: u32, point: vec3f, direction: vec3f, seed: u32) -> RayEnd {
    var start = point;
    for (var level = first_level; level < cache.count; level++) {
        var probe = vec3i(floor((round(start) + 0.5) / 3.0));
        if cache.cascades[level].first_probe_word != 0u && is_traced(vec3i(round(start))) {
            let stop = march_cells(level, start, direction, seed);
            // Probes are cells of the next cascade, so the ray stays on its side of every wall when it goes on there.
            let reached = reach_probe(cache.cascades[level].first_word, stop.cell);
            if reached.w == 0 {
                return RayEnd(level, RAY_LOST, 0u, 0u);
            }
            probe = reached.xyz;
            if any(stop.step != vec3i(0)) {
                return hit_of(level, stop, probe, direction);
            }
        }
        start = vec3f(probe + cache.cascades[level].in_coarser);
    }
    return RayEnd(cache.count, RAY_ESCAPED, 0u, 0u);
}

// The luminance of a hit surface, and the share of the light that could leave it that this accounts for. `probe_word` is
// where its probe's words start. With `is_last` the probe's estimate of the bounces yet to come is taken as true.
fn leaving_light(probe_word: u32, side: u32, finish: u32, is_last: bool) -> vec4f {
    let bytes = unpack4x8unorm(finish);
    let albedo = bytes.rgb * bytes.rgb;
    let state = cache_words[probe_word + PROBE_STATE];
    var shares = state;
    if side < 4u {
        shares = cache_words[probe_word + PROBE_STATE - 1u];
    }
    let share = square(f32((shares >> ((side & 3u) * 8u)) & 255u) / 255.0);
    let followed = select(share, 1.0, is_last && share > 0.0);
    let sunlit = f32((state >> STATE_SUN) & 7u) / f32(SUN_RAYS);
    let sun = direct_lux(vec3f(0.0)) * (sunlit * bytes.a * environment.mean_cloud_light / PI);
    let around = unpack_emissive(cache_words[probe_word + side]) * reference_light(vec3f(vector_of(side))) * followed;
    return vec4f(albedo * (around + sun), 1.0 - dot(albedo, vec3f(1.0 / 3.0)) * (1.0 - followed));
}

// What a mirror at a position in the flat world shows: its luminance, and 0 for the sky or 1 for a surface. Negative if
// the cache cannot tell.
fn mirrored_in_cache(position: vec3f, normal: vec3f, direction: vec3f, seed: u32) -> vec4f {
    let level = next_cascade(0u, position);
    if level == cache.count {
        return vec4f(0.0);
    }
    let end = trace_cache(level, in_cells(level, position) + normal * 1.1, direction, seed);
    if end.probe >= RAY_LOST {
        return vec4f(-f32(end.probe == RAY_LOST));
    }
    let light = leaving_light(cache.cascades[end.level].first_probe_word + end.probe * PROBE_WORDS, end.side, end.finish, true);
    return vec4f(light.rgb / max(light.a, 0.01), select(1.0, -1.0, light.a < 0.01));
}
