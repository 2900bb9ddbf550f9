// The records of moving objects, as `motion.rs` in the scene crate lays them out, and skinning.

#include "instance.wgsl"

const RECORD_PREVIOUS = 12u;
const RECORD_SKIN = 13u;
const RIGID = 0xffffffffu;

fn word_vec3(index: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(words[index], words[index + 1u], words[index + 2u]));
}

// The weighted mean of the joints that move a vertex, which is counted from the start of its mesh.
fn skin_matrix(skin: u32, vertex: u32) -> mat4x3f {
    let address = words[skin] + min(vertex, words[skin + 1u] - 1u);
    let place = pages[address >> 8u].place;
    var sum = mat4x3f();
    if place == 0xffffffffu {
        return sum;
    }
    let influences = fetch_record(place, address);
    var total = 0.0;
    for (var i = 0u; i < 8u; i++) {
        let shift = (i & 1u) * 16u;
        let weight = f32((influences.second[i >> 1u] >> shift) & 0xffffu);
        if weight == 0.0 {
            break;
        }
        let at = skin + 2u + 12u * ((influences.first[i >> 1u] >> shift) & 0xffffu);
        sum += mat4x3f(word_vec3(at), word_vec3(at + 3u), word_vec3(at + 6u), word_vec3(at + 9u)) * weight;
        total += weight;
    }
    return sum * (1.0 / max(total, 1.0));
}

// The instance whose record starts at a word, as it is at one vertex.
fn fetch_moving(record: u32, vertex: u32) -> Instance {
    let scale = word_vec3(record + 3u);
    let q = vec4f(word_vec3(record + 6u), word_f32(record + 9u));
    let d = q.xyz * (2.0 / max(dot(q, q), 1e-20));
    var instance: Instance;
    instance.position = word_vec3(record);
    instance.matrix = mat3x3f(
        vec3f(1.0 - d.y * q.y - d.z * q.z, d.x * q.y + d.z * q.w, d.x * q.z - d.y * q.w) * scale.x,
        vec3f(d.x * q.y - d.z * q.w, 1.0 - d.x * q.x - d.z * q.z, d.y * q.z + d.x * q.w) * scale.y,
        vec3f(d.x * q.z + d.y * q.w, d.y * q.z - d.x * q.w, 1.0 - d.x * q.x - d.y * q.y) * scale.z,
    );
    instance.scale = peak(abs(scale)) * sign(scale.x) * sign(scale.y) * sign(scale.z);
    // A flattened object still has a front.
    if instance.scale == 0.0 {
        instance.scale = peak(abs(scale));
    }
    instance.guid = vec2u(words[record + 10u], words[record + 11u]);
    let skin = words[record + RECORD_SKIN];
    if skin != RIGID {
        let bent = skin_matrix(skin, vertex);
        instance.position += instance.matrix * bent[3];
        instance.matrix = instance.matrix * mat3x3f(bent[0], bent[1], bent[2]);
    }
    return instance;
}
