//! A scene parser of your own, in twenty lines: a spiral of cubes, drawn to `spiral.png`.

use timberline::glam::{DQuat, DVec3, Vec3};
use timberline::render::{BufferKind, Gpu, GpuOptions, Settings, lighting_parser};
use timberline::*;

const CUBES: u32 = 400;

#[derive(Default)]
struct Spiral(Option<(MeshId, MeshPart, MaterialId, InstancesId)>);

impl ISceneParser for Spiral {
    fn camera(&self) -> Camera {
        Camera::look_at(DVec3::new(0.0, -34.0, 22.0), DVec3::ZERO)
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.0.get_or_insert_with(|| {
            let (mut cubes, cube, all) = (InstancesBuilder::default(), Mesh::cube(), &mut *frame.resources);
            for step in 1..=CUBES {
                let (turn, radius) = (DQuat::from_rotation_z(f64::from(step) * 2.4), f64::from(step).sqrt());
                cubes.push_compact(Instance::new(step.into(), (turn * DVec3::X * radius).as_vec3(), turn, 1.2));
            }
            let (part, orange) = (cube.whole(), Material::colored(Vec3::new(0.8, 0.3, 0.05)));
            (all.add_mesh(cube), part, all.add_material(orange), all.add_instances(cubes.finish()))
        });
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let Some((mesh, part, material, cubes)) = self.0 else { return };
        let Some(block) = list.use_block(cubes, DVec3::ZERO, CUBES) else { return };
        let words = list.push_instances((0..CUBES).map(|index| block.instance(index)));
        list.push(Batch::mesh(mesh, part, material, words));
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut lighting = lighting_parser(&Gpu::new(&GpuOptions::default())?, Settings::default())?;
    let picture = lighting.still(&mut Spiral::default(), [960, 540], BufferKind::Color)?;
    image::save_buffer("spiral.png", picture.rgba8().unwrap_or_default(), 960, 540, image::ColorType::Rgba8)?;
    println!("wrote spiral.png");
    Ok(())
}
