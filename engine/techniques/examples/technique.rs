//! Adds a kind of draw with no edit to the engine: perfect spheres, each traced on one triangle, that are lit and cast
//! shadows like anything else. Writes `technique.png`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::error::Error;

use glam::{DVec3, Vec3};
use timberline_gpu::{Cull, Gpu, GpuOptions, Pipeline, VertexInput};
use timberline_lighting::{BufferKind, PassKind, Run, Settings, Shader, Technique};
use timberline_scene::*;

/// Each sphere is four words: its centre relative to the eye, and its radius.
const SPHERES: BatchKind = BatchKind::new("spheres");

const SHADER: &str = r#"
#variants OPAQUE | MOTION | PICK | SHADOW
#define WRITES_DEPTH
#include "gbuffer.wgsl"
#include "instance.wgsl"
#include "material.wgsl"

var<immediate> first_word: u32;

struct Varyings {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) @interpolate(flat) sphere: vec4f,
}

@vertex
fn vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) index: u32) -> Varyings {
    let at = first_word + index * 4u;
    let sphere = vec4f(word_f32(at), word_f32(at + 1u), word_f32(at + 2u), word_f32(at + 3u));
    let angle = f32(corner) * TAU / 3.0;
    let position = sphere.xyz + frame_around(to_viewer(sphere.xyz)) * vec3f(2.0 * cos(angle), 2.0 * sin(angle), 1.0) * sphere.w;
    return Varyings(project(position), position, sphere);
}

@fragment
fn fragment(in: Varyings) -> Output {
    let back = to_viewer(in.position);
    let beside = (in.position - in.sphere.xyz - back * dot(in.position - in.sphere.xyz, back)) / in.sphere.w;
    if dot(beside, beside) > 1.0 {
        discard;
    }
    let normal = beside + back * sqrt(1.0 - dot(beside, beside));
    var surface = plain_surface(material.base_color.rgb, normal);
    surface.roughness = material.roughness;
    return write_surface(surface, in.sphere.xyz + normal * in.sphere.w, vec3f(0.0), vec2u(0u));
}
"#;

#[derive(Default)]
struct Spheres(HashMap<PassKind, Pipeline>);

impl Technique for Spheres {
    fn draw(&mut self, run: &mut Run<'_, '_>) -> timberline_lighting::Result<()> {
        let pipeline = match self.0.entry(run.pass_kind) {
            Entry::Occupied(built) => built.into_mut(),
            Entry::Vacant(slot) => {
                let shader = Shader::from_wgsl("spheres", SHADER);
                slot.insert(run.pipelines.geometry(&shader, run.pass_kind, &[], VertexInput::default(), None)?)
            }
        };
        run.bind(pipeline);
        run.pass.set_faces(Cull::Nothing, false);
        run.pass.set_depth(true, true);
        for batch in run.batches {
            run.pass.set_constants(&batch.words.start);
            run.draw(0..3, 0..batch.words.len() as u32 / 4);
        }
        Ok(())
    }

    fn release(&mut self) -> bool {
        self.0.clear();
        true
    }
}

/// A head of seeds.
struct Sunflower(MaterialId);

impl ISceneParser for Sunflower {
    fn camera(&self) -> Camera {
        Camera::look_at(DVec3::new(0.0, -11.0, 8.0), DVec3::ZERO)
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let seeds: [[f32; 4]; 300] = std::array::from_fn(|index| {
            let out = (index as f64).sqrt() * 0.35;
            let (y, x) = (index as f64 * 2.399_963).sin_cos();
            let center = DVec3::new(x * out, y * out, 2.0 * (out * 0.7).cos()) - self.camera().eye;
            center.as_vec3().extend(0.33).into()
        });
        let words = list.push_records(&seeds);
        list.push(Batch::new(SPHERES, self.0, words));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut lighting = timberline_techniques::lighting_parser(&Gpu::new(&GpuOptions::default())?, Settings::default())?;
    lighting.register(SPHERES, Spheres::default())?;

    let mut glaze = Material::colored(Vec3::new(0.7, 0.25, 0.03));
    glaze.roughness = 0.25;
    let mut scene = Sunflower(lighting.resources().add_material(glaze));
    let picture = lighting.still(&mut scene, [640, 360], BufferKind::Color)?;
    image::save_buffer(
        "technique.png",
        picture.rgba8().ok_or("not a colour picture")?,
        640,
        360,
        image::ColorType::Rgba8,
    )?;
    Ok(())
}
