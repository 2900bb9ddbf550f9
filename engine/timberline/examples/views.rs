//! A split screen, a rear-view mirror and a map in parallel projection, all from one world. Writes `views.png`.
//!
//!     cargo run --release -p timberline --example views -- WORLD

use timberline::glam::DVec3;
use timberline::render::gpu::{Access, ImageDesc, vk};
use timberline::render::{Gpu, GpuOptions, LightingParser, RenderView, Settings, lighting_parser};
use timberline::{Camera, ISceneParser, World, WorldScene};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Two players side by side. The first has a mirror at the top, and the map lies between them at the bottom.
fn views(first: Camera, [width, height]: [u32; 2]) -> [RenderView; 4] {
    let ahead = first.forward.with_z(0.0).normalize_or(DVec3::Y);
    let middle = first.eye + ahead * 40.0;
    let second = Camera::look_at(middle + first.right() * 40.0 + DVec3::Z * 10.0, middle - DVec3::Z * 5.0);

    let mut mirror = Camera::look_at(first.eye, first.eye + ahead).reflected(first.eye + ahead * 0.5, -ahead);
    mirror.fov_deg = 30.0;

    let mut map = Camera::look_at(middle + DVec3::Z * 2000.0, middle);
    map.ortho_height_m = Some(200.0);

    let map_px = height / 3;
    let origin = |x: u32, y: u32| [x as i32, y as i32];
    [
        RenderView::new(first, [width / 2 - 1, height]),
        RenderView::new(second, [width / 2 - 1, height]).at(origin(width / 2 + 1, 0)),
        RenderView::new(mirror, [width / 4, height / 6]).at(origin(width / 8, height / 30)),
        RenderView::new(map, [map_px; 2]).at(origin((width - map_px) / 2, height - map_px)),
    ]
}

/// Frames never wait for files, so this draws until all that the views show has arrived.
fn load(lighting: &mut LightingParser, scene: &mut WorldScene, views: &mut [RenderView]) -> Result<()> {
    loop {
        lighting.draw_views(scene, views)?;
        if scene.is_settled() && lighting.resources().is_idle() {
            return Ok(());
        }
    }
}

fn main() -> Result<()> {
    const SIZE_PX: [u32; 2] = [960, 540];
    let path = std::env::args_os().nth(1).ok_or("name a compiled world")?;
    let mut scene = WorldScene::new(&World::open(path)?);
    let gpu = Gpu::new(&GpuOptions::default())?;
    let mut lighting = lighting_parser(&gpu, Settings::default())?;

    // The views are kept from frame to frame. A game would move their cameras, and call `draw_views_window`.
    let mut views = views(scene.camera(), SIZE_PX);
    load(&mut lighting, &mut scene, &mut views)?;
    views.iter_mut().for_each(RenderView::cut);
    let screen = gpu.heap().image(ImageDesc::target(vk::Format::R8G8B8A8_UNORM, SIZE_PX))?;
    for _ in 0..8 {
        lighting.draw_views_to(&mut scene, &mut views, &screen, Access::CopyFrom)?;
    }

    let picture = lighting.read_image(&screen)?;
    image::save_buffer(
        "views.png",
        picture.rgba8().unwrap_or_default(),
        SIZE_PX[0],
        SIZE_PX[1],
        image::ColorType::Rgba8,
    )?;
    println!("wrote views.png");
    Ok(())
}

#[test]
fn each_view_equals_its_camera_drawn_alone() -> Result<()> {
    let mut lighting = lighting_parser(&Gpu::new(&GpuOptions::validating(true))?, Settings::default())?;
    lighting.settings.set("taa", "on")?;
    for culling in ["cpu", "gpu"] {
        lighting.settings.set("culling", culling)?;
        // Each film opens the world anew, so that it has only what its own views have loaded.
        let mut film = |choose: &dyn Fn([RenderView; 4]) -> Vec<RenderView>| -> Result<Vec<_>> {
            let mut scene = WorldScene::new(&World::open(timberline_testkit::frozen_world())?);
            let mut views = choose(views(scene.camera(), [192, 120]));
            load(&mut lighting, &mut scene, &mut views)?;
            views.iter_mut().for_each(RenderView::cut);
            for _ in 0..4 {
                lighting.draw_views(&mut scene, &mut views)?;
            }
            views.iter().map(|view| Ok(lighting.read_view(view)?)).collect()
        };
        for (index, together) in film(&Vec::from)?.iter().enumerate() {
            let alone = film(&|views| views.into_iter().skip(index).take(1).collect())?.remove(0);
            let [together, alone] = [together, &alone].map(|picture| picture.rgba8().unwrap());
            let unlike = together.iter().zip(alone).filter(|(a, b)| a != b).count();
            assert_eq!(unlike, 0, "view {index} with culling={culling}");
            assert!(
                together.chunks(4).any(|pixel| pixel[1].abs_diff(together[1]) > 30),
                "view {index} shows something"
            );
        }
    }
    Ok(())
}
