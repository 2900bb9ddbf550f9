//! Stills: waiting for all that they show, and drawing their samples.

use std::time::{Duration, Instant};

use timberline_gpu::FRAMES_IN_FLIGHT;
use timberline_scene::ISceneParser;

use crate::cascades::needs_depth_range;
use crate::frame::{Goal, Recorded};
use crate::plan::Purpose;
use crate::readback::Readback;
use crate::{BufferKind, LightingParser, PassKind, Picture, Result};

/// A scene that calls itself settled but keeps offering resources is drawn after this many rounds.
const MAX_SETTLED_ROUNDS: u32 = 16;

/// More rounds than the shadow maps of all casters take. Only lights that change in every round could use them up.
const MAX_SHADOW_ROUNDS: u32 = 128;

/// How long a scene may stay starved without shedding anything before it is drawn as it is.
const STARVED_TIMEOUT: Duration = Duration::from_secs(5);

/// Sorts buffers into those that one drawing gives. A lit picture is the first of its group.
fn group(kinds: &[BufferKind], has_one_sample: bool) -> Vec<Vec<BufferKind>> {
    use BufferKind::{Albedo, Class, Color, Depth, Id, Luminance, Normal};
    let wanted = |all: &[BufferKind]| Vec::from_iter(all.iter().copied().filter(|kind| kinds.contains(kind)));
    let mut groups = vec![wanted(&[Color]), wanted(&[Luminance]), wanted(&[Id, Class, Albedo, Normal, Depth])];
    groups.retain(|group| !group.is_empty());
    // A lone sample lies at the pixel's centre.
    if let ([lit, .., data], true) = (&mut groups[..], has_one_sample)
        && *data == [Depth]
    {
        lit.push(Depth);
        groups.pop();
    }
    groups
}

impl LightingParser {
    /// One finished picture. It waits until all that the scene wants to show has arrived, or the budget is full.
    /// The same scene and settings give the same bytes, whatever was drawn before.
    pub fn still(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2], kind: BufferKind) -> Result<Picture> {
        Ok(self.stills(scene, size_px, &[kind])?.remove(0))
    }

    /// A [`still`](Self::still) of each kind, for less work: all buffers of data come from one pass, and with one sample depth
    /// comes with the colour. If ids or classes are among them, that pass leaves out techniques that cannot be picked.
    pub fn stills(
        &mut self,
        scene: &mut dyn ISceneParser,
        size_px: [u32; 2],
        kinds: &[BufferKind],
    ) -> Result<Vec<Picture>> {
        let has_one_sample = self.settings.preset(self.gpu().info()).samples == 1;
        let mut drawn = Vec::new();
        for together in group(kinds, has_one_sample) {
            self.release_lists()?;
            drawn.extend(together.iter().copied().zip(self.pictures(scene, size_px, &together, true)?));
        }
        let picture_of =
            |kind: &BufferKind| drawn.iter().find(|(own, _)| own == kind).map(|(_, picture)| picture.clone());
        Ok(kinds.iter().filter_map(picture_of).collect())
    }

    fn release_lists(&mut self) -> Result<()> {
        // The budget counts the lists, and what is shed to fit it must not depend on earlier frames.
        self.frames.finish()?;
        self.renderer.passes.geometry.release();
        self.renderer.passes.shadows.release();
        *self.renderer.passes.light_cache.list() = Default::default();
        self.renderer.stream.release();
        self.renderer.store.report_lists(0, None);
        Ok(())
    }

    /// As [`still`](Self::still), of whatever has arrived by now.
    /// Neither disturbs the moving pictures' history or [`read_frame`](Self::read_frame).
    pub fn snapshot(&mut self, scene: &mut dyn ISceneParser, size_px: [u32; 2], kind: BufferKind) -> Result<Picture> {
        Ok(self.pictures(scene, size_px, &[kind], false)?.remove(0))
    }

    /// `kinds` are one of the groups that [`group`] makes.
    fn pictures(
        &mut self,
        scene: &mut dyn ISceneParser,
        size_px: [u32; 2],
        kinds: &[BufferKind],
        waits: bool,
    ) -> Result<Vec<Picture>> {
        self.gpu().check_image_size(size_px)?;
        self.still_view.camera = scene.camera();
        self.still_view.size_px = size_px;
        self.still_view.cut();
        self.still_view.state.plan.wants_exact_depth = false;
        self.renderer.stats.cpu_ms = 0.0;
        let goal = match kinds[0] {
            BufferKind::Color => Goal::Picture,
            BufferKind::Luminance => Goal::Light,
            _ => {
                let picks = kinds.iter().any(|kind| matches!(kind, BufferKind::Id | BufferKind::Class));
                Goal::Surfaces { kind: if picks { PassKind::Pick } else { PassKind::Opaque }, measures: false }
            }
        };
        let purpose = if matches!(goal, Goal::Surfaces { .. }) { Purpose::Data } else { Purpose::Still };
        if purpose == Purpose::Still
            && (self.settings.shadows || self.settings.indirect)
            && needs_depth_range(&self.settings.uncropped(self.still_view.camera))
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
        self.still_view.state.plan.wants_exact_depth = kinds.contains(&BufferKind::Depth);
        let recorded = self.submit_sample(scene, last, goal)?;

        let mut encoder = self.frames.begin()?;
        let (gpu, targets) = (self.renderer.pipelines.gpu(), &mut self.still_view.state.targets);
        let mut target = |target| targets.image(gpu, target, size_px, None);
        let download = |&kind: &BufferKind| Readback::record(&mut encoder, kind, &recorded, &mut target);
        let readbacks = kinds.iter().map(download).collect::<Result<Vec<_>>>()?;
        encoder.submit()?;
        self.finish()?;
        self.still_view.state.geometry = Default::default();
        self.still_view.state.picture = None;
        let decode =
            |readback: Readback| Picture { size_px, pixels: readback.decode(&self.still_view.camera, size_px) };
        Ok(readbacks.into_iter().map(decode).collect())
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
