// Lays water over the lit picture: what it mirrors, and what shows through it.

#variants _ | LIGHTS
#variants _ | CLOUDS
#variants _ | OCEAN

#define SCREEN_DEPTH
#include "screen.wgsl"
#include "lighting.wgsl"
#include "clouds.wgsl"
#include "trace.wgsl"
#include "ocean.wgsl"

@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var depths: texture_depth_2d;
// From `water_mirror.wgsl`.
@group(1) @binding(2) var cached_mirror: texture_2d<f32>;

const EXTINCTION_PER_M = vec3f(0.42, 0.13, 0.12);
// The albedo of deep water.
const DEEP = vec3f(0.003, 0.016, 0.022);
const FOAM_ALBEDO = 0.7;
// The depth of water whose bed is given at its own level.
const OPEN_SEA_M = 50.0;

// A plane's depth is linear across the picture, and curved water lies behind its plane, so the depth test can skip what is dry.
// From below nothing is.
// The margin covers the rasteriser's rounding.
fn screen_depth(uv: vec2f) -> f32 {
    return select(1.0, ray_through(uv).z * view.near_m * 1.004 / water.level_m, water.is_far_below != 0u);
}

// How far above the water what a pixel shows lies. From -1 to 1 it may be at its level.
fn above_level(pixel: vec2f) -> f32 {
    let uv = clamp(pixel, vec2f(0.5), view.size_px - 0.5) / view.size_px;
    // With no bed, it is far below.
    let bed = position_at(uv, max(depth_at(depths, uv), 1e-9));
    return (bed.z + curve_drop_m(bed) - water.level_m) / (2.0 * height_error_m(dot(bed, view.forward)));
}

// True in an area that is level with the water, as opposed to a line where a slope crosses it. Heightmaps give the sea
// as such an area.
fn is_in_level_area(pixel: vec2f, direction: vec3f) -> bool {
    // The length of level ground that a step across and down the picture covers, in pixels' sizes.
    let slant = vec2f(view.right.z, view.up.z) / direction.z;
    let foreshortening = sqrt(1.0 + slant * slant);
    // A coarse rasteriser needs a longer step to tell a gentle slope.
    let step = ceil(2.9 * max(view.snap_px * 96.0 / foreshortening, vec2f(1.0)) / foreshortening);
    // Each axis needs a level pixel on one side or the other. At a grazing angle the whole sea may lie in one row.
    var is_level = foreshortening > vec2f(8.0);
    // Then the nearer row is land, and at a shore it is the water's bed.
    if is_level.y && above_level(pixel + vec2f(0.0, sign(view.up.z))) < -1.0 {
        return false;
    }
    var side = -1.0;
    while !all(is_level) && side <= 1.0 {
        let axis = select(vec2f(1.0, 0.0), vec2f(0.0, 1.0), is_level.x);
        let is_found = abs(above_level(pixel + step * axis * side)) <= 1.0;
        is_level = is_level | (vec2(is_found) & (axis > vec2f(0.0)));
        side = select(side + 2.0, -1.0, is_found);
    }
    return all(is_level);
}

