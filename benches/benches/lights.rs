//! A town at night, with and without ten times as many lights outside the view. Then its time by pass.
//!
//! `cargo bench --bench lights [-- lights|passes]`. The scene parser here culls no lights, so the lighting parser
//! bears their whole cost.

use std::time::Instant;

use glam::{DAffine3, DVec3, Vec3};
use timberline_benches::median;
use timberline_gpu::{Gpu, GpuOptions, PassTime};
use timberline_lighting::{LightingParser, Quality, Result, Settings};
use timberline_scene::*;

const SIZE_PX: [u32; 2] = [640, 360];
const SIDE: u32 = 78;
const BLOCK_M: f64 = 40.0;
const ROUNDS: usize = 31;

struct Town {
    drawn: (MeshId, MaterialId, InstancesId),
    lights: Vec<Light>,
    light_count: usize,
    lighting: GlobalLighting,
}

/// A corner of a grid that lies ahead of the camera.
fn corner(index: u32) -> DVec3 {
    DVec3::new(f64::from(index % SIDE) - f64::from(SIDE / 2), f64::from(index / SIDE), 0.0) * BLOCK_M
}

impl Town {
    /// Every seventh block has a house, so that lighting is most of the frame.
    const HOUSES: u32 = SIDE * SIDE / 7;

    fn new(renderer: &mut LightingParser) -> Self {
        let mut boxes = InstancesBuilder::default();
        let mut add = |base, size| boxes.push(0, &(DAffine3::from_translation(base) * DAffine3::from_scale(size)), 1.0);
        add(DVec3::new(0.0, 1500.0, -1.0), DVec3::new(3400.0, 3400.0, 1.0));
        (0..Self::HOUSES).for_each(|index| add(corner(index * 7) + DVec3::new(20.0, 20.0, 0.0), DVec3::splat(16.0)));
        let resources = renderer.resources();
        let material = resources.add_material(Material::colored(Vec3::splat(0.3)));
        let drawn = (resources.add_mesh(Mesh::cube()), material, resources.add_instances(boxes.finish()));

        // The town's own lamps, then those of ten more towns behind the camera.
        let town_m = f64::from(SIDE) * BLOCK_M + 500.0;
        let places = (0..11).flat_map(|town| {
            (0..SIDE * SIDE).map(move |i| corner(i) + DVec3::new(0.0, f64::from(-town) * town_m, 7.0))
        });
        let lights = places.map(|position| Light::point(position, Vec3::ONE, 8000.0, 30.0)).collect();
        let mut lighting = GlobalLighting::default();
        lighting.set_sun(0.0, -25.0);
        Self { drawn, lights, light_count: (SIDE * SIDE) as usize, lighting }
    }
}

impl ISceneParser for Town {
    fn camera(&self) -> Camera {
        Camera::look_at(DVec3::new(10.0, -150.0, 120.0), DVec3::new(0.0, 250.0, 0.0))
    }

    fn light_count(&self) -> usize {
        self.light_count
    }

    fn light(&self, index: usize) -> Light {
        self.lights[index]
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.lighting.clone()
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let (mesh, material, block) = self.drawn;
        let base = list.use_block(block, DVec3::ZERO, 3 * (Self::HOUSES + 1)).expect("the list is empty");
        let words = list.push_instances((0..=Self::HOUSES).map(|index| base.instance(index)));
        list.push(Batch::mesh(mesh, MeshPart { first_index: 0, index_count: 36 }, material, words));
    }
}

fn frame_ms(renderer: &mut LightingParser, town: &mut Town) -> Result<f64> {
    let start = Instant::now();
    renderer.draw(town, SIZE_PX)?;
    renderer.finish()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn lights(renderer: &mut LightingParser, town: &mut Town) -> Result<()> {
    let counts = [town.light_count, town.lights.len()];
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let mut round = [[0.0; 2]; 2];
        for (times, count) in round.iter_mut().zip(counts) {
            town.light_count = count;
            *times = [frame_ms(renderer, town)?, renderer.stats().cpu_ms];
        }
        rounds.push(round);
    }
    for (index, count) in counts.into_iter().enumerate() {
        let [frame_ms, cpu_ms] =
            [0, 1].map(|kind| median(&Vec::from_iter(rounds.iter().map(|round| round[index][kind]))));
        println!(
            "{count:6} lights, {} in view: frame {frame_ms:.1} ms, recording {cpu_ms:.2} ms",
            renderer.stats().lights
        );
    }
    println!("ratio of frame times: {:.3}", median(&Vec::from_iter(rounds.iter().map(|[few, many]| many[0] / few[0]))));
    Ok(())
}

fn passes(renderer: &mut LightingParser, town: &mut Town) -> Result<()> {
    town.lighting = GlobalLighting::default();
    town.lighting.water = Some(Water::at(-2.0));
    town.light_count = 0;
    for quality in [Quality::Low, Quality::Medium, Quality::High] {
        renderer.settings.quality = Some(quality);
        let mut frames: Vec<Vec<PassTime>> = Vec::new();
        for _ in 0..7 {
            frame_ms(renderer, town)?;
            frames.push(renderer.stats().passes.clone());
        }
        print!("{quality:?} by day, least ms:");
        for name in frames[6].iter().map(|pass| pass.name) {
            let times = frames.iter().flatten().filter(|pass| pass.name == name).map(|pass| pass.gpu_ms);
            print!(" {name} {:.1},", times.fold(f64::MAX, f64::min));
        }
        println!();
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut renderer = timberline_techniques::lighting_parser(&Gpu::new(&GpuOptions::default())?, Settings::default())?;
    let mut town = Town::new(&mut renderer);
    println!("{} at {}x{}", renderer.stats().device, SIZE_PX[0], SIZE_PX[1]);
    let only = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    if only.as_deref() != Some("passes") {
        lights(&mut renderer, &mut town)?;
    }
    if only.as_deref() != Some("lights") {
        passes(&mut renderer, &mut town)?;
    }
    Ok(())
}
