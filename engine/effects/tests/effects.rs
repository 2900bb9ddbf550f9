//! Particles and decals, as they are drawn.

use timberline::effects::{Decal, Decals, Emitter, Particle, Particles, Trail};
use timberline::glam::{DVec3, Vec3, Vec4, dvec3};
use timberline::render::{BufferKind, Gpu, GpuOptions, LightingParser, Settings, lighting_parser};
use timberline::*;

/// Far from the origin, where `f32` would not do.
const SITE: DVec3 = DVec3::new(3e6, -2e6, 0.0);
const SKY: f32 = 100.0;
const EDGE_PX: u32 = 40;

/// A white block 4 m wide and 1 m tall under an even sky, seen from above with 20 cm to a pixel.
struct Table(MeshId, MaterialId, InstancesId);

impl ISceneParser for Table {
    fn camera(&self) -> Camera {
        let mut camera = Camera::look_at(SITE + DVec3::Z * 20.0, SITE);
        camera.ortho_height_m = Some(8.0);
        camera
    }

    fn global_lighting(&self) -> GlobalLighting {
        let mut lighting = GlobalLighting::default();
        lighting.sky = Sky::Uniform(Vec3::splat(SKY));
        lighting.sun_lux = 0.0;
        lighting
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let block = list.use_block(self.2, SITE, 3).unwrap();
        let words = list.push_instances([block.instance(0)]);
        list.push(Batch::mesh(self.0, Mesh::cube().whole(), self.1, words));
    }
}

fn table() -> (LightingParser, Table) {
    let mut settings = Settings::default();
    settings.samples = Some(1);
    settings.indirect = false;
    let mut lighting = lighting_parser(&Gpu::new(&GpuOptions::validating(true)).unwrap(), settings).unwrap();
    effects::register(&mut lighting).unwrap();
    let mut block = InstancesBuilder::default();
    block.push(1, &glam::DAffine3::from_scale(dvec3(4.0, 4.0, 1.0)), 1.0);
    let resources = lighting.resources();
    let table = Table(
        resources.add_mesh(Mesh::cube()),
        resources.add_material(Material::colored(Vec3::ONE)),
        resources.add_instances(block.finish()),
    );
    (lighting, table)
}

/// The luminance over each point, as a share of the sky's.
fn look(
    lighting: &mut LightingParser,
    table: &mut Table,
    effect: &mut dyn ISceneParser,
) -> impl Fn(f64, f64) -> Vec3 + use<> {
    let picture = lighting.still(&mut Composite::new([table, effect]), [EDGE_PX; 2], BufferKind::Luminance).unwrap();
    move |x, y| {
        Vec3::from(
            picture.luminances().unwrap()[(20.0 - y * 5.0) as usize * EDGE_PX as usize + (20.0 + x * 5.0) as usize],
        ) / SKY
    }
}

#[test]
fn particles_hide_what_is_behind_them_in_order_and_end() {
    let (mut lighting, mut table) = table();
    let mut particles = Particles::new(Material::colored(Vec3::ONE), 1000);
    let puff = |position, color| {
        let mut particle = Particle::new(SITE + position, [0.4; 2], 10.0);
        particle.color = color;
        particle
    };
    for _ in 0..30 {
        particles.add(puff(dvec3(1.0, 1.0, 5.0), Vec4::new(1.0, 0.0, 0.0, 1.0)));
        particles.add(puff(dvec3(1.0, 1.0, 3.0), Vec4::new(0.0, 0.0, 1.0, 1.0)));
        particles.add(puff(dvec3(-1.0, 0.0, 0.2), Vec4::W));
    }
    particles.advance(1.0);
    let at = look(&mut lighting, &mut table, &mut particles);
    assert!(at(1.0, 1.0).x > 0.9 && at(1.0, 1.0).z < 0.1, "the nearer, red ones show: {}", at(1.0, 1.0));
    assert!(at(-1.0, 0.0).min_element() > 0.97, "those in the table do not");
    let ids = lighting.still(&mut Composite::new([&mut table, &mut particles]), [EDGE_PX; 2], BufferKind::Id).unwrap();
    assert_eq!(ids.ids().unwrap().iter().filter(|&&id| id == 1).count(), 400);
    particles.advance(9.1);
    assert!(particles.is_empty());
}

#[test]
fn an_emitter_keeps_its_rate_and_the_capacity_holds() {
    let mut particles = Particles::new(Material::colored(Vec3::ONE), 100);
    let mut emitter = Emitter::new(1.0);
    (0..64).for_each(|_| emitter.emit(&mut particles, Particle::new(SITE, [1.0; 2], 9.0), 0.25));
    assert_eq!(particles.len(), 16);
    emitter.emit(&mut particles, Particle::new(SITE, [1.0; 2], 9.0), f64::INFINITY);
    assert_eq!(particles.len(), 100);
}

#[test]
fn a_decal_ends_at_the_edge_of_what_it_lies_on_and_a_trail_fades() {
    let (mut lighting, mut table) = table();
    let mut decals = Decals::new(Material::colored(Vec3::ONE), 1000);
    let cube = Mesh::cube();
    let corner = |index: u32| SITE + Vec3::from(cube.positions()[index as usize]).as_dvec3() * dvec3(4.0, 4.0, 1.0);
    let mut stain = Decal::new(SITE + dvec3(2.0, 1.0, 1.0), DVec3::Z, [2.0, 1.0]);
    stain.color = Vec4::new(0.0, 0.0, 0.0, 0.5);
    decals.project(&stain, cube.triangles(cube.whole()).unwrap().map(|triangle| triangle.map(corner)));
    let mut trail = Trail::new(0.6, 10.0);
    (-18..=18)
        .for_each(|step| trail.extend(&mut decals, SITE + dvec3(f64::from(step) * 0.1, -1.1, 1.0), DVec3::Z, Vec4::W));

    let at = look(&mut lighting, &mut table, &mut decals);
    let near = |found: Vec3, expected: f32| (found.y - expected).abs() < 0.05;
    assert!(near(at(1.7, 1.1), 0.5) && near(at(2.3, 1.1), 1.0) && near(at(1.7, 0.3), 1.0), "{}", at(1.7, 1.1));
    assert!(near(at(0.0, -1.1), 0.0) && near(at(0.0, -0.5), 1.0), "{}", at(0.0, -1.1));
    decals.advance(8.5);
    assert!(near(look(&mut lighting, &mut table, &mut decals)(0.0, -1.1), 0.5));
    decals.advance(1e6);
    let at = look(&mut lighting, &mut table, &mut decals);
    assert!(near(at(0.0, -1.1), 1.0) && near(at(1.7, 1.1), 0.5));
}
