// Tests instances, and records the bucket of each that is to be drawn. They come as the words of LISTED buckets, which the
// CPU has culled, or as ranges of CELLS or GROVES. Those two follow the managers' own rules, step for step.
//
// With occlusion a list is culled twice: EARLY for what is likely to be seen, and LATE for what that does not hide.
#variants LISTED | CELLS | GROVES
#variants _ | EARLY | LATE
#include "buckets.wgsl"
#include "occlusion_test.wgsl"

const NO_BUCKET = 0xffffffffu;
const ADDRESS = 0x3ffffffu;
// With no last frame to go by, what is this many pixels across is drawn early.
const LARGE_PX = 8.0;

struct CullParams {
    // Relative to the view's eye.
    planes: array<vec4f, 12>,
    plane_count: u32,
    range_count: u32,
    // This dispatch's first index in `drawn_early`.
    first_candidate: u32,
    // EARLY: 1 if the pyramid is the last frame's. LATE: 1 if what was drawn early is to be drawn again.
    option: u32,
    // 1 if the view is the camera's.
    counts_visible: u32,
}

struct ListedRange {
    first: u32,
    count: u32,
    bucket: u32,
}

struct CellRange {
    eye: vec3f,
    base: u32,
    first: u32,
    count: u32,
    table: u32,
    kinds: u32,
    error_per_m: f32,
    least_error_m: f32,
    drops: u32,
    fades: u32,
}

struct GroveRange {
    eye: vec3f,
    base: u32,
    step_m: vec3f,
    scale_step: f32,
    count: u32,
    table: u32,
    species: u32,
    fades: u32,
    error_per_m: f32,
    least_error_m: f32,
    first_rank: f32,
    rank_step: f32,
    kept: vec2f,
    least_size_m: f32,
    first: u32,
}

#ifdef LISTED
alias Range = ListedRange;
#endif
#ifdef CELLS
alias Range = CellRange;
#endif
#ifdef GROVES
alias Range = GroveRange;
#endif

@group(2) @binding(3) var<uniform> params: CullParams;
@group(2) @binding(4) var<storage> ranges: array<Range>;
// For each range, its first workgroup.
@group(2) @binding(5) var<storage> starts: array<u32>;
@group(2) @binding(6) var<storage, read_write> drawn_early: array<u32>;

// How an instance is drawn. In a cross-fade it is drawn in two LODs, of which the first is the coarser.
struct Choice {
    first: Entry,
    second: Entry,
}

const NOTHING = Entry(NO_BUCKET, 0u);

fn appearing(progress: f32) -> u32 {
    return clamp(u32(progress * 32.0 + 0.5), 1u, 31u) << 26u;
}

fn vanishing(progress: f32) -> u32 {
    return appearing(progress) | 0x80000000u;
}

fn record_at(address: u32) -> Record {
    return fetch_record(pages[address >> 8u].location, address);
}

// One word of a block's table.
fn table_word(table: u32, index: u32) -> u32 {
    let address = table + (index >> 3u);
    return fetch_word(pages[address >> 8u].location, address, index & 7u);
}

// True if a box, grown by a radius, lies wholly behind one of the view's planes.
fn is_outside(center: vec3f, half: vec3f, radius_m: f32) -> bool {
    var nearest_m = 0.0;
    for (var i = 0u; i < params.plane_count; i++) {
        let plane = params.planes[i];
        nearest_m = min(nearest_m, dot(plane.xyz, center) + plane.w + dot(abs(plane.xyz), half) + radius_m);
    }
    return nearest_m < 0.0;
}

#ifdef LISTED
fn choose(range: Range, index: u32) -> Choice {
    return Choice(Entry(range.bucket, words[range.first + index]), NOTHING);
}
#endif

#ifdef CELLS
const LEAF_RECORDS = 25u;
const FAR_LEAF = 4.0;
const FADE_RUNGS = 2;

// What turns a size into a rung at this distance, in 256ths.
fn rung_shift(range: Range, distance_m: f32) -> i32 {
    let linear = (bitcast<i32>(max(distance_m * range.error_per_m, range.least_error_m)) - 0x3f800000) >> 12u;
    let fraction = linear & 0x7ff;
    return (8 - 96) * 256 - linear - ((fraction * (0x800 - fraction) * 355) >> 21u);
}

