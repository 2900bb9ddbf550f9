//! The passes that draw the camera's lists: the G-buffer, picking, and blended surfaces.

use timberline_gpu::{Attachment, Encoder, Image, ImageDesc, Load};
use timberline_scene::{Batch, BatchFilter, DrawList, ISceneParser, SceneParseSettings};

use super::cull::{Candidates, Cull, Phase};
use super::pass::{Configuration, Pass};
use crate::batching::{Batching, Order};
use crate::demand::Demand;
use crate::lists::{ListDrawer, ListPass, ListSource, Loaded, MaterialFilter};
use crate::plan::{Plan, Purpose};
use crate::scratch::ReusedList;
use crate::store::Store;
use crate::stream::Span;
use crate::technique::Drawn;
use crate::{PassKind, Pipelines, Recorder, Result, Shortage, Stats, Target};

/// What one view keeps of its geometry passes.
#[derive(Default)]
pub(crate) struct ViewGeometry {
    /// Every sample of a still draws these two lists.
    opaque: ReusedList,
    blended: ReusedList,
    /// Whether the depth pyramid is that of the sample before.
    has_pyramid: bool,
    /// Whether the opaque list has batches whose material blends.
    has_misfiled: bool,
    /// Whether the G-buffer pass made any draw call.
    pub has_drawn: bool,
}

impl ViewGeometry {
    /// Has the scene fill the camera's lists.
    pub fn execute(&mut self, scene: &mut dyn ISceneParser, plan: &Plan) {
        for (list, filter) in [(&mut self.opaque, BatchFilter::Opaque), (&mut self.blended, BatchFilter::Blended)] {
            let settings = SceneParseSettings::new(filter, plan.first_view);
            list.trim();
            if scene.has_content(&settings) {
                scene.execute_scene(&settings, &mut list.list);
            }
        }
        self.blended.list.batches_mut().sort_unstable_by(|a, b| {
            let order = |batch: &Batch| (batch.words.start, batch.mesh.map(|(_, part)| part.first_index));
            b.distance_m.total_cmp(&a.distance_m).then(order(a).cmp(&order(b)))
        });
        if plan.purpose != Purpose::Moving {
            self.opaque.list.sort_buckets();
        }
    }

    pub fn opaque(&self) -> &DrawList {
        &self.opaque.list
    }

    pub fn has_blended(&self) -> bool {
        self.has_misfiled || !self.blended.list.batches().is_empty()
    }

    /// The lists that hold blended batches, each with how to draw it: the opaque list if any are misfiled there, and then the
    /// blended list.
    fn blended_lists(
        &self,
        (misfiled_order, misfiled_materials): (Order, MaterialFilter),
        materials: MaterialFilter,
    ) -> impl Iterator<Item = (&DrawList, Order, MaterialFilter)> {
        let misfiled = self.has_misfiled.then_some((&self.opaque.list, misfiled_order, misfiled_materials));
        let blended =
            (!self.blended.list.batches().is_empty()).then_some((&self.blended.list, Order::AsListed, materials));
        misfiled.into_iter().chain(blended)
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.opaque.capacity_bytes() + self.blended.capacity_bytes()
    }
}

pub(crate) struct Geometry {
    pub drawer: ListDrawer,
    pub cull: Cull,
    drawer_demand: Demand,
    /// What the host knows of the cameras' draws.
    visible: u64,
    drawn: Drawn,
}

/// The words and commands to draw a list with.
pub(super) fn arrays<'a>(loaded: &'a Loaded<'_>, candidates: &'a Option<Candidates>) -> [&'a Span; 2] {
    candidates.as_ref().map_or([&loaded.words, &loaded.draws], |it| [&it.words, &it.draws])
}

/// The G-buffer's colour targets for a kind of pass. If it has only one, that stands for the second too.
pub(crate) fn gbuffer_targets(frame: &mut Recorder<'_, '_>, kind: PassKind) -> Result<[Image; 2]> {
    let second = match kind {
        PassKind::Motion => Target::MOTIONS,
        PassKind::Pick => Target::GUIDS,
        _ => Target::SURFACES,
    };
    Ok([frame.surfaces()?, frame.target(second)?])
}

impl Pass for Geometry {
    fn new(pipelines: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            drawer: ListDrawer::default(),
            cull: Cull::new(pipelines)?,
            drawer_demand: Demand::default(),
            visible: 0,
            drawn: Drawn::default(),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        let preset = &configuration.preset;
        for (_, technique) in &mut self.drawer.techniques {
            let passes = [configuration.gbuffer_kind(), PassKind::Shadow, PassKind::LightShadow]
                .into_iter()
                .filter(|pass| preset.shadows || !pass.is_shadow())
                .chain([PassKind::Blended, PassKind::Cover])
                .chain(preset.indirect.then_some(PassKind::Voxel))
                .chain([PassKind::Pick, PassKind::Tint].into_iter().filter(|_| configuration.inspects));
            for pass in passes {
                if technique.draws_in(pass) {
                    technique.build(pipelines, pass)?;
                }
            }
        }
        self.cull.build(pipelines, preset.takes_ranges, preset.occlusion_culling.unwrap_or(true))
    }
}

