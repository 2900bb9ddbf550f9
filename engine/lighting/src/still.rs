//! Stills: waiting for all that they show, drawing their samples, and reading them back.

use std::time::{Duration, Instant};

use glam::{Vec2, Vec2Swizzles};
use half::f16;
use timberline_gpu::ImageDesc;
use timberline_scene::ISceneParser;

use crate::frame::Goal;
use crate::plan::Purpose;
use crate::targets::DEPTH_FORMAT;
use crate::uniforms::Metering;
use crate::{BufferKind, LightingParser, PassKind, Picture, Pixels, Result};

/// A scene that calls itself settled and still offers something in each of this many rounds, always will.
const MAX_SETTLED_ROUNDS: u32 = 16;

/// A scene that waits for what its budget has no room for is given this long to shed something.
const STARVED_PATIENCE: Duration = Duration::from_secs(5);

/// Reads `pack_surface`'s first word.
fn albedo(surface: &[u32; 4]) -> [u8; 3] {
    let [r, g, b, _] = surface[0].to_le_bytes().map(|root| (f32::from(root) / 255.0).powi(2));
    let encode = |x: f32| if x < 0.0031308 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    [r, g, b].map(|x| (encode(x) * 255.0).round() as u8)
}

/// Reads its second.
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
        self.picture(scene, size_px, kind, true)
    }

    /// As [`still`](Self::still), of whatever has arrived by now. Between moving pictures, an id buffer from here tells
    /// what is under the pointer.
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
        let output = self.own_output(size_px)?;
        let goal = match kind {
            BufferKind::Color => Goal::Output(&output),
            BufferKind::Luminance => Goal::Light,
            BufferKind::Id => Goal::Surfaces(PassKind::Pick),
            BufferKind::Albedo | BufferKind::Normal | BufferKind::Depth => Goal::Surfaces(PassKind::Opaque),
        };
        let purpose = if matches!(goal, Goal::Surfaces(_)) { Purpose::Data } else { Purpose::Still };
        self.settle(scene, size_px, purpose, waits)?;

        // A submission for each sample, since drivers reset a device that stays busy with one for long.
        let (samples, mut image) = (self.renderer.plan.samples(), output.clone());
        for sample in 0..samples {
            let mut encoder = self.frames.begin()?;
            let start = Instant::now();
            image = self.renderer.record(
                &mut encoder,
                scene,
                sample,
                if sample + 1 == samples { goal } else { Goal::Light },
            )?;
            self.renderer.stats.cpu_ms += start.elapsed().as_secs_f64() * 1e3;
            encoder.submit()?;
        }

        let mut encoder = self.frames.begin()?;
        let depths = self.renderer.targets.get("depths", 0, ImageDesc::target(DEPTH_FORMAT, size_px))?;
        let (texel_bytes, companion) = match kind {
            BufferKind::Luminance => (8, encoder.download_buffer(self.renderer.passes.exposure.metering.whole())?),
            BufferKind::Color => (4, encoder.download_buffer(self.renderer.passes.exposure.metering.whole())?),
            BufferKind::Id => (8, encoder.download_image(&depths, 4)?),
            _ => (16, encoder.download_image(&depths, 4)?),
        };
        let texels = encoder.download_image(&image, texel_bytes)?;
        encoder.submit()?;
        self.finish()?;
        let near_m = self.renderer.plan.camera.near_m as f32;
        let pixels = texels.read(|texels| companion.read(|companion| decode(kind, texels, companion, near_m)));
        Ok(Picture { size_px, pixels })
    }

    /// Prepares and uploads, without drawing, until the scene has all that it can get.
    fn settle(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2], purpose: Purpose, waits: bool) -> Result<()> {
        let (mut settled_rounds, mut last_progress) = (0, Instant::now());
        loop {
            let start = Instant::now();
            let was_starved = self.renderer.store.resources.usage().starved;
            self.renderer.prepare(scene, &self.settings, size_px, purpose);
            self.renderer.stats.cpu_ms = start.elapsed().as_secs_f64() * 1e3;

            let (store, mut progressed) = (&mut self.renderer.store, false);
            loop {
                let mut encoder = self.frames.begin()?;
                progressed |=
                    store.update(&mut encoder, &self.renderer.plan.preset, self.settings.upload_bytes_per_frame)?;
                encoder.submit()?;
                // Waiting makes what fits in the budget independent of the device's speed.
                self.frames.finish()?;
                if store.resources.is_idle() || store.resources.usage().starved {
                    break;
                }
            }

            // The scene must have been told that it is starved, so that it has had the chance to shed.
            let starved = store.resources.usage().starved;
            let changed = progressed || starved != was_starved || !self.renderer.plan.lights.is_settled();
            settled_rounds = if scene.is_settled() { settled_rounds + 1 } else { 0 };
            if progressed {
                last_progress = Instant::now();
            }
            let gives_up = !waits || starved && last_progress.elapsed() > STARVED_PATIENCE;
            if gives_up || settled_rounds > if changed { MAX_SETTLED_ROUNDS } else { 0 } {
                store.release_staging();
                return self.finish();
            }
            if !changed {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

/// `companion` is the depth buffer, or for light the metering.
fn decode(kind: BufferKind, texels: &[u8], companion: &[u8], near_m: f32) -> Pixels {
    let depths = bytemuck::cast_slice::<u8, f32>(companion).iter();
    let from_surfaces = |read: fn(&[u32; 4]) -> [u8; 3]| {
        let pixels = bytemuck::cast_slice(texels).iter().zip(depths.clone());
        let colors = pixels.map(|(surface, &depth)| if depth > 0.0 { read(surface) } else { [0; 3] });
        Pixels::Rgba8(colors.flat_map(|[r, g, b]| [r, g, b, u8::MAX]).collect())
    };
    match kind {
        BufferKind::Color => Pixels::Rgba8(texels.to_vec()),
        BufferKind::Albedo => from_surfaces(albedo),
        BufferKind::Normal => from_surfaces(normal),
        BufferKind::Depth => Pixels::Depth(depths.map(|depth| near_m / depth).collect()),
        BufferKind::Id => Pixels::Id(bytemuck::pod_collect_to_vec(texels)),
        BufferKind::Luminance => {
            let exposure = bytemuck::pod_read_unaligned::<Metering>(companion).exposure;
            let texels = bytemuck::cast_slice::<u8, [f16; 4]>(texels).iter();
            Pixels::Luminance(texels.map(|&[r, g, b, _]| [r, g, b].map(|x| x.to_f32() / exposure)).collect())
        }
    }
}
