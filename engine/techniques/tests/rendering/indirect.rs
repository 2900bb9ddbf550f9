//! Sky occlusion, bounced light and reflections from the light cache.

use glam::{DAffine3, DVec3, Vec3};
use timberline_scene::{Camera, Mesh, Water};

use crate::stage::*;

fn mean(pixels: &[Vec3]) -> f32 {
    pixels.iter().map(|pixel| pixel.y).sum::<f32>() / pixels.len() as f32
}

fn with_and_without(settings: &str, stage: &mut Stage) -> [Vec<Vec3>; 2] {
    let mut renderer = renderer(settings);
    [true, false].map(|is_on| {
        renderer.settings.indirect = is_on;
        luminances(&mut renderer, stage)
    })
}

/// A closed room of thin sheets, 6 m by 14 m, turned by an angle about its middle.
fn add_room(stage: &mut Stage, yaw_deg: f64, albedo: f32) {
    let mut sheets = matt(Vec3::splat(albedo));
    sheets.double_sided = true;
    stage.add(
        &Mesh::cube(),
        sheets,
        DAffine3::from_rotation_z(yaw_deg.to_radians()) * place([0.0, 0.0, 0.02], [6.0, 14.0, 3.0]),
    );
}

#[test]
fn a_white_street_vanishes_in_a_white_furnace() {
    let mut stage = Stage::new([0.5, -9.0, 1.7], [0.0, 0.0, 2.0]).in_studio(50.0, 0.0);
    let white = || matt(Vec3::ONE);
    stage.ground(1.0).cuboid(white(), [-5.0, 0.0, 0.0], [4.0, 30.0, 9.0]).cuboid(
        white(),
        [5.0, 0.0, 0.0],
        [4.0, 30.0, 9.0],
    );
    stage.cuboid(white(), [0.0, 0.0, 3.0], [6.0, 5.0, 1.0]);
    stage.add(&ellipsoid(Vec3::ONE), finish(Vec3::ONE, 0.1, 1.0), place([-1.0, -3.0, 1.0], [1.0; 3]));
    luminances(&mut renderer("indirect=on"), &mut stage).iter().for_each(|pixel| assert_near(pixel.y, 50.0, 0.02));
}

#[test]
fn an_open_field_is_as_bright_as_without_indirect_light() {
    for elevation_deg in [50.0, 3.0] {
        let mut stage = Stage::new([0.0, 0.0, 1.7], [0.0, 9.0, 0.0]);
        stage.ground(0.3).lighting.set_sun(120.0, elevation_deg);
        let [with, without] = with_and_without("", &mut stage);
        with.iter()
            .zip(&without)
            .for_each(|(with, without)| assert_near(with.y, without.y, if coarseness() > 1 { 0.02 } else { 0.01 }));
    }
}

#[test]
fn no_daylight_leaks_into_a_closed_room_of_thin_walls() {
    for (settings, yaw_deg) in [("", 0.0), ("", 33.0), ("culling=gpu quality=medium", 45.0)] {
        let mut renderer = renderer(&format!("indirect=on {settings}"));
        let turned =
            |point: [f64; 3]| DAffine3::from_rotation_z(f64::to_radians(yaw_deg)).transform_point3(point.into());
        let mut stage =
            Stage::new(turned([1.0, -6.0, 1.6]).into(), turned([0.0, 7.0, 1.5]).into()).in_studio(1000.0, 0.0);
        stage.ground(0.5);
        add_room(&mut stage, yaw_deg, 0.8);
        let inside = luminances(&mut renderer, &mut stage);
        let lit = inside.iter().filter(|pixel| pixel.y > 10.0).count();
        assert!(mean(&inside) < 1.0 && lit < 10, "at {yaw_deg}°: {} of 1000, and {lit} pixels over 10", mean(&inside));
        stage.camera = Camera::look_at(turned([6.0, 0.0, 1.6]), turned([3.0, 0.0, 1.5]));
        stage.camera.fov_deg = 40.0;
        let outside = luminances(&mut renderer, &mut stage);
        assert!(outside.iter().all(|pixel| pixel.y > 450.0), "and no darkness leaks out of it");
    }
}

#[test]
fn a_sunlit_red_wall_reddens_the_shade_and_that_follows_the_sun() {
    let mut stage = Stage::new([0.0, -3.0, 1.7], [1.0, 0.0, 0.0]).in_studio(100.0, 10_000.0);
    stage.ground(0.5).cuboid(matt(Vec3::new(0.8, 0.05, 0.05)), [3.0, 0.0, 0.0], [1.0, 40.0, 9.0]);
    stage.cuboid(matt(Vec3::splat(0.1)), [-3.0, 0.0, 0.0], [1.0, 40.0, 5.0]);
    let pixel = pixel_of(&stage.camera, [1.0, 0.0, 0.0]);
    let mut renderer = renderer("indirect=on");
    stage.lighting.set_sun(270.0, 25.0);
    (0..150).for_each(|_| _ = frame(&mut renderer, &mut stage));
    let [red, green, ..] = frame(&mut renderer, &mut stage)[pixel];
    let still = luminances(&mut renderer, &mut stage)[pixel];
    assert!(still.x > 3.0 * still.y && red > green + 30, "{still}, and {red} to {green}");

    stage.lighting.set_sun(90.0, 25.0);
    (0..150).for_each(|_| _ = frame(&mut renderer, &mut stage));
    let moving = frame(&mut renderer, &mut stage);
    let still = colors(&mut renderer, &mut stage, timberline_lighting::BufferKind::Color);
    assert!(moving[pixel][0] < red - 60 && count_unlike(&moving, &still, 4) < 100, "{:?}", moving[pixel]);
}

