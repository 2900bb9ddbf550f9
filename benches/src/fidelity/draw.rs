//! Draws a shot with LODs, and its reference.

use glam::{DVec2, DVec3, Vec3};
use timberline_gpu::Gpu;
use timberline_lighting::{BufferKind, LightingParser, Settings};
use timberline_scene::{Camera, Content, DrawList, Frame, GlobalLighting, ISceneParser, SceneParseSettings};
use timberline_techniques::lighting_parser;
use timberline_world::{World, WorldScene};

use super::{Result, Sample, Sampled};

/// The size of a whole picture. A judge may draw only its middle, which keeps the LODs and the lighting and costs a software driver less.
pub const WHOLE_PX: [u32; 2] = [1280, 720];
/// The middle that a software driver can afford.
pub const MIDDLE_PX: [u32; 2] = [96, 54];
/// The reference's samples along a pixel's edge.
const SUPERSAMPLING: u32 = 3;
/// A rotated grid of samples within a pixel.
const JITTER_PX: [[f64; 2]; 4] = [[-0.375, -0.125], [0.125, -0.375], [0.375, 0.125], [-0.125, 0.375]];
/// A level edge would lie between the same two rows of samples all along, which is a large error in a wood that is 3 pixels tall.
const ROLL_DEG: f64 = 8.0;
/// The camera retreats by this factor from one frame to the next, until its distance has doubled.
const RETREAT: f64 = 1.05;
/// An albedo that changes by more than this, of 255, has jumped.
const JUMP_LEVELS: u8 = 24;

/// Where the camera is.
#[derive(Clone, Copy, Debug)]
pub struct Shot {
    /// What it looks at.
    pub target: DVec3,
    /// From there to the eye.
    pub distance_m: f64,
    /// Where the eye is, clockwise from north.
    pub azimuth_deg: f64,
    /// How far it looks down.
    pub elevation_deg: f64,
    /// Of the whole picture.
    pub fov_deg: f64,
}

impl Shot {
    /// Where the eye is.
    pub fn eye(&self) -> DVec3 {
        let [azimuth, elevation] = [self.azimuth_deg, self.elevation_deg].map(f64::to_radians);
        let way = (DVec2::new(azimuth.sin(), azimuth.cos()) * elevation.cos()).extend(elevation.sin());
        self.target + way * self.distance_m
    }

    /// Nothing deeper is compared. With LODs off, all the way to the horizon would be too much to draw.
    fn reach_m(&self) -> f64 {
        self.distance_m * 1.5 + 200.0
    }

    /// For the middle rows of the picture, turned by a fraction of a pixel.
    fn camera(&self, rows: u32, jitter_px: [f64; 2]) -> Camera {
        let per_px = 2.0 * (self.fov_deg.to_radians() * 0.5).tan() / f64::from(WHOLE_PX[1]);
        let straight = Camera::look_at(self.eye(), self.target);
        let aside = (straight.right() * jitter_px[0] + straight.up * jitter_px[1]) * per_px * self.distance_m;
        let mut camera = Camera::look_at(self.eye(), self.target + aside).rolled(ROLL_DEG);
        camera.fov_deg = 2.0 * (f64::from(rows) * 0.5 * per_px).atan().to_degrees();
        camera.far_m = Some(self.reach_m() * 1.2);
        camera
    }
}

/// A scene's ground and water, with nothing on it.
struct BareGround<'a>(&'a mut WorldScene);

impl ISceneParser for BareGround<'_> {
    fn camera(&self) -> Camera {
        self.0.camera()
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.0.global_lighting()
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.0.prepare_scene(frame);
    }

    fn is_settled(&self) -> bool {
        self.0.is_settled()
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        let mut settings = *settings;
        settings.content = Content::TERRAIN;
        self.0.execute_scene(&settings, list);
    }
}

/// Draws one world.
pub struct Judge {
    scene: WorldScene,
    lighting: LightingParser,
    size_px: [u32; 2],
}

impl Judge {
    /// It draws the middle `size_px` of each picture. The wind is off, whatever `settings` say.
    pub fn new(gpu: &Gpu, world: &World, mut settings: Settings, size_px: [u32; 2]) -> Result<Self> {
        settings.wind = false;
        settings.crop_factor = f64::from(WHOLE_PX[1]) / f64::from(size_px[1]);
        Ok(Self { scene: WorldScene::new(world), lighting: lighting_parser(gpu, settings)?, size_px })
    }

