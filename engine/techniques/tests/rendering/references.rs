//! Whole pictures, against references.

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec4};
use timberline_lighting::BufferKind;
use timberline_scene::{AlphaMode, Light, Spot, Sway, Water};
use timberline_testkit::assert_matches_reference;

use crate::stage::*;

/// A lake under mountains, with one thing of every kind of material on its shore.
pub fn shore() -> Stage {
    let mut stage = Stage::new([0.0, -14.0, 3.5], [0.0, 0.0, 2.6]);
    let height = |p: Vec2| {
        let ridges = 1.0 - (p.x / 900.0 + (p.y / 700.0).sin()).sin().abs() + 0.5 * (p.y / 530.0 + p.x / 410.0).sin();
        ((p.y - 700.0) / 4000.0).clamp(-0.02, 1.3) * (420.0 + 330.0 * ridges) - 3.0
    };
    let hills = sheet(48, |uv| {
        let p = Vec2::new(uv.x - 0.5, 0.9 - uv.y) * 12_000.0;
        let slope = Vec2::new(height(p + Vec2::X * 60.0), height(p + Vec2::Y * 60.0)) - height(p);
        (p.extend(height(p)), (-slope).extend(60.0).normalize())
    });
    stage.add(&hills, matt(Vec3::new(0.06, 0.1, 0.04)), DAffine3::IDENTITY);
    stage.shadows.terrain_distance_m = 12_000.0;
    stage.lighting.water = Some(Water::at(-0.4));
    stage.add(
        &ellipsoid(Vec3::new(30.0, 22.0, 4.0)),
        matt(Vec3::new(0.4, 0.33, 0.22)),
        place([-6.0, -6.0, -4.2], [1.0; 3]),
    );
    stage.cuboid(finish(Vec3::splat(0.25), 0.15, 0.0), [-1.0, -3.0, -1.0], [14.0, 9.0, 1.0]);

    let ball = ellipsoid(Vec3::ONE);
    stage.add(&ball, finish(Vec3::new(1.0, 0.77, 0.34), 0.2, 1.0), place([-5.0, -2.0, 1.0], [1.0; 3]));
    stage.add(&ball, finish(Vec3::new(0.6, 0.03, 0.02), 0.35, 0.0), place([-2.4, -2.0, 1.0], [1.0; 3]));
    stage.add(&ball, matt(Vec3::splat(0.85)), place([0.2, -2.0, 1.0], [1.0; 3]));
    stage.cuboid(matt(Vec3::new(0.05, 0.15, 0.5)), [3.0, -1.0, 0.0], [1.5, 1.5, 3.0]);
    let mut glass = finish(Vec3::ONE, 0.1, 0.0);
    glass.base_color = Vec4::new(0.1, 0.6, 0.5, 0.4);
    glass.alpha = AlphaMode::Blend;
    stage.cuboid(glass, [3.5, -4.5, 0.0], [1.5, 0.2, 1.5]);
    let mut glow = matt(Vec3::ZERO);
    glow.emissive = Vec3::new(4.0, 1.6, 0.3);
    stage.cuboid(glow, [-3.5, -5.5, 0.0], [0.4; 3]);
    let mut leaves = matt(Vec3::new(0.08, 0.2, 0.03));
    let dots =
        rgba_texture(32, |x, y| [255, 255, 255, if (x % 8).abs_diff(4) + (y % 8).abs_diff(4) < 4 { 255 } else { 0 }]);
    leaves.base_color_map = Some(stage.texture(dots));
    leaves.alpha = AlphaMode::Mask(0.5);
    leaves.translucency = 0.5;
    leaves.double_sided = true;
    leaves.sway = Some(Sway::new(1.0, 0.2, 0.02));
    stage.add(&card(), leaves, place([-7.0, 0.5, 2.0], [2.0; 3]));
    stage
}

fn check(name: &str, stage: &mut Stage, settings: &str) {
    let picture =
        renderer(settings).still(stage, [480, 270], BufferKind::Color).unwrap_or_else(|error| panic!("{error}"));
    assert_matches_reference(name, picture.size_px, picture.rgba8().unwrap());
}

#[test]
fn noon_at_low_quality() {
    check("shore-noon", &mut shore(), "samples=2");
}

#[test]
fn sunset_with_every_pass() {
    let mut stage = shore();
    stage.lighting.set_sun(35.0, 11.0);
    stage.lighting.fog.density_per_m = 1e-4;
    check("shore-sunset", &mut stage, "quality=medium samples=2");
}

#[test]
fn night_with_lamps() {
    let mut stage = shore();
    stage.lighting.set_sun(180.0, -20.0);
    let warm = Vec3::new(1.0, 0.7, 0.4);
    stage.lights.push(Light::point(DVec3::new(-1.0, -5.0, 4.0), warm, 1500.0, 20.0));
    stage.lights.push(Light::point(DVec3::new(6.0, -5.0, 5.0), Vec3::new(0.3, 0.5, 1.0), 4000.0, 20.0));
    stage.lights[1].spot = Some(Spot::new(Vec3::new(-0.5, 0.6, -0.8), 15.0, 25.0));
    let village = (0..40).map(|i| DVec3::new(f64::from(i) * 37.0 - 600.0, 760.0 + f64::from(i * 7 % 5) * 30.0, 32.0));
    stage.lights.extend(village.map(|position| Light::point(position, warm, 8000.0, 40.0)));
    check("shore-night", &mut stage, "quality=medium samples=2");
}
