// What the steps that light one cascade of the cache share.

#define CACHE_WRITES
#include "cache_rays.wgsl"

struct CacheJob {
    level: u32,
    // Where the probes that a step reads start, and those that it writes.
    from_word: u32,
    to_word: u32,
    // The slice of the rays to trace, the bounces still to come, or the axis to smooth along.
    part: u32,
    // The rays of a probe in the open, and how many slices they are traced in.
    rays: u32,
    slices: u32,
}

var<immediate> job: CacheJob;

const JOB_THREADS = 64u;
// The most rays that there is room for, for each probe of the cascade.
const RAYS_PER_PROBE = 32u;

// The words of `work`: two dispatches; the counts of probes in the open and under a roof; the rays of each of those; then
// from `WORK_FLAGS` which cubes of 2, 4 and 8 blocks have a face, and after a word for each probe, the list.
const WORK_RAY_GROUPS = 0u;
const WORK_PROBE_GROUPS = 3u;
const WORK_COUNTS = 6u;
const WORK_RAYS = 8u;
const WORK_FLAGS = 10u;

@group(1) @binding(0) var<storage, read_write> cache_words: array<u32>;
#ifdef LISTS_PROBES
@group(1) @binding(1) var<storage, read_write> work: array<atomic<u32>>;
#else
@group(1) @binding(1) var<storage, read_write> work: array<u32>;
#endif
// For each ray: where its probe's words start with the side in the lowest bits, and its finish.
@group(1) @binding(2) var<storage, read_write> rays: array<vec2u>;

// Probes in the open are listed from the front, and those under a roof from the back.
fn list_word(index: u32, is_roofed: bool) -> u32 {
    return WORK_FLAGS + probe_count() + select(index, probe_count() - 1u - index, is_roofed);
}

#ifndef LISTS_PROBES
struct ListedProbe {
    probe: vec3i,
    // The cell that its rays start in.
    cell: vec3i,
    is_roofed: bool,
    first_ray: u32,
    // After these come those to the sun.
    ray_count: u32,
}

// Those in the open are counted first.
fn listed_probe(number: u32) -> ListedProbe {
    let open = work[WORK_COUNTS];
    let is_roofed = number >= open;
    let index = select(number, number - open, is_roofed);
    let cell = vec3i(unpack_bytes(work[list_word(index, is_roofed)]).xyz);
    let counts = vec2u(work[WORK_RAYS], work[WORK_RAYS + 1u]);
    let first_ray = min(number, open) * counts.x + select(0u, index * counts.y, is_roofed);
    return ListedProbe(block_of(cell), cell, is_roofed, first_ray, select(counts.x, counts.y, is_roofed) - SUN_RAYS);
}

// Directions belong to a place in the world, so that a cascade that has moved finds the same light there. Neighbours take
// turns with four sets, which smoothing blends evenly. Under a roof a few openings give all the light, so each probe also
// turns its set at random.
fn ray_direction(listed: ListedProbe, index: u32) -> vec3f {
    let place = listed.probe + cache.cascades[job.level].first_probe;
    let turn = f32(((place.x ^ place.z) & 1) + 2 * ((place.y ^ place.z) & 1)) * 0.25 + 0.125;
    let shift = select(vec2f(turn, turn * 3.0), random4(cell_hash(place)).xy + 0.002, listed.is_roofed);
    return on_sphere(vec2f(min((f32(index) + shift.x) / f32(listed.ray_count), 1.0), f32(index) * 0.618034 + shift.y));
}
#endif
