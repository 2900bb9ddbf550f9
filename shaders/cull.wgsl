// Tests instances, and records the bucket of each that is to be drawn. They come as the words of LISTED buckets, which the
// CPU has culled, or as RANGED instances, which are culled by `timberline_scene::ranges::CullRules`.
//
// Several shadow views can share a list, and are then culled in one dispatch. With occlusion a list is culled twice: EARLY
// for what is likely to be seen, and LATE for what that does not hide.
// With SUMS a workgroup adds up before it touches a global counter. On a CPU device its barriers cost more than that saves.
#variants LISTED | RANGED
#variants _ | EARLY | LATE
#variants _ | SUMS
#include "buckets.wgsl"
#include "lod.wgsl"
#include "occlusion_test.wgsl"
#include "skin.wgsl"

const NO_BUCKET = 0xffffffffu;
const ADDRESS = 0x3ffffffu;
// With no last frame to go by, what is this many pixels across is drawn early.
const LARGE_PX = 8.0;

struct CullView {
    // Relative to the view's eye.
    planes: array<vec4f, 12>,
    plane_count: u32,
}

struct RangeStart {
    // The range's first workgroup.
    group: u32,
    // An index into `CullParams.views`.
    view: u32,
}

struct CullParams {
    views: array<CullView, 12>,
    range_count: u32,
    // This dispatch's first index in `drawn_early`.
    first_candidate: u32,
    // EARLY: 1 if the pyramid is the last frame's. LATE: 1 if what was drawn early is to be drawn again.
    option: u32,
    // 1 if the view is the camera's.
    counts_visible: u32,
    // How many of `entries` may be written.
    capacity: u32,
}

struct ListedRange {
    first: u32,
    count: u32,
    bucket: u32,
}

struct InstanceRange {
    eye: vec3f,
    flags: u32,
    error_per_m: f32,
    least_error_m: f32,
    kept_m2: f32,
    kept_anywhere: f32,
    first_rank: f32,
    rank_step: f32,
    least_size: u32,
    base: u32,
    first: u32,
    count: u32,
    table: u32,
    kinds: u32,
}

// The bits of `InstanceRange.flags`.
const RULE_DROPS_TINY = 1u;
const RULE_FADES = 2u;
const RULE_THINS = 4u;
const FAR_GROUP = 4u;
const FADE_PERCENT = 15u;

// Offsets in words: within a `BoundsGroup` of a block's table, and within a `RangeKind`.
const GROUP_MIN = 8u;
const GROUP_MAX = 72u;
const GROUP_KINDS = 136u;
const GROUP_WORDS = 200u;
const KIND_BUCKET = 0u;
const KIND_LOD_TABLE = 1u;
const KIND_WORDS = 2u;

#ifdef LISTED
alias Range = ListedRange;
#else
alias Range = InstanceRange;
#endif

@group(2) @binding(3) var<uniform> params: CullParams;
@group(2) @binding(4) var<storage> ranges: array<Range>;
@group(2) @binding(5) var<storage> starts: array<RangeStart>;
@group(2) @binding(6) var<storage, read_write> drawn_early: array<u32>;

// The view of this workgroup's range.
var<private> view_index: u32;

// The workgroup's sums: of entries, and from bit 8 of visible instances, and from bit 16 of hidden ones.
var<workgroup> sums: atomic<u32>;
var<workgroup> first_entry: u32;
const ONE_VISIBLE = 0x100u;
const ONE_HIDDEN = 0x10000u;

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
    for (var i = 0u; i < params.views[view_index].plane_count; i++) {
        let plane = params.views[view_index].planes[i];
        nearest_m = min(nearest_m, dot(plane.xyz, center) + plane.w + dot(abs(plane.xyz), half) + radius_m);
    }
    return nearest_m < 0.0;
}

#ifdef LISTED
fn choose(range: Range, index: u32) -> Choice {
    return Choice(Entry(range.bucket, words[range.first + index]), NOTHING);
}
#endif

#ifdef RANGED
fn corner(bits: u32) -> vec3f {
    return vec3f(vec3u(bits, bits >> 10u, bits >> 20u) & vec3u(1023u));
}

// The distance from the origin to a box.
fn gap_m(low: vec3f, high: vec3f) -> f32 {
    return length(max(max(low, -high), vec3f(0.0)));
}

