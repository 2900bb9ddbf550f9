// The sky's light on matt surfaces, as nine spherical harmonics.

#include "environment.wgsl"

@group(1) @binding(0) var<storage, read_write> ambient: array<vec4f, 9>;
// Each thread's sum.
@group(1) @binding(1) @coherent var<storage, read_write> sums: array<array<vec3f, LANES>, 9>;

const DIRECTIONS = 2048u;
const LANES = 32u;

// One workgroup for each harmonic.
@compute @workgroup_size(LANES)
fn compute(@builtin(workgroup_id) harmonic: vec3u, @builtin(local_invocation_index) lane: u32) {
    let mip = sky_mip(8.0 * PI / f32(DIRECTIONS));
    var sum = vec3f(0.0);
    for (var i = lane; i < DIRECTIONS; i += LANES) {
        let n = on_sphere(lattice(i, DIRECTIONS));
        // Each polynomial, times its normalisation squared and the cosine lobe's share of its band.
        var basis = array(
            1.0, 2.0 * n.x, 2.0 * n.y, 2.0 * n.z, 3.75 * n.x * n.y, 3.75 * n.y * n.z, 3.75 * n.x * n.z,
            0.3125 * (3.0 * n.z * n.z - 1.0), 0.9375 * (n.x * n.x - n.y * n.y),
        );
        sum += sky_texel(n, mip) * basis[harmonic.x];
    }
    sums[harmonic.x][lane] = sum;
    storageBarrier();
    if lane == 0u {
        for (var other = 1u; other < LANES; other++) {
            sum += sums[harmonic.x][other];
        }
        ambient[harmonic.x] = vec4f(sum * (environment.sky_scale / f32(DIRECTIONS)), 0.0);
    }
}
