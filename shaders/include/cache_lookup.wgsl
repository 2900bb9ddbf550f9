// The light on a surface, from the eight probes around it. Under CHECKS_WALLS only those on its own side of every wall
// count.

#include "light_cache.wgsl"

// How often a point that no probe can see is moved towards the eye.
const MOST_RETREATS = 6u;

fn corner_offset(corner: u32) -> vec3i {
    return vec3i(vec3u(corner, corner >> 1u, corner >> 2u) & vec3u(1u));
}

fn corner_weight(corner: u32, within: vec3f) -> f32 {
    let shares = select(1.0 - within, within, corner_offset(corner) != vec3i(0));
    return shares.x * shares.y * shares.z + 1e-4;
}

// A bit for each corner of a cube of probes.
struct Corners {
    lit: u32,
    // Those that light may come from. None if the point is in a space too small to hold a probe.
    reached: u32,
}

#ifdef CHECKS_WALLS
// Finds a corner that has the point before all its walls, and then all that no wall parts from that one.
fn corners_around(level: u32, first: vec3i, within: vec3f) -> Corners {
    var lit = 0u;
    var outside = 0u;
    // Byte n has the corners with more than n walls that have the point behind one.
    var refusing = 0u;
    // For each axis, the corners with a wall along their edge of the cube.
    var walled = vec3u(0u);
    var home = 0u;
    var best = 0.0;
    for (var corner = 0u; corner < 8u; corner++) {
        let offset = corner_offset(corner);
        let state = cache_words[cache.cascades[level].first_probe_word + probe_index(first + offset, cache.size) * PROBE_WORDS + PROBE_STATE];
        let bit = 1u << corner;
        let has_walls = (vec3u(state >> STATE_WALLS) >> (vec3u(0u, 2u, 4u) + vec3u(offset))) & vec3u(1u);
        let is_outside = (state & STATE_INSIDE_SOLID) == 0u;
        walled |= has_walls * bit;
        lit |= select(0u, bit, (state & STATE_LIT) != 0u);
        outside |= select(0u, bit, is_outside);

        var is_before = is_outside;
        var axes = dot(has_walls, vec3u(1u, 2u, 4u));
        while is_before && axes != 0u {
            let axis = firstTrailingBit(axes);
            let direction = axis * 2u + ((corner >> axis) & 1u);
            let record = record_at(cache.cascades[level].first_word, first + offset, direction);
            let crossing = vec3f(offset) + vec3f(vector_of(direction)) * record_distance(record);
            is_before = dot(within - crossing, record_normal(record, direction)) > 0.0;
            axes &= axes - 1u;
        }
        let walls = dot(has_walls, vec3u(1u));
        refusing |= select((0x010101u >> (24u - 8u * walls)) * bit, 0u, is_before);
        // In the corner of a room only the probe with three walls is inside, however near the others are.
        let score = f32(2u * walls) + corner_weight(corner, within);
        if is_before && score > best {
            best = score;
            home = bit;
        }
    }
    var reached = home;
    for (var round = 0u; round < 3u; round++) {
        let free = vec3u(reached) & ~walled;
        let halves = vec3u(0x55u, 0x33u, 0x0fu);
        let steps = vec3u(1u, 2u, 4u);
        let moved = ((free & halves) << steps) | ((free >> steps) & halves);
        reached |= (moved.x | moved.y | moved.z) & outside;
    }
    // The tip of a room may poke into the cube between two corners, unseen by the others.
    return Corners(lit, select(reached, 0u, (reached & (refusing >> (8u * u32(best * 0.5)))) != 0u));
}
#else
fn corners_around(level: u32, first: vec3i, within: vec3f) -> Corners {
    var corners = Corners(0u, 0u);
    for (var corner = 0u; corner < 8u; corner++) {
        let index = probe_index(first + corner_offset(corner), cache.size);
        corners.lit |= u32((cache_words[cache.cascades[level].first_probe_word + index * PROBE_WORDS + PROBE_STATE] & STATE_LIT) != 0u) << corner;
    }
    corners.reached = select(corners.lit, 0xffu, corners.lit == 0u);
    return corners;
}
#endif

// The light on a surface at a bent position, as a ratio to `reference_light`.
fn cached_light(bent: vec3f, normal: vec3f) -> vec3f {
    let sides = vec3u(0u, 2u, 4u) + vec3u(normal < vec3f(0.0));
    let facing = select(vec3f(1.0), vec3f(-1.0), normal < vec3f(0.0));
    let along_x = reference_light(vec3f(facing.x, 0.0, 0.0)) * square(normal.x);
    let along_y = reference_light(vec3f(0.0, facing.y, 0.0)) * square(normal.y);
    let along_z = reference_light(vec3f(0.0, 0.0, facing.z)) * square(normal.z);
    let to_eye = to_viewer(bent);
#ifdef CHECKS_WALLS
    // In cells: further than the voxels' planes are from the true surface.
    let lift = normal * 0.4 + to_eye * 0.25;
#else
    let lift = normal + to_eye;
#endif

    var position = bent + vec3f(0.0, 0.0, curve_drop_m(bent));
    var clear_m = ray_length(bent);
    var retreats = 0u;
    var sum = vec3f(0.0);
    var rest = 1.0;
    var level = next_cascade(0u, position);
    while level < cache.count && rest > 0.002 {
        let point = (in_cells(level, position) + lift - 1.0) / 3.0;
        let first = clamp(vec3i(floor(point)), vec3i(0), cache.size - 2);
        let within = point - vec3f(first);
        let corners = corners_around(level, first, within);

        var light = vec3f(0.0);
        var weights = vec2f(0.0);
        var left = corners.reached;
        while left != 0u {
            let corner = firstTrailingBit(left);
            let weight = corner_weight(corner, within);
            weights.y += weight;
            if ((corners.lit >> corner) & 1u) != 0u {
                let words = cache.cascades[level].first_probe_word + probe_index(first + corner_offset(corner), cache.size) * PROBE_WORDS + sides;
                let mixed = unpack_emissive(cache_words[words.x]) * along_x + unpack_emissive(cache_words[words.y]) * along_y
                    + unpack_emissive(cache_words[words.z]) * along_z;
                light += mixed * weight;
                weights.x += weight;
            }
            left &= left - 1u;
        }
        // Far from any surface a coarser cascade takes over, for which that is near.
        let share = rest * cascade_share(level, position) * smoothstep(0.0, 0.4, weights.x / max(weights.y, 1e-9));
        sum += light * (share / max(weights.x, 1e-9));
        rest -= share;

        var next = level + 1u;
        if corners.reached == 0u && retreats < MOST_RETREATS {
            // The way to the eye is open air, which shares this surface's side of every wall.
            let back_m = min(cache.cascades[level].cell_m * f32(1u << retreats), 0.6 * clear_m);
            position += to_eye * back_m;
            clear_m -= back_m;
            retreats++;
            next = 0u;
        }
        level = next_cascade(next, position);
    }
    let cached = sum / (along_x + along_y + along_z);
    return select(cached / max(1.0 - rest, 1e-6), cached + rest * ambient_light(normal) / reference_light(normal), rest > 0.002);
}
