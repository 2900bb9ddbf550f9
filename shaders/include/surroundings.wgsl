// What a surface's surroundings make of the sky's light. Under INDIRECT that is read from the small picture that
// `indirect.wgsl` draws, under BLENDED from the light cache itself, and otherwise the sky is open.

#include "light_cache.wgsl"
#ifdef BLENDED
#include "cache_lookup.wgsl"
#endif

struct Surroundings {
    // The light on it, as a ratio to `reference_light`.
    diffuse: vec3f,
    // The share of what it mirrors that is sky.
    sky: f32,
    // All else that it mirrors, as a ratio to `reference_light`.
    mirrored: vec3f,
}

// For a surface that mirrors as widely as it scatters.
fn matt_surroundings(diffuse: vec3f, normal: vec3f) -> Surroundings {
    let open = ambient_light(normal) / reference_light(normal);
    let shares = diffuse / max(open, vec3f(1e-6));
    let sky = saturate(min(shares.r, min(shares.g, shares.b)));
    return Surroundings(diffuse, sky, max(diffuse - open * sky, vec3f(0.0)));
}

fn open_surroundings(normal: vec3f) -> Surroundings {
    return Surroundings(ambient_light(normal) / reference_light(normal), 1.0, vec3f(0.0));
}

// A texel of the small picture has the distance along the view axis too, or 0 for the sky, and the normal.
fn pack_surroundings(around: Surroundings, distance_m: f32, normal: vec3f) -> vec4u {
    let rest = pack4x8unorm(vec4f(normal * 0.5 + 0.5, around.sky));
    return vec4u(pack_emissive(around.diffuse), pack_emissive(around.mirrored), bitcast<u32>(distance_m), rest);
}

struct SurroundingsSum {
    diffuse: vec4f,
    // With the sky's share in W.
    mirrored: vec4f,
}

fn add_texel(sum: SurroundingsSum, texel: vec4u, weight: f32) -> SurroundingsSum {
    let mirrored = vec4f(unpack_emissive(texel.y), f32(texel.w >> 24u) / 255.0);
    return SurroundingsSum(sum.diffuse + vec4f(unpack_emissive(texel.x), 1.0) * weight, sum.mirrored + mirrored * weight);
}

fn mean_of(sum: SurroundingsSum) -> Surroundings {
    return Surroundings(sum.diffuse.rgb / sum.diffuse.w, sum.mirrored.w / sum.diffuse.w, sum.mirrored.rgb / sum.diffuse.w);
}

fn texel_normal(texel: vec4u) -> vec3f {
    return unpack4x8unorm(texel.w).xyz * 2.0 - 1.0;
}

// Which pixel of its square each texel of a small picture stands for. Samples take turns.
fn sampled_pixel(step_px: u32) -> vec2f {
    return floor(fract(0.5 + f32(view.sample_index % 64u) * vec2f(0.7548777, 0.5698403)) * f32(step_px));
}

#ifdef INDIRECT
@group(2) @binding(16) var indirect_light: texture_2d<u32>;

// A pixel, and the plane of its surface as a step across, down and along the view axis changes the height above it.
struct Receiver {
    point: vec2f,
    distance_m: f32,
    normal: vec3f,
    rise: vec3f,
}

fn add_corner(sum: SurroundingsSum, receiver: Receiver, corner: vec2f) -> SurroundingsSum {
    let at = floor(receiver.point) + corner;
    let texel = textureLoad(indirect_light, clamp(vec2i(at), vec2i(0), vec2i(textureDimensions(indirect_light)) - 1), 0);
    let distance_m = bitcast<f32>(texel.z);
    let offset = at - receiver.point;
    let step_m = pixel_m(distance_m) * f32(environment.indirect_step_px);
    let above_m = dot(receiver.rise, vec3f(offset * step_m, distance_m - receiver.distance_m));
    let nearness = (1.02 - abs(offset.x)) * (1.02 - abs(offset.y));
    let likeness = square(square(saturate(dot(texel_normal(texel), receiver.normal)))) + 0.01;
    let flatness = 1.0 / (1.0 + square(above_m / (min(step_m, pixel_m(receiver.distance_m) * 8.0) + 1e-9)));
    return add_texel(sum, texel, select(0.0, nearness * likeness * max(flatness * flatness, 1e-12), distance_m > 0.0));
}

fn surroundings_of(position: vec3f, normal: vec3f) -> Surroundings {
    let step_px = environment.indirect_step_px;
    let point = (to_picture(position).xy * view.size_px - 0.5 - sampled_pixel(step_px)) / f32(step_px);
    let distance_m = dot(position, view.forward);
    let ray = select(position / distance_m, view.forward, view.is_parallel != 0u);
    let receiver = Receiver(point, distance_m, normal, vec3f(dot(normal, view.right), -dot(normal, view.up), dot(normal, ray)));
    // With nothing but sky around it, a thin thing is in the open.
    var sum = SurroundingsSum(vec4f(1e-20), vec4f(0.0, 0.0, 0.0, 1e-20));
    sum = add_corner(sum, receiver, vec2f(0.0, 0.0));
    sum = add_corner(sum, receiver, vec2f(1.0, 0.0));
    sum = add_corner(sum, receiver, vec2f(0.0, 1.0));
    sum = add_corner(sum, receiver, vec2f(1.0, 1.0));
    return mean_of(sum);
}
#else
fn surroundings_of(position: vec3f, normal: vec3f) -> Surroundings {
#ifdef BLENDED
    if has_cache() {
        return matt_surroundings(cached_light(position, normal), normal);
    }
#endif
    return open_surroundings(normal);
}
#endif
