//! Shadows: where they fall, and that they stay there.

use glam::{DVec3, Vec3};
use timberline_lighting::BufferKind;
use timberline_scene::{AlphaMode, Camera, Light, Spot, Sway};

use crate::stage::*;

fn sunlit(eye: [f64; 3], target: [f64; 3], azimuth_deg: f32, elevation_deg: f32) -> Stage {
    let mut stage = Stage::new(eye, target).in_studio(0.0, 300.0);
    stage.lighting.set_sun(azimuth_deg, elevation_deg);
    stage
}

#[test]
fn a_poles_shadow_starts_at_its_foot_and_has_the_computed_length() {
    for quality in ["quality=low", "quality=high ao=off"] {
        let mut renderer = renderer(quality);
        for elevation_deg in [25.0, 60.0] {
            let mut stage = sunlit([4.0, 0.0, 10.0], [4.0, 0.0, 0.0], 270.0, elevation_deg);
            stage.ground(0.8).cuboid(matt(Vec3::ZERO), [-0.25, 0.0, 0.0], [0.5, 0.5, 4.0]).shadows.distance_m = 60.0;
            let light = luminances(&mut renderer, &mut stage);
            let [foot, end] = [0.1, 11.0].map(|x| pixel_of(&stage.camera, [x, 0.0, 0.0]));
            let dark_px: f32 = light[foot..end].iter().map(|pixel| 1.0 - pixel.y / light[end].y).sum();
            let length_m = 0.1 + dark_px * 10.0 / stage.camera.focal_px(SIZE[1]) as f32;
            assert!(
                (length_m - 4.0 / elevation_deg.to_radians().tan()).abs() < 0.2,
                "{length_m} m at {elevation_deg}°"
            );
            assert!(light[foot].y < 0.02 * light[end].y);
        }
    }
}

#[test]
fn open_ground_has_no_acne_in_any_cascade() {
    let mut renderer = renderer("");
    for elevation_deg in [3.0, 20.0, 50.0, 90.0] {
        let mut stage = sunlit([0.0, -150.0, 6.0], [0.0, -130.0, 0.0], 110.0, elevation_deg);
        stage.ground(0.8);
        let [with, without] = [true, false].map(|shadows| {
            renderer.settings.shadows = shadows;
            luminances(&mut renderer, &mut stage)
        });
        assert!(with.iter().zip(without).all(|(with, without)| with.y >= 0.99 * without.y), "at {elevation_deg}°");
    }
}

#[test]
fn a_plate_high_up_and_out_of_view_keeps_its_shadow_as_the_camera_turns() {
    let mut stage = sunlit([0.0, 0.0, 30.0], [0.0; 3], 90.0, 20.0);
    let up_sun = stage.lighting.to_sun.as_dvec3() * 200.0 / f64::from(stage.lighting.to_sun.z);
    stage.ground(0.8).cuboid(matt(Vec3::ONE), up_sun.into(), [20.0, 20.0, 0.01]);
    let mut renderer = renderer("");
    for turn in 0..8 {
        let (east, north) = (f64::from(turn) * 0.9).sin_cos();
        stage.camera = Camera::look_at(stage.camera.eye, DVec3::new(east, north, 0.0) * 3.0);
        let light = luminances(&mut renderer, &mut stage);
        for [x, y] in [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]] {
            let [inside, outside] = [7.0, 13.0].map(|m| light[pixel_of(&stage.camera, [x * m, y * m, 0.0])].y);
            assert!(inside < 0.5 && outside > 24.0, "turn {turn}: {inside} {outside}");
        }
    }
}

#[test]
fn the_terrain_shades_itself_beyond_the_reach_of_other_shadows() {
    let mut stage = sunlit([0.0, -9000.0, 6000.0], [0.0; 3], 270.0, 20.0);
    stage.cuboid(matt(Vec3::ONE), [0.0, 0.0, -1.0], [30_000.0, 30_000.0, 1.0]);
    stage.cuboid(matt(Vec3::ONE), [-2000.0, 0.0, 0.0], [1000.0, 4000.0, 1000.0]);
    let mut renderer = renderer("");
    for (reach_m, is_shaded) in [(0.0, false), (20_000.0, true)] {
        stage.shadows.terrain_distance_m = reach_m;
        let light = luminances(&mut renderer, &mut stage);
        let [behind, beyond] = [0.0, 2500.0].map(|x| light[pixel_of(&stage.camera, [x, 0.0, 0.0])].y);
        assert!(beyond > 30.0 && (behind < 1.0) == is_shaded, "{behind} {beyond}");
    }
}

