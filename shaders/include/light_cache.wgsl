// The light cache: cascades of voxels and probes around the camera, each three times as coarse as the one before.
// Under CACHE_WRITES the includer declares `cache_words` itself.
//
// A probe's first six words are the light on a surface that faces each direction, as a ratio to `reference_light`. Then
// come six bytes, with the root of the share of each that has been followed to its source so far, and the probe's state.

#include "air.wgsl"
#include "surface.wgsl"
#include "voxel_layout.wgsl"

const PROBE_STATE = 7u;
// From this bit on, a count of the rays that reached the sun.
const STATE_SUN = 16u;
const SUN_RAYS = 4u;
const STATE_ROOFED = 0x400000u;
// It has light of its own, as probes beside a surface do.
const STATE_LIT = 0x800000u;
// From this bit on, for each direction whether a wall stands before the next probe.
const STATE_WALLS = 24u;
const STATE_INSIDE_SOLID = 0x40000000u;

struct CacheCascade {
    // The centre of cell 0, 0, 0 in the flat world.
    origin: vec3f,
    cell_m: f32,
    // The cell of the next cascade at which probe 0, 0, 0 lies.
    in_coarser: vec3i,
    // Where its masks start.
    first_word: u32,
    // Which probe of the world is its first.
    first_probe: vec3i,
    // Where its probes start; 0 if it has not been built.
    first_probe_word: u32,
}

struct LightCache {
    // Each cascade's size in probes.
    size: vec3i,
    count: u32,
    cascades: array<CacheCascade, 7>,
}

@group(2) @binding(14) var<uniform> cache: LightCache;
#ifndef CACHE_WRITES
@group(2) @binding(15) var<storage> cache_words: array<u32>;
#endif

// Call it before any loop over the cache. It reads both buffers, since lavapipe 26 crashes on one that is first read in a
// loop and then after it. No mask has all bits set.
fn has_cache() -> bool {
    return (cache.count > 0u) & (cache_words[0] != 0xffffffffu);
}

fn probe_count() -> u32 {
    return u32(cache.size.x * cache.size.y * cache.size.z);
}

fn record_at(first_word: u32, probe: vec3i, direction: u32) -> u32 {
    return cache_words[first_word + probe_count() * MASK_WORDS + probe_index(probe, cache.size) * RECORD_WORDS + direction];
}

// Keeps ratios finite under a black sky.
fn least_reference() -> f32 {
    return 0.01 * peak(ambient[0].rgb) + 0.0006 * peak(environment.light_high_lux) + 1e-9;
}

// What cached light is a ratio to: all but exactly that of the open sky. So it follows the sky at once, and normal maps
// keep their relief.
fn reference_light(normal: vec3f) -> vec3f {
    return ambient_light(normal) + least_reference();
}

// A position in a cascade's cells.
fn in_cells(level: u32, position: vec3f) -> vec3f {
    return (position - cache.cascades[level].origin) / cache.cascades[level].cell_m;
}

// How much a cascade has to say about a position in the flat world, from 0 to 1.
fn cascade_share(level: u32, position: vec3f) -> f32 {
    let probe = (in_cells(level, position) - 1.0) / 3.0;
    let margins = min(probe, vec3f(cache.size - 1) - probe);
    let inside = saturate((min(margins.x, min(margins.y, margins.z)) - 1.0) * 0.5);
    return inside * cache_cover(position, 3.0 * cache.cascades[level].cell_m) * f32(cache.cascades[level].first_probe_word != 0u);
}

// The first cascade from `level` on that has a share, or `cache.count`.
fn next_cascade(level: u32, position: vec3f) -> u32 {
    var next = level;
    while next < cache.count && cascade_share(next, position) <= 0.0 {
        next++;
    }
    return next;
}
