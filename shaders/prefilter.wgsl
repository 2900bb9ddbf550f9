// The sky as a surface of one roughness mirrors it.

#include "screen.wgsl"
#include "environment.wgsl"
#include "brdf.wgsl"

struct Prefilter {
    roughness: f32,
    size_px: f32,
    samples: u32,
}

var<immediate> prefilter: Prefilter;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let frame = frame_around(from_octahedron((in.pixel.xy - 0.5) / (prefilter.size_px - 1.0) * 2.0 - 1.0));
    let alpha = max(square(prefilter.roughness), 1e-3);
    var sum = vec4f(0.0);
    for (var i = 0u; i < prefilter.samples; i++) {
        let p = lattice(i, prefilter.samples);
        let cosine = sqrt((1.0 - p.x) / (1.0 - p.x + alpha * alpha * p.x));
        let half_way = on_sphere(vec2f(0.5 - 0.5 * cosine, p.y));
        let to_light = 2.0 * cosine * half_way - vec3f(0.0, 0.0, 1.0);
        // Each sample reads a mip as coarse as its share of the lobe, so that a small bright sun leaves no specks.
        let steradians = 12.0 / (ggx(cosine, alpha) * f32(prefilter.samples)) + 12.0 / square(prefilter.size_px);
        sum += vec4f(sky_texel(frame * to_light, sky_mip(steradians)), 1.0) * saturate(to_light.z);
    }
    return sum / sum.a;
}
