//! Culling on the GPU and occlusion culling change nothing in the picture, and distant cascades are reused.

use std::fmt::Write;

use timberline::glam::DVec3;
use timberline::render::{BufferKind, Gpu, GpuOptions, LightingParser, Settings, lighting_parser};
use timberline::{Camera, ISceneParser, World, WorldScene};

use crate::support::Folder;
use crate::terrain::hills;

const MODES: [&str; 4] =
    ["culling=cpu occlusion=off", "culling=gpu occlusion=off", "culling=cpu occlusion=on", "culling=gpu occlusion=on"];

struct Renderer {
    scene: WorldScene,
    lighting: LightingParser,
}

impl Renderer {
    fn new(gpu: &Gpu, folder: &Folder, choices: &str) -> Self {
        let mut settings = Settings::default();
        for (key, value) in choices.split(' ').filter_map(|choice| choice.split_once('=')) {
            settings.set(key, value).unwrap();
        }
        let scene = WorldScene::new(&World::open(folder.path("W")).unwrap());
        Self { scene, lighting: lighting_parser(gpu, settings).unwrap() }
    }

    /// Draws moving pictures until all has loaded and faded in.
    fn settle(&mut self, size_px: [u32; 2]) {
        self.lighting.still(&mut self.scene, size_px, BufferKind::Depth).unwrap();
        while !self.scene.is_settled() || self.scene.world().stats().prefetching > 0 {
            self.lighting.draw(&mut self.scene, size_px).unwrap();
        }
        self.lighting.cut();
    }

    fn frame(&mut self, camera: Camera, size_px: [u32; 2]) -> Vec<u8> {
        self.scene.set_camera(camera);
        self.lighting.draw(&mut self.scene, size_px).unwrap();
        self.lighting.read_frame().unwrap().rgba8().unwrap().to_vec()
    }
}

fn gpu() -> Gpu {
    Gpu::new(&GpuOptions::validating(true)).unwrap()
}

fn look(eye: [f64; 3], target: [f64; 3]) -> Camera {
    Camera::look_at(eye.into(), target.into())
}

/// Checks that every mode gives the first one's picture and count. Gives the picture, and how many objects occlusion
/// left out.
fn same_in_all_modes(
    renderers: &mut [Renderer],
    camera: Camera,
    size_px: [u32; 2],
    kind: BufferKind,
) -> (Vec<u64>, u64) {
    let mut results = renderers.iter_mut().map(|Renderer { scene, lighting }| {
        scene.set_camera(camera);
        let picture = lighting.still(scene, size_px, kind).unwrap();
        let colors = || picture.rgba8().unwrap().iter().copied().map(u64::from).collect();
        (picture.ids().map_or_else(colors, <[u64]>::to_vec), lighting.stats().clone())
    });
    let (truth, all) = results.next().unwrap();
    let mut occluded = 0;
    for (mode, (found, stats)) in MODES[1..].iter().zip(results) {
        let wrong = found.iter().zip(&truth).filter(|(found, truth)| found != truth).count();
        assert_eq!(wrong, 0, "{mode} at {size_px:?} from {}", camera.eye);
        assert!(
            stats.visible.abs_diff(all.visible) <= all.visible / 100,
            "{mode}: {} of {}",
            stats.visible,
            all.visible
        );
        match stats.occluded {
            0 => assert!(stats.triangles.abs_diff(all.triangles) <= all.triangles / 50, "{mode}"),
            _ => assert!(stats.triangles < all.triangles, "{mode}"),
        }
        occluded = stats.occluded;
    }
    (truth, occluded)
}

/// A wall with slits from 4 mm to 26 cm, and behind it a crowd of cubes that overlap, mirrored and sheared ones too.
/// Those of one height share their top face, so that there are ties in depth.
fn wall_and_crowd(folder: &Folder, has_ties: bool) {
    let mut table = String::from("x,y,z,yaw,scale_x,scale_y,scale_z\n");
    for panel in -6..6_i32 {
        writeln!(table, "{},20,0,0,{},0.5,14", panel * 6 + 3, 6.0 - 0.004 * 2_f64.powi(panel.abs())).unwrap();
    }
    for index in 0..3000 {
        let [x, y] = [0.754_877_7, 0.569_840_3].map(|step| (f64::from(index) * step).fract());
        let mirror = if index % 3 == 0 { -1 } else { 1 };
        let wide = 2 + index % 5 / 4 * 3;
        let tall = if has_ties { 2.0 } else { 1.0 + f64::from(index) * 1e-3 };
        writeln!(table, "{},{},0,{},{},2,{tall}", x * 120.0 - 60.0, 25.0 + y * 90.0, index * 37, mirror * wide)
            .unwrap();
    }
    folder.compile("[world]\ncell_size = 64\n[environment]\nexposure = 14", &table);
}

