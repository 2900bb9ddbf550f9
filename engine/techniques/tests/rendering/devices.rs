//! Devices that fail, and devices that are cards.

use std::time::Duration;

use glam::{DVec3, Vec3};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{
    BufferKind, Error, LightingParser, RenderView, ScreenPass, Settings, Shader, Stage as Point,
};
use timberline_scene::Light;

use crate::references::shore;
use crate::stage::*;

fn lit_shore() -> Stage {
    let mut stage = shore();
    stage.lights.push(Light::point(DVec3::new(0.0, -5.0, 4.0), Vec3::ONE, 1500.0, 20.0));
    stage
}

#[test]
fn whichever_allocation_fails_later_frames_are_whole() {
    const SMALL: [u32; 2] = [32, 24];
    let gpu = gpu();
    let draw = |failing: Option<u64>| {
        let mut renderer = renderer_on(&gpu, "quality=medium culling=gpu taa=off shadows=off exposure=14");
        let mut stage = lit_shore();
        gpu.simulate_failed_allocation(failing);
        for _ in 0..2 {
            let drawn = renderer.draw(&mut stage, SMALL);
            assert!(
                matches!(drawn, Ok(()) | Err(Error::Gpu(timberline_gpu::Error::OutOfMemory))),
                "{failing:?}: {drawn:?}"
            );
        }
        let is_past_the_last = gpu.simulate_failed_allocation(None);
        (0..2).for_each(|_| renderer.draw(&mut stage, SMALL).unwrap());
        (!is_past_the_last).then(|| rgba(&renderer.read_frame().unwrap()))
    };
    let whole = draw(None).unwrap();
    let pictures: Vec<_> = (0..).map_while(|failing| draw(Some(failing))).collect();
    assert!(pictures.len() > 20, "{}", pictures.len());
    for (failing, picture) in pictures.iter().enumerate() {
        assert_eq!(count_unlike(picture, &whole, 24), 0, "allocation {failing}");
    }
}

#[test]
fn added_resources_views_and_picks_outlive_a_lost_device() {
    let (mut renderer, mut stage) = (renderer("exposure=14"), shore());
    stage.offers.drain(..).for_each(|payload| renderer.resources().add(payload));
    let mut views = [RenderView::new(stage.camera, SIZE)];
    let before = colors(&mut renderer, &mut stage, BufferKind::Color);
    let ball = pixel_of(&stage.camera, [0.2, -2.0, 1.0]);
    let guid = ids(&mut renderer, &mut stage)[ball];
    views[0].pick([ball as u32 % SIZE[0], ball as u32 / SIZE[0]]);
    renderer.draw_views(&mut stage, &mut views).unwrap();

    renderer.gpu().simulate_loss();
    assert!(renderer.draw_views(&mut stage, &mut views).unwrap_err().is_device_lost());
    renderer.recover().unwrap();
    assert!(colors(&mut renderer, &mut stage, BufferKind::Color) == before);
    (0..3).for_each(|_| renderer.draw_views(&mut stage, &mut views).unwrap());
    assert!(guid != 0 && views[0].picked() == Some(guid));
}

#[test]
fn a_plugin_that_cannot_release_its_device_keeps_the_renderer_on_it() {
    let mut renderer = renderer("");
    let pass = ScreenPass::new("unused", Shader::builtin("bloom"), 1);
    renderer.add_plugin(Effect::new(Point::Overlay, pass, |_, _, _| Ok(())));
    let gpu = renderer.gpu().clone();
    assert!(matches!(renderer.recover(), Err(Error::CannotMove(_))) && *renderer.gpu() == gpu);
    frame(&mut renderer, &mut shore());
}

#[test]
fn on_a_card_no_setting_pick_or_debug_view_builds_a_pipeline_once_the_workers_are_done() {
    let mut options = GpuOptions::default();
    options.as_card = true;
    let gpu = Gpu::new(&options).unwrap();
    let mut renderer: LightingParser = timberline_techniques::lighting_parser(&gpu, Settings::default()).unwrap();
    renderer.settings.set("quality", "low").unwrap();
    let mut stage = lit_shore();
    renderer.draw(&mut stage, [32, 24]).unwrap();
    while renderer.is_building() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let built = gpu.pipelines_built();
    renderer.pick([16, 12]);
    for choice in "taa=on ao=on bloom=on reflections=on culling=cpu tone=neutral debug=lods debug=cascades".split(' ') {
        let (key, value) = choice.split_once('=').unwrap();
        renderer.settings.set(key, value).unwrap();
        renderer.draw(&mut stage, [32, 24]).unwrap();
        assert_eq!(gpu.pipelines_built(), built, "{choice}");
    }
}
