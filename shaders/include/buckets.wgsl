// What culling finds, and where it is counted.

// One instance that is to be drawn.
struct Entry {
    bucket: u32,
    word: u32,
}

struct Fill {
    count: atomic<u32>,
    // Where its words end, once they are written.
    end: atomic<u32>,
}

struct Counts {
    entries: atomic<u32>,
    allotted: atomic<u32>,
    buckets: array<Fill>,
}

// For the statistics.
struct Tally {
    visible: atomic<u32>,
    hidden: atomic<u32>,
    // The low and the high word: for the camera, then for shadows.
    triangles: array<atomic<u32>, 4>,
}

@group(1) @binding(0) var<storage, read_write> entries: array<Entry>;
@group(1) @binding(1) var<storage, read_write> counts: Counts;
@group(1) @binding(2) var<storage, read_write> tally: Tally;

const GROUP = 64u;

// Workgroups come in rows, since one dimension takes only 65,535.
fn group_number(id: vec3u) -> u32 {
    return id.x + id.y * 32768u;
}