#[test]
fn ids_are_the_same_through_slits_at_odd_sizes_and_it_validates() {
    let folder = Folder::new();
    let gpu = gpu();
    wall_and_crowd(&folder, true);
    let mut renderers = MODES.map(|mode| Renderer::new(&gpu, &folder, mode));
    for size_px in [[1, 1], [3, 97], [257, 129], [331, 203], [640, 5]] {
        for eye in [[0.0, 0.0, 2.0], [24.0, 12.0, 1.0], [-7.0, 19.72, 5.0], [0.0, 60.0, 70.0], [3.0, 40.0, 1.0]] {
            same_in_all_modes(&mut renderers, look(eye, [eye[0], 61.0, 1.0]), size_px, BufferKind::Id);
        }
    }
    let (mut ids, occluded) =
        same_in_all_modes(&mut renderers, look([24.0, 12.0, 3.0], [24.0, 60.0, 3.0]), [331, 203], BufferKind::Id);
    ids.sort_unstable();
    ids.dedup();
    assert!(ids.len() > 8 && occluded > 1500, "{} seen, {occluded} hidden", ids.len());
}

#[test]
fn moving_pictures_are_the_same_from_the_first_frame_and_across_cuts() {
    let folder = Folder::new();
    let gpu = gpu();
    let size_px = [201, 117];
    wall_and_crowd(&folder, false);
    // The renderer is never told of these cuts.
    let eyes =
        [[0.0, 0.0, 2.0], [0.3, 0.0, 2.0], [0.0, 22.0, 9.0], [24.0, 12.0, 3.0], [24.1, 12.0, 3.0], [0.0, 130.0, 8.0]];
    let films = MODES.map(|mode| {
        let mut renderer = Renderer::new(&gpu, &folder, mode);
        renderer.scene.set_camera(look(eyes[0], [0.0, 60.0, 1.0]));
        renderer.settle(size_px);
        eyes.map(|eye| (renderer.frame(look(eye, [0.0, 60.0, 1.0]), size_px), renderer.lighting.stats().occluded))
    });
    for (mode, film) in MODES.iter().zip(&films) {
        for (frame, ((found, _), (truth, _))) in film.iter().zip(&films[0]).enumerate() {
            assert!(found == truth, "{mode}, frame {frame}");
        }
        assert_eq!(film[0].1 > 1000 && film[4].1 > 1000, mode.ends_with("=on"), "{mode}");
    }
}

#[test]
fn a_cards_default_mode_draws_what_the_cpu_does_and_validates() {
    let folder = Folder::new();
    let gpu = gpu();
    wooded_hills(&folder);
    let size_px = [120, 68];
    let camera =
        |step: f64| look([-100.0 + step * 0.2, -300.0, hills(-100.0, -300.0) + 6.0], [0.0, 0.0, hills(0.0, 0.0)]);
    let [on_card, plain] = ["culling=gpu occlusion=on", "culling=cpu occlusion=off"].map(|mode| {
        let mut renderer = Renderer::new(&gpu, &folder, &format!("quality=high taa=on {mode}"));
        renderer.scene.set_camera(camera(0.0));
        renderer.settle(size_px);
        let last = (0..3).map(|step| renderer.frame(camera(step.into()), size_px)).last().unwrap();
        (last, renderer.lighting.stats().clone())
    });
    let names: Vec<_> = on_card.1.passes.iter().map(|pass| pass.name).collect();
    assert!(["cull", "depth pyramid", "antialias"].iter().all(|name| names.contains(name)), "{names:?}");
    assert!(on_card.1.occluded > 100, "{:?}", on_card.1);
    // Moving pictures fill buckets in any order, so a tie in depth may end either way.
    let unlike = on_card.0.chunks(4).zip(plain.0.chunks(4)).filter(|(a, b)| a[1].abs_diff(b[1]) > 2).count();
    assert!(unlike < 10, "{unlike}");
}

#[test]
fn parallel_and_rolled_views_are_the_same_in_all_modes() {
    let folder = Folder::new();
    let gpu = gpu();
    wall_and_crowd(&folder, true);
    let mut renderers = MODES.map(|mode| Renderer::new(&gpu, &folder, mode));
    let mut level = look([0.0, 0.0, 5.0], [5.0, 60.0, 2.0]).rolled(20.0);
    level.ortho_height_m = Some(30.0);
    assert!(same_in_all_modes(&mut renderers, level, [131, 97], BufferKind::Id).1 > 100);
    let mirror = look([0.0, 70.0, 6.0], [3.0, 90.0, 1.0]).reflected(DVec3::Y * 80.0, DVec3::Y);
    same_in_all_modes(&mut renderers, mirror, [131, 97], BufferKind::Id);
}

