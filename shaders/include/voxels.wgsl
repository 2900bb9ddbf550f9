// How the fragment stage of the VOXEL variant enters a surface in the light cache. The scene is drawn along each axis in
// turn, with a pixel for each row of cells and no depth test.

#include "view.wgsl"
#include "voxel_layout.wgsl"

struct VoxelPass {
    // The cascade's size in probes.
    size: vec3i,
    // The axis that the view looks down.
    axis: u32,
    // Which probe of the world is the cascade's first.
    first_probe: vec3i,
    first_word: u32,
}

@group(2) @binding(0) var<storage, read_write> voxels: array<atomic<u32>>;
@group(2) @binding(1) var<uniform> voxel_pass: VoxelPass;

// From the picture's right, its up and the direction towards the viewer, to the world's axes.
fn from_view_axes(local: vec3i) -> vec3i {
    return select(select(local, local.yzx, voxel_pass.axis == 1u), local.zxy, voxel_pass.axis == 0u);
}

fn cells_in_depth() -> f32 {
    return f32(3 * dot(voxel_pass.size, unit_of(voxel_pass.axis)));
}

// The normal of a fragment's triangle, for `write_voxel`. It takes derivatives, so call it before any `discard`.
fn voxel_normal(fragment: vec4f) -> vec3f {
    return normalize(vec3f(vec2f(-dpdx(fragment.z), dpdy(fragment.z)) * cells_in_depth(), 1.0));
}

// `fragment` is the built-in position. `kinds` are those of the side that faces the viewer, and of the other.
fn write_voxel(fragment: vec4f, normal: vec3f, albedo: vec3f, kinds: vec2u) {
    let size = voxel_pass.size;
    let axis = voxel_pass.axis;
    let count = u32(size.x * size.y * size.z);
    let row = vec2i(vec2f(fragment.x, view.size_px.y - fragment.y));
    let along = fragment.z * cells_in_depth() - 0.5;
    let is_solid = kinds.x < KIND_LEAF;
    let column = block_of(vec3i(row, 0)).xy;
    let wall = select(0u, RECORD_WALL, is_solid && all(row == column * 3 + 1));

    // The three views may disagree about which side of a surface a very near centre is on, so such a cell is sealed.
    let doubt = select(0.0, min((3.0 * view.snap_px + 0.004) / normal.z, 0.49), is_solid);
    for (var face = i32(floor(along - doubt)); face <= i32(floor(along + doubt)); face++) {
        let cell = from_view_axes(vec3i(row, face));
        let edge = block_of(vec3i(face - 1)).x;
        let low = from_view_axes(vec3i(column, edge));
        let high = low + unit_of(axis);
        if face < 1 || any(high >= size) {
            continue;
        }
        let mask = voxel_pass.first_word + probe_index(block_of(cell), size) * MASK_WORDS + axis;
        atomicOr(&voxels[mask], face_bit(cell) | select(0u, MASK_SOLID, is_solid));

        // Dithered, so that the mean over a wall is its true colour.
        let dither = f32(cell_hash(low + voxel_pass.first_probe) & 255u) / 256.0;
        let color = vec3u(sqrt(saturate(albedo)) * ALBEDO_STEPS + dither);
        let across = vec2u(normal.xy * 15.0 + 15.5);
        let alike = wall | (across.y << 19u) | (across.x << 14u) | (color.b << 10u) | (color.g << 5u) | color.r;
        let steps = u32(saturate((along - 1.0) / 3.0 - f32(edge)) * 30.0 + 0.5);
        let records = voxel_pass.first_word + count * MASK_WORDS + axis * 2u;
        atomicMax(&voxels[records + probe_index(low, size) * RECORD_WORDS], alike | ((31u - steps) << 26u) | (kinds.y << 24u));
        atomicMax(&voxels[records + probe_index(high, size) * RECORD_WORDS + 1u], alike | ((1u + steps) << 26u) | (kinds.x << 24u));
    }
}

// The kinds of a solid's two sides.
fn solid_kinds(is_front: bool, is_double_sided: bool) -> vec2u {
    return vec2u(vec2(is_front || is_double_sided, !is_front || is_double_sided));
}

fn leaf_kinds(translucency: f32) -> vec2u {
    return vec2u(select(KIND_LEAF, KIND_TRANSLUCENT_LEAF, translucency > 0.1));
}
