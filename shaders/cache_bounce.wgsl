// Lights the listed probes from their rays. SUN counts the rays that reached the sun. Each BOUNCE follows light one
// surface further. SMOOTH blends neighbours along one axis, and finishes them.
//
// A probe keeps the light that it has found divided by the share that it has followed to its source. That sums the
// bounces yet to come as a geometric series, so three are enough even for a white room.

#variants SUN | BOUNCE | SMOOTH

#include "cache_job.wgsl"
#include "sky_reflections.wgsl"

#ifdef SUN
fn update(listed: ListedProbe, word: u32) {
    var sunlit = 0u;
    for (var index = 0u; index < SUN_RAYS; index++) {
        sunlit += u32(rays[listed.first_ray + listed.ray_count + index].x == RAY_ESCAPED);
    }
    cache_words[job.from_word + word + PROBE_STATE] |= sunlit << STATE_SUN;
}
#endif

#ifdef BOUNCE
// A column for each axis.
struct Sums {
    // The light found, and the share of it followed.
    found: mat3x4f,
    // The reference that the same rays would have found under the open sky, and their weight.
    open: mat3x4f,
}

fn add(sums: Sums, cosines: vec3f, found: vec4f, open: vec4f) -> Sums {
    return Sums(
        sums.found + mat3x4f(found * cosines.x, found * cosines.y, found * cosines.z),
        sums.open + mat3x4f(open * cosines.x, open * cosines.y, open * cosines.z),
    );
}

// Writes one side's ratio, and gives the root of its followed share.
fn store(word: u32, found: vec4f, open: vec4f) -> f32 {
    let followed = found.a / open.a;
    cache_words[job.to_word + word] = pack_emissive(found.rgb / (open.rgb * max(followed, 1e-4)));
    return sqrt(followed);
}

fn update(listed: ListedProbe, word: u32) {
    var rising = Sums();
    var falling = Sums();
    let least = least_reference();
    for (var index = 0u; index < listed.ray_count; index++) {
        let direction = ray_direction(listed, index);
        let sky = blurred_sky(direction, 1u) * environment.sky_scale;
        let ray = rays[listed.first_ray + index];
        var found = vec4f(sky, 1.0) * f32(ray.x == RAY_ESCAPED);
        if ray.x < RAY_LOST {
            let probe_word = ray.x & ~7u;
            found = leaving_light(probe_word + select(0u, job.from_word, probe_word < probe_count() * PROBE_WORDS), ray.x & 7u, ray.y, job.part == 0u);
        }
        let open = vec4f(sky + least, 1.0);
        rising = add(rising, max(direction, vec3f(0.0)), found, open);
        falling = add(falling, max(-direction, vec3f(0.0)), found, open);
    }
    let first = vec4f(
        store(word, rising.found[0], rising.open[0]), store(word + 1u, falling.found[0], falling.open[0]),
        store(word + 2u, rising.found[1], rising.open[1]), store(word + 3u, falling.found[1], falling.open[1]),
    );
    let last = vec4f(store(word + 4u, rising.found[2], rising.open[2]), store(word + 5u, falling.found[2], falling.open[2]), 0.0, 0.0);
    cache_words[job.to_word + word + PROBE_STATE - 1u] = pack4x8unorm(first);
    cache_words[job.to_word + word + PROBE_STATE] = pack4x8unorm(last) | (cache_words[job.from_word + word + PROBE_STATE] & 0xffff0000u);
}
#endif

#ifdef SMOOTH
// Where the words of a lit neighbour start; `own` if there is none, a wall is in the way, or only one of them is
// under a roof, as at a window.
fn neighbour(probe: vec3i, own: u32, state: u32, direction: u32) -> u32 {
    let other = clamp(probe + vector_of(direction), vec3i(0), cache.size - 1);
    let word = job.from_word + probe_index(other, cache.size) * PROBE_WORDS;
    let is_parted = ((state >> (STATE_WALLS + direction)) & 1u) != 0u;
    return select(word, own, is_parted || ((cache_words[word + PROBE_STATE] ^ state) & (STATE_LIT | STATE_ROOFED)) != 0u);
}

fn update(listed: ListedProbe, word: u32) {
    let own = job.from_word + word;
    let state = cache_words[own + PROBE_STATE];
    let others = vec2u(neighbour(listed.probe, own, state, job.part * 2u), neighbour(listed.probe, own, state, job.part * 2u + 1u));
    for (var side = 0u; side < 6u; side++) {
        let beside = unpack_emissive(cache_words[others.x + side]) + unpack_emissive(cache_words[others.y + side]);
        cache_words[job.to_word + word + side] = pack_emissive(0.5 * unpack_emissive(cache_words[own + side]) + 0.25 * beside);
    }
    cache_words[job.to_word + word + PROBE_STATE - 1u] = 0xffffffffu;
    cache_words[job.to_word + word + PROBE_STATE] = state | 0xffffu;
}
#endif

@compute @workgroup_size(JOB_THREADS)
fn compute(@builtin(global_invocation_id) id: vec3u) {
    if id.x < work[WORK_COUNTS] + work[WORK_COUNTS + 1u] {
        let listed = listed_probe(id.x);
        update(listed, probe_index(listed.probe, cache.size) * PROBE_WORDS);
    }
}
