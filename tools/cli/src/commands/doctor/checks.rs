//! Draws the probe world on each of the renderer's paths, and compares the pictures with its geometry.

use timberline::glam::DVec3;
use timberline::moving::{MovingManager, Transform};
use timberline::render::{BufferKind, Culling, LightingParser, Settings};
use timberline::{Camera, Composite, ISceneParser, World, WorldScene};
use timberline_demo::Probe;

use super::shapes::Shapes;
use crate::output::{Failure, Result};

const SIZE_PX: [u32; 2] = [192, 128];

/// Gives what it found, or fails with what is wrong.
type Check = fn(&World, &mut LightingParser) -> Result<String>;

pub const ALL: [(&str, Check); 6] = [
    ("cpu culling", |world, lighting| blocks(world, lighting, Culling::Cpu)),
    ("gpu culling", |world, lighting| blocks(world, lighting, Culling::Gpu)),
    ("shadows", shadows),
    ("imposters", imposters),
    ("skinning", skinning),
    ("moving pictures", moving_pictures),
];

fn verdict(is_right: bool, found: String) -> Result<String> {
    if is_right { Ok(found) } else { Err(Failure::Error(found)) }
}

fn scene(world: &World, eye: DVec3, target: DVec3) -> WorldScene {
    let mut scene = WorldScene::new(world);
    scene.set_camera(Camera::look_at(eye, target));
    scene
}

/// Some of the blocks are behind the camera, and some beside its view.
fn among_blocks(world: &World) -> WorldScene {
    scene(world, DVec3::new(3.0, -22.0, 14.0), DVec3::new(-1.0, 0.0, 0.0))
}

/// Fails unless the depth buffer has the shapes' depths, but for a share `most_wrong` of the pixels that they cover.
fn compare_depths(
    lighting: &mut LightingParser,
    scene: &mut dyn ISceneParser,
    shapes: &Shapes,
    (tolerance_m, most_wrong): (f64, f64),
) -> Result<String> {
    let picture = lighting.still(scene, SIZE_PX, BufferKind::Depth)?;
    // The rasteriser rounds vertices, so a pixel may show what any ray close to its middle meets.
    let snap_px = 1.0 / f64::from(1 << lighting.gpu().info().subpixel_bits);
    let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
    let traces = corners.map(|corner| shapes.trace(&scene.camera(), SIZE_PX, corner.map(|it| it * snap_px)));
    let is_right = |(pixel, &depth_m): (usize, &f32)| {
        let depths_m = traces.each_ref().map(|hits| hits[pixel].depth_m);
        let near_m = depths_m.into_iter().fold(f64::INFINITY, f64::min) * 0.9999 - tolerance_m;
        (near_m..=depths_m.into_iter().fold(0.0, f64::max) * 1.0001 + tolerance_m).contains(&depth_m.into())
    };
    let wrong = picture.depths().unwrap_or_default().iter().enumerate().filter(|&pixel| !is_right(pixel)).count();
    let covered = traces[0].iter().filter(|hit| hit.is_shape).count();
    verdict(
        wrong as f64 <= covered as f64 * most_wrong,
        format!("the shapes cover {covered} pixels, and {wrong} have another depth"),
    )
}

fn blocks(world: &World, lighting: &mut LightingParser, culling: Culling) -> Result<String> {
    lighting.settings.culling = Some(culling);
    compare_depths(lighting, &mut among_blocks(world), &Shapes::of_boxes(Probe::blocks()), (0.02, 0.01))
}

fn shadows(world: &World, lighting: &mut LightingParser) -> Result<String> {
    let mut scene = among_blocks(world);
    let mut brightness = |has_shadows: bool| -> Result<Vec<f32>> {
        lighting.settings.shadows = has_shadows;
        lighting.settings.samples = Some(1);
        let picture = lighting.still(&mut scene, SIZE_PX, BufferKind::Luminance)?;
        Ok(picture.luminances().unwrap_or_default().iter().map(|rgb| rgb.iter().sum()).collect())
    };
    let is_dimmed: Vec<_> =
        brightness(true)?.into_iter().zip(brightness(false)?).map(|(on, off)| on < 0.6 * off).collect();
    let [azimuth, elevation] = Probe::SUN_DEG.map(f64::to_radians);
    let to_sun = DVec3::new(azimuth.sin() * elevation.cos(), azimuth.cos() * elevation.cos(), elevation.sin());
    let shapes = Shapes::of_boxes(Probe::blocks());
    let hits = shapes.trace(&scene.camera(), SIZE_PX, [0.0; 2]);
    let ground = hits.iter().zip(is_dimmed).filter(|(hit, _)| !hit.is_shape && hit.depth_m < 60.0);
    let (mut shaded, mut wrong) = (0, 0);
    for (hit, is_dimmed) in ground {
        let is_shaded = shapes.distance_m(hit.position, to_sun).is_some();
        shaded += usize::from(is_shaded);
        wrong += usize::from(is_shaded != is_dimmed);
    }
    verdict(wrong * 4 <= shaded, format!("the blocks shade {shaded} pixels of ground, and {wrong} are lit otherwise"))
}

