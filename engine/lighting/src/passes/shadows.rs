//! The passes that draw the sun's and the lights' shadow maps.

use std::ops::Range;

use timberline_gpu::{Attachment, Encoder, Image, Load};
use timberline_scene::{Batch, BatchFilter, DrawList, ISceneParser, SceneParseSettings};

use super::cull::Phase;
use super::geometry::{Geometry, arrays};
use super::pass::{Configuration, Pass};
use crate::batching::{Order, Section};
use crate::light_shadows::Face;
use crate::lists::{ListPass, ListSource};
use crate::plan::{Plan, Purpose};
use crate::scratch::ReusedList;
use crate::shadow_cache::ShadowCache;
use crate::store::Store;
use crate::targets::DEPTH_FORMAT;
use crate::technique::Drawn;
use crate::uniforms::MAX_CULL_VIEWS;
use crate::{PassKind, Pipelines, Recorder, Result, Stats, Target};

/// A list takes no further view once its blocks have this many addresses, which bounds the cull's scratch space and
/// leaves the last view all the room that it would have alone.
const SHARED_ADDRESSES: u32 = 2 << 20;

#[derive(Default)]
struct Counts {
    drawn: Drawn,
    reused_cascades: u32,
    reused_light_views: u32,
}

pub(crate) struct Shadows {
    /// The shadow views fill it, one or a few at a time.
    casters: ReusedList,
    /// The views that `casters` holds.
    sections: Vec<Section>,
    /// For a parser to find out whether it casts anything.
    probe: ReusedList,
    /// For the sun and for lights: the shadow maps, and the single texel that is bound when there are none.
    shadow_targets: [[Target; 2]; 2],
    counts: Counts,
}

/// What shadow maps are drawn from and with.
pub(crate) struct ShadowSources<'a> {
    pub scene: &'a mut dyn ISceneParser,
    pub store: &'a Store,
    pub geometry: &'a mut Geometry,
    pub cache: &'a mut ShadowCache,
}

/// The face that one of a plan's views draws, if it is a light's.
fn face_of(plan: &Plan, view: usize) -> Option<&Face> {
    plan.lights.shadows.faces.get(view.checked_sub(1 + plan.cascades.len())?)
}

/// True if the GPU has something to cull in a list, and it is still small enough to share with another view.
fn is_worth_sharing(list: &DrawList) -> bool {
    !list.ranges().is_empty() && list.blocks().last().is_none_or(|block| block.addresses.end < SHARED_ADDRESSES)
}

impl Pass for Shadows {
    fn new(_: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        Ok(Self {
            casters: ReusedList::default(),
            sections: Vec::new(),
            probe: ReusedList::default(),
            shadow_targets: [(); 2].map(|()| [(); 2].map(|()| Target::new(DEPTH_FORMAT))),
            counts: Counts::default(),
        })
    }

    /// The techniques have the pipelines.
    fn build(&mut self, _: &Pipelines, _: &Configuration) -> Result<()> {
        Ok(())
    }
}

impl Shadows {
    /// Starts a submission that draws shadows.
    pub fn begin(&mut self) {
        self.counts = Counts::default();
        self.casters.trim();
        self.probe.trim();
    }

    /// Frees the memory that lists pass through.
    pub fn release(&mut self) {
        self.casters = ReusedList::default();
        self.probe = ReusedList::default();
    }

    pub fn capacity_bytes(&self) -> u64 {
        self.casters.capacity_bytes() + self.probe.capacity_bytes()
    }

    /// Adds what the host has counted to what [`Geometry::count`] has from the device.
    pub fn count(&self, stats: &mut Stats) {
        stats.reused_cascades = self.counts.reused_cascades;
        stats.reused_light_views = self.counts.reused_light_views;
        stats.shadow_triangles += self.counts.drawn.triangles;
        stats.shadow_draw_calls = self.counts.drawn.calls;
    }

    /// The view's arrays of the sun's and the lights' shadow maps. One that is not needed is a single texel.
    pub fn maps(&self, frame: &mut Recorder<'_, '_>) -> Result<[Image; 2]> {
        let plan = frame.plan;
        let mut array = |[maps, empty]: [Target; 2], edge_px, layers| match layers {
            0 => frame.array_target(empty, 1, 1),
            _ => frame.array_target(maps, edge_px, layers),
        };
        let [sun, lights] = self.shadow_targets;
        Ok([
            array(sun, plan.preset.shadow_size_px, plan.cascades.len() as u32)?,
            array(lights, plan.preset.light_shadow_size_px, plan.lights.shadows.layers())?,
        ])
    }

