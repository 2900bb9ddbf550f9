//! Several parsers as one.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::{
    BatchFilter, Camera, DrawList, Frame, GlobalLighting, ISceneParser, Light, SceneParseSettings, ShadowProjections,
    ToneMapping, View,
};

/// Runs parsers in order. The first gives the camera, time, sun and tone mapping; all give lights and batches.
///
/// It only borrows them, so make one for each frame and keep the parsers under their own types.
pub struct Composite<'a, const N: usize> {
    parts: [&'a mut dyn ISceneParser; N],
}

impl<'a, const N: usize> Composite<'a, N> {
    /// Joins at least one parser.
    pub fn new(parts: [&'a mut dyn ISceneParser; N]) -> Self {
        const { assert!(N > 0, "a composite takes its camera from its first parser") };
        Self { parts }
    }
}

impl<const N: usize> ISceneParser for Composite<'_, N> {
    fn camera(&self) -> Camera {
        self.parts[0].camera()
    }

    fn time_s(&self) -> f64 {
        self.parts[0].time_s()
    }

    fn light_count(&self) -> usize {
        self.parts.iter().map(|part| part.light_count()).sum()
    }

    fn light(&self, mut index: usize) -> Light {
        for part in &self.parts {
            match index.checked_sub(part.light_count()) {
                Some(rest) => index = rest,
                None => return part.light(index),
            }
        }
        Light::default()
    }

    fn global_lighting(&self) -> GlobalLighting {
        self.parts[0].global_lighting()
    }

    fn shadow_projections(&self) -> ShadowProjections {
        self.parts[0].shadow_projections()
    }

    fn shadow_projections_for(&self, camera: &Camera) -> ShadowProjections {
        self.parts[0].shadow_projections_for(camera)
    }

    fn tone_mapping(&self) -> ToneMapping {
        self.parts[0].tone_mapping()
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.parts.iter_mut().for_each(|part| part.prepare_scene(frame));
    }

    fn is_settled(&self) -> bool {
        self.parts.iter().all(|part| part.is_settled())
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        self.parts.iter().any(|part| part.has_content(settings))
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        for part in self.parts.iter_mut().filter(|part| part.has_content(settings)) {
            part.execute_scene(settings, list);
        }
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        let casters = SceneParseSettings { content: view.content, ..SceneParseSettings::new(BatchFilter::Shadow, 0) };
        let version = |part: &&mut dyn ISceneParser| {
            part.shadow_version(view).or_else(|| (!part.has_content(&casters)).then_some(0))
        };
        self.parts.iter().try_fold(0, |all, part| Some(FxBuildHasher.hash_one((all, version(part)?))))
    }

    fn probe_shadow_version(
        &mut self,
        view: &View,
        settings: &SceneParseSettings,
        scratch: &mut DrawList,
    ) -> Option<u64> {
        self.parts.iter_mut().try_fold(0, |all, part| {
            Some(FxBuildHasher.hash_one((all, part.probe_shadow_version(view, settings, scratch)?)))
        })
    }

    fn execute_shadow_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        for part in self.parts.iter_mut().filter(|part| part.has_content(settings)) {
            part.execute_shadow_scene(settings, list);
        }
    }
}
