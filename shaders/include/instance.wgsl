// The draw list's words, and the instances that they refer to.

#include "view.wgsl"
#include "draw.wgsl"

// Where one page of the list's addresses lies in the pool.
struct Page {
    // The origin of the page's block.
    origin: vec3f,
    // The instance buffer in the top two bits, then the index of the page's first record there; or NOT_RESIDENT.
    location: u32,
}

const NOT_RESIDENT = 0xffffffffu;

struct Record {
    first: vec4u,
    second: vec4u,
}

@group(0) @binding(2) var<storage> words: array<u32>;
@group(0) @binding(3) var<storage> pages: array<Page>;
@group(0) @binding(4) var<storage> draws: array<Draw>;
// Four buffers, so that the pool can grow and shrink in steps without descriptor indexing.
@group(0) @binding(5) var<storage> instances0: array<vec4u>;
@group(0) @binding(6) var<storage> instances1: array<vec4u>;
@group(0) @binding(7) var<storage> instances2: array<vec4u>;
@group(0) @binding(8) var<storage> instances3: array<vec4u>;

// Where this call's commands start in `draws`. Add `draw_index` to it.
var<immediate> first_draw: u32;

struct Instance {
    // From model space, without the translation.
    matrix: mat3x3f,
    // Of the model's origin.
    position: vec3f,
    // The length of the longest axis; negative if it is mirrored.
    scale: f32,
    guid: vec2u,
    // For `fade_keeps`.
    fade: u32,
    // The record's rotation, which for a box also holds its colours.
    form: vec2u,
}

// The first word of an instance's record, in a batch whose records are `length` words long.
fn record_start(draw_index: u32, instance_index: u32, length: u32) -> u32 {
    let first = draws[first_draw + draw_index].first_instance;
    return first + (instance_index - first) * length;
}

fn word_f32(index: u32) -> f32 {
    return bitcast<f32>(words[index]);
}

fn word_vec2(index: u32) -> vec2f {
    return bitcast<vec2f>(vec2u(words[index], words[index + 1u]));
}

fn word_vec3(index: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(words[index], words[index + 1u], words[index + 2u]));
}

fn buffer_index(location: u32, address: u32) -> u32 {
    return ((location & 0x3fffffffu) + (address & 255u)) * 2u;
}

fn fetch_record(location: u32, address: u32) -> Record {
    let index = buffer_index(location, address);
    switch location >> 30u {
        case 0u: { return Record(instances0[index], instances0[index + 1u]); }
        case 1u: { return Record(instances1[index], instances1[index + 1u]); }
        case 2u: { return Record(instances2[index], instances2[index + 1u]); }
        default: { return Record(instances3[index], instances3[index + 1u]); }
    }
}

// One of a record's eight words.
fn fetch_word(location: u32, address: u32, word: u32) -> u32 {
    let index = buffer_index(location, address) + (word >> 2u);
    switch location >> 30u {
        case 0u: { return instances0[index][word & 3u]; }
        case 1u: { return instances1[index][word & 3u]; }
        case 2u: { return instances2[index][word & 3u]; }
        default: { return instances3[index][word & 3u]; }
    }
}

fn unpack_rotation(bits: vec2u) -> mat3x3f {
    let steps = vec3u(bits.x, (bits.x >> 20u) | (bits.y << 12u), bits.y >> 8u) & vec3u(0xfffffu);
    let rest = (vec3f(steps) - 524287.0) * (0.70710678 / 524287.0);
    let all = vec4f(rest, sqrt(max(1.0 - dot(rest, rest), 0.0)));
    let largest = (bits.y >> 28u) & 3u;
    let q = select(select(all.wxyz, all.xwyz, largest == 1u), select(all.xywz, all, largest == 3u), largest >= 2u);
    let d = q.xyz * 2.0;
    return mat3x3f(
        vec3f(1.0 - d.y * q.y - d.z * q.z, d.x * q.y + d.z * q.w, d.x * q.z - d.y * q.w),
        vec3f(d.x * q.y - d.z * q.w, 1.0 - d.x * q.x - d.z * q.z, d.y * q.z + d.x * q.w),
        vec3f(d.x * q.z + d.y * q.w, d.y * q.z - d.x * q.w, 1.0 - d.x * q.x - d.y * q.y),
    );
}

// The layout is that of `Instance::rotation` in the box form.
fn is_box(form: vec2u) -> bool {
    return form.y >> 30u == 1u;
}

fn unpack_box(form: vec2u) -> mat3x3f {
    let bytes = unpack4x8unorm(form.x);
    let yaw = bytes.x * (255.0 / 1024.0 * TAU);
    let after = vec3f(1.0, bytes.yz);
    let longest = (form.y >> 28u) & 3u;
    let edges = select(select(after, after.zxy, longest == 1u), after.yzx, longest == 2u);
    let along = vec3f(cos(yaw), sin(yaw), 0.0);
    return mat3x3f(along * edges.x, vec3f(-along.y, along.x, 0.0) * edges.y, vec3f(0.0, 0.0, edges.z));
}

fn box_color(form: vec2u, is_roof: bool) -> vec3f {
    let bits = select((form.x >> 24u) | (form.y << 8u), form.y >> 10u, is_roof);
    let roots = vec3f(vec3u(bits, bits >> 6u, bits >> 12u) & vec3u(63u)) / 63.0;
    return roots * roots;
}

// The instance that a word of the list refers to. In a batch of instances, `instance_index` is the word's index.
fn fetch_instance(word_index: u32) -> Instance {
    return instance_of(words[word_index]);
}

// Decodes an `InstanceRef`. If its block is not resident, the instance has no size and so draws nothing.
fn instance_of(word: u32) -> Instance {
    var address = word & 0x3ffffffu;
    var instance: Instance;
    // Most instances are one record. One with a matrix of its own goes round twice more, for the records that hold it.
    for (var part = 0u; part < 3u; part++) {
        let page = pages[address >> 8u];
        if page.location == NOT_RESIDENT {
            break;
        }
        let record = fetch_record(page.location, address);
        let first = bitcast<vec4f>(record.first);
        if part == 0u {
            instance = Instance(unpack_rotation(record.second.xy) * first.w, page.origin + first.xyz, first.w, record.second.zw, word >> 26u, record.second.xy);
            if is_box(instance.form) {
                instance.matrix = unpack_box(instance.form) * first.w;
            }
            if record.second.y >> 31u == 0u {
                break;
            }
            address += record.second.x;
        } else if part == 1u {
            instance.matrix[0] = first.xyz;
            instance.matrix[1] = bitcast<vec3f>(record.second.xyz);
            address++;
        } else {
            instance.matrix[2] = first.xyz;
        }
    }
    return instance;
}

// The inverse transpose up to a positive factor, which keeps normals right under uneven scale, shear and mirroring.
fn normal_matrix(instance: Instance) -> mat3x3f {
    let m = instance.matrix * (1.0 / max(abs(instance.scale), 1e-30));
    return mat3x3f(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * sign(instance.scale);
}

// False for the pixels that a cross-fade leaves out.
fn fade_keeps(fade: u32, pixel: vec2f) -> bool {
    let below = pixel_noise(pixel) * 32.0 < f32(fade & 31u);
    return fade == 0u || below != (fade >= 32u);
}

// What an instance's colour is multiplied by. It averages 1.
fn color_variation(guid: vec2u, amount: f32) -> vec3f {
    let r = random4(guid.x ^ hash(guid.y)) * 2.0 - 1.0;
    return max(1.0 + amount * (r.x + r.y * vec3f(0.7, 0.1, -0.5)), vec3f(0.0));
}
