//! Fog that is lit, heaped clouds, and the ocean.

use std::f32::consts::PI;

use glam::{DVec3, Vec3};
use timberline_lighting::BufferKind;
use timberline_scene::{Camera, Cumulus, Light, Water};

use crate::stage::*;

#[test]
fn a_gap_in_a_roof_lets_a_shaft_of_sun_into_the_fog() {
    let mut stage = Stage::new([0.0, -12.0, 3.0], [0.0, 0.0, 3.0]).in_studio(0.0, 10_000.0);
    stage.lighting.set_sun(0.0, 90.0);
    stage.lighting.fog.density_per_m = 0.01;
    stage.lighting.fog.falloff_m = 1e5;
    let black = || finish(Vec3::ZERO, 1.0, 1.0);
    stage.cuboid(black(), [0.0, 10.0, -9.0], [90.0, 1.0, 30.0]);
    // The roof leaves a hole 4 m wide and deep, right of the middle.
    for (base, size) in [
        ([0.0, -17.0], [90.0, 30.0]),
        ([0.0, 17.0], [90.0, 30.0]),
        ([-20.0, 0.0], [42.0, 4.0]),
        ([25.0, 0.0], [40.0, 4.0]),
    ] {
        stage.cuboid(black(), [base[0], base[1], 9.0], [size[0], size[1], 1.0]);
    }
    let light = luminances(&mut renderer("samples=16"), &mut stage);
    let [shaft, shade] = [3.0, -3.0].map(|x| light[pixel_of(&stage.camera, [x, 0.0, 3.0])].y);
    let phase = 0.9 * (0.6 + 0.3 * 1.25_f32.powf(-1.5)) / (4.0 * PI);
    assert_near(shaft, 10_000.0 * phase * ((-0.103_f32).exp() - (-0.144_f32).exp()), 0.12);
    assert!(shade < 0.02 * shaft, "{shade} beside {shaft}");
}

#[test]
fn a_lamp_in_fog_has_a_halo_that_falls_with_the_distance_from_it() {
    let mut stage = Stage::new([0.0, -10.0, 0.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.lighting.fog.density_per_m = 0.002;
    stage.lighting.fog.falloff_m = 1e5;
    stage.lights.push(Light::point(DVec3::ZERO, Vec3::ONE, 1e6, 200.0));
    let light = luminances(&mut renderer("samples=16 shadows=off"), &mut stage);
    for x in [1.5, 4.0] {
        let direction = Vec3::new(x, 10.0, 0.0).normalize();
        let scattered = |step: u32| {
            let along_m = step as f32 * 0.02;
            let (outward, distance_m) = (direction * along_m - Vec3::Y * 10.0).normalize_and_length();
            let phase = 0.9 * (0.6 + 0.3 * (1.25 + outward.dot(direction)).powf(-1.5)) / (4.0 * PI);
            1e6 / (4.0 * PI) * phase * 0.002 * 0.02 * (-0.002 * (along_m + distance_m)).exp()
                / (distance_m * distance_m)
        };
        assert_near(light[pixel_of(&stage.camera, [x.into(), 0.0, 0.0])].y, (0..8000).map(scattered).sum(), 0.12);
    }
}

#[test]
fn clouds_shade_as_much_of_the_land_as_they_cover_and_drift() {
    let mut stage = Stage::new([0.0, 0.0, 900.0], [0.0; 3]).in_studio(0.0, 10_000.0);
    stage.camera = parallel(stage.camera, 16_000.0);
    stage.cuboid(matt(Vec3::splat(0.5)), [0.0, 0.0, -1.0], [40_000.0, 40_000.0, 1.0]).lighting.set_sun(0.0, 90.0);
    let mut renderer = renderer("shadows=off");
    let open = luminances(&mut renderer, &mut stage)[0].y;
    let mut shaded =
        |stage: &mut Stage| luminances(&mut renderer, stage).iter().map(|it| it.y < 0.55 * open).collect::<Vec<_>>();
    for cover in [0.2, 0.6] {
        stage.lighting.cumulus = Some(Cumulus::over(0.0, cover));
        let share = shaded(&mut stage).iter().filter(|&&is| is).count() as f32 / (160.0 * 120.0);
        assert!((share - cover).abs() < 0.1, "{share} of it is shaded by a cover of {cover}");
    }
    let before = shaded(&mut stage);
    stage.time_s = 100.0;
    assert!(shaded(&mut stage).iter().zip(&before).filter(|(a, b)| a != b).count() > 2000);

    // From above, the clouds are where their shadows are.
    let shadows = shaded(&mut stage);
    stage.camera.eye.z = 5000.0;
    stage.cuboid(finish(Vec3::ZERO, 1.0, 1.0), [0.0; 3], [40_000.0, 40_000.0, 1.0]);
    let clouds = luminances(&mut renderer, &mut stage);
    let alike = clouds.iter().zip(shadows).filter(|(cloud, is_shaded)| (cloud.y > 0.4 * open) == *is_shaded).count();
    assert!(alike > 160 * 120 * 8 / 10, "{alike}");
}

#[test]
fn an_ocean_has_waves_of_its_height_and_foam_along_the_shore() {
    let mut stage = Stage::new([0.0, 0.0, 150.0], [0.0; 3]).in_studio(100.0, 0.0);
    let mut water = Water::at(0.0);
    water.wave_height_m = 2.0;
    stage.lighting.water = Some(water);
    stage.camera.fov_deg = 40.0;
    let mut renderer = renderer("");
    let depths = renderer.still(&mut stage, [400, 400], BufferKind::Depth).unwrap();
    // The buffer holds the crests, and so half of the variance.
    let variance =
        2.0 * depths.depths().unwrap().iter().map(|depth_m| (150.0 - depth_m).powi(2)).sum::<f32>() / 160_000.0;
    assert_near(4.0 * variance.sqrt(), 2.0, 0.25);

    let beach = sheet(1, |uv| (Vec3::new(uv.x - 0.5, 0.5 - uv.y, 0.1 * (0.5 - uv.y)) * 400.0, Vec3::Z));
    stage.add(&beach, matt(Vec3::splat(0.05)), glam::DAffine3::IDENTITY);
    stage.camera = parallel(Camera::look_at(DVec3::new(0.0, -40.0, 150.0), DVec3::Y * -40.0), 120.0);
    let mut row = |stage: &mut Stage, y: f64| {
        let first = pixel_of(&stage.camera, [-79.0, y, 0.0]);
        luminances(&mut renderer, stage)[first..first + 150].iter().map(|pixel| pixel.y).sum::<f32>() / 150.0
    };
    let [surf, deep] = [-8.0, -90.0].map(|y| row(&mut stage, y));
    stage.lighting.water = Some(Water::at(0.0));
    assert!(surf > 2.5 * deep && surf > 2.5 * row(&mut stage, -8.0), "{surf} against {deep}");
}