fn shift_at(range: Range, distance_m: f32) -> i32 {
    return bin_shift(max(distance_m * range.error_per_m, range.least_error_m));
}

// How much of an instance thinning leaves: it is gone at 0 or less, and whole at 1 or more.
fn presence_of(range: Range, item: u32, distance_m: f32) -> f32 {
    let kept = range.kept_m2 / max(square(distance_m), 1e-6) + range.kept_anywhere;
    return (kept - (range.first_rank + range.rank_step * f32(item))) / max(kept * (f32(FADE_PERCENT) / 100.0), 1e-9);
}

fn choose(range: Range, index: u32) -> Choice {
    let item = range.first + index;
    let group = range.table + (item >> 6u) * (GROUP_WORDS / 8u);
    let lane = item & 63u;
    let bounds = record_at(group);
    let group_low = bitcast<vec3f>(bounds.first.xyz) - range.eye;
    let group_high = bitcast<vec3f>(bounds.second.xyz) - range.eye;
    let group_size = bitcast<vec3f>(bounds.second.xyz) - bitcast<vec3f>(bounds.first.xyz);
    let low = group_low + corner(table_word(group, GROUP_MIN + lane)) * (group_size / 1023.0);
    let high = group_low + corner(table_word(group, GROUP_MAX + lane)) * (group_size / 1023.0);
    let kind_and_size = table_word(group, GROUP_KINDS + lane);
    let size = i32(kind_and_size >> 16u);
    let kind = range.kinds + (kind_and_size & 0xffffu) * KIND_WORDS;
    let bucket = words[kind + KIND_BUCKET];
    let lod_table = words[kind + KIND_LOD_TABLE];

    let fades = (range.flags & RULE_FADES) != 0u;
    let group_m = gap_m(group_low, group_high);
    let is_far = !fades && square(group_m) > dot(group_size, group_size) * square(f32(FAR_GROUP));
    var distance_m = select(gap_m(low, high), group_m, is_far);
    var presence = 1.0;
    var is_dropped = (range.flags & RULE_DROPS_TINY) != 0u && size < min(-(shift_at(range, group_m) >> 8u), i32(range.least_size));
    if (range.flags & RULE_THINS) != 0u {
        distance_m = length((low + high) * 0.5);
        presence = presence_of(range, item, distance_m);
        is_dropped = presence <= 0.0 || size < i32(range.least_size);
    }
    let rounding_m = dot(abs(low) + abs(high), vec3f(1e-6));
    // Lamps' views are flat and others may be curved, so the box reaches from the one place to the other.
    let lowest = vec3f(low.xy, low.z - curve_drop_m(max(abs(low), abs(high))));
    if bucket == NO_BUCKET || is_dropped || is_outside((lowest + high) * 0.5, (high - lowest) * 0.5, rounding_m) {
        return Choice(NOTHING, NOTHING);
    }

    var word = range.base + item;
    let is_thinning_out = fades && presence < 1.0;
    if is_thinning_out {
        word |= appearing(presence);
    }
    var lod = LodChoice(0u, 0u, 1.0);
    if lod_table != NO_BUCKET {
        lod = choose_lod(lod_table, size * 256 + shift_at(range, distance_m), fades && !is_thinning_out);
    }
    // Each LOD has a bucket for solid instances, and then one for fading ones.
    if lod.coarse == lod.fine {
        return Choice(Entry(bucket + lod.coarse * 2u + u32(word > ADDRESS), word), NOTHING);
    }
    return Choice(
        Entry(bucket + lod.coarse * 2u + 1u, word | appearing(lod.progress)),
        Entry(bucket + lod.fine * 2u + 1u, word | vanishing(lod.progress)),
    );
}
#endif

#ifdef EARLY | LATE
// True if an instance is to be drawn in this phase.
fn passes_occlusion(entry: Entry) -> bool {
    let bucket = buckets[entry.bucket];
    let is_on_top = (bucket.flags & BUCKET_ON_TOP) != 0u;
#ifdef LISTED
    var instance: Instance;
    if (bucket.flags & BUCKET_MOVING) != 0u {
        instance = fetch_unskinned(entry.word);
    } else {
        instance = instance_of(entry.word);
    }
#else
    let instance = instance_of(entry.word);
#endif
#ifdef EARLY
    // The early test affects only speed: the late phase draws whatever it wrongly leaves out.
    let rect = screen_rect(instance, bucket, view.previous_clip_from_world);
    let was_in_view = params.option != 0u && all(rect.last >= vec2f(0.0)) && all(rect.first < view.size_px);
    var is_likely = any(rect.last - rect.first >= vec2f(LARGE_PX));
    if was_in_view {
        is_likely = !is_hidden(rect);
    }
    return is_likely && !is_on_top;
#else
    return is_on_top || !is_hidden(screen_rect(instance, bucket, view.clip_from_world));
#endif
}
#endif

