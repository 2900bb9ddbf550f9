//! A scene parser for tests, and shapes to put in it.

use std::f32::consts::{PI, TAU};

use glam::{DAffine3, DVec3, Vec2, Vec3};
use timberline_gpu::{Gpu, GpuOptions, Image};
use timberline_lighting::{BufferKind, LightingParser, Picture, Plugin, Recorder, Result, ScreenPass, Settings};
use timberline_scene::*;

struct Object {
    mesh: (MeshId, MeshPart),
    material: MaterialId,
    blended: bool,
    block: InstancesId,
    instances: Instances,
    origin: DVec3,
    fade: Fade,
}

/// Draws all its objects in every view that they touch.
#[derive(Default)]
pub struct Stage {
    pub camera: Camera,
    pub time_s: f64,
    pub lighting: GlobalLighting,
    pub shadows: ShadowProjections,
    pub tone: ToneMapping,
    pub lights: Vec<Light>,
    /// Added to the camera and to every object and light.
    pub offset: DVec3,
    pub offers: Vec<Payload>,
    /// Puts blended objects in the opaque list too, as a careless parser would.
    pub misfiles: bool,
    /// How often it was prepared.
    pub frames: u32,
    objects: Vec<Object>,
    bounds: Vec<(DVec3, f64)>,
    views: Vec<View>,
}

impl Stage {
    pub fn new(eye: [f64; 3], target: [f64; 3]) -> Self {
        let mut stage = Self { camera: Camera::look_at(eye.into(), target.into()), ..Self::default() };
        stage.shadows.distance_m = 200.0;
        stage
    }

    /// No air, the same light from all around, and an exposure at which 120 cd/m² is white.
    pub fn in_studio(mut self, sky_luminance: f32, sun_lux: f32) -> Self {
        self.lighting.sky = Sky::Uniform(Vec3::splat(sky_luminance));
        self.lighting.sun_lux = sun_lux;
        self.tone.exposure = Exposure::Ev100(100f32.log2());
        self
    }

    pub fn texture(&mut self, texture: Texture) -> Map {
        let id = TextureId::unique();
        self.offers.push(Payload::Texture(id, texture));
        Map::new(id)
    }

    /// Its GUID is its number, from 1.
    pub fn add(&mut self, mesh: &Mesh, material: Material, transform: DAffine3) -> &mut Self {
        let reach = |&position: &[f32; 3]| transform.transform_vector3(Vec3::from(position).as_dvec3()).length();
        self.bounds.push((transform.translation, mesh.positions().iter().map(reach).fold(0.0, f64::max) + 3.0));
        let mut builder = InstancesBuilder::default();
        builder.push(self.objects.len() as u64 + 1, &DAffine3::from_mat3(transform.matrix3), 1.0);
        let object = Object {
            mesh: (MeshId::unique(), mesh.whole()),
            material: MaterialId::unique(),
            blended: material.alpha.is_blended(),
            block: InstancesId::unique(),
            instances: builder.finish(),
            origin: transform.translation,
            fade: Fade::SOLID,
        };
        self.offers.push(Payload::Mesh(object.mesh.0, mesh.clone()));
        self.offers.push(Payload::Material(object.material, Box::new(material)));
        self.offers.push(Payload::Instances(object.block, object.instances.clone()));
        self.objects.push(object);
        self
    }

    /// The material of an object, counted from 0.
    pub fn material_of(&self, object: usize) -> MaterialId {
        self.objects[object].material
    }

    /// Fades the object that was added last.
    pub fn fade(&mut self, fade: Fade) {
        self.objects.last_mut().unwrap().fade = fade;
    }

    /// A box that stands on `base`.
    pub fn cuboid(&mut self, material: Material, base: [f64; 3], size: [f64; 3]) -> &mut Self {
        self.add(&Mesh::cube(), material, place(base, size))
    }

    /// A slab whose top is z = 0.
    pub fn ground(&mut self, albedo: f32) -> &mut Self {
        self.cuboid(matt(Vec3::splat(albedo)), [0.0, 0.0, -1.0], [400.0, 400.0, 1.0])
    }
}

impl ISceneParser for Stage {
    fn camera(&self) -> Camera {
        let mut camera = self.camera;
        camera.eye += self.offset;
        camera
    }

