// Order-independent transparency: how a blended surface joins the picture, given its pixel's nearest such surfaces.

#include "blend_keys.wgsl"
#include "environment.wgsl"

@group(2) @binding(17) var<storage> blend_keys: array<u32>;

// Two passes may round a surface's distance this many steps apart.
const KEY_SLACK = 2;

// The share of its light that a surface adds, and how much of the picture so far it hides. One that is among the nearest
// hides nothing, since the picture was dimmed for it beforehand. Any other is blended in the order in which it is drawn.
fn blend_order(position: vec3f, cover: f32) -> vec2f {
    let own = blend_key(position, cover);
    let first = first_key(to_picture(position).xy * view.size_px, environment.blend_layers);
    var nearer = 1.0;
    // Surfaces at the same distance share what they cover together: what they let through, and the sum of their covers.
    var ties = vec2f(1.0, 0.0);
    var is_listed = false;
    var ahead = 0;
    for (var layer = 0u; layer < environment.blend_layers && ahead >= -KEY_SLACK; layer++) {
        let key = blend_keys[first + layer];
        ahead = i32(key >> 8u) - i32(own >> 8u);
        if ahead > KEY_SLACK {
            nearer *= 1.0 - key_cover(key);
        } else if ahead >= -KEY_SLACK {
            ties = vec2f(ties.x * (1.0 - key_cover(key)), ties.y + key_cover(key));
            is_listed |= abs(i32(key & 255u) - i32(own & 255u)) <= 1;
        }
    }
    return select(vec2f(nearer, cover), vec2f(nearer * (1.0 - ties.x) / max(ties.y, 1e-6), 0.0), is_listed);
}
