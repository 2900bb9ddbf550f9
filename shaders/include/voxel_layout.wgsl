// How one cascade of the light cache lies in memory.
//
// Space is cut into cells, and every third cell each way holds a probe: a probe and the 26 cells around it are a block.
// The face between two cells is set if a surface crosses the line between their centres. So a wall of any thickness
// leaves no gap, and a window keeps its area. Cell coordinates are whole at the cells' centres.
//
// A cascade has three arrays, each with an entry for each probe:
//
//   masks    3 words, one for each axis: a bit for the upper face of each cell of the block.
//   records  6 words, one for each direction: the nearest surface on the way to the next probe.
//   probes   8 words: see `light_cache.wgsl`.
//
// A direction is twice its axis, plus 1 if it is negative.

#include "math.wgsl"

const MASK_WORDS = 3u;
const RECORD_WORDS = 6u;
const PROBE_WORDS = 8u;

const MASK_FACES = 0x7ffffffu;
// Some face is a solid's. Without this they are all leaves, which separate no probes.
const MASK_SOLID = 0x8000000u;
// From this bit on: 0 if the block has a face, else n for an aligned cube of 2^(n - 1) blocks a side that has none.
const MASK_EMPTY_LEVEL = 28u;

// A record, from the highest bit: a flag, nearness (5 bits), kind (2), normal (10) and albedo (14). The greatest wins.
// The flag is set for a solid on the very line between the probes.
const RECORD_WALL = 0x80000000u;
const KIND_BACK = 0u;
const KIND_FRONT = 1u;
const KIND_LEAF = 2u;
const KIND_TRANSLUCENT_LEAF = 3u;

const ALBEDO_STEPS = vec3f(31.0, 31.0, 15.0);

fn unit_of(axis: u32) -> vec3i {
    return vec3i(vec3u(axis) == vec3u(0u, 1u, 2u));
}

fn vector_of(direction: u32) -> vec3i {
    return unit_of(direction >> 1u) * select(1, -1, (direction & 1u) != 0u);
}

// The block of a cell that is not negative. Multiplying is much faster than dividing on some devices.
fn block_of(cell: vec3i) -> vec3i {
    return (cell * 21846) >> vec3u(16u);
}

fn probe_index(probe: vec3i, size: vec3i) -> u32 {
    return u32((probe.z * size.y + probe.y) * size.x + probe.x);
}

fn face_bit(cell: vec3i) -> u32 {
    return 1u << u32(dot(cell - block_of(cell) * 3, vec3i(1, 3, 9)));
}

fn record_kind(record: u32) -> u32 {
    return (record >> 24u) & 3u;
}

// From 0 at the record's probe to 1 at the next.
fn record_distance(record: u32) -> f32 {
    return f32(31u - ((record >> 26u) & 31u)) / 30.0;
}

fn record_albedo(record: u32) -> vec3f {
    let root = vec3f(vec3u(record, record >> 5u, record >> 10u) & vec3u(31u, 31u, 15u)) / ALBEDO_STEPS;
    return root * root;
}

// The normal of the side that the record's probe sees in `direction`.
fn record_normal(record: u32, direction: u32) -> vec3f {
    let across = (vec2f(vec2u(record >> 14u, record >> 19u) & vec2u(31u)) - 15.0) / 15.0;
    let local = vec3f(across, sqrt(max(1.0 - dot(across, across), 0.003)));
    let axis = direction >> 1u;
    return select(select(local, local.yzx, axis == 1u), local.zxy, axis == 0u) * select(-1.0, 1.0, (direction & 1u) != 0u);
}

fn cell_hash(cell: vec3i) -> u32 {
    let bits = bitcast<vec3u>(cell);
    return hash(bits.x * 0x8da6b343u + bits.y * 0xd8163841u + bits.z * 0xcb1ab31fu);
}
