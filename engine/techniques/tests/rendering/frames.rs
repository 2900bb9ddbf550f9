//! Moving pictures, and the two seams.

use std::sync::{Arc, Mutex};

use glam::{DAffine3, DVec3, Vec3};
use timberline_gpu::Image;
use timberline_lighting::{
    BufferKind, Error, LightingParser, Plugin, PostProcessor, Recorder, Result, ScreenPass, Shader, Stage as Point,
};
use timberline_scene::{BatchKind, Fade, Light, Sky, Sway};
use timberline_techniques::MeshTechnique;
use timberline_testkit::count_allocations;

use crate::references::shore;
use crate::stage::*;

fn pass_names(renderer: &LightingParser) -> Vec<&'static str> {
    renderer.stats().passes.iter().map(|pass| pass.name).collect()
}

#[test]
fn after_the_first_frame_nothing_is_built_and_a_steady_frame_allocates_nothing() {
    let mut renderer = renderer("quality=medium");
    renderer.draw(&mut Stage::default().in_studio(1.0, 0.0), SIZE).unwrap();
    let built = renderer.gpu().pipelines_built();
    let mut stage = shore();
    stage.lighting.set_sun(0.0, -20.0);
    stage.lights.push(Light::point(DVec3::new(0.0, -5.0, 4.0), Vec3::ONE, 1500.0, 20.0));
    let mut step = || {
        stage.time_s += 0.02;
        stage.camera.eye.x += 0.01;
        renderer.draw(&mut stage, SIZE).unwrap();
    };
    (0..5).for_each(|_| step());
    assert_eq!(count_allocations(|| (0..3).for_each(|_| step())), 0);
    assert_eq!(renderer.gpu().pipelines_built(), built);
    let all = [
        "sun shadows",
        "light shadows",
        "gbuffer",
        "haze_shadows",
        "exposure",
        "occlusion",
        "shade",
        "backdrop",
        "reflections",
        "light_points",
    ];
    assert_eq!(pass_names(&renderer), [&all[..], &["water", "blended", "antialias", "bloom", "tone_map"]].concat());
}

#[test]
fn a_pass_that_is_off_is_not_run_and_any_size_works() {
    let mut renderer = renderer("shadows=off exposure=15");
    let mut stage = Stage::default();
    stage.ground(0.5);
    (0..2).for_each(|_| drop(frame(&mut renderer, &mut stage)));
    assert_eq!(pass_names(&renderer), ["gbuffer", "exposure", "shade", "backdrop", "tone_map"]);
    renderer.settings.set("quality", "medium").unwrap();
    for size_px in [[1, 1], [81, 61], [200, 1], [1, 40]] {
        renderer.draw(&mut stage, size_px).unwrap();
        assert_eq!(renderer.read_frame().unwrap().size_px, size_px);
    }
    assert!(renderer.draw(&mut stage, [120, 0]).is_err());
}

#[test]
fn a_still_has_the_same_bytes_whatever_was_drawn_before() {
    let settings = "ao=on bloom=on reflections=on samples=3";
    let fresh = still(&mut renderer(settings), &mut shore(), BufferKind::Color);
    let mut used = renderer(settings);
    let mut other = shore();
    other.lighting.set_sun(10.0, 5.0);
    other.camera.eye.z = 900.0;
    frame(&mut used, &mut other);
    still(&mut used, &mut other, BufferKind::Color);
    assert!(fresh == still(&mut used, &mut shore(), BufferKind::Color));
}

fn white_on_black(eye: [f64; 3]) -> (Stage, timberline_scene::Material) {
    let mut stage = Stage::new(eye, [0.0; 3]).in_studio(0.0, 0.0);
    stage.lighting.sky = Sky::Uniform(Vec3::ZERO);
    let mut white = matt(Vec3::ONE);
    white.unlit = true;
    (stage, white)
}

#[test]
fn samples_and_frames_both_resolve_a_dithered_fade() {
    let (mut stage, white) = white_on_black([0.0, -1.0, 0.0]);
    stage.add(&card(), white, DAffine3::IDENTITY).fade(Fade::appearing(0.5));
    let spread = |pixels: &[[u8; 4]]| {
        let greens = pixels[SIZE[0] as usize * 50..][..2000].iter().map(|pixel| pixel[1]);
        greens.clone().max().unwrap() - greens.min().unwrap()
    };
    let mut renderer = renderer("taa=on samples=16 shadows=off");
    assert!(spread(&colors(&mut renderer, &mut stage, BufferKind::Color)) < 30);
    let spreads: Vec<_> = (0..24).map(|_| spread(&frame(&mut renderer, &mut stage))).collect();
    assert!(spreads[0] == 255 && spreads[23] < 40, "{spreads:?}");
}

