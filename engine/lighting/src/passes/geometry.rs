//! The passes that draw the scene's lists: shadow maps, the G-buffer, and blended surfaces.

use timberline_gpu::{Attachment, Image, ImageDesc, Load};
use timberline_scene::{Batch, BatchFilter, DrawList, ISceneParser, SceneParseSettings};

use super::cull::{Candidates, Cull, Phase};
use crate::lists::{ListDrawer, ListPass, Loaded};
use crate::plan::Purpose;
use crate::store::Store;
use crate::stream::Span;
use crate::targets::DEPTH_FORMAT;
use crate::technique::Drawn;
use crate::uniforms::MAX_CASCADES;
use crate::{PassKind, Pipelines, Recorder, Result, Stats};

pub(crate) struct Geometry {
    pub drawer: ListDrawer,
    pub cull: Cull,
    /// These two are kept, since every sample of a still draws them.
    opaque: DrawList,
    blended: DrawList,
    shadow: DrawList,
    /// What the scene called the casters that each cascade holds.
    shadow_versions: [Option<u64>; MAX_CASCADES],
    /// Whether the depth pyramid is that of the sample before.
    has_pyramid: bool,
    /// In the camera's view and in shadow views, as far as the host knows.
    drawn: [Drawn; 2],
    reused_cascades: u32,
}

/// The words and commands to draw a list with.
fn arrays<'a>(loaded: &'a Loaded, candidates: &'a Option<Candidates>) -> [&'a Span; 2] {
    candidates.as_ref().map_or([&loaded.words, &loaded.draws], |it| [&it.words, &it.draws])
}

/// The G-buffer's colour targets for a kind of pass. If it has only one, that stands for the second too.
pub(crate) fn gbuffer_targets(frame: &mut Recorder<'_, '_>, kind: PassKind) -> Result<[Image; 2]> {
    let second = match kind.colors() {
        &[_, format] => frame.target(kind.define(), format)?,
        _ => frame.surfaces()?,
    };
    Ok([frame.surfaces()?, second])
}

impl Geometry {
    pub fn new(pipelines: &Pipelines) -> Result<Self> {
        let (drawer, opaque, blended, shadow, shadow_versions, has_pyramid, drawn, reused_cascades) =
            Default::default();
        let cull = Cull::new(pipelines)?;
        Ok(Self { drawer, cull, opaque, blended, shadow, shadow_versions, has_pyramid, drawn, reused_cascades })
    }

    /// Adds what the device has counted to what the host has.
    pub fn count(&self, stats: &mut Stats) {
        let ([camera, shadows], tallied) = (self.drawn, &self.cull.tallied);
        let triangles = |at: usize| u64::from(tallied.triangles[at + 1]) << 32 | u64::from(tallied.triangles[at]);
        stats.visible = self.opaque.visible() + self.blended.visible() + u64::from(tallied.visible);
        (stats.occluded, stats.reused_cascades) = (tallied.hidden.into(), self.reused_cascades);
        (stats.triangles, stats.draw_calls) = (camera.triangles + triangles(0), camera.calls);
        (stats.shadow_triangles, stats.shadow_draw_calls) = (shadows.triangles + triangles(2), shadows.calls);
    }

    pub fn has_drawn(&self) -> bool {
        self.drawn[0].calls > 0
    }

    /// Has the scene fill the camera's lists.
    pub fn execute(&mut self, scene: &mut dyn ISceneParser, purpose: Purpose) {
        for (list, filter) in [(&mut self.opaque, BatchFilter::Opaque), (&mut self.blended, BatchFilter::Blended)] {
            let settings = SceneParseSettings::new(filter, 0);
            list.clear();
            if scene.has_content(&settings) {
                scene.execute_scene(&settings, list);
            }
        }
        self.blended.batches_mut().sort_unstable_by(|a, b| {
            let order =
                |batch: &timberline_scene::Batch| (batch.words.start, batch.mesh.map(|(_, part)| part.first_index));
            b.distance_m.total_cmp(&a.distance_m).then(order(a).cmp(&order(b)))
        });
        if purpose != Purpose::Moving {
            self.opaque.sort_buckets();
        }
    }

    pub fn has_blended(&self) -> bool {
        !self.blended.batches().is_empty()
    }

    /// The arrays of the sun's and the lights' shadow maps. One that is not needed is a single texel.
    pub fn shadow_maps(frame: &mut Recorder<'_, '_>) -> Result<[Image; 2]> {
        let (plan, preset) = (frame.plan, &frame.plan.preset);
        let light_layers = if plan.lights.views.is_empty() { 0 } else { preset.light_views };
        let mut array = |name, size_px, layers: usize| {
            let mut desc = ImageDesc::target(DEPTH_FORMAT, [if layers == 0 { 1 } else { size_px }; 2]);
            desc.layers = Some(layers.max(1) as u32);
            frame.targets.get(name, usize::from(layers == 0), desc)
        };
        Ok([
            array("sun shadows", preset.shadow_size_px, plan.cascades.len())?,
            array("light shadows", preset.light_shadow_size_px, light_layers)?,
        ])
    }

