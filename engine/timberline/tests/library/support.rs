//! Worlds to test on, and ways to look at them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use timberline::glam::Vec3;
use timberline::render::{BufferKind, Gpu, GpuOptions, LightingParser, Settings, lighting_parser};
use timberline::*;
use timberline_compiler::Report;

pub const SIZE: [u32; 2] = [200, 150];

/// Sources in a scratch folder, beside the frozen world's models.
pub struct Site(TempDir);

impl Site {
    /// The models are `block` and `post`, and whatever `toml` adds to them.
    pub fn new(toml: &str, table: &str) -> Self {
        let site = Self(TempDir::new().unwrap());
        for model in ["block.gltf", "hiker.glb"] {
            std::fs::copy(timberline_testkit::frozen_world().with_file_name("source").join(model), site.path(model))
                .unwrap();
        }
        let start = "[[placements]]\nfile = 'things.csv'\ndefaults = { model = 'block' }\n\
                     [models]\nblock = 'block.gltf'\npost = { file = 'block.gltf', height = 3 }";
        site.write("world.toml", &format!("{start}\n{toml}"));
        site.write("things.csv", table);
        site.compile();
        site
    }

    pub fn empty() -> Self {
        Self::new("", "x,y\n0,-500\n")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn compile(&self) -> Report {
        timberline_compiler::compile(&self.path("world.toml"), &self.path("W"), &Default::default(), &|_| {}).unwrap()
    }

    pub fn open(&self) -> World {
        World::open(self.path("W")).unwrap()
    }
}

pub fn renderer(choices: &str) -> LightingParser {
    let mut settings = Settings::default();
    for (key, value) in ["samples=1 exposure=14", choices].join(" ").split(' ').filter_map(|it| it.split_once('=')) {
        settings.set(key, value).unwrap();
    }
    lighting_parser(&Gpu::new(&GpuOptions::validating(true)).unwrap(), settings).unwrap()
}

pub fn look(eye: [f64; 3], target: [f64; 3]) -> Camera {
    Camera::look_at(eye.into(), target.into())
}

pub fn ids(lighting: &mut LightingParser, scene: &mut dyn ISceneParser) -> Vec<u64> {
    lighting.still(scene, SIZE, BufferKind::Id).unwrap().ids().unwrap().to_vec()
}

pub fn seen(lighting: &mut LightingParser, scene: &mut dyn ISceneParser) -> BTreeSet<u64> {
    ids(lighting, scene).into_iter().filter(|&id| id != 0).collect()
}

pub fn colors(lighting: &mut LightingParser, scene: &mut dyn ISceneParser) -> Vec<u8> {
    lighting.still(scene, SIZE, BufferKind::Color).unwrap().rgba8().unwrap().to_vec()
}

pub fn grey() -> Material {
    Material::colored(Vec3::splat(0.5))
}

/// The camera's draw list once all has loaded, with no device.
pub fn list(world: &World, resources: &mut Resources, scene: &mut dyn ISceneParser) -> DrawList {
    let (camera, mut list) = (scene.camera(), DrawList::default());
    let views = [View::camera(&camera, SIZE)];
    loop {
        scene.prepare_scene(&mut Frame::new(camera, &views, resources));
        resources.accept_all();
        if scene.is_settled() {
            scene.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut list);
            return list;
        }
        world.wait(Duration::from_secs(1));
    }
}
