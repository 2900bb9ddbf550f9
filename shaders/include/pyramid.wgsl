// The shape of the depth pyramid. Each texel holds the farthest depth under it, and each level has half the width and
// height of the one before, rounded up. All lie in one array.

struct Level {
    start: u32,
    // A texel is two to this power of pixels wide.
    shift: u32,
    size: vec2u,
}