    /// Draws the lights' shadow maps that are due and, if `with_sun`, the cascades.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        mut sources: ShadowSources<'_>,
        with_sun: bool,
    ) -> Result<()> {
        let plan = frame.plan;
        let [sun, lights] = self.maps(frame)?;
        let first_light = 1 + plan.cascades.len();
        let faces = first_light..first_light + plan.lights.shadows.faces.len();
        sources.cache.begin(plan);
        if with_sun {
            self.record_views(frame, &mut sources, 1..first_light, PassKind::Shadow, &sun)?;
        }
        self.record_views(frame, &mut sources, faces, PassKind::LightShadow, &lights)
    }

    fn record_views(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        sources: &mut ShadowSources<'_>,
        views: Range<usize>,
        kind: PassKind,
        maps: &Image,
    ) -> Result<()> {
        self.casters.cleared();
        self.sections.clear();
        for view in views {
            self.list_unless_kept(frame.plan, sources, view);
            if self.sections.len() == MAX_CULL_VIEWS || !is_worth_sharing(&self.casters.list) {
                self.draw_sections(frame, sources, kind, maps)?;
            }
        }
        self.draw_sections(frame, sources, kind, maps)
    }

    /// Adds a section with a view's casters, unless its map already holds them.
    fn list_unless_kept(&mut self, plan: &Plan, sources: &mut ShadowSources<'_>, index: usize) {
        let view = &plan.views[index];
        let mut settings = SceneParseSettings::new(BatchFilter::Shadow, plan.first_view + index);
        settings.content = view.content;
        let face = face_of(plan, index);
        let may_stay =
            if face.is_some() { plan.purpose == Purpose::Moving } else { plan.cascades[index - 1].may_stay() };
        let version =
            may_stay.then(|| sources.scene.probe_shadow_version(view, &settings, self.probe.cleared())).flatten();
        match face {
            Some(face) if sources.cache.keeps_face(plan, face, version) => return self.counts.reused_light_views += 1,
            None if sources.cache.keeps_cascade(plan, index - 1, version) => return self.counts.reused_cascades += 1,
            _ => {}
        }

        let list = &mut self.casters.list;
        let first_batch = list.batches().len();
        if sources.scene.has_content(&settings) {
            sources.scene.execute_shadow_scene(&settings, list);
        }
        self.sections.push(Section { view: index, batch_end: list.batches().len(), range_end: list.ranges().len() });
        if let Some(face) = face {
            let sways = |batch: &Batch| {
                let material = sources.store.materials.get(batch.material).and_then(|it| it.standard.as_ref());
                material.is_some_and(|material| material.sway.is_some())
            };
            sources.cache.note_face(plan, face, version, || list.batches()[first_batch..].iter().any(sways));
        }
    }

    /// Culls all the listed views together, draws each, and empties the list.
    fn draw_sections(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        sources: &mut ShadowSources<'_>,
        kind: PassKind,
        maps: &Image,
    ) -> Result<()> {
        if self.sections.is_empty() {
            return Ok(());
        }
        let plan = frame.plan;
        let ShadowSources { store, geometry, .. } = sources;
        let source =
            ListSource { sections: &self.sections, ..ListSource::new(&self.casters.list, kind, Order::ByState) };
        let (loaded, candidates) = geometry.load(frame, store, source)?;
        if let Some(candidates) = &candidates {
            geometry.cull.record(frame, store, (&loaded, candidates), &frame.view.clone(), Phase::All)?;
        }
        let camera_uniform = plan.camera_uniform(0);
        for (section, &Section { view, .. }) in self.sections.iter().enumerate() {
            let uniform = frame.stream.push(&[plan.shadow_uniform(&camera_uniform, view)])?;
            let mut pass = match face_of(plan, view) {
                None => {
                    let depth = Attachment::new(maps, Load::Clear).at(view as u32 - 1, 0);
                    ListPass::new("sun shadows", kind, &uniform, &[], depth)
                }
                Some(face) => {
                    let is_tile = face.edge_px < plan.preset.light_shadow_size_px;
                    let depth = Attachment::new(maps, if is_tile { Load::Keep } else { Load::Clear }).at(face.layer, 0);
                    let tile = is_tile.then_some((face.corner_px, face.edge_px));
                    ListPass { tile, ..ListPass::new("light shadows", kind, &uniform, &[], depth) }
                }
            };
            pass.section = section;
            self.counts.drawn += geometry.drawer.draw(frame, store, &loaded, arrays(&loaded, &candidates), &pass)?;
        }
        self.casters.cleared();
        self.sections.clear();
        Ok(())
    }
}
