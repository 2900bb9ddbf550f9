// For each pixel, the nearest blended surfaces from the nearest on. A key is 24 bits that fall with distance, and then how
// much the surface covers. 0 ends the list.

#include "view.wgsl"

fn blend_key(position: vec3f, cover: f32) -> u32 {
    let distance_bits = bitcast<u32>(max(dot(position, view.forward), 1e-6)) << 1u;
    return (~distance_bits & 0xffffff00u) | u32(saturate(cover) * 255.0 + 0.5);
}

fn key_cover(key: u32) -> f32 {
    return f32(key & 255u) / 255.0;
}

fn first_key(pixel: vec2f, layers: u32) -> u32 {
    let at = vec2u(clamp(pixel, vec2f(0.0), view.size_px - 1.0));
    return (at.y * u32(view.size_px.x) + at.x) * layers;
}
