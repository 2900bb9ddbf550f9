// What the fragment stage of an opaque surface returns, in each kind of pass. A technique's shader says
// `#variants OPAQUE | MOTION | PICK | SHADOW`, and defines WRITES_DEPTH first if its depth is not its triangles'.
// Under SHADOW without WRITES_DEPTH there is nothing to return, so there is no `Output`. With a TINT variant too, it
// takes part in the debug views.

#include "view.wgsl"
#include "surface.wgsl"

const CLASS_GROUND = 1u;
const CLASS_WATER = 2u;
const CLASS_TREE = 7u;
const CLASS_OBJECT = 9u;

#ifdef OPAQUE | MOTION | PICK | TINT | WRITES_DEPTH
struct Output {
#ifndef SHADOW | TINT
    @location(0) surface: vec4u,
#endif
#ifdef TINT
    @location(0) shade: vec4f,
#endif
#ifdef MOTION
    // Where it was in the last picture, beside what the camera's motion explains.
    @location(1) motion: vec2f,
#endif
#ifdef PICK
    @location(1) guid: vec2u,
#endif
#ifdef WRITES_DEPTH
    @builtin(frag_depth) depth: f32,
#endif
}

// `moved` is how far this point of the surface has moved in the world since the last frame.
fn write_surface(surface: Surface, position: vec3f, moved: vec3f, guid: vec2u) -> Output {
    var out: Output;
#ifndef SHADOW | TINT
    out.surface = pack_surface(surface);
#endif
#ifdef TINT
    out.shade = vec4f(0.75 + 0.25 * dot(surface.normal, view.to_sun));
#endif
#ifdef MOTION
    let still = view.previous_clip_from_world * vec4f(position, 1.0);
    let before = view.previous_clip_from_world * vec4f(position - moved, 1.0);
    out.motion = (before.xy / max(before.w, 1e-6) - still.xy / max(still.w, 1e-6)) * 0.5;
#endif
#ifdef PICK
    out.guid = guid;
    out.surface.w = CLASS_OBJECT;
#endif
#ifdef WRITES_DEPTH
    out.depth = depth_of(position);
#endif
    return out;
}

// Says what the class buffer is to hold. Under PICK a class takes the place of emission.
fn with_class(written: Output, number: u32) -> Output {
    var out = written;
#ifdef PICK
    out.surface.w = number;
#endif
    return out;
}
#endif
