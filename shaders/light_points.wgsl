// Lights that are too far for their lamps to cover a pixel, as points.

#include "air.wgsl"
#include "lights.wgsl"
#include "shadow.wgsl"

struct Point {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec2f,
    @location(1) @interpolate(flat) color: vec3f,
}

const RADIUS_PX = 2.0;
// The size of a lamp, which must not hide its own light.
const LAMP_M = 1.0;

@vertex
fn vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) index: u32) -> Point {
    let light = lights[index];
    let distance_m = ray_length(light.position);
    let to_eye = to_viewer(light.position);
    let offset = array(vec2f(-1.74, -1.0), vec2f(1.74, -1.0), vec2f(0.0, 2.0))[corner];
    var clip = project(light.position + to_eye * min(0.005 * distance_m + LAMP_M, 0.5 * distance_m));
    clip += vec4f(offset * (2.0 * RADIUS_PX * clip.w) / view.size_px, 0.0, 0.0);

    // Its intensity, spread over the area that the dot covers at its distance.
    let per_m2 = 4.0 / (PI * square(RADIUS_PX * pixel_m(distance_m)));
    let color = light.intensity_cd * haze_at(light.position).through * (cone(light, to_eye) * per_m2 * metering.exposure);
    var shown = smoothstep(12.0, 50.0, pixel_m(distance_m) * view.focal_px);
    // The depth test passes a point through a wall within `LAMP_M`, and its rim round a corner. The shadow map stops both.
    if light.shadow != 0u {
        let along_m = min(0.9 * light.range_m, distance_m);
        shown *= light_shadow(light.shadow - 1u, light.position + to_eye * along_m, vec3f(0.0));
    }
    // Compressed, so that bright points stay small and still dim with distance.
    return Point(clip, offset, limit(color * (shown * pow(1.0 + peak(color), -0.7))));
}

@fragment
fn fragment(in: Point) -> @location(0) vec4f {
    let falloff = saturate(1.0 - dot(in.offset, in.offset));
    return vec4f(in.color * (falloff * falloff * falloff), 0.0);
}
