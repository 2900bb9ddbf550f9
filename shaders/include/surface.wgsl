// What a pixel shows, and the four words that hold it in the G-buffer.

#include "math.wgsl"

struct Surface {
    albedo: vec3f,
    // A unit vector in world space.
    normal: vec3f,
    roughness: f32,
    metallic: f32,
    occlusion: f32,
    translucency: f32,
    // Multiplies the sun alone, for shadows that no shadow map holds.
    sun_visibility: f32,
    // 1 is the display's white, whatever the exposure.
    emissive: vec3f,
    unlit: bool,
}

// A rough dielectric.
fn plain_surface(albedo: vec3f, normal: vec3f) -> Surface {
    return Surface(albedo, normal, 0.9, 0.0, 1.0, 0.0, 1.0, vec3f(0.0), false);
}

// Three mantissas and a shared exponent.
fn pack_emissive(color: vec3f) -> u32 {
    let exponent = clamp(ceil(log2(max(peak(color), 1e-6))), -15.0, 16.0);
    let mantissas = vec3u(saturate(color * exp2(-exponent)) * 511.0 + 0.5);
    return mantissas.r | (mantissas.g << 9u) | (mantissas.b << 18u) | (u32(exponent + 15.0) << 27u);
}

fn unpack_emissive(word: u32) -> vec3f {
    let mantissas = vec3f(vec3u(word, word >> 9u, word >> 18u) & vec3u(511u));
    return mantissas * (bitcast<f32>(((word >> 27u) + 112u) << 23u) / 511.0);
}

fn pack_surface(surface: Surface) -> vec4u {
    // The last step of sun visibility stands for unlit.
    let sun = select(saturate(surface.sun_visibility) * (254.0 / 255.0), 1.0, surface.unlit);
    return vec4u(
        pack4x8unorm(vec4f(sqrt(saturate(surface.albedo)), surface.occlusion)),
        pack2x16snorm(to_octahedron(surface.normal)),
        pack4x8unorm(vec4f(surface.roughness, surface.metallic, surface.translucency, sun)),
        pack_emissive(surface.emissive),
    );
}

fn unpack_surface(texel: vec4u) -> Surface {
    let color = unpack4x8unorm(texel.x);
    let finish = unpack4x8unorm(texel.z);
    let emissive = unpack_emissive(texel.w);
    let normal = from_octahedron(unpack2x16snorm(texel.y));
    let sun = finish.w * (255.0 / 254.0);
    return Surface(color.rgb * color.rgb, normal, finish.x, finish.y, color.a, finish.z, sun, emissive, sun > 1.002);
}
