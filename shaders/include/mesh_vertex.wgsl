// The vertex layout of every mesh.

#include "math.wgsl"

struct MeshVertex {
    @location(0) position: vec3f,
    // Both sets, as fractions of the mesh's ranges.
    @location(1) uvs: vec4f,
    @location(2) frame: vec4i,
    @location(3) color: vec4f,
}

fn vertex_normal(in: MeshVertex) -> vec3f {
    return from_octahedron(vec2f(in.frame.xy) / 32767.0);
}

// With the sign of the bitangent in w.
fn vertex_tangent(in: MeshVertex) -> vec4f {
    return vec4f(from_octahedron(vec2f(in.frame.zw) / 32767.0), 1.0 - 2.0 * f32(in.frame.w & 1));
}

fn vertex_color(in: MeshVertex) -> vec4f {
    return vec4f(in.color.rgb * in.color.rgb, in.color.a);
}

fn vertex_uvs(in: MeshVertex, ranges: array<vec4f, 2>) -> vec4f {
    return vec4f(ranges[0].xy, ranges[1].xy) + in.uvs * vec4f(ranges[0].zw, ranges[1].zw);
}
