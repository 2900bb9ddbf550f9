// Prepares a cascade's fresh voxels. LIST finds the probes that have a surface to light. SKIPS marks empty space for rays
// to skip, and shares out the rays.

#variants LIST | SKIPS

#define LISTS_PROBES
#include "cache_job.wgsl"

// Under a roof a probe gets up to this many times the rays, as long as those of all such probes come to no more than
// `ROOFED_RAYS` for each probe of the cascade.
const MOST_ROOFED_FACTOR = 8u;
const ROOFED_RAYS = 8u;

// The word of `work` that says if there is a face in the cube of 2^level blocks around a block.
fn flag_word(block: vec3i, level: u32) -> u32 {
    return WORK_FLAGS + (probe_count() >> level) + probe_index(block >> vec3u(level), cache.size >> vec3u(level));
}

fn has_faces(masks: u32) -> bool {
    return ((cache_words[masks] | cache_words[masks + 1u] | cache_words[masks + 2u]) & MASK_FACES) != 0u;
}

#ifdef LIST
fn is_roofed(first_word: u32, probe: vec3i) -> bool {
    var above = probe;
    while above.z < cache.size.z && (record_at(first_word, above, 4u) & RECORD_WALL) == 0u {
        above.z++;
    }
    return above.z < cache.size.z;
}

// A cell beside the probe's that is clear of surfaces. A slope's voxels are stairs, which would shade one that is not.
fn clear_cell(first_word: u32, probe: vec3i) -> vec3i {
    var cell = probe * 3 + 1;
    for (var axis = 0u; axis < 3u; axis++) {
        let unit = unit_of(2u - axis);
        cell += unit * (i32(is_barred(first_word, cell, -unit)) - i32(is_barred(first_word, cell, unit)));
    }
    return cell;
}

@compute @workgroup_size(8, 8)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    let probe = vec3i(id);
    let index = probe_index(probe, cache.size);
    let first_word = cache.cascades[job.level].first_word;
    if has_faces(first_word + index * MASK_WORDS) {
        for (var level = 1u; level <= 3u; level++) {
            atomicStore(&work[flag_word(probe, level)], 1u);
        }
    }
    var state = 0u;
    for (var direction = 0u; direction < 6u; direction++) {
        let record = record_at(first_word, probe, direction);
        let is_wall = (record & RECORD_WALL) != 0u;
        state |= u32(is_wall) << (STATE_WALLS + direction);
        state |= select(STATE_LIT, select(0u, STATE_INSIDE_SOLID, is_wall), record_kind(record) == KIND_BACK);
    }
    if (state & STATE_INSIDE_SOLID) != 0u {
        state &= ~STATE_LIT;
    }
    let has_roof = (state & STATE_LIT) != 0u && is_roofed(first_word, probe);
    state |= select(0u, STATE_ROOFED, has_roof);
    cache_words[job.from_word + index * PROBE_WORDS + PROBE_STATE] = state;
    cache_words[job.to_word + index * PROBE_WORDS + PROBE_STATE] = state;
    if (state & STATE_LIT) != 0u {
        let number = atomicAdd(&work[WORK_COUNTS + u32(has_roof)], 1u);
        atomicStore(&work[list_word(number, has_roof)], pack_bytes(vec4u(vec3u(clear_cell(first_word, probe)), 0u)));
    }
}
#else
fn groups_for(threads: u32) -> u32 {
    return (threads + JOB_THREADS - 1u) / JOB_THREADS;
}

fn share_out_rays() {
    let open = atomicLoad(&work[WORK_COUNTS]);
    let roofed = atomicLoad(&work[WORK_COUNTS + 1u]);
    let room = probe_count() * RAYS_PER_PROBE;
    let least = min(job.rays + SUN_RAYS, room / max(open + roofed, 1u));
    let roofed_room = min(room - open * least, probe_count() * ROOFED_RAYS);
    var factor = MOST_ROOFED_FACTOR;
    while factor > 1u && roofed * least * factor > roofed_room {
        factor >>= 1u;
    }
    atomicStore(&work[WORK_RAYS], least);
    atomicStore(&work[WORK_RAYS + 1u], least * factor);
    let ray_groups = (groups_for((open + roofed * factor) * least) + job.slices - 1u) / job.slices;
    for (var axis = 0u; axis < 3u; axis++) {
        atomicStore(&work[WORK_RAY_GROUPS + axis], select(1u, ray_groups, axis == 0u));
        atomicStore(&work[WORK_PROBE_GROUPS + axis], select(1u, groups_for(open + roofed), axis == 0u));
    }
}

@compute @workgroup_size(8, 8)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    let block = vec3i(id);
    let masks = cache.cascades[job.level].first_word + probe_index(block, cache.size) * MASK_WORDS;
    if !has_faces(masks) {
        var level = 3u;
        while level > 0u && atomicLoad(&work[flag_word(block, level)]) != 0u {
            level--;
        }
        for (var axis = 0u; axis < 3u; axis++) {
            cache_words[masks + axis] = (level + 1u) << MASK_EMPTY_LEVEL;
        }
    }
    if all(id == vec3u(0u)) {
        share_out_rays();
    }
}
#endif
