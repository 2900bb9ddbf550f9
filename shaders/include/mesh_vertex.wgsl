// The vertex streams of every mesh. Only those that a shader uses are read.

#include "math.wgsl"

struct MeshVertex {
    @location(0) position: vec3f,
    @location(1) normal: vec2f,
    @location(2) tangent: vec2i,
    // As fractions of the mesh's ranges.
    @location(3) first_uv: vec2f,
    @location(4) second_uv: vec2f,
    @location(5) color: vec4f,
    // Added to both sets. It holds a set whose range is too wide for 16 bits.
    @location(6) wide_uvs: vec4f,
}

fn vertex_normal(in: MeshVertex) -> vec3f {
    return from_octahedron(in.normal);
}

// With the sign of the bitangent in w.
fn vertex_tangent(in: MeshVertex) -> vec4f {
    return vec4f(from_octahedron(vec2f(in.tangent) / 32767.0), 1.0 - 2.0 * f32(in.tangent.y & 1));
}

fn vertex_color(in: MeshVertex) -> vec4f {
    return vec4f(in.color.rgb * in.color.rgb, in.color.a);
}

fn vertex_uvs(in: MeshVertex, ranges: array<vec4f, 2>) -> vec4f {
    let fractions = vec4f(in.first_uv, in.second_uv);
    return vec4f(ranges[0].xy, ranges[1].xy) + fractions * vec4f(ranges[0].zw, ranges[1].zw) + in.wide_uvs;
}