impl Geometry {
    /// Starts a submission. The later samples of a still are not fresh: they reuse the lists and shadows of the first.
    pub fn begin(&mut self, encoder: &mut Encoder<'_>, is_fresh: bool) {
        self.cull.begin(encoder, is_fresh);
        self.visible = 0;
        self.drawn = Drawn::default();
        if is_fresh {
            self.drawer.has_truncated = false;
            self.cull.scratch().into_iter().for_each(|scratch| scratch.trim());
            if self.drawer_demand.is_oversized(self.drawer.capacity_bytes()) {
                self.drawer.release();
            }
        }
    }

    /// Frees the memory that lists pass through.
    pub fn release(&mut self) {
        self.drawer.release();
        self.cull.scratch().into_iter().for_each(|scratch| *scratch = Default::default());
    }

    pub fn capacity_bytes(&mut self) -> u64 {
        let scratch_bytes: u64 = self.cull.scratch().iter().map(|scratch| scratch.capacity_bytes()).sum();
        scratch_bytes + self.drawer.capacity_bytes()
    }

    /// Why some of what the scene listed was left out, if any was.
    pub fn shortage(&self) -> Option<Shortage> {
        self.cull.shortage().or(self.drawer.has_truncated.then_some(Shortage::ListSize))
    }

    /// Adds what the device has counted to what the host has.
    pub fn count(&self, stats: &mut Stats) {
        let device = &self.cull.counted;
        let triangles = |at: usize| u64::from(device.triangles[at + 1]) << 32 | u64::from(device.triangles[at]);
        stats.visible = self.visible + u64::from(device.visible);
        stats.occluded = device.hidden.into();
        stats.triangles = self.drawn.triangles + triangles(0);
        stats.draw_calls = self.drawn.calls;
        stats.shadow_triangles = triangles(2);
    }

