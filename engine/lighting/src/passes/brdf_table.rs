//! How much light the specular lobe reflects, by viewing angle and roughness.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};
use half::f16;

pub(super) const SIZE_PX: u32 = 32;
const SAMPLES: usize = 128;

/// The lobe's integral, as a scale and a bias on the reflectance head-on. `points` lie on the unit sphere's equator,
/// with a number from 0 to 1 in z.
fn integrate(n_dot_v: f32, alpha: f32, points: &[Vec3]) -> Vec2 {
    let to_eye = Vec3::new((1.0 - n_dot_v * n_dot_v).sqrt(), 0.0, n_dot_v);
    let stretch = Vec3::new(alpha, alpha, 1.0);
    let stretched = (to_eye * stretch).normalize();
    let lambda = |cosine: f32| (1.0 + alpha * alpha * (1.0 / (cosine * cosine) - 1.0)).sqrt();
    let mut sum = Vec2::ZERO;
    for point in points {
        // A visible normal, drawn from a spherical cap after Dupuy and Benyoub (2023).
        let z = 1.0 - point.z * (1.0 + stretched.z);
        let half_way = (((point.truncate() * (1.0 - z * z).sqrt()).extend(z) + stretched) * stretch).normalize();
        let v_dot_h = to_eye.dot(half_way);
        let n_dot_l = 2.0 * v_dot_h * half_way.z - n_dot_v;
        if n_dot_l > 0.0 {
            let fresnel = (1.0 - v_dot_h).powi(5);
            sum += Vec2::new(1.0 - fresnel, fresnel) * (1.0 + lambda(n_dot_v)) / (lambda(n_dot_v) + lambda(n_dot_l));
        }
    }
    sum / points.len() as f32
}

fn points() -> [Vec3; SAMPLES] {
    std::array::from_fn(|i| Vec2::from_angle(TAU * 0.618034 * i as f32).extend((i as f32 + 0.5) / SAMPLES as f32))
}

/// Columns go by the root of the cosine, rows by roughness.
pub(super) fn texels() -> Vec<[f16; 2]> {
    let points = points();
    let step = |index: u32| index as f32 / (SIZE_PX - 1) as f32;
    let texel = |i| integrate(step(i % SIZE_PX).powi(2).max(1e-3), step(i / SIZE_PX).powi(2).max(1e-3), &points);
    (0..SIZE_PX * SIZE_PX).map(|i| texel(i).to_array().map(f16::from_f32)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_loses_nothing_and_the_roughest_lobe_what_theory_says() {
        assert!((integrate(0.5, 1e-3, &points()).element_sum() - 1.0).abs() < 0.002);
        assert!((integrate(1.0, 1.0, &points()).element_sum() - (1.0 - 2f32.ln())).abs() < 0.005);
    }
}
