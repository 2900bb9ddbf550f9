//! Stills: waiting for all that they show, drawing their samples, and reading them back.

use std::time::{Duration, Instant};

use glam::{DVec4, Vec2, Vec2Swizzles};
use half::f16;
use timberline_gpu::FRAMES_IN_FLIGHT;
use timberline_scene::{Camera, ISceneParser};

use crate::cascades::needs_depth_range;
use crate::frame::{Goal, Recorded};
use crate::plan::Purpose;
use crate::uniforms::Metering;
use crate::{BufferKind, LightingParser, PassKind, Picture, Pixels, Result, Target};

/// A scene that calls itself settled but keeps offering resources is drawn after this many rounds.
const MAX_SETTLED_ROUNDS: u32 = 16;

/// More rounds than the shadow maps of all casters take. Only lights that change in every round could use them up.
const MAX_SHADOW_ROUNDS: u32 = 128;

/// How long a scene may stay starved without shedding anything before it is drawn as it is.
const STARVED_TIMEOUT: Duration = Duration::from_secs(5);

/// Decodes the base colour from word 0 of `pack_surface`.
fn albedo(surface: &[u32; 4]) -> [u8; 3] {
    let [r, g, b, _] = surface[0].to_le_bytes().map(|root| (f32::from(root) / 255.0).powi(2));
    let encode = |x: f32| if x < 0.0031308 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    [r, g, b].map(|x| (encode(x) * 255.0).round() as u8)
}

/// Decodes the normal from word 1.
fn normal(surface: &[u32; 4]) -> [u8; 3] {
    let flat = Vec2::new(f32::from(surface[1] as i16), f32::from((surface[1] >> 16) as i16)) / 32767.0;
    let z = 1.0 - flat.abs().element_sum();
    let normal = if z >= 0.0 { flat } else { (1.0 - flat.yx().abs()).copysign(flat) }.extend(z).normalize();
    normal.to_array().map(|x| (x * 127.5 + 127.5).round() as u8)
}