    fn time_s(&self) -> f64 {
        self.time_s
    }

    fn light_count(&self) -> usize {
        self.lights.len()
    }

    fn light(&self, index: usize) -> Light {
        let mut light = self.lights[index];
        light.position += self.offset;
        light
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.lighting.clone()
    }

    fn shadow_projections(&self) -> ShadowProjections {
        self.shadows
    }

    fn tone_mapping(&self) -> ToneMapping {
        self.tone
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.offers.drain(..).for_each(|payload| frame.resources.offer(payload));
        self.frames += 1;
        frame.views.clone_into(&mut self.views);
    }

    fn has_content(&self, _: &SceneParseSettings) -> bool {
        true
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        for (object, &(center, radius_m)) in self.objects.iter().zip(&self.bounds) {
            // What is over a kilometre wide stands for terrain.
            let wanted = (object.blended && !self.misfiles) == (settings.filter == BatchFilter::Blended)
                && (settings.content.non_terrain || radius_m > 500.0);
            if !wanted || !self.views[settings.view].frustum.touches_sphere(center + self.offset, radius_m) {
                continue;
            }
            let records = object.instances.records();
            let base = list.use_block(object.block, object.origin + self.offset, records.len() as u32).unwrap();
            let words = list.push_instances([base.instance(0).faded(object.fade)]);
            let mut batch = Batch::mesh(object.mesh.0, object.mesh.1, object.material, words);
            batch.mirrored = records[0].is_mirrored();
            batch.fading = object.fade != Fade::SOLID;
            batch.distance_m = (object.origin + self.offset).distance(self.views[settings.view].eye) as f32;
            list.push(batch);
            list.count_visible(1);
        }
    }
}

type Record = fn(&mut ScreenPass, &mut Recorder<'_, '_>, &Image) -> Result<()>;

/// A plugin made of one pass.
pub struct Effect(timberline_lighting::Stage, ScreenPass, Record);

impl Effect {
    pub fn new(stage: timberline_lighting::Stage, pass: ScreenPass, record: Record) -> Self {
        Self(stage, pass, record)
    }
}

impl Plugin for Effect {
    fn stage(&self) -> timberline_lighting::Stage {
        self.0
    }

    fn record(&mut self, frame: &mut Recorder<'_, '_>, target: &Image) -> Result<()> {
        self.2(&mut self.1, frame, target)
    }
}

pub fn parallel(mut camera: Camera, height_m: f64) -> Camera {
    camera.ortho_height_m = Some(height_m);
    camera
}

pub fn rgba(picture: &Picture) -> Vec<[u8; 4]> {
    bytemuck::cast_slice(picture.rgba8().unwrap()).to_vec()
}

/// Draws the next moving picture.
pub fn frame(renderer: &mut LightingParser, scene: &mut dyn ISceneParser) -> Vec<[u8; 4]> {
    renderer.draw(scene, SIZE).unwrap_or_else(|error| panic!("{error}"));
    rgba(&renderer.read_frame().unwrap())
}

pub fn gpu() -> Gpu {
    Gpu::new(&GpuOptions::validating(true)).unwrap()
}

/// How many times as coarsely as most devices this one rounds vertices. SwiftShader's is 16, and errors of depth grow by that.
pub fn coarseness() -> u32 {
    static BITS: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| gpu().info().subpixel_bits);
    256 >> *BITS
}

/// At low quality with one sample and an open sky, unless `settings` has other `key=value` pairs.
pub fn renderer_on(gpu: &Gpu, settings: &str) -> LightingParser {
    let mut all = Settings::default();
    for pair in "quality=low samples=1 indirect=off".split(' ').chain(settings.split_whitespace()) {
        let (key, value) = pair.split_once('=').unwrap();
        all.set(key, value).unwrap();
    }
    timberline_techniques::lighting_parser(gpu, all).unwrap()
}

pub fn renderer(settings: &str) -> LightingParser {
    renderer_on(&gpu(), settings)
}

pub const SIZE: [u32; 2] = [160, 120];

pub fn still(renderer: &mut LightingParser, scene: &mut dyn ISceneParser, kind: BufferKind) -> Picture {
    renderer.still(scene, SIZE, kind).unwrap_or_else(|error| panic!("{error}"))
}

