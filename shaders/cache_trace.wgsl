// Traces one slice of the listed probes' rays, and keeps what each hit.

#include "cache_job.wgsl"

// A cell around `start`, so that the rays to the sun spread over the probe's whole block.
fn sun_cell(start: vec3i, index: u32) -> vec3i {
    let offset = vec3i(vec3u(index, index >> 1u, index ^ (index >> 1u)) & vec3u(1u)) * 2 - 1;
    var cell = start;
    for (var axis = 0u; axis < 3u; axis++) {
        let step = unit_of(axis) * offset;
        if is_traced(cell) && !is_barred(cache.cascades[job.level].first_word, cell, step) {
            cell += step;
        }
    }
    return cell;
}

@compute @workgroup_size(JOB_THREADS)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    let thread = id.x + job.part * work[WORK_RAY_GROUPS] * JOB_THREADS;
    let open = work[WORK_COUNTS];
    let open_rays = open * work[WORK_RAYS];
    let is_roofed = thread >= open_rays;
    let probes = select(open, work[WORK_COUNTS + 1u], is_roofed);
    let rest = thread - select(0u, open_rays, is_roofed);
    // Neighbouring threads take the same ray of neighbouring probes, which take about as many steps.
    let index = rest / max(probes, 1u);
    if probes == 0u || index >= work[WORK_RAYS + u32(is_roofed)] {
        return;
    }
    let listed = listed_probe(rest - index * probes + select(0u, open, is_roofed));
    var cell = listed.cell;
    var direction = ray_direction(listed, index);
    if index >= listed.ray_count {
        cell = sun_cell(cell, index - listed.ray_count);
        direction = environment.to_light;
    }
    let seed = cell_hash(listed.probe + cache.cascades[job.level].first_probe) + index * 157u;
    let end = trace_cache(job.level, vec3f(cell), direction, seed);
    var word = end.probe;
    if end.probe < RAY_LOST {
        // This cascade's own probes change places from bounce to bounce, so they are counted from the first.
        let first = select(cache.cascades[end.level].first_probe_word, 0u, end.level == job.level);
        word = (first + end.probe * PROBE_WORDS) | end.side;
    }
    rays[listed.first_ray + index] = vec2u(word, end.finish);
}
