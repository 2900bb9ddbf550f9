//! Adds an effect with no edit to the engine: a plugin that inks the edges of things, and a post-processor that
//! darkens the corners. Writes `effect.png`.

use std::error::Error;

use glam::{DQuat, DVec3, Vec3};
use timberline_gpu::{Gpu, GpuOptions, Image};
use timberline_lighting::{BufferKind, Plugin, PostProcessor, Recorder, ScreenPass, Settings, Shader, Stage};
use timberline_scene::*;

const INK: &str = r#"
#include "screen.wgsl"
#include "surface.wgsl"

@group(1) @binding(0) var surfaces: texture_2d<u32>;

fn normal_at(pixel: vec2f) -> vec3f {
    return unpack_surface(textureLoad(surfaces, vec2i(min(pixel, view.size_px - 1.0)), 0)).normal;
}

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let bend = distance(normal_at(in.pixel.xy), normal_at(in.pixel.xy + 1.0));
    return vec4f(0.0, 0.0, 0.0, step(0.3, bend));
}
"#;

const VIGNETTE: &str = r#"
#include "screen.wgsl"

@group(1) @binding(0) var picture: texture_2d<f32>;
var<immediate> strength: f32;

@fragment
fn fragment(in: Screen) -> @location(0) vec4f {
    let color = textureLoad(picture, vec2i(in.pixel.xy), 0);
    return vec4f(color.rgb * exp2(-strength * square(distance(in.uv, vec2f(0.5)))), color.a);
}
"#;

struct Ink(ScreenPass);

impl Plugin for Ink {
    fn stage(&self) -> Stage {
        Stage::AfterLighting
    }

    fn record(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image) -> timberline_lighting::Result<()> {
        let surfaces = frame.surfaces()?;
        self.0.draw(frame, &[], &[&surfaces], &(), picture)
    }

    fn release(&mut self) -> bool {
        self.0.release();
        true
    }
}

struct Vignette(ScreenPass);

impl PostProcessor for Vignette {
    fn process(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        input: &Image,
        output: &Image,
    ) -> timberline_lighting::Result<()> {
        self.0.draw(frame, &[], &[input], &6f32, output)
    }

    fn release(&mut self) -> bool {
        self.0.release();
        true
    }
}

const STEPS: u32 = 24;

/// A spiral of cubes.
struct Spiral(MeshId, MaterialId, InstancesId);

impl ISceneParser for Spiral {
    fn camera(&self) -> Camera {
        Camera::look_at(DVec3::new(0.0, -9.0, 6.0), DVec3::Z * 2.0)
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let Some(base) = list.use_block(self.2, DVec3::ZERO, STEPS) else { return };
        let words = list.push_instances((0..STEPS).map(|step| base.instance(step)));
        list.push(Batch::mesh(self.0, MeshPart { first_index: 0, index_count: 36 }, self.1, words));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut lighting = timberline_techniques::lighting_parser(&Gpu::new(&GpuOptions::default())?, Settings::default())?;
    lighting.add_plugin(Ink(ScreenPass::new("ink", Shader::from_wgsl("ink", INK), 1).blended()));
    lighting.add_post_processor(0, Vignette(ScreenPass::new("vignette", Shader::from_wgsl("vignette", VIGNETTE), 1)));

    let mut cubes = InstancesBuilder::default();
    for step in 0..STEPS {
        let turn = DQuat::from_rotation_z(f64::from(step) * 0.45);
        cubes.push_compact(Instance::new(0, (turn * DVec3::new(3.0, 0.0, f64::from(step) * 0.2)).as_vec3(), turn, 1.0));
    }
    let resources = lighting.resources();
    let material = resources.add_material(Material::colored(Vec3::new(0.8, 0.4, 0.1)));
    let mut scene = Spiral(resources.add_mesh(Mesh::cube()), material, resources.add_instances(cubes.finish()));

    let picture = lighting.still(&mut scene, [640, 360], BufferKind::Color)?;
    image::save_buffer(
        "effect.png",
        picture.rgba8().ok_or("not a colour picture")?,
        640,
        360,
        image::ColorType::Rgba8,
    )?;
    Ok(())
}
