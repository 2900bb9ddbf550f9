//! Shadows: where they fall, and that they stay there.

use glam::{DVec3, Vec3};
use timberline_lighting::BufferKind;
use timberline_scene::{
    AlphaMode, Camera, Composite, DrawList, Frame, ISceneParser, Light, SceneParseSettings, Spot, Sway, View,
};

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
    leaves.base_color_map = Some(stage.texture(stripes));
    leaves.alpha = AlphaMode::Mask(0.5);
    leaves.sway = Some(Sway::new(1.0, 0.5, 0.05));
    leaves.color_variation = 0.3;
    stage.ground(0.5).cuboid(matt(Vec3::ONE), [0.0; 3], [0.2, 0.2, 3.0]).add(
        &card(),
        leaves,
        place([-2.0, 0.0, 1.0], [1.0; 3]),
    );
    stage.time_s = 86_400.0 * 365.0 + 3.0;
    stage.shadows.distance_m = 60.0;
    stage
}

#[test]
fn a_scene_looks_the_same_a_thousand_kilometres_out() {
    let mut renderer = renderer("");
    let mut stage = windy_pole();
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
    let mut renderer = renderer("exposure=15");
    let mut stage = windy_pole();
    // Looking straight down and stepping by whole pixels, the ground's picture only shifts.
    let pixel_m = 10.0 / stage.camera.focal_px(SIZE[1]);
    for border_m in [0.0, 500.0, 512.0] {
        stage.offset = DVec3::X * border_m;
        let rows = [-1.5, -0.5, 0.5, 1.5].map(|step| {
            let eye = DVec3::new(step * pixel_m, 0.0, 10.0);
            stage.camera = Camera::look_at(eye, eye - DVec3::Z);
            frame(&mut renderer, &mut stage)[pixel_of(&stage.camera, [pixel_m * 5.0, 1.5, 0.0])..][..25].to_vec()
        });
        assert!(rows[0].iter().any(|pixel| pixel[1] + 40 < rows[0][0][1]), "the row crosses the shadow");
        assert!(rows.iter().all(|row| count_unlike(row, &rows[0], 2) == 0), "{rows:?}");
    }
}

#[test]
fn shadows_are_sharp_through_any_lens_in_stills_and_moving_pictures() {
    let mut renderer = renderer("");
    for (distance_m, is_parallel) in
        [(30.0, false), (90.0, false), (400.0, false), (9000.0, false), (30.0, true), (9000.0, true)]
    {
        let mut stage = sunlit([0.0, -0.8 * distance_m, 0.6 * distance_m], [0.0; 3], 270.0, 30.0);
        stage.camera.fov_deg = 2.0 * (12.0 / distance_m).atan().to_degrees();
        stage.camera.ortho_height_m = is_parallel.then_some(24.0);
        stage.ground(0.8).cuboid(matt(Vec3::ONE), [-10.0, 0.0, 0.0], [1.0, 1.5, 10.0]).shadows.distance_m = 60.0;
        let [inside, beside] = [0.0, 1.7].map(|y| pixel_of(&stage.camera, [2.0, y, 0.0]));
        let light = luminances(&mut renderer, &mut stage);
        assert!(light[inside].y < 1.0 && light[beside].y > 34.0, "{distance_m} m: {} {}", light[inside], light[beside]);
        renderer.cut();
        let moving = (0..3).map(|_| frame(&mut renderer, &mut stage)).last().unwrap();
        assert!(
            moving[inside][1] < 30 && moving[beside][1] > 120,
            "{distance_m} m: {:?} {:?}",
            moving[inside],
            moving[beside]
        );
    }
}

impl Stage {
    /// As `ground`. A lamp sees the corners of a wide slab nearly edge on, so a coarse rasteriser needs it in tiles.
    fn ground_for_lamps(&mut self) -> &mut Self {
        let (count, edge_m) = (coarseness(), 400.0 / f64::from(coarseness()));
        for index in 0..count * count {
            let [x, y] = [index % count, index / count].map(|step| (f64::from(step) + 0.5) * edge_m - 200.0);
            self.cuboid(matt(Vec3::splat(0.8)), [x, y, -1.0], [edge_m, edge_m, 1.0]);
        }
        self
    }
}