// What to add to a model's first bucket.
fn step_at(ladder: u32, rung: i32) -> u32 {
    let at = u32(clamp(rung, 0, 127));
    return extractBits(words[ladder + (at >> 2u)], (at & 3u) * 8u, 7u) >> 1u;
}

fn corner(bits: u32) -> vec3f {
    return vec3f(vec3u(bits, bits >> 10u, bits >> 20u) & vec3u(1023u));
}

fn gap_m(low: vec3f, high: vec3f) -> f32 {
    return length(max(max(low, -high), vec3f(0.0)));
}

fn choose(range: Range, index: u32) -> Choice {
    let item = range.first + index;
    let leaf = range.table + (item >> 6u) * LEAF_RECORDS;
    let lane = item & 63u;
    let frame = record_at(leaf);
    let leaf_low = bitcast<vec3f>(frame.first.xyz) - range.eye;
    let leaf_high = bitcast<vec3f>(frame.second.xyz) - range.eye;
    let leaf_size = bitcast<vec3f>(frame.second.xyz) - bitcast<vec3f>(frame.first.xyz);
    let low = leaf_low + corner(table_word(leaf, 8u + lane)) * (leaf_size / 1023.0);
    let high = leaf_low + corner(table_word(leaf, 72u + lane)) * (leaf_size / 1023.0);
    let kind = table_word(leaf, 136u + lane);
    let size = i32(kind >> 16u);
    let bucket = words[range.kinds + (kind & 0xffffu) * 2u];
    let ladder = words[range.kinds + (kind & 0xffffu) * 2u + 1u];

    let leaf_m = gap_m(leaf_low, leaf_high);
    let is_tiny = range.drops != 0u && size + (rung_shift(range, leaf_m) >> 8u) < 0;
    let rounding_m = dot(abs(low) + abs(high), vec3f(1e-6));
    if bucket == NO_BUCKET || is_tiny || is_outside((low + high) * 0.5, (high - low) * 0.5, rounding_m) {
        return Choice(NOTHING, NOTHING);
    }
    let word = range.base + item;
    var choice = Choice(Entry(bucket + u32(word > ADDRESS), word), NOTHING);
    if ladder != NO_BUCKET {
        let is_far = range.fades == 0u && square(leaf_m) > dot(leaf_size, leaf_size) * square(FAR_LEAF);
        let exact = size * 256 + rung_shift(range, select(gap_m(low, high), leaf_m, is_far));
        let rung = exact >> 8u;
        let coarse = step_at(ladder, rung);
        let fine = step_at(ladder, rung + FADE_RUNGS);
        choice.first.bucket += coarse;
        if range.fades != 0u && coarse != fine {
            let limit = rung + select(FADE_RUNGS, 1, step_at(ladder, rung + 1) != coarse);
            let progress = f32(limit * 256 - exact) / f32(FADE_RUNGS * 256);
            choice.first = Entry(bucket + coarse + 1u, word | appearing(progress));
            choice.second = Entry(bucket + fine + 1u, word | vanishing(progress));
        }
    }
    return choice;
}
#endif

#ifdef GROVES
const SPECIES_WORDS = 20u;
const FADE_SHARE = 0.15;

// A missing LOD's bucket stays none.
fn faded(bucket: u32, word: u32) -> Entry {
    return Entry(max(bucket, bucket + u32(word > ADDRESS)), word);
}