/// Where a point is in the picture, in pixels from its top left corner.
pub fn position_of(camera: &Camera, point: [f64; 3]) -> [f64; 2] {
    let offset = DVec3::from(point) - camera.eye;
    let [width, height] = SIZE.map(f64::from);
    let scale = height * 0.5 / camera.half_height_m(offset.dot(camera.forward));
    let (x, y) = (width / 2.0 + offset.dot(camera.right()) * scale, height / 2.0 - offset.dot(camera.up) * scale);
    assert!((0.0..width).contains(&x) && (0.0..height).contains(&y), "{point:?} is out of view");
    [x, y]
}

/// The index of the pixel that shows a point.
pub fn pixel_of(camera: &Camera, point: [f64; 3]) -> usize {
    let [x, y] = position_of(camera, point);
    y as usize * SIZE[0] as usize + x as usize
}

pub fn place(position: [f64; 3], scale: [f64; 3]) -> DAffine3 {
    DAffine3::from_translation(position.into()) * DAffine3::from_scale(scale.into())
}

pub fn finish(color: Vec3, roughness: f32, metallic: f32) -> Material {
    let mut material = Material::colored(color);
    material.roughness = roughness;
    material.metallic = metallic;
    material
}

pub fn matt(color: Vec3) -> Material {
    finish(color, 1.0, 0.0)
}

/// A grid over the unit square. `at` gives a point's position and normal.
pub fn sheet(cells: u32, at: impl Fn(Vec2) -> (Vec3, Vec3)) -> Mesh {
    let row = cells + 1;
    let vertex = |index: u32| {
        let uv = Vec2::new((index % row) as f32, (index / row) as f32) / cells as f32;
        let (position, normal) = at(uv);
        let mut vertex = Vertex::new(position, normal);
        vertex.uv = [uv, 1.0 - uv];
        vertex.tangent = (at(uv + Vec2::X * 1e-3).0 - position).normalize_or(Vec3::X).extend(1.0);
        vertex
    };
    let corners = (0..cells * cells).map(|cell| cell / cells * row + cell % cells);
    let indices = corners.flat_map(|corner| [0, row, 1, 1, row, row + 1].map(|offset| corner + offset));
    Mesh::new(&(0..row * row).map(vertex).collect::<Vec<_>>(), indices.collect())
}

pub fn ellipsoid(radii: Vec3) -> Mesh {
    sheet(24, |uv| {
        let unit = (Vec2::from_angle(uv.x * TAU) * (uv.y * PI).sin()).extend((uv.y * PI).cos());
        (unit * radii, (unit / radii).normalize())
    })
}

/// Two metres wide and upright around the origin, facing south.
pub fn card() -> Mesh {
    sheet(1, |uv| (Vec3::new(uv.x * 2.0 - 1.0, 0.0, 1.0 - uv.y * 2.0), Vec3::NEG_Y))
}

pub fn rgba_texture(edge_px: u32, texel: impl Fn(u32, u32) -> [u8; 4]) -> Texture {
    let texels: Vec<_> = (0..edge_px * edge_px).map(|index| texel(index % edge_px, index / edge_px)).collect();
    Texture::new(TextureFormat::Rgba8, [edge_px; 2], 1, texels.into()).unwrap()
}

pub fn colors(renderer: &mut LightingParser, scene: &mut dyn ISceneParser, kind: BufferKind) -> Vec<[u8; 4]> {
    rgba(&still(renderer, scene, kind))
}

pub fn luminances(renderer: &mut LightingParser, scene: &mut dyn ISceneParser) -> Vec<Vec3> {
    still(renderer, scene, BufferKind::Luminance).luminances().unwrap().iter().copied().map(Vec3::from).collect()
}

pub fn ids(renderer: &mut LightingParser, scene: &mut dyn ISceneParser) -> Vec<u64> {
    still(renderer, scene, BufferKind::Id).ids().unwrap().to_vec()
}

/// How many pixels differ by more than `steps` in some channel.
pub fn count_unlike(a: &[[u8; 4]], b: &[[u8; 4]], steps: u8) -> usize {
    a.iter().zip(b).filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > steps)).count()
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32, share: f32) {
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}
