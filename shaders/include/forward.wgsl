// What the fragment stage of a blended surface returns: the BLENDED variant of a technique's shader.

#define LIGHTS
#define CLOUD_SHADOWS
#define WHOLE_FOG
#include "lighting.wgsl"
#include "blend_order.wgsl"

// Adds `share` of the surface's light, and hides `cover` of what lies behind it.
fn blend_surface(surface: Surface, position: vec3f, share: f32, cover: f32) -> vec4f {
    let haze = haze_at(position);
    let lit = light_surface(surface, position, to_viewer(position));
    // The haze in front replaces only as much of the background's as is hidden.
    let color = expose(surface, lit, Haze(haze.through * share, haze.added * cover, haze.fog));
    let order = blend_order(position, cover);
    return vec4f(color.rgb * order.x, order.y);
}
