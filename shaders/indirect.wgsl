// Looks up the light cache for one pixel in each small square, and traces a ray for it if it is glossy. In moving pictures
// the result follows gradually, which hides the moment at which a cascade is replaced.

#define CHECKS_WALLS
#include "screen.wgsl"
#include "cache_lookup.wgsl"
#include "cache_rays.wgsl"
#include "surroundings.wgsl"

@group(1) @binding(0) var surfaces: texture_2d<u32>;
@group(1) @binding(1) var depths: texture_depth_2d;
@group(1) @binding(2) var history: texture_2d<u32>;

// The share of the way from the last frame's light to this one's; 1 with no last frame.
var<immediate> pace: f32;

// Surfaces mirror sharply up to the first roughness, and not at all from the second.
const GLOSSY = vec2f(0.25, 0.45);

fn surroundings_at(surface: Surface, position: vec3f, pixel: vec2f) -> Surroundings {
    var around = matt_surroundings(cached_light(position, surface.normal), surface.normal);
    // A loop, since older lavapipe would run an `if` for every pixel.
    var gloss = 1.0 - smoothstep(GLOSSY.x, GLOSSY.y, surface.roughness);
    while gloss > 0.0 {
        let noise = pixel_noise(pixel);
        let spread = on_sphere(vec2f(noise, pixel_noise(pixel.yx * 3.0) + noise * 7.0)) * (square(surface.roughness) * 0.6);
        let direction = reflect(-to_viewer(position), normalize(surface.normal + spread));
        let seen = mirrored_in_cache(position + vec3f(0.0, 0.0, curve_drop_m(position)), surface.normal, direction, 0u);
        let trust = gloss * f32(seen.a >= 0.0);
        around.sky = mix(around.sky, 1.0 - seen.a, trust);
        around.mirrored = mix(around.mirrored, seen.rgb / reference_light(surface.normal), trust);
        gloss = 0.0;
    }
    return around;
}

// What the last frame had on this surface. Its weight is 0 if it did not show.
fn remembered(position: vec3f, normal: vec3f) -> SurroundingsSum {
    let clip = view.previous_clip_from_world * vec4f(position, 1.0);
    let step_px = environment.indirect_step_px;
    let point = ((clip.xy / clip.w * 0.5 + 0.5) * view.size_px - 0.5 - sampled_pixel(step_px)) / f32(step_px);
    let distance_m = select(clip.w, dot(position, view.forward), view.is_parallel != 0u);
    // A slanting surface changes its distance from texel to texel.
    let slack_m = 0.02 * distance_m + 2.0 * f32(step_px) * pixel_m(distance_m) / max(abs(dot(normal, to_viewer(position))), 0.1);
    var sum = SurroundingsSum();
    for (var corner = 0u; corner < 4u; corner++) {
        let at = floor(point) + vec2f(corner_offset(corner).xy);
        let is_inside = clip.w > 0.0 && all(at >= vec2f(0.0)) && all(at < vec2f(textureDimensions(history)));
        let texel = textureLoad(history, select(vec2i(0), vec2i(at), is_inside), 0);
        let is_alike = abs(bitcast<f32>(texel.z) - distance_m) < slack_m && dot(texel_normal(texel), normal) > 0.5;
        let shares = 1.0 - abs(at - point);
        sum = add_texel(sum, texel, select(0.0, shares.x * shares.y, is_inside && is_alike));
    }
    return sum;
}

// By at least the step to which a texel rounds, or it would never arrive.
fn approach(old: vec3f, goal: vec3f) -> vec3f {
    let most = max(abs(goal - old) * pace, vec3f(0.005 * peak(old)));
    return old + clamp(goal - old, -most, most);
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4u {
    if !has_cache() {
        return vec4u(0u);
    }
    let step_px = environment.indirect_step_px;
    let corner = floor(in.pixel.xy) * f32(step_px);
    var pixel = corner + sampled_pixel(step_px);
    var depth = 0.0;
    // Where that pixel shows the sky, a thin thing may still cover another of the square's.
    for (var tries = 0u; tries < step_px && depth == 0.0; tries++) {
        pixel = min(select(corner + (pixel - corner + 1.0) % f32(step_px), pixel, tries == 0u), view.size_px - 1.0);
        depth = textureLoad(depths, vec2i(pixel), 0);
    }
    if depth == 0.0 {
        return vec4u(0u);
    }
    let surface = unpack_surface(textureLoad(surfaces, vec2i(pixel), 0));
    let position = position_at((pixel + 0.5) / view.size_px, depth);
    var around = surroundings_at(surface, position, in.pixel.xy);
    if pace < 1.0 {
        let sum = remembered(position, surface.normal);
        if sum.diffuse.w > 0.02 {
            let old = mean_of(sum);
            around.diffuse = approach(old.diffuse, around.diffuse);
            // What is mirrored moves with the eye, so it is kept for less long.
            around.sky = mix(old.sky, around.sky, 0.5);
            around.mirrored = mix(old.mirrored, around.mirrored, 0.5);
        }
    }
    return pack_surroundings(around, dot(position, view.forward), surface.normal);
}
