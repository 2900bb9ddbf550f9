//! Whole frames, to an image.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bevy::app::PluginsState;
use bevy::camera::RenderTarget;
use bevy::core_pipeline::prepass::DepthPrepass;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::light::cluster::ClusterConfig;
use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap};
use bevy::prelude::*;
use bevy::render::occlusion_culling::OcclusionCulling;
use bevy::render::render_resource::{PipelineCache, PollType, TextureFormat, TextureUsages};
use bevy::render::renderer::RenderDevice;
use bevy::render::view::NoIndirectDrawing;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::render::{Render, RenderApp, RenderPlugin, RenderSystems};
use bevy::window::ExitCondition;
use serde_json::{Value, json};

use crate::scene::{count_visible, spawn_camera, spawn_objects};
use crate::scene_file::SceneFile;
use crate::{Modes, threads};

const WARM_UP: u32 = 3;

static FIRST_FRAME: OnceLock<Instant> = OnceLock::new();
static PICTURE: OnceLock<Image> = OnceLock::new();

/// The first frame for which no pipeline is missing counts as full, which errs in Bevy's favour.
fn note_first_frame(pipelines: Res<PipelineCache>, device: Res<RenderDevice>) {
    if FIRST_FRAME.get().is_none() && pipelines.waiting_pipelines().next().is_none() {
        device.poll(PollType::wait_indefinitely()).expect("the device answers");
        FIRST_FRAME.get_or_init(Instant::now);
    }
}

fn start() -> App {
    let mut pools = TaskPoolPlugin::default();
    let options = &mut pools.task_pool_options;
    for pool in [&mut options.io, &mut options.async_compute, &mut options.compute] {
        pool.on_thread_spawn = Some(Arc::new(threads::enrol));
    }
    threads::enrol();
    let no_window = WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let mut app = App::new();
    let renderer = RenderPlugin { synchronous_pipeline_compilation: true, ..default() };
    app.add_plugins(DefaultPlugins.set(pools).set(no_window).set(renderer));
    app.sub_app_mut(RenderApp).add_systems(Render, note_first_frame.in_set(RenderSystems::Cleanup));
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    threads::enrol_started_by(|| app.cleanup());
    app
}

fn populate(
    world: &mut World,
    mut file: SceneFile,
    size_px: UVec2,
    pose: Transform,
    modes: Modes,
) -> (Entity, Handle<Image>) {
    let materials = file.materials(|image| Some(world.resource_mut::<Assets<Image>>().add(image)));
    let mut assets = world.resource_mut::<Assets<StandardMaterial>>();
    let materials: Vec<_> = materials.into_iter().map(|material| assets.add(material)).collect();
    spawn_objects(world, file, (modes, size_px.y), |index| MeshMaterial3d(materials[index].clone()));
    let shadow_maps_enabled = modes.shadows || modes.far_shadows;
    let sun = DirectionalLight { illuminance: 4000.0, shadow_maps_enabled, ..default() };
    let sun = world.spawn((sun, Transform::default().looking_to(Vec3::new(0.58, 0.58, -0.57), Vec3::Z))).id();
    if modes.far_shadows {
        let cascades = CascadeShadowConfigBuilder {
            num_cascades: 4,
            first_cascade_far_bound: 30.0,
            maximum_distance: 1000.0,
            ..default()
        };
        world.entity_mut(sun).insert(cascades.build());
    }
    // No larger than Timberline's.
    world.insert_resource(DirectionalLightShadowMap { size: 1024 });
    world.insert_resource(ClearColor(Color::srgb(0.55, 0.7, 0.9)));

    let mut image = Image::new_target_texture(size_px.x, size_px.y, TextureFormat::Rgba8UnormSrgb, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    let image = world.resource_mut::<Assets<Image>>().add(image);
    let camera = spawn_camera(world, pose);
    let mut camera = world.entity_mut(camera);
    camera.insert(RenderTarget::Image(image.clone().into()));
    camera.insert((Msaa::Off, Tonemapping::None, DebandDither::Disabled, ClusterConfig::Single));
    if modes.occlusion {
        camera.insert((DepthPrepass, OcclusionCulling));
    }
    if modes.direct {
        camera.insert(NoIndirectDrawing);
    }
    (camera.id(), image)
}

pub fn measure(scene: &str, picture: &str, modes: Modes, process_start: Instant) -> Value {
    let mut app = start();
    let (mut file, size_px) = SceneFile::open(scene);
    file.cameras();
    let poses = file.cameras();
    let (camera, image) = populate(app.world_mut(), file, size_px, poses[0], modes);
    let device = app.world().resource::<RenderDevice>().clone();
    let frame = |app: &mut App, index: usize| {
        app.world_mut().entity_mut(camera).insert(poses[index]);
        app.update();
        assert!(app.should_exit().is_none(), "Bevy gave up");
        count_visible(app.world(), camera)
    };
    let finish = || _ = device.poll(PollType::wait_indefinitely()).expect("the device answers");
    while FIRST_FRAME.get().is_none() {
        frame(&mut app, 0);
    }
    (0..WARM_UP).for_each(|_| _ = frame(&mut app, 0));

    finish();
    let (wall, cpu_ms) = (Instant::now(), threads::own_cpu_ms());
    let visible: usize = (0..poses.len()).map(|index| frame(&mut app, index)).sum();
    finish();
    let figures = json!({
        "visible": visible / poses.len(),
        "frame_ms": wall.elapsed().as_secs_f64() * 1e3 / poses.len() as f64,
        "own_cpu_ms": (threads::own_cpu_ms() - cpu_ms) / poses.len() as f64,
        "first_frame_ms": FIRST_FRAME.get().map(|end| (*end - process_start).as_secs_f64() * 1e3),
        "peak_bytes": threads::peak_process_bytes(),
    });

    frame(&mut app, 0);
    let keep = |shot: On<ScreenshotCaptured>| _ = PICTURE.set(shot.image.clone());
    app.world_mut().spawn(Screenshot::image(image)).observe(keep);
    while PICTURE.get().is_none() {
        frame(&mut app, 0);
    }
    let rgba = PICTURE.get().and_then(|image| image.data.as_deref()).expect("a screenshot has pixels");
    image::save_buffer(picture, rgba, size_px.x, size_px.y, image::ColorType::Rgba8)
        .expect("disk space for the picture");
    figures
}
