// The indirect command of one batch that has a mesh, and what its shaders need to know of the mesh.

struct Draw {
    // A `VkDrawIndexedIndirectCommand`.
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    first_vertex: u32,
    first_instance: u32,
    // The index of its bucket, plus 1, if culling on the GPU fills the command; else 0.
    bucket: u32,
    // Its material's row of the table.
    material: u32,
    // The high bits of `first_instance`, by which `merged_draw.wgsl` tells it from the other draws of its call.
    tag: u32,
    // For each UV set, what 0 stands for and what 1 adds.
    uv_ranges: array<vec4f, 2>,
}
