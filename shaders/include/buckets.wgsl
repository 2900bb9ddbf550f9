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

// A workgroup adds up its instances for each bucket, so that a bucket's counter takes one global atomic from it. Buckets
// hash to slots, and the greatest that claims a slot has it. The others, which are rare, go to their counters directly.
var<workgroup> slot_owners: array<atomic<u32>, GROUP>;
var<workgroup> slot_sums: array<atomic<u32>, GROUP>;

fn claim_slot(bucket: u32) {
    atomicMax(&slot_owners[bucket % GROUP], bucket);
}

// A barrier must lie between the claims and this.
fn has_slot(bucket: u32) -> bool {
    return atomicLoad(&slot_owners[bucket % GROUP]) == bucket;
}
