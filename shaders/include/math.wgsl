// Small functions that need no bindings.

const PI = 3.14159265;
const TAU = 6.28318531;

fn square(x: f32) -> f32 {
    return x * x;
}

fn peak(color: vec3f) -> f32 {
    return max(color.r, max(color.g, color.b));
}

fn luminance(color: vec3f) -> f32 {
    return dot(color, vec3f(0.2126, 0.7152, 0.0722));
}

fn linear_to_srgb(color: vec3f) -> vec3f {
    return select(1.055 * pow(max(color, vec3f(1e-6)), vec3f(1.0 / 2.4)) - 0.055, color * 12.92, color < vec3f(0.0031308));
}

fn srgb_to_linear(color: vec3f) -> vec3f {
    return select(pow((max(color, vec3f(0.0)) + 0.055) / 1.055, vec3f(2.4)), color / 12.92, color < vec3f(0.04045));
}

// As `pack4xU8` and `unpack4xU8`, for which naga would ask the device for 8-bit integers.
fn pack_bytes(bytes: vec4u) -> u32 {
    return bytes.x | (bytes.y << 8u) | (bytes.z << 16u) | (bytes.w << 24u);
}

fn unpack_bytes(word: u32) -> vec4u {
    return (vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu);
}

fn hash(seed: u32) -> u32 {
    var x = seed * 0x9e3779b1u + 0x7f4a7c15u;
    x = (x ^ (x >> 16u)) * 0x85ebca6bu;
    x = (x ^ (x >> 13u)) * 0xc2b2ae35u;
    return x ^ (x >> 16u);
}

// Four numbers from 0 to 1, in 256 steps.
fn random4(seed: u32) -> vec4f {
    return unpack4x8unorm(hash(seed));
}

// Smooth noise from 0 to 1, which repeats after `mask + 1` cells, a power of two.
fn lattice_noise(p: vec2f, mask: u32) -> f32 {
    let cell = bitcast<vec2u>(vec2i(floor(p)));
    let x = (cell.x + vec4u(0u, 1u, 0u, 1u)) & vec4u(mask);
    let y = (cell.y + vec4u(0u, 0u, 1u, 1u)) & vec4u(mask);
    var bits = x * 0x9e3779b1u + y * 0x85ebca6bu + 0x7f4a7c15u;
    bits = (bits ^ (bits >> vec4u(15u))) * 0xc2b2ae35u;
    let corners = vec4f(bits >> vec4u(8u)) / 16777216.0;
    let t = smoothstep(vec2f(0.0), vec2f(1.0), fract(p));
    let rows = mix(corners.xz, corners.yw, t.x);
    return mix(rows.x, rows.y, t.y);
}

fn signs(v: vec2f) -> vec2f {
    return select(vec2f(-1.0), vec2f(1.0), v >= vec2f(0.0));
}

// A direction as a point in the square from -1 to 1, with +Z in the middle.
fn to_octahedron(direction: vec3f) -> vec2f {
    let p = direction.xy / (abs(direction.x) + abs(direction.y) + abs(direction.z));
    return select(p, (1.0 - abs(p.yx)) * signs(p), direction.z < 0.0);
}

fn from_octahedron(p: vec2f) -> vec3f {
    let z = 1.0 - abs(p.x) - abs(p.y);
    return normalize(vec3f(p - signs(p) * max(-z, 0.0), z));
}

// A rotation that takes +Z to `normal`.
fn frame_around(normal: vec3f) -> mat3x3f {
    let x = normalize(cross(select(vec3f(0.0, 0.0, 1.0), vec3f(1.0, 0.0, 0.0), abs(normal.z) > 0.9), normal));
    return mat3x3f(x, cross(normal, x), normal);
}

// Right, up and towards the viewer, as the bakers of imposters and canopies have them.
fn axes_of(toward: vec3f) -> mat3x3f {
    let right = normalize(vec3f(1e-9 - toward.y, toward.x, 0.0));
    return mat3x3f(right, cross(toward, right), toward);
}

// One of `count` points spread evenly over the unit square.
fn lattice(index: u32, count: u32) -> vec2f {
    return vec2f((f32(index) + 0.5) / f32(count), fract(f32(index) * 0.618034));
}

// Maps the unit square to the sphere, keeping areas.
fn on_sphere(p: vec2f) -> vec3f {
    let z = 1.0 - 2.0 * p.x;
    return vec3f(sqrt(1.0 - z * z) * vec2f(cos(TAU * p.y), sin(TAU * p.y)), z);
}
