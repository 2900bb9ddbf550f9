// What culling finds, and where it is counted.

// One instance that is to be drawn.
struct Entry {
    bucket: u32,
    word: u32,
}

struct BucketCount {
    count: atomic<u32>,
    // Where the bucket's words end, once they are written.
    end: atomic<u32>,
}

struct Counts {
    entries: atomic<u32>,
    allocated_words: atomic<u32>,
    buckets: array<BucketCount>,
}

// The frame's statistics.
struct Counters {
    visible: atomic<u32>,
    hidden: atomic<u32>,
    // The low and the high word: for the camera, then for shadows.
    triangles: array<atomic<u32>, 4>,
    // Instances that did not fit in `entries`.
    dropped: atomic<u32>,
}

@group(1) @binding(0) var<storage, read_write> entries: array<Entry>;
@group(1) @binding(1) var<storage, read_write> counts: Counts;
@group(1) @binding(2) var<storage, read_write> counters: Counters;

const GROUP = 64u;

// Workgroups come in rows, since one dimension takes only 65,535.
fn group_number(id: vec3u) -> u32 {
    return id.x + id.y * 32768u;
}
