// How foliage shades itself where no shadow map holds it.

#include "view.wgsl"

// From 0 within the objects' shadow maps to 1 beyond them; 0 with shadows off.
fn beyond_shadow_maps(position: vec3f) -> f32 {
    return smoothstep(view.shadow_end_m * 0.85, view.shadow_end_m + 1.0, dot(position, view.forward)) * f32(view.shadow_end_m > 0.0);
}

// The share of the leaves seen that their own crown and its neighbours leave in the sun. With the sun at the viewer's
// back, the leaves that are seen are the very ones that it reaches.
fn sunlit_leaves(to_eye: vec3f) -> f32 {
    return mix(0.36, 0.85, square(square(dot(to_eye, view.to_sun) * 0.5 + 0.5)));
}
