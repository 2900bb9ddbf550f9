// Lays the small picture of the clouds over the scene's.

#include "screen.wgsl"
#include "upsample.wgsl"

@group(1) @binding(0) var depths: texture_depth_2d;
@group(1) @binding(1) var clouds: texture_2d<f32>;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    return upsample_air(clouds, depths, in.uv);
}
