// A triangle of a decal, lit as the surface that it lies on.

#variants BLENDED

#include "forward.wgsl"
#include "instance.wgsl"
#include "material.wgsl"

// The batch's first word, and the words of a record.
var<immediate> records: vec2u;

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) uv: vec2f,
    // With the softness in W.
    @location(2) @interpolate(flat) normal: vec4f,
    @location(3) @interpolate(flat) color: vec4f,
}

@vertex
fn vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) triangle: u32) -> Varyings {
    let at = records.x + triangle * records.y;
    let position = bend_to_curve(word_vec3(at + corner * 5u));
    let normal = word_vec3(at + 15u);
    // Moving it along the line of sight keeps it in place in the picture, and before a surface that a LOD has moved by a pixel.
    let to_eye = to_viewer(position);
    let distance_m = ray_length(position);
    let nearer_m = min((0.02 + pixel_m(distance_m)) / max(dot(normal, to_eye), 0.05), 0.1 * distance_m);
    let color = vec4f(word_vec3(at + 18u), word_f32(at + 21u) * f32(dot(normal, to_eye) > 0.0));
    return Varyings(project(position + to_eye * nearer_m), position, word_vec2(at + corner * 5u + 3u), vec4f(normal, word_f32(at + 22u)), color);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    let color = in.color * material.base_color * textureSample(base_color_map, base_color_sampler, in.uv);
    let edges = smoothstep(vec2f(0.0), vec2f(0.2), min(in.uv, 1.0 - in.uv));
    let alpha = saturate(color.a * mix(1.0, edges.x * edges.y, in.normal.w));
    var surface = plain_surface(color.rgb, in.normal.xyz);
    surface.roughness = material.roughness;
    surface.metallic = material.metallic;
    surface.emissive = material.emissive;
    surface.unlit = (material.flags & MATERIAL_UNLIT) != 0u;
    return blend_surface(surface, in.position, alpha, select(alpha, 0.0, (material.flags & MATERIAL_ADDITIVE) != 0u));
}
