// Turns what culling found into words and indirect commands.
//
// A moving picture takes two steps: ALLOCATE gives each bucket a range of words, and SCATTER fills them in whatever order
// the threads run. A still must come out the same each time, so it has many steps of SORT and then GATHER. Both end with
// COMMANDS.
#variants ALLOCATE | SCATTER | SCATTER SUMS | SORT | GATHER | COMMANDS
#include "buckets.wgsl"
#include "draw.wgsl"

// How many pairs a thread compares in a step of the sort. Most threads have nothing to do, and starting them is not free.
const PAIRS = 8u;

struct FillParams {
    // How many buckets or draws there are.
    count: u32,
    // Where the words that are written start.
    first_word: u32,
    // In a step of the bitonic sort: the bit in which partners differ, and all the bits in which they do.
    bit: u32,
    mask: u32,
    // The index in `counters.triangles` to add to; 4 for none.
    triangles: u32,
    // How many of `entries` may have been written.
    capacity: u32,
}

@group(2) @binding(0) var<storage, read_write> words: array<u32>;
@group(2) @binding(1) var<storage, read_write> commands: array<Draw>;
var<immediate> params: FillParams;

fn address_first(word: u32) -> u32 {
    return (word << 6u) | (word >> 26u);
}

@compute @workgroup_size(GROUP)
fn compute(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = group_number(id) * GROUP + lane;
    let found = min(atomicLoad(&counts.entries), params.capacity);
#ifdef ALLOCATE
    if index < params.count {
        atomicStore(&counts.buckets[index].end, atomicAdd(&counts.allocated_words, atomicLoad(&counts.buckets[index].count)));
    }
#endif
#ifdef SUMS
    let entry = entries[min(index, params.capacity - 1u)];
    if index < found {
        claim_slot(entry.bucket);
    }
    workgroupBarrier();
    let is_summed = index < found && has_slot(entry.bucket);
    var word = 0u;
    if is_summed {
        word = atomicAdd(&slot_sums[entry.bucket % GROUP], 1u);
    } else if index < found {
        word = atomicAdd(&counts.buckets[entry.bucket].end, 1u);
    }
    workgroupBarrier();
    // Each thread takes the words of one slot, and leaves the first of them in place of the slot's sum.
    let sum = atomicLoad(&slot_sums[lane]);
    if sum != 0u {
        atomicStore(&slot_sums[lane], atomicAdd(&counts.buckets[atomicLoad(&slot_owners[lane])].end, sum));
    }
    workgroupBarrier();
    if is_summed {
        word += atomicLoad(&slot_sums[entry.bucket % GROUP]);
    }
    if index < found {
        words[params.first_word + word] = entry.word;
    }
#else
#ifdef SCATTER
    if index < found {
        let entry = entries[index];
        words[params.first_word + atomicAdd(&counts.buckets[entry.bucket].end, 1u)] = entry.word;
    }
#endif
#endif
#ifdef SORT
    for (var pair = index * PAIRS; pair < (index + 1u) * PAIRS && pair < found; pair++) {
        let low = pair * 2u - (pair & (params.bit - 1u));
        let high = low ^ params.mask;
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
        words[params.first_word + index] = entry.word;
        atomicMax(&counts.buckets[entry.bucket].end, index + 1u);
    }
#endif
#ifdef COMMANDS
    if index >= params.count || commands[index].bucket == 0u {
        return;
    }
    let bucket = commands[index].bucket - 1u;
    let count = atomicLoad(&counts.buckets[bucket].count);
    commands[index].instance_count = count;
    commands[index].first_instance = commands[index].tag + params.first_word + atomicLoad(&counts.buckets[bucket].end) - count;
    if params.triangles < 4u {
        let each = commands[index].index_count / 3u;
        let low = each * count;
        let high = u32(round((f32(each) * f32(count) - f32(low)) / 4294967296.0));
        let carry = u32(atomicAdd(&counters.triangles[params.triangles], low) > ~low);
        atomicAdd(&counters.triangles[params.triangles + 1u], high + carry);
    }
#endif
}
