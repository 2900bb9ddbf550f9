// Turns what culling found into words and indirect commands.
//
// A moving picture takes two steps: ALLOT gives each bucket a stretch of words, and SCATTER fills them in whatever order
// the threads run. A still must come out the same each time, so it has many steps of SORT and then GATHER. Both end with
// COMMANDS.
#variants ALLOT | SCATTER | SORT | GATHER | COMMANDS
#include "buckets.wgsl"

// How many a thread compares in a step of the sort. Most threads have nothing to do, and starting them is not free.
const PAIRS = 8u;

struct Filling {
    // Of the buckets, or of the draws.
    count: u32,
    // Where the words that are written start.
    first_word: u32,
    // In a step of the bitonic sort: the bit in which partners differ, and all the bits in which they do.
    bit: u32,
    mask: u32,
    // Where triangles are tallied; 4 for nowhere.
    triangles: u32,
}

struct Command {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    first_vertex: u32,
    first_instance: u32,
    // From 1; 0 for a batch that the CPU has filled.
    bucket: u32,
    rest: array<u32, 10>,
}

@group(2) @binding(0) var<storage, read_write> words: array<u32>;
@group(2) @binding(1) var<storage, read_write> commands: array<Command>;
var<immediate> filling: Filling;

fn address_first(word: u32) -> u32 {
    return (word << 6u) | (word >> 26u);
}

@compute @workgroup_size(GROUP)
fn compute(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_number(id) * GROUP + lane;
    let found = atomicLoad(&counts.entries);
#ifdef ALLOT
    if index < filling.count {
        atomicStore(&counts.buckets[index].end, atomicAdd(&counts.allotted, atomicLoad(&counts.buckets[index].count)));
    }
#endif
#ifdef SCATTER
    if index < found {
        let entry = entries[index];
        words[filling.first_word + atomicAdd(&counts.buckets[entry.bucket].end, 1u)] = entry.word;
    }
#endif
#ifdef SORT
    for (var pair = index * PAIRS; pair < (index + 1u) * PAIRS && pair < found; pair++) {
        let low = pair * 2u - (pair & (filling.bit - 1u));
        let high = low ^ filling.mask;
        if high < found {
            let a = entries[low];
            let b = entries[high];
            if a.bucket > b.bucket || (a.bucket == b.bucket && address_first(a.word) > address_first(b.word)) {
                entries[low] = b;
                entries[high] = a;
            }
        }
    }
#endif
#ifdef GATHER
    if index < found {
        let entry = entries[index];
        words[filling.first_word + index] = entry.word;
        atomicMax(&counts.buckets[entry.bucket].end, index + 1u);
    }
#endif
#ifdef COMMANDS
    if index >= filling.count || commands[index].bucket == 0u {
        return;
    }
    let bucket = commands[index].bucket - 1u;
    let count = atomicLoad(&counts.buckets[bucket].count);
    commands[index].instance_count = count;
    commands[index].first_instance = filling.first_word + atomicLoad(&counts.buckets[bucket].end) - count;
    if filling.triangles < 4u {
        let each = commands[index].index_count / 3u;
        let low = each * count;
        let high = u32(round((f32(each) * f32(count) - f32(low)) / 4294967296.0));
        let carry = u32(atomicAdd(&tally.triangles[filling.triangles], low) > ~low);
        atomicAdd(&tally.triangles[filling.triangles + 1u], high + carry);
    }
#endif
}
