//! What a view's shadow maps were last drawn from, so that those that would come out the same are kept.

use glam::DVec3;
use rustc_hash::FxHashMap;
use timberline_scene::Camera;

use crate::light_shadows::Face;
use crate::plan::Plan;
use crate::uniforms::MAX_CASCADES;

/// A light's map is drawn again once the eye has gone this share of the way to the light, since LODs follow the eye.
const EYE_SLACK: f64 = 0.1;

/// What one tile of the lights' atlas holds.
struct DrawnFace {
    camera: Camera,
    version: u64,
    eye: DVec3,
    /// Whether some caster moves with the wind, and whether there was any.
    has_sway: bool,
    was_calm: bool,
}

#[derive(Default)]
pub(crate) struct ShadowCache {
    /// The scene's version of the casters that each cascade's map holds.
    cascades: [Option<u64>; MAX_CASCADES],
    /// By layer and corner.
    faces: FxHashMap<(u32, [u32; 2]), DrawnFace>,
    atlas_layers: u32,
}

impl ShadowCache {
    /// Forgets the lights' maps after a cut, and when the atlas is another image.
    pub fn begin(&mut self, plan: &Plan) {
        let layers = plan.lights.shadows.layers();
        if std::mem::replace(&mut self.atlas_layers, layers) != layers || plan.previous.is_none() {
            self.faces.clear();
        }
    }

    /// True if a cascade's map can be kept. If not, it is taken to be drawn with this version.
    pub fn keeps_cascade(&mut self, plan: &Plan, index: usize, version: Option<u64>) -> bool {
        let drawn_version = std::mem::replace(&mut self.cascades[index], version);
        plan.cascades[index].has_stayed && version.is_some() && version == drawn_version
    }

    pub fn keeps_face(&self, plan: &Plan, face: &Face, version: Option<u64>) -> bool {
        self.faces.get(&(face.layer, face.corner_px)).is_some_and(|drawn| {
            (drawn.camera, Some(drawn.version)) == (face.camera, version)
                && drawn.eye.distance(plan.camera.eye) <= EYE_SLACK * drawn.eye.distance(face.camera.eye)
                && (!drawn.has_sway || drawn.was_calm && plan.is_calm())
        })
    }

    /// Says what a face is being drawn from. `has_sway` is asked only if there is a version.
    pub fn note_face(&mut self, plan: &Plan, face: &Face, version: Option<u64>, has_sway: impl FnOnce() -> bool) {
        let tile = (face.layer, face.corner_px);
        self.faces.remove(&tile);
        self.faces.extend(version.map(|version| {
            let eye = plan.camera.eye;
            (tile, DrawnFace { camera: face.camera, version, eye, has_sway: has_sway(), was_calm: plan.is_calm() })
        }));
    }
}
