// Dims the picture by all that its nearest blended surfaces cover.

#include "screen.wgsl"
#include "blend_order.wgsl"

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let first = first_key(in.pixel.xy, environment.blend_layers);
    var through = 1.0;
    var key = 1u;
    for (var layer = 0u; layer < environment.blend_layers && key != 0u; layer++) {
        key = blend_keys[first + layer];
        through *= 1.0 - key_cover(key);
    }
    return vec4f(0.0, 0.0, 0.0, 1.0 - through);
}
