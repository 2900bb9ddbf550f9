//! From specular-glossiness factors to metallic-roughness ones.

use glam::{Vec3, Vec4};

/// What a dielectric reflects head-on.
const DIELECTRIC: f32 = 0.04;

/// All linear.
#[derive(Clone, Copy, Debug)]
pub(super) struct SpecularGlossiness {
    pub diffuse: Vec4,
    pub specular: Vec3,
    pub glossiness: f32,
}

impl SpecularGlossiness {
    /// The base colour and metalness that reflect as much, diffusely and specularly.
    pub fn solve(self) -> (Vec4, f32) {
        let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
        let specular = self.specular.clamp(Vec3::ZERO, Vec3::ONE);
        let diffuse = self.diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
        // specular = mix(DIELECTRIC, base, m) and diffuse = base * (1 - m) give a quadratic in m.
        let b = brightness(diffuse) + brightness(specular) - 2.0 * DIELECTRIC;
        let c = DIELECTRIC - brightness(specular);
        let root = ((b * b - 4.0 * DIELECTRIC * c).max(0.0).sqrt() - b) / (2.0 * DIELECTRIC);
        let metallic = if c >= 0.0 { 0.0 } else { root.clamp(0.0, 1.0) };
        let as_metal = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(1e-4);
        let base = (diffuse / (1.0 - metallic).max(1e-4)).lerp(as_metal, metallic * metallic);
        (base.clamp(Vec3::ZERO, Vec3::ONE).extend(self.diffuse.w), metallic)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plastic_and_gold_come_back_as_what_they_are() {
        let solve = |diffuse: Vec3, specular| {
            SpecularGlossiness { diffuse: diffuse.extend(1.0), specular, glossiness: 1.0 }.solve()
        };
        let red = Vec3::new(0.8, 0.1, 0.1);
        let gold = Vec3::new(1.0, 0.77, 0.34);
        for ((base, metallic), right) in
            [(solve(red, Vec3::splat(0.04)), red.extend(0.0)), (solve(Vec3::ZERO, gold), gold.extend(1.0))]
        {
            assert!(base.truncate().extend(metallic).abs_diff_eq(right, 0.01), "{base} {metallic}");
        }
    }
}