/// Closed huts of 4 m in a square, each with a lamp inside, and one lamp in the open at the origin.
fn huts(per_side: i32) -> Stage {
    let mut stage = Stage::new([0.0, 0.0, f64::from(per_side) * 9.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground_for_lamps().lights.push(Light::point(DVec3::Z * 0.5, Vec3::X, 3000.0, 2.0));
    for index in 0..per_side * per_side {
        let [x, y] = [index % per_side, index / per_side].map(|step| f64::from(2 * step + 1 - per_side) * 4.0);
        stage.cuboid(matt(Vec3::ONE), [x, y, -0.5], [4.0; 3]);
        stage.lights.push(Light::point(DVec3::new(x, y, 2.0), Vec3::Y, 20_000.0, 20.0));
    }
    stage
}

#[test]
fn no_lamp_shines_through_a_wall_however_many_there_are() {
    let mut renderer = renderer("");
    for per_side in [2, 10] {
        let mut stage = huts(per_side);
        let light = luminances(&mut renderer, &mut stage);
        assert!(light.iter().any(|pixel| pixel.x > 5.0));
        // Small maps are coarse, so a little light may show at the very foot of a wall.
        let leaks = light.iter().filter(|pixel| pixel.y > 0.5).count();
        assert!(leaks <= light.len() / 200, "{leaks} with {per_side}");
        assert!(light == luminances(&mut renderer, &mut stage));
        renderer.settings.shadows = false;
        assert!(luminances(&mut renderer, &mut stage).iter().filter(|pixel| pixel.y > 0.5).count() > light.len() / 3);
        renderer.settings.shadows = true;
    }
}

/// Lists its lights only once it has been prepared, as a world does.
struct Late(Stage, Vec<Light>);

impl ISceneParser for Late {
    fn camera(&self) -> Camera {
        self.0.camera()
    }

    fn light_count(&self) -> usize {
        self.0.light_count()
    }

    fn light(&self, index: usize) -> Light {
        self.0.light(index)
    }

    fn global_lighting(&self) -> timberline_scene::GlobalLighting {
        self.0.global_lighting()
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.0.lights.clone_from(&self.1);
        self.0.prepare_scene(frame);
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.0.execute_scene(settings, list);
    }

    fn shadow_version(&self, _: &View) -> Option<u64> {
        Some(0)
    }
}

#[test]
fn a_new_lamp_has_its_shadow_in_its_first_frame_and_a_flash_is_not_lost() {
    let mut renderer = renderer("exposure=6");
    // Whether the red lamp lights the open ground, and whether the green ones light more than the foot of their walls.
    let lit = |pixels: &[[u8; 4]]| {
        [0, 1].map(|channel| pixels.iter().filter(|pixel| pixel[channel] > pixel[1 - channel].max(100)).count() > 150)
    };
    let mut stage = huts(2);
    stage.lights[0].range_m = 8.0;
    let lights = std::mem::take(&mut stage.lights);
    frame(&mut renderer, &mut stage);
    stage.lights.clone_from(&lights);
    assert_eq!(lit(&frame(&mut renderer, &mut stage)), [true, false]);

    stage.lights.clear();
    let mut late = Late(stage, lights);
    renderer.cut();
    assert_eq!(lit(&frame(&mut renderer, &mut late)), [false, false]);
    late.1.clear();
    assert_eq!(lit(&frame(&mut renderer, &mut late)), [true, false]);
    assert_eq!(lit(&frame(&mut renderer, &mut late)), [false, false]);
}

#[test]
fn a_parser_with_no_shadow_version_ends_reuse_only_where_it_casts() {
    let mut versioned = Late(sunlit([0.0, -50.0, 20.0], [0.0; 3], 90.0, 40.0), Vec::new());
    versioned.0.ground(0.5);
    let mut renderer = renderer("wind=off");
    for (y, reused) in [(-5000.0, 1), (400.0, 0)] {
        let mut other = Stage::default();
        other.cuboid(matt(Vec3::ONE), [0.0, y, 0.0], [5.0; 3]);
        for _ in 0..3 {
            frame(&mut renderer, &mut Composite::new([&mut versioned, &mut other]));
        }
        assert_eq!(renderer.stats().reused_cascades, reused);
    }
}

#[test]
fn a_lamp_shines_out_of_its_pole_but_not_through_the_wall_that_it_hangs_on() {
    let mut stage = Stage::new([0.0, 0.0, 14.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground(0.8).lights.push(Light::point(DVec3::Z * 3.0, Vec3::ONE, 30_000.0, 30.0));
    stage.cuboid(matt(Vec3::ONE), [0.0; 3], [0.1, 0.1, 3.4]).cuboid(matt(Vec3::ONE), [0.25, 0.0, 0.0], [0.1, 8.0, 5.0]);
    let light = luminances(&mut renderer(""), &mut stage);
    for (x, y) in [(2.0, 0.0), (4.0, 3.0), (8.0, -2.0)] {
        let [before, behind] = [-x, x].map(|x| light[pixel_of(&stage.camera, [x, y, 0.0])].y);
        assert!(before > 2.0 && behind == 0.0, "{before} {behind}");
    }
}

#[test]
fn hills_shade_the_ground_to_the_horizon_and_near_ones_stay_sharp() {
    let mut stage = sunlit([0.0, 0.0, 8000.0], [0.0, 20_000.0, 0.0], 270.0, 20.0);
    stage.cuboid(matt(Vec3::ONE), [0.0, 0.0, -1.0], [400_000.0, 400_000.0, 1.0]).shadows.terrain_distance_m = 200_000.0;
    stage.cuboid(matt(Vec3::ONE), [-9000.0, 90_000.0, 0.0], [2000.0, 60_000.0, 6000.0]);
    stage.cuboid(matt(Vec3::ONE), [-1500.0, 9000.0, 0.0], [1000.0, 700.0, 900.0]);
    let light = luminances(&mut renderer(""), &mut stage);
    let at = |x, y| light[pixel_of(&stage.camera, [x, y, 0.0])].y;
    assert!(
        at(0.0, 90_000.0) < 1.0 && at(15_000.0, 90_000.0) > 25.0,
        "{} {}",
        at(0.0, 90_000.0),
        at(15_000.0, 90_000.0)
    );
    assert!(at(0.0, 9000.0) < 1.0 && at(0.0, 9700.0) > 25.0, "{} {}", at(0.0, 9000.0), at(0.0, 9700.0));
}

#[test]
fn open_ground_has_no_acne_under_lamps_with_maps_of_any_size() {
    let mut stage = Stage::new([0.0, -40.0, 12.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground_for_lamps();
    for (y, z) in [(-25.0, 3.0), (-15.0, 1.0), (0.0, 8.0), (30.0, 4.0), (90.0, 6.0)] {
        stage.lights.push(Light::point(DVec3::new(y * 0.1, y, z), Vec3::ONE, 20_000.0, 25.0));
    }
    let mut renderer = renderer("");
    let [with, without] = [true, false].map(|shadows| {
        renderer.settings.shadows = shadows;
        luminances(&mut renderer, &mut stage)
    });
    let darkest = with
        .iter()
        .zip(without)
        .filter(|(_, open)| open.y > 0.01)
        .map(|(with, open)| with.y / open.y)
        .fold(1.0, f32::min);
    assert!(darkest > 0.97, "{darkest}");
}

#[test]
fn a_lamps_map_is_kept_until_the_lamp_or_the_eye_moves_or_the_wind_stirs_a_caster() {
    let mut stage = Stage::new([0.0, -8.0, 6.0], [0.0; 3]).in_studio(0.0, 0.0);
    let mut plant = matt(Vec3::ONE);
    plant.sway = Some(timberline_scene::Sway::new(1.0, 0.3, 0.0));
    stage.ground(0.8).cuboid(plant, [1.5, 0.0, 0.0], [1.0; 3]).lighting.wind.strength = 0.0;
    let mut scene = Late(stage, vec![Light::point(DVec3::Z * 2.0, Vec3::ONE, 30_000.0, 30.0)]);
    let mut renderer = renderer("exposure=6");
    let mut kept = |scene: &mut Late| (frame(&mut renderer, scene), renderer.stats().reused_light_views);
    kept(&mut scene);
    let (drawn, none) = kept(&mut scene);
    let (reused, all) = kept(&mut scene);
    assert!((none, all) == (0, 6) && count_unlike(&drawn, &reused, 1) == 0, "{none} {all}");

    let changes: [fn(&mut Late); 3] = [
        |scene| scene.1[0].position.x -= 0.1,
        |scene| scene.0.camera.eye.x += 2.0,
        |scene| scene.0.lighting.wind.strength = 1.0,
    ];
    for (change, kept_later) in changes.into_iter().zip([6, 6, 0]) {
        change(&mut scene);
        assert_eq!([kept(&mut scene).1, kept(&mut scene).1], [0, kept_later]);
    }
}

#[test]
fn a_distant_cascade_is_kept_while_the_sun_creeps_and_drawn_again_when_it_has_moved() {
    let mut scene = Late(sunlit([0.0, -50.0, 20.0], [0.0; 3], 90.0, 40.0), Vec::new());
    scene.0.ground(0.5);
    let mut renderer = renderer("wind=off");
    let is_kept = [0.0, 0.02, 0.04, 0.06, 0.08].map(|degrees| {
        scene.0.lighting.set_sun(90.0, 40.0 + degrees);
        frame(&mut renderer, &mut scene);
        renderer.stats().reused_cascades > 0
    });
    assert_eq!(is_kept, [false, true, true, false, true]);
}