fn choose(range: Range, offset: u32) -> Choice {
    let index = range.first + offset;
    let word = range.base + index;
    let placement = bitcast<vec4f>(record_at(word).first);
    let foot = floor(placement.xyz / range.step_m + 0.5) * range.step_m - range.eye;
    let scale = ceil(placement.w / range.scale_step) * range.scale_step;
    let species = range.species + extractBits(table_word(range.table, index >> 2u), (index & 3u) * 8u, 8u) * SPECIES_WORDS;
    let center = foot + vec3f(0.0, 0.0, word_f32(species) * scale);

    let kept = range.kept.x / max(dot(foot, foot), 1e-6) - range.kept.y;
    let spare = kept - (range.first_rank + range.rank_step * (f32(index) + 0.5));
    let is_small = word_f32(species + 2u) * scale < range.least_size_m;
    if spare <= 0.0 || is_small || is_outside(center, vec3f(0.0), word_f32(species + 1u) * scale) {
        return Choice(NOTHING, NOTHING);
    }
    let allowed_m = max(length(center) * range.error_per_m, range.least_error_m) / scale;
    var lod = 0u;
    while word_f32(species + 4u + lod) <= allowed_m {
        lod++;
    }
    let bucket = words[species + 12u + lod];
    let coarser = words[species + 12u + min(lod + 1u, 7u)];
    let progress = (allowed_m / word_f32(species + 4u + lod) - 1.0) / FADE_SHARE + 1.0;
    if range.fades != 0u && spare < kept * FADE_SHARE {
        return Choice(faded(bucket, word | appearing(spare / (kept * FADE_SHARE))), NOTHING);
    }
    if range.fades != 0u && progress > 0.0 && bucket != coarser {
        return Choice(faded(coarser, word | appearing(progress)), faded(bucket, word | vanishing(progress)));
    }
    return Choice(Entry(bucket, word), NOTHING);
}
#endif

#ifdef EARLY | LATE
// True if an instance is to be drawn in this phase.
fn passes_occlusion(entry: Entry) -> bool {
    let bucket = buckets[entry.bucket];
    let instance = instance_of(entry.word);
#ifdef EARLY
    // The early test affects only speed: the late phase draws whatever it wrongly leaves out.
    let rect = screen_rect(instance, bucket, view.previous_clip_from_world);
    let was_in_view = params.option != 0u && all(rect.last >= vec2f(0.0)) && all(rect.first < view.size_px);
    var is_likely = any(rect.last - rect.first >= vec2f(LARGE_PX));
    if was_in_view {
        is_likely = !is_hidden(rect);
    }
    return is_likely && bucket.is_on_top == 0u;
#else
    return bucket.is_on_top != 0u || !is_hidden(screen_rect(instance, bucket, view.clip_from_world));
#endif
}
#endif

fn append(entry: Entry) {
    if entry.bucket == NO_BUCKET {
        return;
    }
    let index = atomicAdd(&counts.entries, 1u);
    if index < arrayLength(&entries) {
        entries[index] = entry;
        atomicAdd(&counts.buckets[entry.bucket].count, 1u);
    } else {
        atomicAdd(&counters.dropped, 1u);
    }
}

@compute @workgroup_size(GROUP)
fn compute(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let group = group_number(id);
    var found = 0u;
    for (var step = 1u << firstLeadingBit(params.range_count); step != 0u; step >>= 1u) {
        let next = min(found + step, params.range_count - 1u);
        found = select(found, next, starts[next] <= group);
    }
    let range = ranges[found];
    let index = (group - starts[found]) * GROUP + lane;
    if index >= range.count {
        return;
    }
#ifndef LISTED
    if pages[(range.base & ADDRESS) >> 8u].location == NOT_RESIDENT {
        return;
    }
#endif
    let candidate = params.first_candidate + group * GROUP + lane;
#ifdef LATE
    if params.option == 0u && drawn_early[candidate] != 0u {
        return;
    }
#endif
    let choice = choose(range, index);
    if choice.first.bucket == NO_BUCKET {
        return;
    }
#ifndef LISTED | LATE
    if params.counts_visible != 0u {
        atomicAdd(&counters.visible, 1u);
    }
#endif
#ifdef EARLY | LATE
    let is_drawn = passes_occlusion(choice.first);
#ifdef EARLY
    drawn_early[candidate] = u32(is_drawn);
#else
    // An object that fades is listed twice, and counts where it appears.
    if !is_drawn && choice.first.word >> 31u == 0u {
        atomicAdd(&counters.hidden, 1u);
    }
#endif
    if !is_drawn {
        return;
    }
#endif
    append(choice.first);
    append(choice.second);
}