// The sky in a direction with the cumulus before it, as the map of its shadows has that.
fn mirrored_cumulus(sky: vec3f, position: vec3f, direction: vec3f) -> vec3f {
    let along_m = (environment.cumulus.y - position.z) / direction.z;
    let cover = (1.0 - cloud_shadow(position + direction * along_m)) * exp(-max(along_m, 0.0) / 20000.0) * f32(along_m > 0.0);
    return mix(sky, 0.1 * direct_lux(position) + 0.6 * ambient[0].rgb, cover);
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let ray = ray_through(in.uv);
    let level = level_hit(in.uv);
#ifdef OCEAN
    let water_at = swell_hit(in.uv, level);
#else
    let water_at = level;
#endif
    let distance_m = water_at.distance_m;
    let bed_m = distance_at(in.uv, depth_at(depths, in.uv));
    let dry = textureLoad(picture, vec2i(in.pixel.xy), 0);
    let surface = select(vec3f(0.0), water_at.position, distance_m > 0.0);
    let light = direct_lux(surface);
    let glow = DEEP * metering.exposure;
    let from_sky = ambient_light(vec3f(0.0, 0.0, 1.0));
    let from_sun = light * (saturate(environment.to_light.z) / PI);
    if water_at.is_submerged {
        let submerged_m = (select(bed_m, min(bed_m, distance_m), distance_m > 0.0) - distance_at(in.uv, 1.0)) * length(ray);
        return vec4f(mix(glow * (from_sky + from_sun), dry.rgb, exp(-EXTINCTION_PER_M * submerged_m)), 0.0);
    }
    var depth_m = (bed_m - distance_m) * -flat_direction(surface, ray).z;
    let error_m = height_error_m(distance_m);
    let level_depth_m = (bed_m - level.distance_m) * -flat_direction(surface, ray).z;
    if distance_m < 0.0 || ray.z >= 0.0 || max(depth_m, level_depth_m) < -error_m {
        return dry;
    }
    if level_depth_m >= -error_m && level_depth_m <= 2.0 * error_m && is_in_level_area(in.pixel.xy, ray) {
        depth_m = OPEN_SEA_M;
    }
    depth_m = max(depth_m, 0.0);

    let to_eye = -normalize(ray);
    var wave = waves(surface);
#ifdef OCEAN
    let swell = swell_at(surface);
    wave = vec4f(normalize(wave.xyz / wave.z - vec3f(swell.xy, 0.0)), wave.w + 0.003);
#endif
    // At a grazing angle the facets that face away are hidden.
    let normal = normalize(wave.xyz + vec3f(to_eye.xy * (0.25 * wave.w / (to_eye.z + sqrt(wave.w) + 1e-4)), 0.0));
    let n_dot_v = max(dot(normal, to_eye), 1e-3);
    let fresnel = mix(0.02, 1.0, schlick(n_dot_v));
    let haze = haze_at(surface);
    let shadow = sun_shadow(surface, vec3f(0.0, 0.0, 1.0)) * cloud_shadow(surface);

    var outward = reflect(-to_eye, normal);
    outward.z = max(abs(outward.z), 1e-3);
    let tilt = vec2f(dot(wave.xyz, view.right), dot(wave.xy, view.forward.xy));
    let cached = textureSampleLevel(cached_mirror, linear_clamp, in.uv + tilt * vec2f(0.1, 0.6), 0.0);
    let sky = mirrored_cumulus(clouded_sky(outward), surface, outward) * metering.exposure;
    var mirrored = (sky * (1.0 - cached.a) + cached.rgb) * haze.through + haze.added * metering.exposure;
    var hit = trace_picture(depths, surface, outward, water.trace_steps, 0.35, pixel_noise(in.pixel.xy));
    if hit.z == 0.0 {
        hit = look_past(depths, surface, hit.xy);
    }
    // Past the sides of the picture the light cache knows better.
    hit.z *= 1.0 - cached.a * saturate(1.0 - min(hit.x, 1.0 - hit.x) * 25.0);
    // The water cannot mirror its own bed.
    let seen = position_at(hit.xy, depth_at(depths, hit.xy));
    hit.z *= f32(seen.z + curve_drop_m(seen) > water.level_m + height_error_m(dot(seen, view.forward)) || !is_over_water(seen));
    var shown = textureLoad(picture, vec2i(hit.xy * (view.size_px - 0.01)), 0).rgb;
    if environment.fog.x > 0.0 {
        // The picture lacks the sunlit fog, which is added later only as far as the water.
        shown += sunlit_fog(outward) * (sunlit_air(seen) * max(haze.fog - haze_at(seen).fog, 0.0) * metering.exposure);
    }
    mirrored = mix(mirrored, shown, hit.z);

    // The bed wavers, unless that would drag in something that stands in front of the water.
    var bent = in.uv + tilt * (min(depth_m, 2.0) / (pixel_m(distance_m) * view.focal_px + 2.0));
    bent = select(bent, in.uv, distance_at(bent, depth_at(depths, bent)) <= distance_m);
    // Light goes down, and comes back along the refracted ray.
    let through = exp(-EXTINCTION_PER_M * depth_m * (1.1 + inverseSqrt(1.0 - 0.56 * (1.0 - to_eye.z * to_eye.z))));
    let deep = glow * (from_sky + from_sun * shadow) * haze.through + haze.added * metering.exposure;
    // Much of the light that leaves the bed is turned back at the surface.
    let below = mix(deep, textureSampleLevel(picture, linear_clamp, bent, 0.0).rgb, through * mix(1.0, 0.55, saturate(depth_m)));

    let alpha = sqrt(2.0 * wave.w + 1e-4);
    let glass = Brdf(normal, to_eye, n_dot_v, alpha, vec3f(0.02), vec3f(1.0), vec3f(0.0), vec3f(0.0), vec3f(0.0));
    var glint = reflect_light(glass, environment.to_light) * light * shadow;
#ifdef LIGHTS
    glint += local_light(glass, surface);
#endif
    glint *= haze.through * metering.exposure;
    var color = mix(below, mirrored, fresnel) + limit(glint / (1.0 + peak(glint) / 12.0));
#ifdef OCEAN
    let foam = (FOAM_ALBEDO * (from_sky + from_sun * shadow) * haze.through + haze.added) * metering.exposure;
    color = mix(color, foam, foam_at(surface, swell.z, depth_m));
#endif
    // The shore has no hard line.
    return mix(dry, vec4f(color, 0.0), saturate(depth_m * 12.0));
}