#[test]
fn a_swaying_pattern_stays_sharp_under_a_moving_camera() {
    let (mut stage, mut leaves) = white_on_black([0.0, -3.0, 0.0]);
    let mut checks = stage.texture(rgba_texture(16, |x, y| if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] }));
    checks.sampler.nearest = true;
    leaves.base_color_map = Some(checks);
    leaves.sway = Some(Sway::new(1.0, 1.0, 0.0));
    stage.add(&card(), leaves, DAffine3::IDENTITY).lighting.wind.strength = 1.0;
    let mut renderer = renderer("taa=on samples=8 shadows=off");
    let linear = |pixel: &[u8; 4]| (f32::from(pixel[1]) / 255.0).powf(2.2);
    let mut smeared = |stage: &mut Stage, step_s: f64, step_m: f64| {
        let mut moving = Vec::new();
        for _ in 0..20 {
            stage.time_s += step_s;
            stage.camera.eye.z += step_m;
            moving = frame(&mut renderer, stage);
        }
        let truth = colors(&mut renderer, stage, BufferKind::Color);
        moving.iter().zip(&truth).filter(|(a, b)| (linear(a) - linear(b)).abs() > 0.35).count()
    };
    assert_eq!(smeared(&mut stage, 0.0, 0.0), 0);
    stage.time_s = 0.0;
    let moving = smeared(&mut stage, 0.05, 0.01);
    // The checks' edges are about 2,000 pixels long, and the first assertion shows that jitter alone moves none this far.
    // Resampling the history softens one in twenty of them. Without motion vectors over a thousand are smeared.
    assert!(moving < 125, "{moving}");
}

#[test]
fn a_snapshot_disturbs_neither_the_history_nor_the_last_frame() {
    let film = |interrupts: bool| {
        let mut renderer = renderer("taa=on");
        let mut stage = shore();
        assert!(matches!(renderer.read_frame(), Err(Error::NothingDrawn)));
        (0..4)
            .map(|_| {
                stage.camera.eye.x += 0.05;
                renderer.draw(&mut stage, SIZE).unwrap();
                for kind in [BufferKind::Id, BufferKind::Color].into_iter().filter(|_| interrupts) {
                    renderer.snapshot(&mut stage, [40, 30], kind).unwrap();
                }
                renderer.read_frame().unwrap()
            })
            .collect::<Vec<_>>()
    };
    assert!(film(true) == film(false));
}

#[test]
fn a_shader_that_cannot_draw_fails_at_registration() {
    let mut renderer = renderer("");
    let mut register = |source: &'static str| {
        let technique = MeshTechnique::new(Shader::from_wgsl("mine", source));
        renderer.register(BatchKind::new("mine"), technique).unwrap_err().to_string()
    };
    assert!(register("this is no WGSL").starts_with("mine:1"));
    assert!(register("#variants OPAQUE | SHADOW\n#ifdef SHADOW\nfn f() { wrong(); }\n#endif").starts_with("mine:3"));
    assert!(register("@vertex fn vertex() -> @builtin(position) vec4f { return vec4f(0.0); }").contains("#variants"));
    assert!(register("#variants OPAQUE\nfn main() {}").contains("`vertex`"));
    assert!(renderer.register(BatchKind::MESH, MeshTechnique::new(Shader::builtin("absent"))).is_err());
}

/// Multiplies the picture by x and adds y.
struct Affine(ScreenPass, [f32; 2]);

impl Affine {
    fn new(terms: [f32; 2]) -> Self {
        let source = "#include \"screen.wgsl\"
            @group(1) @binding(0) var picture: texture_2d<f32>;
            var<immediate> terms: vec2f;
            @fragment fn fragment(in: Screen) -> @location(0) vec4f {
                return vec4f(textureLoad(picture, vec2i(in.pixel.xy), 0).rgb * terms.x + terms.y, 1.0);
            }";
        Self(ScreenPass::new("affine", Shader::from_wgsl("affine", source), 1), terms)
    }
}

impl PostProcessor for Affine {
    fn process(&mut self, frame: &mut Recorder<'_, '_>, input: &Image, output: &Image) -> Result<()> {
        self.0.draw(frame, &[], &[input], &self.1, output)
    }
}

