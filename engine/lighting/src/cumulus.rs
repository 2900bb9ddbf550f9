//! Where the heaped clouds, and the map of their shadows, lie in one frame.

use glam::{DVec2, DVec3};
use timberline_scene::Cumulus;

use crate::conditions::Conditions;
use crate::settings::Preset;
use crate::uniforms::EnvironmentUniform;

/// The width of the map of their shadows: `CLOUD_SHADOWS_M` in `cloud_shadows.wgsl`.
const SHADOWS_M: f64 = 32_768.0;
/// After which their pattern repeats.
const PERIOD_M: f64 = 65_536.0;
/// In the strongest wind.
const DRIFT_M_PER_S: f64 = 20.0;

pub(crate) fn shadows_px(preset: &Preset) -> u32 {
    preset.shadow_size_px / 4
}

pub(crate) fn describe(
    cumulus: &Cumulus,
    eye: DVec3,
    conditions: &Conditions,
    preset: &Preset,
    uniform: &mut EnvironmentUniform,
) {
    let wind = conditions.lighting.wind;
    let drift = (wind.direction.normalize_or_zero() * wind.strength).as_dvec2() * DRIFT_M_PER_S * conditions.time_s;
    let in_pattern = (eye.truncate() - drift).rem_euclid(DVec2::splat(PERIOD_M));
    let base_m = f64::from(cumulus.base_m) - eye.z;
    let to_light = conditions.daylight.to_light.as_dvec3();
    let overhead = to_light.truncate() * base_m.max(0.0) / to_light.z.max(0.08);
    // The map's texels stay put in the pattern, so that shadows do not shimmer.
    let texel_m = SHADOWS_M / f64::from(shadows_px(preset));
    let cover = cumulus.cover.min(1.0);
    uniform.cumulus = [cover, base_m as f32, cumulus.thickness_m.max(1.0)];
    uniform.mean_cloud_light = 1.0 - 0.9 * cover;
    uniform.cumulus_eye_m = in_pattern.as_vec2().into();
    uniform.cloud_shadows_center =
        (((overhead + in_pattern) / texel_m).round() * texel_m - in_pattern).as_vec2().into();
}
