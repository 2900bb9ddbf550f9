// How the fragment stage of the COVER variant enters a blended surface among its pixel's nearest. That stage must have
// `@early_depth_test(force)`. The BLENDED variant then adds its light in any order.

#include "blend_keys.wgsl"

@group(2) @binding(0) var<storage, read_write> blend_keys: array<atomic<u32>>;
@group(2) @binding(1) var<uniform> blend_layers: vec4u;

// `fragment` is the built-in position. The others are as for `blend_surface`.
fn write_cover(fragment: vec4f, position: vec3f, cover: f32) {
    var key = blend_key(position, cover);
    let first = first_key(fragment.xy, blend_layers.x);
    // Each slot keeps the greater key and hands on the lesser, so the list ends up sorted whatever the order of arrival.
    for (var layer = 0u; layer < blend_layers.x && (key & 255u) != 0u; layer++) {
        key = min(key, atomicMax(&blend_keys[first + layer], key));
    }
}