/// Between the four pixels around a point, since a pixel of far ground is most of a metre long.
fn green_at(picture: &[[u8; 4]], camera: &Camera, point: [f64; 3]) -> f64 {
    let [x, y] = position_of(camera, point).map(|px| px - 0.5);
    let share = |(column, row): (f64, f64)| {
        f64::from(picture[row as usize * SIZE[0] as usize + column as usize][1])
            * (1.0 - (x - column).abs())
            * (1.0 - (y - row).abs())
    };
    [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)]
        .map(|(right, down)| share((x.floor() + right, y.floor() + down)))
        .iter()
        .sum()
}

#[test]
fn in_a_flight_indirect_light_neither_pops_nor_flickers() {
    let mut stage = Stage::new([0.0; 3], [0.0, 1.0, 0.0]).in_studio(100.0, 0.0);
    stage.ground(0.5);
    for house in 0..16 {
        let base = [f64::from(house % 2) * 14.0 - 7.0, f64::from(house / 2) * 11.0, 0.0];
        stage.cuboid(matt(Vec3::splat(0.6)), base, [7.0, 9.0, f64::from(6 + house % 5 * 2)]);
    }
    stage.cuboid(matt(Vec3::splat(0.6)), [0.0, 33.0, 3.0], [8.0, 8.0, 1.0]);
    let points: Vec<_> =
        (0..60).map(|index| [f64::from(index % 3) * 2.0 - 2.0, 20.0 + f64::from(index / 3), 0.0]).collect();
    let mut renderer = renderer("indirect=on");
    let mut seen_from = |y: f64| {
        stage.camera = Camera::look_at(DVec3::new(0.3, y, 2.5), DVec3::new(0.0, y + 9.0, 0.0));
        let picture = frame(&mut renderer, &mut stage);
        let shown =
            |point: &[f64; 3]| (4.0..16.0).contains(&(point[1] - y)).then(|| green_at(&picture, &stage.camera, *point));
        points.iter().map(shown).collect::<Vec<_>>()
    };
    (0..100).for_each(|_| _ = seen_from(8.0));
    let frames: Vec<_> = (0..240).map(|frame| seen_from(8.0 + 0.1 * f64::from(frame))).collect();
    let steps = frames
        .windows(2)
        .flat_map(|pair| pair[0].iter().zip(&pair[1]).filter_map(|(a, b)| Some((a.as_ref()? - (*b)?).abs())));
    let steps: Vec<_> = steps.collect();
    let mean_step = steps.iter().sum::<f64>() / steps.len() as f64;
    let most = steps.iter().copied().fold(0.0, f64::max);
    assert!(steps.len() > 5000 && most <= 4.0 && mean_step < 1.0, "at most {most}, and {mean_step} on average");
    let values = || frames.iter().flatten().flatten().copied();
    assert!(
        values().fold(0.0, f64::max) - values().fold(255.0, f64::min) > 30.0,
        "the passage is darker than the street"
    );
}

#[test]
fn a_mirror_and_water_show_a_wall_that_is_out_of_the_picture() {
    for (settings, is_water) in [("", false), ("reflections=on", false), ("", true)] {
        // The camera looks down, and so sees only the floor.
        let mut stage = Stage::new([0.0, -4.0, 1.5], [0.0, -2.0, 0.0]).in_studio(100.0, 0.0);
        stage.camera.fov_deg = 30.0;
        stage.cuboid(matt(Vec3::new(0.8, 0.0, 0.0)), [0.0, 6.0, -9.0], [60.0, 1.0, 30.0]);
        if is_water {
            stage.lighting.water = Some(Water::at(0.0));
            stage.cuboid(matt(Vec3::ZERO), [0.0, 0.0, -9.0], [200.0, 200.0, 1.0]);
        } else {
            stage.cuboid(finish(Vec3::ONE, 0.05, 1.0), [0.0, 0.0, -1.0], [200.0, 200.0, 1.0]);
        }
        let pixel = pixel_of(&stage.camera, [0.0, -2.0, 0.0]);
        let [with, without] = with_and_without(&format!("{settings} wind=off"), &mut stage).map(|all| all[pixel]);
        let mirrored = if is_water { without.x } else { 100.0 };
        assert!(with.x > 0.3 * mirrored && without.z - with.z > 0.8 * mirrored, "{with} against {without}");
    }
}