    pub fn shadows(&mut self, frame: &mut Recorder<'_, '_>, scene: &mut dyn ISceneParser, store: &Store) -> Result<()> {
        let (plan, [sun, lights]) = (frame.plan, Self::shadow_maps(frame)?);
        (self.drawn[1], self.reused_cascades) = Default::default();
        for (index, view) in plan.views.iter().enumerate().skip(1) {
            if let Some(cascade) = plan.cascades.get(index - 1) {
                let version = cascade.may_stay().then(|| scene.shadow_version(view)).flatten();
                let drawn_version = std::mem::replace(&mut self.shadow_versions[index - 1], version);
                if cascade.has_stayed && version.is_some() && version == drawn_version {
                    self.reused_cascades += 1;
                    continue;
                }
            }
            let mut settings = SceneParseSettings::new(BatchFilter::Shadow, index);
            settings.content = view.content;
            self.shadow.clear();
            if scene.has_content(&settings) {
                scene.execute_shadow_scene(&settings, &mut self.shadow);
            }
            let (name, kind, map, layer) = match (index - 1).checked_sub(plan.cascades.len()) {
                None => ("sun shadows", PassKind::Shadow, &sun, index - 1),
                Some(layer) => ("light shadows", PassKind::LightShadow, &lights, layer),
            };
            let uniform = frame.stream.push(&[plan.shadow_uniform(index)])?;
            let loaded = self.drawer.load(frame, store, &self.shadow, false)?;
            let candidates = self.cull.prepare(frame, store, &self.shadow, &loaded)?;
            if let Some(candidates) = &candidates {
                self.cull.record(frame, store, (&loaded, candidates), (view, &uniform), Phase::All)?;
            }
            let (depth, arrays) = (Attachment::new(map, Load::Clear).at(layer as u32, 0), arrays(&loaded, &candidates));
            let pass =
                ListPass { name, kind, view: &uniform, colors: &[], depth, arrays, only_culled: false, tint: None };
            self.drawn[1] += self.drawer.draw(frame, store, (&self.shadow, &loaded), &pass)?;
        }
        Ok(())
    }

    /// With occlusion it is drawn in two phases. The first has the ground and what is likely to be seen, and the second
    /// whatever else those do not hide.
    pub fn gbuffer(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        kind: PassKind,
        store: &Store,
        sample: u32,
    ) -> Result<[Image; 2]> {
        let (targets, depths, view, plan) =
            (gbuffer_targets(frame, kind)?, frame.depths()?, frame.view.clone(), frame.plan);
        let loaded = self.drawer.load(frame, store, &self.opaque, plan.occludes())?;
        let candidates = self.cull.prepare(frame, store, &self.opaque, &loaded)?;
        let occludes = loaded.occludes && candidates.is_some();
        let has_history = std::mem::replace(&mut self.has_pyramid, occludes) && sample > 0;
        // A buffer of data is drawn anew in the second phase, so that even ties in depth end as without occlusion.
        let again = plan.purpose == Purpose::Data;
        let phases = [Phase::Early { has_history }, Phase::Late { again }];
        for &phase in if occludes { &phases[..] } else { &[Phase::All] } {
            if let Some(candidates) = &candidates {
                self.cull.record(frame, store, (&loaded, candidates), (&plan.views[0], &view), phase)?;
            }
            let only_culled = phase == Phase::Late { again: false };
            let load = if only_culled { Load::Keep } else { Load::Clear };
            let colors = &targets.each_ref().map(|image| Attachment::new(image, load))[..kind.colors().len()];
            let (depth, arrays) = (Attachment::new(&depths, load), arrays(&loaded, &candidates));
            let pass = ListPass { name: "gbuffer", kind, view: &view, colors, depth, arrays, only_culled, tint: None };
            if !only_culled {
                self.drawn[0] = Drawn::default();
            }
            self.drawn[0] += self.drawer.draw(frame, store, (&self.opaque, &loaded), &pass)?;
            if occludes && phase != (Phase::Late { again: true }) {
                self.cull.pyramid.record(frame)?;
            }
        }
        self.cull.end(frame);
        Ok(targets)
    }

    /// Draws all the opaque surfaces in view again, each batch in a colour.
    pub fn tint(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        depth: Attachment<'_>,
        store: &Store,
        tint: fn(&Batch) -> [f32; 4],
    ) -> Result<()> {
        let (view, colors) = (frame.view.clone(), &[Attachment::new(picture, Load::Keep)]);
        let loaded = self.drawer.load(frame, store, &self.opaque, false)?;
        let candidates = self.cull.prepare(frame, store, &self.opaque, &loaded)?;
        if let Some(candidates) = &candidates {
            self.cull.record(frame, store, (&loaded, candidates), (&frame.plan.views[0], &view), Phase::All)?;
        }
        let (kind, arrays, tint) = (PassKind::Tint, arrays(&loaded, &candidates), Some(tint));
        let pass = ListPass { name: "debug_view", kind, view: &view, colors, depth, arrays, only_culled: false, tint };
        self.drawer.draw(frame, store, (&self.opaque, &loaded), &pass).map(drop)
    }

    pub fn blend(&mut self, frame: &mut Recorder<'_, '_>, picture: &Image, store: &Store) -> Result<()> {
        if self.has_blended() {
            let (depths, view) = (frame.depths()?, frame.view.clone());
            let loaded = self.drawer.load(frame, store, &self.blended, false)?;
            let (colors, depth) = (&[Attachment::new(picture, Load::Keep)], Attachment::new(&depths, Load::Keep));
            let (kind, arrays) = (PassKind::Blended, arrays(&loaded, &None));
            let pass =
                ListPass { name: "blended", kind, view: &view, colors, depth, arrays, only_culled: false, tint: None };
            self.drawn[0] += self.drawer.draw(frame, store, (&self.blended, &loaded), &pass)?;
        }
        Ok(())
    }
}
