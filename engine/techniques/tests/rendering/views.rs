//! Several views of one scene, and cameras that are parallel, mirrored, rolled or clipped.

use glam::{DVec3, Vec3};
use timberline_gpu::{Access, ImageDesc, vk};
use timberline_lighting::{BufferKind, Error, RenderView};
use timberline_scene::{Camera, Light};
use timberline_testkit::count_allocations;

use crate::references::shore;
use crate::stage::*;

const ALL_PASSES: &str = "quality=medium";

/// The shore at dusk, with a lamp.
fn lit_shore() -> Stage {
    let mut stage = shore();
    stage.lighting.set_sun(250.0, 2.0);
    stage.lights.push(Light::point(DVec3::new(0.0, -5.0, 4.0), Vec3::ONE, 2e5, 20.0));
    stage
}

#[test]
fn each_view_of_a_frame_equals_its_camera_drawn_alone() {
    let main = shore().camera;
    let high = Camera::look_at(DVec3::new(20.0, -30.0, 900.0), DVec3::ZERO);
    let cameras = [main, main.reflected(DVec3::X * 15.0, DVec3::X), parallel(high, 50.0).rolled(30.0)];
    let sizes = [[64, 48], [40, 40], [33, 50]];
    let at_step = |mut camera: Camera, step: u32| {
        camera.eye.y += f64::from(step) * 0.05;
        camera
    };
    let mut renderer = renderer(ALL_PASSES);
    let mut stage = lit_shore();
    let mut views: Vec<_> =
        cameras.iter().zip(sizes).map(|(&camera, size_px)| RenderView::new(camera, size_px)).collect();
    for step in 0..4 {
        stage.time_s = f64::from(step) * 0.02;
        views.iter_mut().zip(cameras).for_each(|(view, camera)| view.camera = at_step(camera, step));
        renderer.draw_views(&mut stage, &mut views).unwrap();
    }
    assert_eq!(stage.frames, 4, "the scene is prepared once a frame");

    for (view, camera) in views.iter().zip(cameras) {
        let together = renderer.read_view(view).unwrap();
        renderer.cut();
        for step in 0..4 {
            stage.time_s = f64::from(step) * 0.02;
            stage.camera = at_step(camera, step);
            renderer.draw(&mut stage, view.size_px).unwrap();
        }
        assert!(together == renderer.read_frame().unwrap(), "{camera:?}");
    }
    (0..3).for_each(|_| renderer.draw_views(&mut stage, &mut views).unwrap());
    assert_eq!(count_allocations(|| renderer.draw_views(&mut stage, &mut views).unwrap()), 0);
}

#[test]
fn views_are_copied_to_their_origins_and_can_move_to_another_renderer() {
    let mut stage = shore();
    let mut views = [
        RenderView::new(stage.camera, [20, 10]).at([2, 3]),
        RenderView::new(stage.camera.rolled(90.0), [9, 9]).at([15, -1]),
    ];
    let mut first = renderer("");
    assert!(matches!(first.draw_views(&mut stage, &mut []), Err(Error::NoViews)));
    first.draw_views(&mut stage, &mut views).unwrap();

    let mut second = renderer("");
    assert!(matches!(second.read_view(&views[0]), Err(Error::NothingDrawn)));
    let output = second.gpu().heap().image(ImageDesc::target(vk::Format::R8G8B8A8_UNORM, [30, 16])).unwrap();
    second.draw_views_to(&mut shore(), &mut views, &output, Access::Read).unwrap();
    let mut expected = vec![[0, 0, 0, 255]; 30 * 16];
    for view in &views {
        for (index, pixel) in (0..).zip(rgba(&second.read_view(view).unwrap())) {
            let [x, y] = [
                view.origin_px[0] + index % view.size_px[0] as i32,
                view.origin_px[1] + index / view.size_px[0] as i32,
            ];
            if y >= 0 {
                expected[(y * 30 + x) as usize] = pixel;
            }
        }
    }
    assert!(rgba(&second.read_image(&output).unwrap()) == expected);
}

#[test]
fn a_mirrored_camera_draws_the_mirror_image() {
    let mut renderer = renderer("quality=medium ao=off reflections=off occlusion=on");
    let mut stage = lit_shore();
    let plain = colors(&mut renderer, &mut stage, BufferKind::Color);
    stage.camera.mirrored = true;
    let mut mirrored = colors(&mut renderer, &mut stage, BufferKind::Color);
    mirrored.chunks_mut(SIZE[0] as usize).for_each(<[_]>::reverse);
    // Dither and the noise of reflected rays are not mirrored.
    let unlike = count_unlike(&plain, &mirrored, 12);
    assert!(unlike < plain.len() / 100, "{unlike}");
}