    pub(super) fn load<'a>(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        source: ListSource<'a>,
    ) -> Result<(Loaded<'a>, Option<Candidates>)> {
        let list = source.list;
        let pages = list.blocks().last().map_or(0, |block| block.addresses.end / DrawList::PAGE_RECORDS);
        self.drawer_demand.record((Batching::BATCH_BYTES * list.batches().len()) as u64 + 16 * u64::from(pages));
        let loaded = self.drawer.load(frame, store, source)?;
        let candidates = self.cull.prepare(frame, store, &loaded)?;
        Ok((loaded, candidates))
    }

    /// Culls one of the camera's lists in one phase, and draws it.
    fn draw_list(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        (list, order): (&DrawList, Order),
        phase: Phase,
        pass: &ListPass<'_>,
    ) -> Result<Drawn> {
        let (loaded, candidates) = self.load(frame, store, ListSource::new(list, pass.kind, order))?;
        if let Some(candidates) = &candidates {
            self.cull.record(frame, store, (&loaded, candidates), pass.view, phase)?;
        }
        self.drawer.draw(frame, store, &loaded, arrays(&loaded, &candidates), pass)
    }

    /// With occlusion the G-buffer is drawn in two phases. The first has the ground and what is likely to be seen, and
    /// the second whatever else those do not hide.
    pub fn gbuffer(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        state: &mut ViewGeometry,
        kind: PassKind,
        store: &Store,
        sample: u32,
    ) -> Result<[Image; 2]> {
        let plan = frame.plan;
        let targets = gbuffer_targets(frame, kind)?;
        let depths = frame.depths()?;
        let view = frame.view.clone();
        let source =
            ListSource { occludes: plan.occludes(), ..ListSource::new(&state.opaque.list, kind, Order::ByState) };
        let (loaded, candidates) = self.load(frame, store, source)?;
        let occludes = candidates.as_ref().is_some_and(|candidates| candidates.can_occlude);
        let has_history = std::mem::replace(&mut state.has_pyramid, occludes) && sample > 0;
        // A buffer of data is drawn anew in the second phase, so that even ties in depth end as without occlusion.
        let is_data = plan.purpose == Purpose::Data;
        let phases = [Phase::Early { has_history }, Phase::Late { again: is_data }];
        let mut drawn = Drawn::default();
        state.has_misfiled = false;
        for &phase in if occludes { &phases[..] } else { &[Phase::All] } {
            if let Some(candidates) = &candidates {
                self.cull.record(frame, store, (&loaded, candidates), &view, phase)?;
            }
            let only_culled = phase == Phase::Late { again: false };
            let load = if only_culled { Load::Keep } else { Load::Clear };
            let colors = &targets.each_ref().map(|image| Attachment::new(image, load))[..kind.colors().len()];
            let mut pass = ListPass::new("gbuffer", kind, &view, colors, Attachment::new(&depths, load));
            pass.only_culled = only_culled;
            pass.materials = if is_data { MaterialFilter::Covering } else { MaterialFilter::Opaque };
            if !only_culled {
                drawn = Drawn::default();
            }
            drawn += self.drawer.draw(frame, store, &loaded, arrays(&loaded, &candidates), &pass)?;
            state.has_misfiled |= self.drawer.has_filtered;
            if occludes && phase != (Phase::Late { again: true }) {
                self.cull.pyramid.record(frame)?;
            }
        }

        // Rays hit glass, so the buffers of data show it too.
        if is_data && !state.blended.list.batches().is_empty() {
            let colors = &targets.each_ref().map(|image| Attachment::new(image, Load::Keep))[..kind.colors().len()];
            let mut pass = ListPass::new("gbuffer", kind, &view, colors, Attachment::new(&depths, Load::Keep));
            pass.materials = MaterialFilter::StandardCovering;
            drawn += self.draw_list(frame, store, (&state.blended.list, Order::AsListed), Phase::All, &pass)?;
        }
        state.has_drawn = drawn.calls > 0;
        self.drawn += drawn;
        self.visible += state.opaque.list.visible() + state.blended.list.visible();
        Ok(targets)
    }

    /// Draws the GUIDs of a small part of the picture, from the lists that the frame has drawn.
    pub fn pick(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        state: &ViewGeometry,
        store: &Store,
        corner_px: [u32; 2],
        size_px: [u32; 2],
    ) -> Result<Image> {
        let heap = frame.pipelines.gpu().heap();
        let image = |target: Target| heap.image(ImageDesc::target(target.format(), size_px));
        let targets = [image(Target::SURFACES)?, image(Target::GUIDS)?];
        let depths = image(Target::DEPTHS)?;
        let view = frame.view.clone();
        let lists = [
            (&state.opaque.list, Order::ByState, MaterialFilter::Covering, Load::Clear),
            (&state.blended.list, Order::AsListed, MaterialFilter::StandardCovering, Load::Keep),
        ];
        for (list, order, materials, load) in lists {
            let colors = targets.each_ref().map(|image| Attachment::new(image, load));
            let mut pass = ListPass::new("pick", PassKind::Pick, &view, &colors, Attachment::new(&depths, load));
            pass.materials = materials;
            pass.window_px = Some(corner_px);
            self.draw_list(frame, store, (list, order), Phase::Repeat, &pass)?;
        }
        let [_, guids] = targets;
        Ok(guids)
    }

    /// Draws all the opaque surfaces in view again, each batch in a colour.
    pub fn tint(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        state: &ViewGeometry,
        picture: &Image,
        depth: Attachment<'_>,
        store: &Store,
        tint: fn(&Batch) -> [f32; 4],
    ) -> Result<()> {
        let view = frame.view.clone();
        let colors = &[Attachment::new(picture, Load::Keep)];
        let pass = ListPass { tint: Some(tint), ..ListPass::new("debug_view", PassKind::Tint, &view, colors, depth) };
        self.draw_list(frame, store, (&state.opaque.list, Order::ByState), Phase::Repeat, &pass).map(drop)
    }

    /// Draws the blended surfaces that buffers of data show, as if they were opaque.
    pub(super) fn draw_glass(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        state: &ViewGeometry,
        store: &Store,
        pass: &ListPass<'_>,
    ) -> Result<()> {
        let lists = state.blended_lists((Order::ByState, MaterialFilter::Covering), MaterialFilter::StandardCovering);
        for (list, order, materials) in lists {
            self.draw_list(frame, store, (list, order), Phase::Repeat, &ListPass { materials, ..*pass })?;
        }
        Ok(())
    }

    /// Draws the blended batches that a parser has put in the opaque list, and then the blended list.
    pub(super) fn draw_blended(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        state: &ViewGeometry,
        store: &Store,
        pass: &ListPass<'_>,
    ) -> Result<()> {
        let lists = state.blended_lists((Order::FarthestFirst, MaterialFilter::Blended), MaterialFilter::All);
        for (list, order, materials) in lists {
            let drawn = self.draw_list(frame, store, (list, order), Phase::Repeat, &ListPass { materials, ..*pass })?;
            if pass.kind == PassKind::Blended {
                self.drawn += drawn;
            }
        }
        Ok(())
    }
}
