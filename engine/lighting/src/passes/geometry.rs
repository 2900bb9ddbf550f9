//! The passes that draw the scene's lists: shadow maps, the G-buffer, and blended surfaces.

use timberline_gpu::{Attachment, Image, ImageDesc, Load};
use timberline_scene::{BatchFilter, DrawList, ISceneParser, SceneParseSettings};

use crate::lists::{ListDrawer, ListPass};
use crate::store::Store;
use crate::targets::DEPTH_FORMAT;
use crate::{PassKind, Recorder, Result, Stats};

#[derive(Default)]
pub(crate) struct Geometry {
    pub drawer: ListDrawer,
    /// These two are kept, since every sample of a still draws them.
    opaque: DrawList,
    blended: DrawList,
    shadow: DrawList,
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
    /// Has the scene fill the camera's lists.
    pub fn execute(&mut self, scene: &mut dyn ISceneParser, stats: &mut Stats) {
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
        stats.visible = self.opaque.visible() + self.blended.visible();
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

    pub fn shadows(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        scene: &mut dyn ISceneParser,
        store: &Store,
        stats: &mut Stats,
    ) -> Result<()> {
        let (plan, [sun, lights]) = (frame.plan, Self::shadow_maps(frame)?);
        for (index, view) in plan.views.iter().enumerate().skip(1) {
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
            let view = frame.stream.push(&[plan.shadow_uniform(index)])?;
            let depth = Attachment::new(map, Load::Clear).at(layer as u32, 0);
            let pass = ListPass { name, kind, view: &view, colors: &[], depth };
            let drawn = self.drawer.draw(frame, store, &self.shadow, &pass)?;
            stats.shadow_triangles += drawn.triangles;
            stats.shadow_draw_calls += drawn.calls;
        }
        Ok(())
    }

    pub fn gbuffer(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        kind: PassKind,
        store: &Store,
        stats: &mut Stats,
    ) -> Result<[Image; 2]> {
        let (targets, depths, view) = (gbuffer_targets(frame, kind)?, frame.depths()?, frame.view.clone());
        let colors = &targets.each_ref().map(|image| Attachment::new(image, Load::Clear))[..kind.colors().len()];
        let pass =
            ListPass { name: "gbuffer", kind, view: &view, colors, depth: Attachment::new(&depths, Load::Clear) };
        let drawn = self.drawer.draw(frame, store, &self.opaque, &pass)?;
        (stats.triangles, stats.draw_calls) = (drawn.triangles, drawn.calls);
        Ok(targets)
    }

    pub fn blend(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        picture: &Image,
        store: &Store,
        stats: &mut Stats,
    ) -> Result<()> {
        if self.has_blended() {
            let (depths, view) = (frame.depths()?, frame.view.clone());
            let (colors, depth) = (&[Attachment::new(picture, Load::Keep)], Attachment::new(&depths, Load::Keep));
            let pass = ListPass { name: "blended", kind: PassKind::Blended, view: &view, colors, depth };
            let drawn = self.drawer.draw(frame, store, &self.blended, &pass)?;
            stats.triangles += drawn.triangles;
            stats.draw_calls += drawn.calls;
        }
        Ok(())
    }
}