#[test]
fn a_mirror_shows_what_stands_before_it_and_nothing_behind_it() {
    let mut stage = Stage::new([3.0, -10.0, 2.0], [0.0, 0.0, 1.0]);
    stage.ground(0.5).cuboid(matt(Vec3::X), [-2.0, -4.0, 0.0], [2.0; 3]).cuboid(
        matt(Vec3::Y),
        [0.0, 3.0, 0.0],
        [40.0, 1.0, 20.0],
    );
    stage.lights.push(Light::point(DVec3::new(0.0, -2.0, 3.0), Vec3::ONE, 2e6, 20.0));
    let viewer = stage.camera;
    let mut renderer = renderer("occlusion=on");
    for camera in [viewer, parallel(viewer, 14.0)] {
        stage.camera = camera.reflected(DVec3::ZERO, DVec3::Y);
        let ids = ids(&mut renderer, &mut stage);
        let on_box = [-2.0, -3.0, 1.0];
        let pixel = pixel_of(&stage.camera, on_box);
        assert!(ids[pixel] == 2 && !ids.contains(&3));
        let depth_m = still(&mut renderer, &mut stage, BufferKind::Depth).depths().unwrap()[pixel];
        assert_near(depth_m, (DVec3::from(on_box) - stage.camera.eye).dot(stage.camera.forward) as f32, 0.003);

        // With nothing behind the mirror to clip, the clip plane changes nothing but the depth buffer.
        let mut open = Stage::default();
        open.cuboid(matt(Vec3::ONE), [0.0, -20.0, -1.0], [40.0, 39.0, 1.0]).cuboid(
            matt(Vec3::X),
            [-2.0, -4.0, 0.0],
            [2.0; 3],
        );
        open.lights.clone_from(&stage.lights);
        open.camera = stage.camera;
        let clipped = colors(&mut renderer, &mut open, BufferKind::Color);
        open.camera.clip_plane = None;
        let unlike = count_unlike(&clipped, &colors(&mut renderer, &mut open, BufferKind::Color), 3);
        assert!(unlike < 20, "{unlike}");
    }
}

#[test]
fn a_parallel_projection_keeps_sizes_and_measures_depth_along_its_axis() {
    let mut stage = Stage::new([0.0, 0.0, 5000.0], [0.0; 3]);
    stage.camera = parallel(stage.camera, 60.0);
    stage.ground(0.5).cuboid(matt(Vec3::ONE), [-20.0, 0.0, 0.0], [10.0, 10.0, 1.0]);
    stage.cuboid(matt(Vec3::ONE), [20.0, 15.0, 0.0], [10.0, 10.0, 4000.0]);
    let mut renderer = renderer("");
    let ids = ids(&mut renderer, &mut stage);
    assert_eq!([2, 3].map(|id| ids.iter().filter(|&&found| found == id).count()), [400; 2]);
    let depths = still(&mut renderer, &mut stage, BufferKind::Depth);
    for (point, expected_m) in [([35.0, -25.0, 0.0], 5000.0), ([-20.0, 0.0, 0.0], 4999.0), ([20.0, 15.0, 0.0], 1000.0)]
    {
        assert_near(depths.depths().unwrap()[pixel_of(&stage.camera, point)], expected_m, 5e-6);
    }
}

#[test]
fn a_parallel_projection_is_lit_like_an_endlessly_long_lens() {
    // No air, whose haze does depend on the distance.
    let mut stage = shore().in_studio(30.0, 300.0);
    stage.lights.push(Light::point(DVec3::new(0.0, -5.0, 4.0), Vec3::ONE, 1e5, 20.0));
    let mut renderer = renderer("ao=on wind=off");
    let [flat, long] = [false, true].map(|is_lens| {
        stage.camera = Camera::look_at(DVec3::new(0.2, -0.7, 0.6).normalize() * 4000.0, DVec3::ZERO);
        stage.camera.fov_deg = 2.0 * (12.0f64 / 4000.0).atan().to_degrees();
        stage.camera.ortho_height_m = (!is_lens).then_some(24.0);
        colors(&mut renderer, &mut stage, BufferKind::Color)
    });
    let unlike = count_unlike(&flat, &long, 12);
    assert!(unlike < flat.len() / 50, "{unlike}");
}

#[test]
fn a_level_parallel_view_has_haze_by_the_height_of_each_row() {
    let mut stage = Stage::new([0.0, 0.0, 100.0], [0.0, 1.0, 100.0]).in_studio(0.0, 0.0);
    stage.camera = parallel(stage.camera, 200.0);
    let mut white = matt(Vec3::ONE);
    white.unlit = true;
    stage.add(&card(), white, place([0.0, 100.0, 100.0], [300.0; 3])).lighting.fog.density_per_m = 0.01;
    let light = luminances(&mut renderer(""), &mut stage);
    for [x, z] in [[0.0, 10.0], [120.0, 10.0], [-60.0, 190.0]] {
        let through = (-(-z / 150.0f64).exp()).exp();
        assert_near(light[pixel_of(&stage.camera, [x, 100.0, z])].y, 120.0 * through as f32, 0.015);
    }
}

#[test]
fn culling_for_another_camera_moves_no_lamp() {
    let mut stage = Stage::new([0.0, -6.0, 6.0], [0.0; 3]).in_studio(0.0, 0.0);
    stage.ground(0.8).lights.push(Light::point(DVec3::new(1.0, 0.0, 2.0), Vec3::ONE, 3000.0, 20.0));
    let mut renderer = renderer("");
    let expected = luminances(&mut renderer, &mut stage);
    renderer.settings.cull_camera = Some(Camera::look_at(DVec3::new(5.0, -9.0, 7.0), DVec3::ZERO));
    assert!(expected == luminances(&mut renderer, &mut stage));
}
