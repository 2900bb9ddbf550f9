// The sky, wherever no surface covers it.

#variants _ | CLOUDS

#include "screen.wgsl"
#include "clouds.wgsl"

fn stars(direction: vec3f) -> vec3f {
    let grid = to_octahedron(direction) * 110.0;
    let cell = vec2u(floor(grid) + 128.0);
    let r = random4(cell.x + cell.y * 256u);
    let star = from_octahedron((floor(grid) + 0.3 + 0.4 * r.xy) / 110.0);
    let spot = exp(-square(distance(star, direction) * max(view.focal_px, 500.0)) * 1.6);
    return mix(vec3f(1.0, 0.85, 0.7), vec3f(0.7, 0.85, 1.0), r.z) * (spot * 0.25 * pow(r.w * r.z + 1e-3, 14.0));
}

// The sky behind its fog, with stars and the disc of the sun or moon.
fn backdrop(direction: vec3f) -> vec3f {
    var color = clouded_sky(direction);
    if environment.has_sun_disc != 0u {
        let radius = 0.006;
        let edge = saturate((radius - distance(direction, environment.to_light)) * view.focal_px + 0.5);
        color += direct_lux(vec3f(0.0)) * (edge * step(0.0, direction.z) / (PI * radius * radius));
        if environment.night > 0.0 {
            color += stars(direction) * (environment.night * saturate(direction.z * 6.0));
        }
    }
    if environment.fog.x > 0.0 {
        let density = exp(min((environment.fog.y - view.eye_height_m) / environment.fog.z, 3.0));
        let fog = exp(-environment.fog.x * density * environment.fog.z / max(direction.z, 1e-4));
        color = mix(fog_light(direction, 0.0), color, select(0.0, fog, direction.z > 0.0));
    }
    return color;
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    return vec4f(limit(backdrop(normalize(ray_through(in.uv))) * metering.exposure), 0.0);
}