    /// For each pixel of a picture at `scale` times the size, the pixel that it is part of, and which part.
    fn subpixels(&self, scale: u32) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [width, height] = self.size_px;
        let row =
            move |y| (0..width * scale).map(move |x| (y / scale * width + x / scale, y % scale * scale + x % scale));
        (0..height * scale).flat_map(row).map(|(pixel, part)| (pixel as usize, part as usize))
    }

    /// Draws at `scale` times the size, and fills each pixel's samples from `first` on.
    fn sample(&mut self, sampled: &mut Sampled, shot: &Shot, jitter_px: [f64; 2], scale: u32, first: usize) -> Result {
        self.scene.set_camera(shot.camera(self.size_px[1], jitter_px));
        let size_px = self.size_px.map(|edge| edge * scale);
        let depths = self.lighting.still(&mut self.scene, size_px, BufferKind::Depth)?;
        // Far forest has no GUIDs, so an object is whatever hides the ground or the sky.
        let bare = self.lighting.still(&mut BareGround(&mut self.scene), size_px, BufferKind::Depth)?;
        let samples = depths.depths().unwrap_or_default().iter().zip(bare.depths().unwrap_or_default());
        let per_pixel = sampled.per_pixel();
        for ((pixel, part), (&depth_m, &bare_m)) in self.subpixels(scale).zip(samples) {
            let depth_m = if f64::from(depth_m) < shot.reach_m() { depth_m } else { f32::INFINITY };
            sampled.samples[pixel * per_pixel + first + part] =
                Sample { depth_m, is_object: depth_m < bare_m, is_against_sky: bare_m.is_infinite() };
        }
        Ok(())
    }

    /// With its colours, from `frames` frames at `scale` times the size, and room for as many samples.
    fn colors(&mut self, shot: &Shot, scale: u32, frames: u32) -> Result<Sampled> {
        self.scene.set_camera(shot.camera(self.size_px[1], [0.0; 2]));
        self.lighting.settings.samples = Some(frames);
        let light =
            self.lighting.still(&mut self.scene, self.size_px.map(|edge| edge * scale), BufferKind::Luminance)?;
        let mut colors = vec![Vec3::ZERO; (self.size_px[0] * self.size_px[1]) as usize];
        for ((pixel, _), &luminance) in self.subpixels(scale).zip(light.luminances().unwrap_or_default()) {
            colors[pixel] += Vec3::from(luminance) / (scale * scale) as f32;
        }
        let samples = vec![Sample::default(); colors.len() * (scale * scale * frames) as usize];
        Ok(Sampled { width: self.size_px[0] as usize, samples, colors })
    }

    /// What users see. A larger picture would choose other LODs, so its samples come from turning the camera a little.
    pub fn picture(&mut self, shot: &Shot) -> Result<Sampled> {
        self.lighting.settings.lod = true;
        let mut sampled = self.colors(shot, 1, JITTER_PX.len() as u32)?;
        for (index, jitter_px) in JITTER_PX.into_iter().enumerate() {
            self.sample(&mut sampled, shot, jitter_px, 1, index)?;
        }
        Ok(sampled)
    }

    /// The ground truth.
    pub fn reference(&mut self, shot: &Shot) -> Result<Sampled> {
        self.lighting.settings.lod = false;
        let mut sampled = self.colors(shot, SUPERSAMPLING, 1)?;
        self.sample(&mut sampled, shot, [0.0; 2], SUPERSAMPLING, 0)?;
        if self.scene.world().stats().shed > 0 {
            return Err("the reference does not fit in the memory budget".into());
        }
        Ok(sampled)
    }

    /// The most pixels whose albedo jumps from one frame to the next, as the camera retreats to twice its distance.
    ///
    /// Only the camera that chooses LODs moves. The one that draws stays, so every change is a change of LOD.
    pub fn largest_jump_px(&mut self, shot: &Shot) -> Result<usize> {
        self.lighting.settings.lod = true;
        self.scene.set_camera(shot.camera(self.size_px[1], [0.0; 2]));
        let mut frames = Vec::new();
        for factor in std::iter::successors(Some(1.0), |factor| Some(factor * RETREAT)).take_while(|&it| it < 2.0) {
            let mut camera = shot.camera(self.size_px[1], [0.0; 2]);
            let retreat_m = shot.distance_m * (factor - 1.0);
            camera.eye -= camera.forward * retreat_m;
            camera.far_m = camera.far_m.map(|far_m| far_m + retreat_m);
            self.lighting.settings.cull_camera = Some(camera);
            frames.push(self.lighting.still(&mut self.scene, self.size_px, BufferKind::Albedo)?);
        }
        self.lighting.settings.cull_camera = None;
        let jumped = |pair: &[timberline_lighting::Picture]| {
            let [before, after] = [0, 1].map(|index| pair[index].rgba8().unwrap_or_default().chunks(4));
            before.zip(after).filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > JUMP_LEVELS)).count()
        };
        Ok(frames.windows(2).map(jumped).max().unwrap_or(0))
    }
}