#[test]
fn point_and_spot_lights_cast_shadows_on_every_side() {
    let mut stage = Stage::new([0.0, 0.0, 12.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground(0.8).lights.push(Light::point(DVec3::new(0.0, 0.0, 3.0), Vec3::ONE, 30_000.0, 30.0));
    let shaded = [[4.0, 0.0], [-4.0, 0.0], [0.0, 4.0], [0.0, -4.0], [1.5, 1.5]];
    for [x, y] in shaded {
        stage.cuboid(matt(Vec3::ONE), [x / 2.0, y / 2.0, 1.5], [0.5, 0.5, 0.02]);
    }
    // The lamp's housing, which shades nothing.
    stage.cuboid(matt(Vec3::ONE), [0.0, 0.0, 2.8], [0.4; 3]);
    let mut renderer = renderer("");
    for spot in [None, Some(Spot::new(Vec3::NEG_Z, 62.0, 64.0))] {
        stage.lights[0].spot = spot;
        let light = luminances(&mut renderer, &mut stage);
        let at = |[x, y]: [f64; 2]| light[pixel_of(&stage.camera, [x, y, 0.0])].y;
        assert!(shaded.iter().all(|&point| at(point) < 0.1), "{:?}", shaded.map(at));
        assert!([[3.0, -3.0], [-3.0, 3.0], [-1.5, -1.5]].iter().all(|&point| at(point) > 10.0));
    }
}

fn windy_pole() -> Stage {
    let mut stage = Stage::new([-1.0, -7.0, 5.0], [1.0, 0.0, 0.0]);
    let mut leaves = matt(Vec3::new(0.1, 0.3, 0.05));
    let stripes = rgba_texture(8, |x, _| [255, 255, 255, if x % 4 < 2 { 255 } else { 0 }]);
    (leaves.base_color_map, leaves.alpha) = (Some(stage.texture(stripes)), AlphaMode::Mask(0.5));
    (leaves.sway, leaves.color_variation) = (Some(Sway::new(1.0, 0.5, 0.05)), 0.3);
    stage.ground(0.5).cuboid(matt(Vec3::ONE), [0.0; 3], [0.2, 0.2, 3.0]).add(
        &card(),
        leaves,
        place([-2.0, 0.0, 1.0], [1.0; 3]),
    );
    (stage.time_s, stage.shadows.distance_m) = (86_400.0 * 365.0 + 3.0, 60.0);
    stage
}

#[test]
fn a_scene_looks_the_same_a_thousand_kilometres_out() {
    let (mut renderer, mut stage) = (renderer(""), windy_pole());
    let mut last = Vec::new();
    for _ in 0..3 {
        stage.camera.eye.x += 0.001;
        let [home, far] = [0.0, 1e6].map(|m| {
            stage.offset = DVec3::new(m, -m, 0.0);
            colors(&mut renderer, &mut stage, BufferKind::Color)
        });
        assert_eq!(count_unlike(&home, &far, 1), 0);
        assert!(last != far && count_unlike(&last, &far, 8) < 30, "a millimetre shows, but barely");
        last = far;
    }
}

#[test]
fn shadows_do_not_jump_or_crawl_as_the_camera_crosses_a_border() {
    let (mut renderer, mut stage) = (renderer("exposure=15"), windy_pole());
    // Looking straight down and stepping by whole pixels, the ground's picture only shifts.
    let pixel_m = 10.0 / stage.camera.focal_px(SIZE[1]);
    for border_m in [0.0, 500.0, 512.0] {
        stage.offset = DVec3::X * border_m;
        let rows = [-1.5, -0.5, 0.5, 1.5].map(|step| {
            let eye = DVec3::new(step * pixel_m, 0.0, 10.0);
            stage.camera = Camera::look_at(eye, eye - DVec3::Z);
            renderer.draw(&mut stage, SIZE).unwrap();
            let frame: Vec<[u8; 4]> = bytemuck::cast_slice(renderer.read_frame().unwrap().rgba8().unwrap()).to_vec();
            frame[pixel_of(&stage.camera, [pixel_m * 5.0, 1.5, 0.0])..][..25].to_vec()
        });
        assert!(rows[0].iter().any(|pixel| pixel[1] + 40 < rows[0][0][1]), "the row crosses the shadow");
        assert!(rows.iter().all(|row| count_unlike(row, &rows[0], 2) == 0), "{rows:?}");
    }
}
