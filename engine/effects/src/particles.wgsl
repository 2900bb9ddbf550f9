// A particle as a card that faces the viewer, and is lit as the ball that it stands for.

#variants BLENDED

#include "forward.wgsl"
#include "instance.wgsl"
#include "material.wgsl"

// The batch's first word, and the words of a record.
var<immediate> records: vec2u;

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    // From -1 to 1 across the card.
    @location(1) corner: vec2f,
    @location(2) outward: vec3f,
    @location(3) @interpolate(flat) color: vec4f,
    // Its turn, which also seeds its outline, and its softness.
    @location(4) @interpolate(flat) shape: vec2f,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) particle: u32) -> Varyings {
    let at = records.x + particle * records.y;
    let center = bend_to_curve(word_vec3(at));
    let radius_m = word_f32(at + 3u);
    let shape = word_vec2(at + 8u);
    let corner = vec2f(vec2u(0x32u, 0x2cu) >> vec2u(index) & vec2u(1u)) * 2.0 - 1.0;
    let turned = mat2x2f(cos(shape.x), sin(shape.x), -sin(shape.x), cos(shape.x)) * corner;
    let outward = view.right * turned.x + view.up * turned.y;

    // The card stands at the ball's front, so that the ground cuts no line through it, and is as much smaller as it is nearer.
    let distance_m = ray_length(center);
    let nearer_m = min(radius_m, 0.5 * distance_m);
    let size_m = radius_m * pixel_m(distance_m - nearer_m) / pixel_m(distance_m);
    let position = center + to_viewer(center) * nearer_m + outward * size_m;
    // It fades before it would fill the picture.
    let alpha = word_f32(at + 7u) * smoothstep(0.5, 2.0, distance_m / radius_m);
    return Varyings(project(position), position, corner, outward, vec4f(word_vec3(at + 4u), alpha), shape);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4f {
    let color = in.color * material.base_color * textureSample(base_color_map, base_color_sampler, in.corner * vec2f(0.5, -0.5) + 0.5);
    let inside = saturate(1.0 - dot(in.corner, in.corner));
    let ragged = lattice_noise(in.corner * 1.7 + in.shape.x, 255u) + 0.5 * lattice_noise(in.corner * 4.0 + in.shape.x, 255u);
    let alpha = saturate(color.a * mix(1.0, inside * inside * (0.4 + 0.8 * ragged), in.shape.y));
    if alpha < 0.002 {
        discard;
    }
    var surface = plain_surface(color.rgb, normalize(in.outward * 0.6 + to_viewer(in.position) * 0.5 + vec3f(0.0, 0.0, 0.6)));
    surface.roughness = 1.0;
    surface.translucency = 0.5;
    surface.emissive = material.emissive * in.color.rgb;
    surface.unlit = (material.flags & MATERIAL_UNLIT) != 0u;
    return blend_surface(surface, in.position, alpha, select(alpha, 0.0, (material.flags & MATERIAL_ADDITIVE) != 0u));
}