#[test]
fn ortho_and_roll_flags_aim_the_camera() {
    let folder = Folder::new();
    folder.compile("", "id,x,y\nnorth,0,20\neast,30,0\nfar,0,0\n");
    let seen = |flags: &str| {
        let found = folder.lines(&format!("query W --frustum --eye 0,0,90000 --target 0,0,0 --size 200x100 {flags}"));
        let mut positions: Vec<_> = found
            .iter()
            .map(|line| line["position"][0].as_f64().unwrap() + line["position"][1].as_f64().unwrap())
            .collect();
        positions.sort_by(f64::total_cmp);
        positions
    };
    assert_eq!(seen("--ortho 32"), [0.0, 30.0]);
    assert_eq!(seen("--ortho 32 --roll -90"), [0.0, 20.0]);
    folder.says("render W -o a.png --ortho 0", 2, &["--ortho"]);
}

/// Hills with a forest, ground cover and placed trees, in which every model has LODs.
fn wooded_hills(folder: &Folder) {
    let branch = |index: u8| {
        let step = f32::from(index);
        let width = 4.0 - f32::from(index) * 0.12;
        ([step.sin() * 0.4, step.cos() * 0.4, step * 0.35], [width, width * 0.6, 0.3], [0.02, 0.1, 0.02])
    };
    folder.write_boxes("fir", &(0..30).map(branch).collect::<Vec<_>>());
    let mut table = String::from("model,x,y,scale_x,scale_y,scale_z\n");
    for index in 0..2500 {
        let [x, y] = [0.754_877_7, 0.569_840_3].map(|step| (f64::from(index) * step).fract() * 900.0 - 450.0);
        writeln!(table, "{},{x},{y},{},1,1", ["fir", "cube"][index as usize % 2], if index % 7 == 0 { -1 } else { 1 })
            .unwrap();
    }
    let rest = "[models]\ncube = 'cube.gltf'\nfir = { file = 'fir.gltf', tree = true }\n[[placements]]\nfile = 'things.csv'\n\
                [[forests]]\nspecies = { fir = 1 }\ndensity = 60\n[[cover]]\nspecies = { cube = 1 }\ndensity = 200\nrange = 50";
    let toml = format!("[environment]\nexposure = 14\n{}{rest}", folder.write_terrain(257, 10.0, hills));
    folder.write("things.csv", table).write("world.toml", toml).run("compile world.toml -o W");
}

#[test]
fn trees_lods_and_fades_are_the_same_and_hills_hide_them() {
    let folder = Folder::new();
    let gpu = gpu();
    wooded_hills(&folder);
    let mut renderers = MODES.map(|mode| Renderer::new(&gpu, &folder, &format!("{mode} samples=2")));
    let above = |x: f64, y: f64, height_m: f64| [x, y, hills(x, y) + height_m];
    let low = look(above(-100.0, -300.0, 4.0), above(0.0, 0.0, 0.0));
    let (_, occluded) = same_in_all_modes(&mut renderers, low, [321, 181], BufferKind::Id);
    assert!(occluded > renderers[0].lighting.stats().visible / 4, "{occluded}");
    let high = look(above(200.0, -500.0, 150.0), above(0.0, 0.0, 0.0));
    same_in_all_modes(&mut renderers, high, [321, 181], BufferKind::Id);

    // With two samples LODs cross-fade, and the shadow views are culled too.
    same_in_all_modes(&mut renderers[..2], high, [241, 135], BufferKind::Color);
    let [on_cpu, on_gpu] = [0, 1].map(|mode| renderers[mode].lighting.stats().shadow_triangles);
    assert!(on_cpu > 10_000 && on_gpu.abs_diff(on_cpu) < on_cpu / 50, "{on_gpu} and {on_cpu}");
}

#[test]
fn distant_cascades_are_reused_until_their_casters_change() {
    let folder = Folder::new();
    let gpu = gpu();
    let size_px = [160, 90];
    let toml = "[environment]\nexposure = 14\nsun = { azimuth = 90, elevation = 20 }\n[terrain]\n[layers]\ntower = {}";
    folder.compile(toml, "x,y,scale,layer\n350,500,120,tower\n-200,400,40,houses\n0,-900,1,houses\n");
    let mut renderer = Renderer::new(&gpu, &folder, "");
    let camera = |step_m: f64| Camera::look_at(DVec3::new(step_m, 0.0, 200.0), DVec3::new(step_m, 500.0, 0.0));
    renderer.scene.set_camera(camera(0.0));
    renderer.settle(size_px);
    let frame = |renderer: &mut Renderer, step_m| {
        (renderer.frame(camera(step_m), size_px), renderer.lighting.stats().reused_cascades)
    };
    let (drawn, reused) = frame(&mut renderer, 0.0);
    assert_eq!(reused, 0);
    assert!(frame(&mut renderer, 0.0) == (drawn.clone(), 1));
    assert_eq!(frame(&mut renderer, 3.0).1, 1);

    renderer.scene.world().set_layer("tower", false).unwrap();
    let (without, reused) = frame(&mut renderer, 0.0);
    assert!(reused == 0 && without != drawn);
    renderer.lighting.cut();
    assert!(frame(&mut renderer, 0.0).0 == without, "no shadow is left behind");
    assert_eq!(frame(&mut renderer, 400.0).1, 0);
}