impl LightingParser {
    /// One finished picture. It waits until all that the scene wants to show has arrived, or the budget is full.
    /// The same scene and settings give the same bytes, whatever was drawn before.
    pub fn still(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2], kind: BufferKind) -> Result<Picture> {
        // The budget counts the lists, and what is shed to fit it must not depend on earlier frames.
        self.frames.finish()?;
        self.renderer.passes.geometry.release();
        self.renderer.passes.shadows.release();
        *self.renderer.passes.light_cache.list() = Default::default();
        self.renderer.stream.release();
        self.renderer.store.report_lists(0, None);
        self.picture(scene, size_px, kind, true)
    }

    /// As [`still`](Self::still), of whatever has arrived by now.
    /// Neither disturbs the moving pictures' history or [`read_frame`](Self::read_frame).
    pub fn snapshot(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2], kind: BufferKind) -> Result<Picture> {
        self.picture(scene, size_px, kind, false)
    }

    fn picture(
        &mut self,
        scene: &mut dyn ISceneParser,
        size_px: [u32; 2],
        kind: BufferKind,
        waits: bool,
    ) -> Result<Picture> {
        self.gpu().check_image_size(size_px)?;
        self.still_view.camera = scene.camera();
        self.still_view.size_px = size_px;
        self.still_view.cut();
        self.still_view.state.plan.wants_exact_depth = kind == BufferKind::Depth;
        self.renderer.stats.cpu_ms = 0.0;
        let goal = match kind {
            BufferKind::Color => Goal::Picture,
            BufferKind::Luminance => Goal::Light,
            BufferKind::Id | BufferKind::Class => Goal::Surfaces { kind: PassKind::Pick, measures: false },
            BufferKind::Albedo | BufferKind::Normal | BufferKind::Depth => {
                Goal::Surfaces { kind: PassKind::Opaque, measures: false }
            }
        };
        let purpose = if matches!(goal, Goal::Surfaces { .. }) { Purpose::Data } else { Purpose::Still };
        if purpose == Purpose::Still
            && (self.settings.shadows || self.settings.indirect)
            && needs_depth_range(&self.still_view.camera)
        {
            self.measure_depths(scene, waits)?;
        }
        self.settle(scene, purpose, waits)?;
        for _ in 0..MAX_SHADOW_ROUNDS {
            if !self.still_view.state.plan.lights.shadows.has_backlog {
                break;
            }
            self.submit_sample(scene, 0, Goal::LightShadows)?;
            self.settle(scene, purpose, waits)?;
        }

        let last = self.still_view.state.plan.samples() - 1;
        for sample in 0..last {
            self.submit_sample(scene, sample, Goal::Light)?;
        }
        let Recorded { image, metering } = self.submit_sample(scene, last, goal)?;

        let mut encoder = self.frames.begin()?;
        let (gpu, targets) = (self.renderer.pipelines.gpu(), &mut self.still_view.state.targets);
        let image =
            if kind == BufferKind::Class { targets.image(gpu, Target::SURFACES, size_px, None)? } else { image };
        let companion = match &metering {
            Some(metering) => encoder.download_buffer(metering.whole())?,
            None => encoder.download_image(&targets.image(gpu, Target::DEPTHS, size_px, None)?)?,
        };
        let texels = encoder.download_image(&image)?;
        encoder.submit()?;
        self.finish()?;
        self.still_view.state.geometry = Default::default();
        self.still_view.state.picture = None;
        let camera = &self.still_view.camera;
        let pixels = texels.read(|texels| companion.read(|companion| decode(kind, texels, companion, camera, size_px)));
        Ok(Picture { size_px, pixels })
    }

    /// Each sample has its own submission, since drivers reset a device that stays busy with one for long.
    fn submit_sample(&mut self, scene: &mut dyn ISceneParser, sample: u32, goal: Goal<'_>) -> Result<Recorded> {
        let mut encoder = self.frames.begin()?;
        let start = Instant::now();
        let views = std::slice::from_mut(&mut self.still_view);
        let recorded = self.renderer.record(&mut encoder, scene, views, Some(sample), |_| goal)?;
        self.renderer.stats.cpu_ms += start.elapsed().as_secs_f64() * 1e3;
        encoder.submit()?;
        Ok(recorded)
    }

    /// Draws the depth buffer once, so that the cascades can be fitted to what it holds.
    fn measure_depths(&mut self, scene: &mut dyn ISceneParser, waits: bool) -> Result<()> {
        self.settle(scene, Purpose::Data, waits)?;
        self.submit_sample(scene, 0, Goal::Surfaces { kind: PassKind::Opaque, measures: true })?;
        self.frames.finish()?;
        let state = &mut self.still_view.state;
        let measured_m = (0..FRAMES_IN_FLIGHT).find_map(|slot| state.depth_readback.take(slot));
        state.plan.set_depth_range(measured_m.flatten());
        Ok(())
    }

    /// Prepares and uploads, without drawing, until the scene has all that it can get.
    fn settle(&mut self, scene: &mut dyn ISceneParser, purpose: Purpose, waits: bool) -> Result<()> {
        let mut settled_rounds = 0;
        let mut last_progress = Instant::now();
        loop {
            let start = Instant::now();
            let was_starved = self.renderer.store.is_blocked();
            self.renderer.prepare(scene, &self.settings, std::slice::from_mut(&mut self.still_view), purpose);
            self.renderer.stats.cpu_ms = start.elapsed().as_secs_f64() * 1e3;

            let plan = &self.still_view.state.plan;
            let store = &mut self.renderer.store;
            let mut progressed = false;
            loop {
                let mut encoder = self.frames.begin()?;
                progressed |= store.update(&mut encoder, &plan.preset, self.settings.upload_bytes_per_frame)?;
                encoder.submit()?;
                // Waiting makes what fits in the budget independent of the device's speed.
                self.frames.finish()?;
                if store.resources.is_idle() || store.is_blocked() {
                    break;
                }
            }

            // The scene must have been told that it is starved, so that it has had the chance to shed.
            let starved = store.is_blocked();
            let changed = progressed || starved != was_starved || !plan.lights.is_settled;
            settled_rounds = if scene.is_settled() { settled_rounds + 1 } else { 0 };
            if progressed {
                last_progress = Instant::now();
            }
            let gives_up = !waits || starved && last_progress.elapsed() > STARVED_TIMEOUT;
            if gives_up || settled_rounds > if changed { MAX_SETTLED_ROUNDS } else { 0 } {
                store.release_staging();
                // The statistics are to hold the times of the samples alone.
                self.frames.take_times(&mut self.renderer.stats.passes);
                return Ok(());
            }
            if !changed {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

/// Turns a depth buffer into metres along the view axis.
fn distances_m(depths: &[f32], camera: &Camera, [width, height]: [u32; 2]) -> Vec<f32> {
    let from_clip = camera.clip_from_eye_offset(f64::from(width) / f64::from(height)).inverse().transpose();
    let along_axis = from_clip * camera.forward.extend(0.0);
    let ndc = |pixel: u32, edge: u32| (f64::from(pixel) + 0.5) / f64::from(edge) * 2.0 - 1.0;
    let distance_m = |(index, &depth): (u32, &f32)| {
        let clip = DVec4::new(ndc(index % width, width), ndc(index / width, height), depth.into(), 1.0);
        if depth > 0.0 { (along_axis.dot(clip) / from_clip.w_axis.dot(clip).max(0.0)) as f32 } else { f32::INFINITY }
    };
    (0..).zip(depths).map(distance_m).collect()
}

/// `companion` is the depth buffer, or for light the metering.
fn decode(kind: BufferKind, texels: &[u8], companion: &[u8], camera: &Camera, size_px: [u32; 2]) -> Pixels {
    let depths: &[f32] = bytemuck::cast_slice(companion);
    let from_surfaces = |read: fn(&[u32; 4]) -> [u8; 3]| {
        let pixels = bytemuck::cast_slice(texels).iter().zip(depths);
        let colors = pixels.map(|(surface, &depth)| if depth > 0.0 { read(surface) } else { [0; 3] });
        Pixels::Rgba8(colors.flat_map(|[r, g, b]| [r, g, b, u8::MAX]).collect())
    };
    match kind {
        BufferKind::Color => Pixels::Rgba8(texels.to_vec()),
        BufferKind::Albedo => from_surfaces(albedo),
        BufferKind::Normal => from_surfaces(normal),
        BufferKind::Depth => Pixels::Depth(distances_m(depths, camera, size_px)),
        BufferKind::Id => Pixels::Id(bytemuck::pod_collect_to_vec(texels)),
        BufferKind::Class => {
            let pixels = bytemuck::cast_slice::<u8, [u32; 4]>(texels).iter().zip(depths);
            Pixels::Class(pixels.map(|(surface, &depth)| if depth > 0.0 { surface[3] as u16 } else { 0 }).collect())
        }
        BufferKind::Luminance => {
            let exposure = bytemuck::pod_read_unaligned::<Metering>(companion).exposure;
            let texels = bytemuck::cast_slice::<u8, [f16; 4]>(texels).iter();
            Pixels::Luminance(texels.map(|&[r, g, b, _]| [r, g, b].map(|x| x.to_f32() / exposure)).collect())
        }
    }
}
