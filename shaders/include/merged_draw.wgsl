// Tells the draws of one call apart with no `draw_index`, which MoltenVK and SwiftShader lack. A draw's `first_instance`
// holds its index in the call, above the index of its first word, and so `instance_index` does too.

#include "instance.wgsl"

struct MergedDraws {
    // Where this call's commands start in `draws`.
    first_draw: u32,
    word_bits: u32,
}

var<immediate> merged: MergedDraws;

// The index in `draws` of the draw that an instance belongs to.
fn merged_draw(instance_index: u32) -> u32 {
    return merged.first_draw + (instance_index >> merged.word_bits);
}

// The index of an instance's word, for `fetch_instance`.
fn merged_word(instance_index: u32) -> u32 {
    return instance_index & ((1u << merged.word_bits) - 1u);
}

// The first word of an instance's record, in a batch whose records are `length` words long.
fn merged_record(instance_index: u32, length: u32) -> u32 {
    let first = draws[merged_draw(instance_index)].first_instance;
    return merged_word(first) + (instance_index - first) * length;
}
