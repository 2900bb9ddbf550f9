// The records of moving objects, as `motion.rs` in the scene crate lays them out, and skinning.

#include "instance.wgsl"

// Offsets and sizes in words. A test compares them with the host's.
const RECORD_POSITION = 0u;
const RECORD_SCALE = 3u;
const RECORD_ROTATION = 6u;
const RECORD_GUID = 10u;
const RECORD_PREVIOUS = 12u;
const RECORD_SKIN = 13u;
const SKIN_INFLUENCES = 0u;
const SKIN_VERTICES = 1u;
const SKIN_WORDS = 2u;
const JOINT_WORDS = 12u;
const RIGID = 0xffffffffu;

// The weighted mean of the joints that move a vertex, which is counted from the start of its mesh.
fn skin_matrix(skin: u32, vertex: u32) -> mat4x3f {
    let address = words[skin + SKIN_INFLUENCES] + min(vertex, words[skin + SKIN_VERTICES] - 1u);
    let location = pages[address >> 8u].location;
    var sum = mat4x3f();
    if location == NOT_RESIDENT {
        return sum;
    }
    let influences = fetch_record(location, address);
    var total = 0.0;
    for (var i = 0u; i < 8u; i++) {
        let shift = (i & 1u) * 16u;
        let weight = f32((influences.second[i >> 1u] >> shift) & 0xffffu);
        if weight == 0.0 {
            break;
        }
        let at = skin + SKIN_WORDS + JOINT_WORDS * ((influences.first[i >> 1u] >> shift) & 0xffffu);
        sum += mat4x3f(word_vec3(at), word_vec3(at + 3u), word_vec3(at + 6u), word_vec3(at + 9u)) * weight;
        total += weight;
    }
    return sum * (1.0 / max(total, 1.0));
}

// The instance whose record starts at a word, before any skin bends it.
fn fetch_unskinned(record: u32) -> Instance {
    let scale = word_vec3(record + RECORD_SCALE);
    let q = vec4f(word_vec3(record + RECORD_ROTATION), word_f32(record + RECORD_ROTATION + 3u));
    let d = q.xyz * (2.0 / max(dot(q, q), 1e-20));
    var instance: Instance;
    instance.position = word_vec3(record + RECORD_POSITION);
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
    instance.guid = vec2u(words[record + RECORD_GUID], words[record + RECORD_GUID + 1u]);
    return instance;
}

// The same, as it is at one vertex.
fn fetch_moving(record: u32, vertex: u32) -> Instance {
    var instance = fetch_unskinned(record);
    let skin = words[record + RECORD_SKIN];
    if skin != RIGID {
        let bent = skin_matrix(skin, vertex);
        instance.position += instance.matrix * bent[3];
        instance.matrix = instance.matrix * mat3x3f(bent[0], bent[1], bent[2]);
    }
    return instance;
}