struct Witness(Point, Arc<Mutex<Vec<Point>>>);

impl Plugin for Witness {
    fn stage(&self) -> Point {
        self.0
    }

    fn record(&mut self, frame: &mut Recorder<'_, '_>, target: &Image) -> Result<()> {
        assert_eq!(target.size_px(), frame.size_px());
        self.1.lock().unwrap().push(self.0);
        Ok(())
    }
}

#[test]
fn plugins_and_post_processors_run_in_order_until_they_are_removed() {
    let mut renderer = renderer("");
    let (mut stage, _) = white_on_black([0.0, -1.0, 0.0]);
    let halve = renderer.add_post_processor(2, Affine::new([0.2158, 0.0]));
    let whiten = renderer.add_post_processor(1, Affine::new([0.0, 1.0]));
    let log = Arc::default();
    let points = [Point::AfterGeometry, Point::AfterLighting, Point::AfterBlended, Point::Overlay];
    let plugins: Vec<_> =
        points.iter().rev().map(|&point| renderer.add_plugin(Witness(point, Arc::clone(&log)))).collect();
    assert_eq!(frame(&mut renderer, &mut stage)[0][1], 128);
    plugins.into_iter().chain([halve]).for_each(|id| renderer.remove(id));
    assert_eq!(frame(&mut renderer, &mut stage)[0][1], 255);
    renderer.remove(whiten);
    assert!(frame(&mut renderer, &mut stage)[0][1] <= 1);
    assert_eq!(*log.lock().unwrap(), points);
}

#[test]
fn a_pick_comes_two_frames_later_and_agrees_with_the_id_buffer() {
    let mut stage = Stage::new([0.0, -6.0, 0.0], [0.0; 3]);
    let mut glass = matt(Vec3::ONE);
    glass.alpha = timberline_scene::AlphaMode::Blend;
    stage.add(&card(), matt(Vec3::ONE), place([-2.0, 0.0, 1.0], [1.0; 3]));
    stage.add(&card(), glass, place([-1.0, -1.0, 0.0], [0.5; 3]));
    stage.add(&card(), matt(Vec3::ONE), place([4.5, 0.0, -3.0], [1.0; 3]));
    let mut renderer = renderer("");
    let ids = ids(&mut renderer, &mut stage);
    let first = ids.iter().position(|&id| id == 1).unwrap();
    let on_glass = pixel_of(&stage.camera, [-1.2, -1.0, 0.3]);
    assert_eq!([ids[on_glass], ids[ids.len() - 1]], [2, 3]);
    let cases = [(first, 1), (first - 2, 1), (first - 3, 0), (on_glass, 2), (ids.len() - 1, 3), (0, 0)];
    for (pixel, guid) in cases {
        renderer.pick([pixel as u32 % SIZE[0], pixel as u32 / SIZE[0]]);
        let answers = [(); 4].map(|()| renderer.draw(&mut stage, SIZE).map(|()| renderer.picked()).unwrap());
        assert_eq!(answers, [None, None, Some(guid), None], "pixel {pixel}");
    }
}

#[test]
fn a_frames_barriers_are_gathered_into_few_calls() {
    let mut stage = Stage::new([0.0, -6.0, 2.0], [0.0; 3]);
    stage.ground(0.5);
    let mut renderer = renderer("");
    (0..3).for_each(|_| renderer.draw(&mut stage, SIZE).unwrap());
    let before = renderer.gpu().barrier_calls();
    renderer.draw(&mut stage, SIZE).unwrap();
    let calls = renderer.gpu().barrier_calls() - before;
    assert!((5..=16).contains(&calls), "{calls}");
}

#[test]
fn the_default_quality_follows_the_kind_of_device() {
    use timberline_lighting::Quality;
    let mut device = gpu().info().clone();
    for (is_cpu, is_integrated, quality) in
        [(true, true, Quality::Low), (false, true, Quality::Medium), (false, false, Quality::High)]
    {
        device.is_cpu = is_cpu;
        device.shares_host_memory = is_integrated;
        assert_eq!(Quality::default_for(&device), quality);
    }
}

/// The newer validation layer refuses a stride on an array in workgroup memory, which the cull's sums use.
#[test]
fn the_pipelines_of_culling_on_the_gpu_validate() {
    let mut stage = Stage::new([0.0, -6.0, 2.0], [0.0; 3]);
    let mut renderer = renderer("culling=gpu shadows=off");
    frame(&mut renderer, stage.ground(0.5));
    assert_eq!(renderer.stats().triangles, 12);
}
