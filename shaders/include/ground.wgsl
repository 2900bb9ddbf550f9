// A terrain tile's material, and the look of bare ground: grass, rock, soil and snow.

#include "view.wgsl"

struct Ground {
    repeats_per_m: vec4f,
    snow_line_m: f32,
    shore_m: f32,
    tree_side_ratio: f32,
    max_canopy_depth: f32,
    has_heights: u32,
    has_canopy: u32,
    has_imagery: u32,
    has_clearings: u32,
    has_sinks: u32,
    is_painted: u32,
}

@group(1) @binding(0) var<uniform> ground: Ground;
@group(1) @binding(2) var surface_map: texture_2d<f32>;
@group(1) @binding(3) var canopy_map: texture_2d<f32>;
@group(1) @binding(4) var imagery: texture_2d<f32>;
@group(1) @binding(5) var noise_map: texture_2d<f32>;
@group(1) @binding(6) var grass_color: texture_2d<f32>;
@group(1) @binding(7) var grass_normal: texture_2d<f32>;
@group(1) @binding(8) var rock_color: texture_2d<f32>;
@group(1) @binding(9) var rock_normal: texture_2d<f32>;
@group(1) @binding(10) var soil_color: texture_2d<f32>;
@group(1) @binding(11) var soil_normal: texture_2d<f32>;
@group(1) @binding(12) var snow_color: texture_2d<f32>;
@group(1) @binding(13) var snow_normal: texture_2d<f32>;
@group(1) @binding(14) var clearings: texture_2d<f32>;
@group(1) @binding(15) var sinks: texture_2d<f32>;
@group(1) @binding(20) var clamping: sampler;
@group(1) @binding(21) var repeating: sampler;

// As `smoothstep`, which SPIR-V leaves undefined for a falling edge.
fn ease(start: f32, end: f32, x: f32) -> f32 {
    return smoothstep(0.0, 1.0, (x - start) / (end - start));
}

// A point of the ground.
struct GroundPoint {
    // Its height, and its position modulo the period of the materials. Then its position modulo that of the noise.
    near: vec3f,
    far: vec2f,
    // From one pixel to the next, across and down the picture.
    across: vec3f,
    down: vec3f,
    normal: vec3f,
    // From the tile: how bare the slope is, and how much forest stands on it.
    rockiness: f32,
    forest: f32,
    // Noise around 0, with features of about 300 m, 25 m and 2 m.
    broad: vec4f,
    middling: vec4f,
    fine: vec4f,
}

// `per_m` repeats a whole number of times in the noise's period.
fn noise_at(point: GroundPoint, position: vec2f, per_m: f32) -> vec4f {
    return textureSampleGrad(noise_map, repeating, position * per_m, point.across.xy * per_m, point.down.xy * per_m) * 2.0 - 1.0;
}

// Where a texture is sampled: the coordinates, and their change across and down the picture.
alias Lookup = mat3x2f;

fn look_up(map: texture_2d<f32>, at: Lookup) -> vec3f {
    return textureSampleGrad(map, repeating, at[0], at[1], at[2]).rgb;
}

struct Layer {
    color: vec3f,
    // How its relief tilts the normal, in the world.
    tilt: vec3f,
}

// A material that lies on the ground. Noise slides it sideways in steps, patch by patch, so that it never repeats.
fn planar_layer(point: GroundPoint, color: texture_2d<f32>, normal: texture_2d<f32>, per_m: f32) -> Layer {
    let flip = vec2f(per_m, -per_m);
    let patch_number = point.middling.z * 5.0 + point.fine.z * 0.6;
    var at = Lookup(point.near.xy * flip + floor(patch_number) * vec2f(0.381, 0.618), point.across.xy * flip, point.down.xy * flip);
    let next = ease(0.3, 0.7, fract(patch_number));
    let first = look_up(color, at);
    let relief_at = at[0] + round(next) * vec2f(0.381, 0.618);
    at[0] += vec2f(0.381, 0.618);
    let blended = mix(first, look_up(color, at), next);
    return Layer(blended, vec3f(look_up(normal, Lookup(relief_at, at[1], at[2])).xy * 2.0 - 1.0, 0.0));
}