// What is drawn of one thread's instance, and what it adds to the statistics in `sums`.
struct Outcome {
    choice: Choice,
    statistics: u32,
}

fn test_instance(group: u32, lane: u32) -> Outcome {
    var outcome = Outcome(Choice(NOTHING, NOTHING), 0u);
    var found = 0u;
    for (var step = 1u << firstLeadingBit(params.range_count); step != 0u; step >>= 1u) {
        let next = min(found + step, params.range_count - 1u);
        found = select(found, next, starts[next].group <= group);
    }
    let range = ranges[found];
    view_index = starts[found].view;
    let index = (group - starts[found].group) * GROUP + lane;
    if index >= range.count {
        return outcome;
    }
#ifndef LISTED
    if pages[(range.base & ADDRESS) >> 8u].location == NOT_RESIDENT {
        return outcome;
    }
#endif
    let candidate = params.first_candidate + group * GROUP + lane;
#ifdef LATE
    if params.option == 0u && drawn_early[candidate] != 0u {
        return outcome;
    }
#endif
    let choice = choose(range, index);
    if choice.first.bucket == NO_BUCKET {
        return outcome;
    }
#ifndef LISTED | LATE
    outcome.statistics = params.counts_visible * ONE_VISIBLE;
#endif
#ifdef EARLY | LATE
    let is_drawn = passes_occlusion(choice.first);
#ifdef EARLY
    drawn_early[candidate] = u32(is_drawn);
#else
    // An object that fades is listed twice, and counts where it appears.
    outcome.statistics = select(0u, ONE_HIDDEN, !is_drawn && choice.first.word >> 31u == 0u);
#endif
    if !is_drawn {
        return outcome;
    }
#endif
    outcome.choice = choice;
    return outcome;
}

// Adds to the global counters what a thread or a workgroup has found, packed as `sums` is. Gives its first entry.
fn publish(found: u32) -> u32 {
    let all = unpack_bytes(found);
    var first = 0u;
    if all.x != 0u {
        first = atomicAdd(&counts.entries, all.x);
        if first + all.x > params.capacity {
            atomicAdd(&counters.dropped, min(first + all.x - params.capacity, all.x));
        }
    }
    if all.y != 0u {
        atomicAdd(&counters.visible, all.y);
    }
    if all.z != 0u {
        atomicAdd(&counters.hidden, all.z);
    }
    return first;
}

fn append(index: u32, entry: Entry) {
    if entry.bucket == NO_BUCKET || index >= params.capacity {
        return;
    }
    entries[index] = entry;
#ifdef SUMS
    if has_slot(entry.bucket) {
        atomicAdd(&slot_sums[entry.bucket % GROUP], 1u);
        return;
    }
#endif
    atomicAdd(&counts.buckets[entry.bucket].count, 1u);
}

@compute @workgroup_size(GROUP)
fn compute(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let outcome = test_instance(group_number(id), lane);
    let choice = outcome.choice;
    let count = u32(choice.first.bucket != NO_BUCKET) + u32(choice.second.bucket != NO_BUCKET);
#ifdef SUMS
    let rank = atomicAdd(&sums, count + outcome.statistics) & 0xffu;
    if count > 0u {
        claim_slot(choice.first.bucket);
    }
    if count > 1u {
        claim_slot(choice.second.bucket);
    }
    workgroupBarrier();
    if lane == 0u {
        first_entry = publish(atomicLoad(&sums));
    }
    workgroupBarrier();
    let first = first_entry + rank;
#else
    let first = publish(count + outcome.statistics);
#endif
    append(first, choice.first);
    append(first + 1u, choice.second);
#ifdef SUMS
    workgroupBarrier();
    let sum = atomicLoad(&slot_sums[lane]);
    if sum != 0u {
        atomicAdd(&counts.buckets[atomicLoad(&slot_owners[lane])].count, sum);
    }
#endif
}
