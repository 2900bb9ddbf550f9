// How plants move. Phases come from the GUID, so a plant sways alike wherever it stands.

#include "instance.wgsl"

// How far the wind moves a point of a model, in world space. `sway` is height, lean and flutter, in model units.
fn wind_offset(instance: Instance, model_position: vec3f, sway: vec3f, time_s: f32) -> vec3f {
    let phase = random4(instance.guid.y ^ hash(instance.guid.x));
    let waves = sin(TAU * (fract(time_s * vec4f(0.11, 0.29, 0.23, 0.07)) + phase));
    let height = saturate(model_position.z / max(sway.x, 1e-6));
    // These weights keep the length below 1, which culling relies on.
    let along = 0.5 + 0.28 * waves.x + 0.19 * waves.y;
    let lean = view.wind * along + vec2f(-view.wind.y, view.wind.x) * (0.2 * waves.z);

    let leaf = model_position * (40.0 / max(sway.x, 1e-6));
    let tremble = sin(TAU * (fract(time_s * vec3f(1.3, 1.7, 2.1)) + phase.xyz) + leaf.yzx + leaf.zxy * 0.7);
    let flutter = tremble * (0.57 * (0.75 + 0.25 * waves.w) * length(view.wind) * min(height * 4.0, 1.0));
    return (vec3f(lean * (sway.y * height * height), 0.0) + flutter * sway.z) * abs(instance.scale);
}
