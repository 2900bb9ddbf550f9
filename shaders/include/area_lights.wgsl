// Lamps that are spheres, tubes and rectangles. Their light on a matt surface is integrated exactly. A highlight is that
// of the lamp's point nearest to the mirrored ray, dimmed by as much as the lamp widens it.

#include "brdf.wgsl"
#include "lights.wgsl"

// The part of an edge that lies above the surface, as its two ends. They are equal if there is none.
fn above_horizon(start: vec3f, end: vec3f, normal: vec3f) -> mat2x3f {
    let heights = vec2f(dot(start, normal), dot(end, normal));
    let crossing = mix(start, end, saturate(heights.x / select(heights.x - heights.y, 1.0, heights.x == heights.y)));
    return mat2x3f(select(crossing, start, heights.x > 0.0), select(crossing, end, heights.y > 0.0));
}

// One edge's term of Lambert's formula for a polygon.
fn edge_term(start: vec3f, end: vec3f, normal: vec3f) -> f32 {
    let across = cross(start, end);
    let sine = length(across);
    return 0.5 * atan2(sine, dot(start, end) + 1e-20) * dot(across, normal) / max(sine, 1e-12);
}

// The lux for each candela along the rectangle's axis.
fn rectangle_illuminance(light: Light, center: vec3f, normal: vec3f) -> f32 {
    var sum = 0.0;
    // Where the outline goes under the horizon, and where it comes up again.
    var setting = vec3f(0.0);
    var rising = vec3f(0.0);
    var signs = vec2f(1.0, 1.0);
    for (var edge = 0u; edge < 4u; edge++) {
        let start = center + light.half_width * signs.x + light.half_height * signs.y;
        signs = vec2f(signs.y, -signs.x);
        let end = center + light.half_width * signs.x + light.half_height * signs.y;
        let seen = above_horizon(start, end, normal);
        let is_up = vec2f(dot(start, normal), dot(end, normal)) > vec2f(0.0);
        sum += select(0.0, edge_term(seen[0], seen[1], normal), any(is_up));
        setting = select(setting, seen[1], is_up.x && !is_up.y);
        rising = select(rising, seen[0], is_up.y && !is_up.x);
    }
    let area_m2 = 4.0 * length(light.half_width) * length(light.half_height);
    return abs(sum + edge_term(setting, rising, normal)) * f32(dot(center, light.cone_axis) < 0.0) / area_m2;
}

// The lux for each candela, from points spread evenly along the tube's axis.
fn tube_illuminance(light: Light, center: vec3f, normal: vec3f) -> f32 {
    let seen = above_horizon(center - light.half_width, center + light.half_width, normal);
    let lengths = max(vec2f(length(seen[0]), length(seen[1])), vec2f(light.radius_m));
    let half_m = length(light.half_width);
    let share = select(1.0, distance(seen[0], seen[1]) / (2.0 * half_m), half_m > 0.0);
    let spread_m2 = max(lengths.x * lengths.y + dot(seen[0], seen[1]), square(light.radius_m) + 1e-6);
    return share * saturate(0.5 * dot(normal, seen[0] / lengths.x + seen[1] / lengths.y)) * 2.0 / spread_m2;
}

// The point of a lamp that is nearest to a ray from the origin.
fn nearest_to_ray(light: Light, center: vec3f, ray: vec3f) -> vec3f {
    if light.shape == SHAPE_RECTANGLE {
        let along_m = dot(center, light.cone_axis) / min(dot(ray, light.cone_axis), -1e-3);
        let offset = ray * along_m - center;
        let sizes = vec2f(dot(light.half_width, light.half_width), dot(light.half_height, light.half_height));
        let shares = clamp(vec2f(dot(offset, light.half_width), dot(offset, light.half_height)) / sizes, vec2f(-1.0), vec2f(1.0));
        return center + light.half_width * shares.x + light.half_height * shares.y;
    }
    let aside = light.half_width - ray * dot(light.half_width, ray);
    let on_axis = center + light.half_width * clamp(-dot(center, aside) / max(dot(aside, aside), 1e-9), -1.0, 1.0);
    let to_ray = ray * dot(on_axis, ray) - on_axis;
    return on_axis + to_ray * saturate(light.radius_m / max(length(to_ray), 1e-6));
}

// The luminance for each candela of a lamp whose middle is at `center` from the surface.
fn reflect_area_light(brdf: Brdf, light: Light, center: vec3f) -> vec3f {
    let is_rectangle = light.shape == SHAPE_RECTANGLE;
    let lux = select(tube_illuminance(light, center, brdf.normal), rectangle_illuminance(light, center, brdf.normal), is_rectangle);

    let point = nearest_to_ray(light, center, reflect(-brdf.to_eye, brdf.normal));
    let distance2 = max(dot(point, point), square(light.radius_m) + 1e-4);
    let to_light = normalize(point + 1e-9);
    let half_way = normalize(to_light + brdf.to_eye + 1e-7);
    let lobe = specular_lobe(brdf.n_dot_v, saturate(dot(brdf.normal, to_light)), saturate(dot(brdf.normal, half_way)), brdf.alpha);
    let fresnel = mix(brdf.f0, vec3f(1.0), schlick(saturate(dot(half_way, to_light))));
    // The lobe's solid angle, over that of the lobe swept across the lamp. In a mirror this leaves the lamp's own luminance.
    let facing = cone(light, -to_light);
    let lobe_m2 = 4.0 * PI * square(brdf.alpha) * brdf.n_dot_v * distance2;
    let length_m = length(light.half_width);
    let seen_m2 = select(light.radius_m * (PI * light.radius_m + 4.0 * length_m), 4.0 * length_m * length(light.half_height) * facing, is_rectangle);
    let rim_m = 2.0 * (length_m + length(light.half_height) + PI * 0.5 * light.radius_m);
    let share = lobe_m2 / (lobe_m2 + rim_m * sqrt(lobe_m2 / PI) + seen_m2);
    let behind = saturate(-dot(brdf.normal, to_light)) * 0.7 * facing / distance2;
    // A wide lobe mirrors no more than all the light that arrives.
    let mirrored = lobe * min(share * facing / distance2, lux / max(dot(brdf.normal, to_light), 1e-3));
    return (brdf.diffuse * lux + brdf.transmitted * behind) / PI + fresnel * brdf.compensation * mirrored;
}