fn imposters(world: &World, lighting: &mut LightingParser) -> Result<String> {
    let (middle, radius_m) = Probe::BALL;
    let mut scene = scene(world, middle + DVec3::new(-10.0, -38.0, 30.0), middle);
    let shapes = Shapes { ball: Some(Probe::BALL), ..Shapes::default() };
    compare_depths(lighting, &mut scene, &shapes, (radius_m * 0.25, 0.25))
}

fn skinning(world: &World, lighting: &mut LightingParser) -> Result<String> {
    let foot = DVec3::X * -5000.0;
    let mut ground = scene(world, foot + DVec3::new(1.0, -2.5, 2.2), foot + DVec3::new(0.3, 0.0, 0.8));
    let mut objects = MovingManager::new(world);
    let model = objects.load_model(Probe::ARM[0])?;
    let arm = objects.add(model, Transform::at(foot));
    objects.animator(arm).expect("it has a skin").play(Probe::ARM[1], 0.0)?;
    objects.advance(0.5);
    let shapes = Shapes::of_boxes(Probe::BENT_ARM.map(|corners| corners.map(|corner| foot + corner)));
    compare_depths(lighting, &mut Composite::new([&mut ground, &mut objects]), &shapes, (0.01, 0.02))
}

/// Frames with the device's default settings, which go through passes that a still does not.
fn moving_pictures(world: &World, lighting: &mut LightingParser) -> Result<String> {
    let mut scene = among_blocks(world);
    let still = lighting.still(&mut scene, SIZE_PX, BufferKind::Color)?;
    (0..12).try_for_each(|_| lighting.draw(&mut scene, SIZE_PX))?;
    let frame = lighting.read_frame()?;
    let [still, frame] = [&still, &frame].map(|picture| picture.rgba8().unwrap_or_default());
    let mean = |sum: u64| sum as f64 / still.len() as f64 * 4.0 / 3.0;
    let difference = mean(still.iter().zip(frame).map(|(a, b)| u64::from(a.abs_diff(*b))).sum());
    let brightness = mean(frame.chunks(4).flat_map(|pixel| &pixel[..3]).map(|&it| u64::from(it)).sum());
    let found =
        format!("a frame has a brightness of {brightness:.0} in 255, and differs from a still by {difference:.1}");
    verdict(difference < 6.0 && (50.0..200.0).contains(&brightness), found)
}

/// Runs one check from the default settings. A check that loses the device does not fail the later ones.
pub fn run(check: Check, world: &World, lighting: &mut LightingParser) -> Result<String> {
    lighting.settings = Settings::default();
    let found = check(world, lighting);
    if lighting.finish().is_err_and(|error| error.is_device_lost()) {
        lighting.recover()?;
    }
    found
}

#[cfg(test)]
mod tests {
    use timberline::BatchKind;
    use timberline::render::{Gpu, GpuOptions, MeshTechnique, Shader, lighting_parser};

    use super::*;

    /// A built-in shader with a few variants, whose vertices go astray in one of them.
    fn broken(file: &str, prelude: &str, variant: &str) -> MeshTechnique {
        let source = std::fs::read_to_string(timberline_testkit::root().join("shaders").join(file)).unwrap();
        let lines = source.lines().filter(|line| !line.starts_with("#variants"));
        let body = lines.collect::<Vec<_>>().join("\n").replace("project(", "astray(");
        let astray = format!(
            "fn astray(position: vec3f) -> vec4f {{\n#ifdef {variant}\nreturn project(position + vec3f(2.0, 2.0, 0.0));\n\
             #else\nreturn project(position);\n#endif\n}}"
        );
        let source = format!("#variants OPAQUE | MOTION | SHADOW\n{prelude}\n{body}\n{astray}");
        MeshTechnique::new(Shader::from_wgsl("broken", source))
    }

    #[test]
    fn a_broken_shader_fails_the_check_of_its_own_path() {
        let (_folder, world) = super::super::probe_world().unwrap_or_else(|failure| panic!("{}", failure.message()));
        let gpu = Gpu::new(&GpuOptions::default()).unwrap();
        let failures = |kind, technique| {
            let mut lighting = lighting_parser(&gpu, Settings::default()).unwrap();
            lighting.register(kind, technique).unwrap();
            Vec::from_iter(
                ALL.into_iter().filter(|(_, check)| run(*check, &world, &mut lighting).is_err()).map(|it| it.0),
            )
        };
        assert_eq!(failures(BatchKind::MESH, broken("mesh.wgsl", "", "SHADOW")), ["shadows"]);
        assert_eq!(failures(BatchKind::IMPOSTER, broken("imposter.wgsl", "", "OPAQUE").two_sided()), ["imposters"]);
        assert_eq!(failures(BatchKind::MOVING, broken("mesh.wgsl", "#define MOVING", "OPAQUE")), ["skinning"]);
        assert_eq!(failures(BatchKind::MESH, broken("mesh.wgsl", "", "OPAQUE"))[..2], ["cpu culling", "gpu culling"]);
    }
}