// Rock is laid on from the side, or cliffs would stretch it. It has a second, vast scale for mountains seen from afar.
fn rock_layer(point: GroundPoint) -> Layer {
    let along_x = abs(point.normal.y) + point.middling.y * 0.5 > abs(point.normal.x);
    let right = select(vec3f(0.0, 1.0, 0.0), vec3f(1.0, 0.0, 0.0), along_x);
    let lay = transpose(mat2x3f(right, vec3f(0.0, 0.0, -1.0)));
    let steps = Lookup(lay * point.near, lay * point.across, lay * point.down);
    let near = steps * ground.repeats_per_m.y;
    var far = Lookup(lay * vec3f(point.far, point.near.z), steps[1], steps[2]) * (ground.repeats_per_m.y * 0.04);
    far[0] += point.broad.xy * 0.35;
    let relief = (look_up(rock_normal, near).xy + look_up(rock_normal, far).xy) * 2.0 - 2.0;
    let color = sqrt(look_up(rock_color, near) * look_up(rock_color, far));
    // Beds of darker and paler rock.
    let side = Lookup(lay * vec3f(point.far, point.near.z + point.broad.z * 90.0), steps[1], steps[2]);
    let bed_scale = vec2f(0.0007, 0.0035);
    let beds = look_up(noise_map, Lookup(side[0] * bed_scale, side[1] * bed_scale, side[2] * bed_scale)) * 2.0 - 1.0;
    let shade = 1.0 + 0.5 * beds.x + 0.45 * point.middling.x + 0.4 * point.broad.y;
    return Layer(color * shade, right * relief.x + vec3f(0.0, 0.0, relief.y + beds.y * 0.5));
}

fn over(below: Layer, above: Layer, share: f32) -> Layer {
    return Layer(mix(below.color, above.color, share), mix(below.tilt, above.tilt, share));
}

// An edge at one half that noise makes ragged. It softens as the noise averages out with distance.
fn ragged(value: f32, noise: f32) -> f32 {
    return ease(0.38, 0.62, value + noise * min(value * 3.0, 1.0));
}

struct BareGround {
    layer: Layer,
    roughness: f32,
}

fn bare_ground(point: GroundPoint) -> BareGround {
    let height_m = point.near.z;
    let below_snow_m = ground.snow_line_m - height_m + point.broad.x * 260.0 + point.middling.x * 70.0 - point.normal.y * 160.0;
    let alpine = ease(750.0, 0.0, below_snow_m);
    let snow = ease(25.0, -25.0, below_snow_m + 700.0 * ease(0.78, 0.5, point.normal.z + point.middling.y * 0.3));
    let rock = ragged(point.rockiness * (0.82 + 0.5 * alpine - 0.4 * point.forest) + alpine * 0.3, point.middling.y * 0.5 + point.fine.y * 0.2 + point.broad.z * 0.3);
    let above_water_m = height_m - ground.shore_m + point.fine.x * 0.4;
    let shore = ease(0.9, 0.3, above_water_m);
    let worn = max(point.forest * 0.55, max(alpine * 0.5, point.rockiness * 0.6));
    let soil = max(shore, ragged(worn, point.middling.x * 0.5 + point.fine.x * 0.45));

    var layer = Layer(vec3f(0.0), vec3f(0.0));
    if max(soil, max(rock, snow)) < 1.0 {
        layer = planar_layer(point, grass_color, grass_normal, ground.repeats_per_m.x);
        let dry = saturate(0.25 + point.broad.z * 0.8 + point.middling.x * 0.45 + alpine * 1.1);
        layer.color *= mix(vec3f(0.85, 0.98, 0.9), vec3f(1.5, 1.1, 1.15), dry) * (1.0 + 0.22 * point.fine.z + 0.2 * point.middling.y);
    }
    if soil > 0.0 && max(rock, snow) < 1.0 {
        var earth = planar_layer(point, soil_color, soil_normal, ground.repeats_per_m.z);
        // Scree and shingle are paler than humus.
        earth.color = mix(earth.color, vec3f(1.08, 1.0, 0.86) * luminance(earth.color) * 1.8, max(alpine, shore));
        layer = over(layer, earth, soil);
    }
    if rock > 0.0 && snow < 1.0 {
        layer = over(layer, rock_layer(point), rock);
    }
    if snow > 0.0 {
        layer = over(layer, planar_layer(point, snow_color, snow_normal, ground.repeats_per_m.w), snow);
    }
    // Bumps that are too small for the heightmap and too large for a material.
    layer.tilt += vec3f(point.middling.yz * (0.12 + 0.4 * rock * (1.0 - snow)), 0.0) * f32(ground.has_heights);
    let wet = ease(0.25, 0.0, above_water_m);
    layer.color *= 1.0 - 0.4 * wet;
    return BareGround(layer, mix(mix(0.95, 0.6, snow), 0.45, wet));
}
