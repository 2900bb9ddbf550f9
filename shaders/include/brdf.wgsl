// glTF's metallic-roughness model: GGX with height-correlated masking, over Lambert.

#include "surface.wgsl"

// Smoother than this, a highlight would be narrower than the sun.
const MIN_ROUGHNESS = 0.06;

fn ggx(n_dot_h: f32, alpha: f32) -> f32 {
    return square(alpha / (square(n_dot_h * alpha) + max(1.0 - n_dot_h * n_dot_h, 0.0))) / PI;
}

fn schlick(cosine: f32) -> f32 {
    return square(square(1.0 - cosine)) * (1.0 - cosine);
}

// The specular lobe without its Fresnel term, times the cosine.
fn specular_lobe(n_dot_v: f32, n_dot_l: f32, n_dot_h: f32, alpha: f32) -> f32 {
    let a2 = alpha * alpha;
    let masking = n_dot_l * sqrt(mix(n_dot_v * n_dot_v, 1.0, a2)) + n_dot_v * sqrt(mix(n_dot_l * n_dot_l, 1.0, a2));
    return ggx(n_dot_h, alpha) * 0.5 * n_dot_l / masking;
}

// A surface as seen from one direction.
struct Brdf {
    normal: vec3f,
    to_eye: vec3f,
    n_dot_v: f32,
    alpha: f32,
    f0: vec3f,
    // Makes up for light that bounces between microfacets.
    compensation: vec3f,
    // The shares of light from all around that are mirrored, scattered, and passed through.
    specular: vec3f,
    diffuse: vec3f,
    transmitted: vec3f,
}

// `table` is the lobe's integral, as a scale and a bias on the reflectance head-on.
fn make_brdf(surface: Surface, to_eye: vec3f, n_dot_v: f32, table: vec2f) -> Brdf {
    let f0 = mix(vec3f(0.04), surface.albedo, surface.metallic);
    let regained = 1.0 / (table.x + table.y) - 1.0;
    let coat = (0.04 * table.x + table.y) * (1.0 + 0.04 * regained);
    let metal = (surface.albedo * table.x + table.y) * (1.0 + surface.albedo * regained);
    let specular = mix(vec3f(coat), metal, surface.metallic);
    let compensation = specular / max(f0 * table.x + table.y, vec3f(1e-6));
    let diffuse = surface.albedo * ((1.0 - surface.metallic) * (1.0 - coat));
    // Light that crosses a leaf meets more pigment than light that it reflects.
    let transmitted = diffuse * surface.translucency * (0.7 + 0.9 * diffuse / max(peak(diffuse), 1e-4));
    let alpha = square(max(surface.roughness, MIN_ROUGHNESS));
    return Brdf(surface.normal, to_eye, n_dot_v, alpha, f0, compensation, specular, diffuse, min(transmitted, 1.0 - diffuse));
}

// The luminance for each lux from one direction.
fn reflect_light(brdf: Brdf, to_light: vec3f) -> vec3f {
    let cosine = dot(brdf.normal, to_light);
    let n_dot_l = saturate(cosine);
    let half_way = normalize(to_light + brdf.to_eye + 1e-7);
    let fresnel = mix(brdf.f0, vec3f(1.0), schlick(saturate(dot(half_way, to_light))));
    let lobe = specular_lobe(brdf.n_dot_v, n_dot_l, saturate(dot(brdf.normal, half_way)), brdf.alpha);
    let behind = saturate(0.25 - cosine) * 0.7 + 0.6 * square(square(saturate(-dot(to_light, brdf.to_eye))));
    return (brdf.diffuse * n_dot_l + brdf.transmitted * behind) / PI + fresnel * brdf.compensation * lobe;
}
