//! What the last frame cost.

use timberline_gpu::PassTime;
use timberline_scene::ResourceUsage;

/// What the last frame or still cost. A still's counts are those of one sample, and its times those of all.
///
/// What the device counts or times is that of the newest frame that it has finished.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// The device's name.
    pub device: String,
    /// The objects in the camera's view, hidden or not.
    pub visible: u64,
    /// Those of them that occlusion culling left out.
    pub occluded: u64,
    /// Drawn in the camera's view.
    pub triangles: u64,
    /// In the camera's view. A multi-draw is one.
    pub draw_calls: u64,
    /// In all shadow views.
    pub shadow_triangles: u64,
    /// In all shadow views.
    pub shadow_draw_calls: u64,
    /// The sun's cascades that were kept from the frame before.
    pub reused_cascades: u32,
    /// The point and spot lights that reach into the view.
    pub lights: u64,
    /// The time spent preparing the scene and recording, without waits for the device or the display.
    pub cpu_ms: f64,
    /// The device's time in each pass.
    pub passes: Vec<PassTime>,
    /// The scene's resources on the device.
    pub usage: ResourceUsage,
    /// The most that `usage.reserved_bytes` has ever been, also in the middle of a frame.
    pub peak_reserved_bytes: u64,
    /// What lies outside the budget: render targets, and the draw lists of the frames in flight.
    pub working_bytes: u64,
}

impl Stats {
    /// The device's time in all passes.
    pub fn gpu_ms(&self) -> f64 {
        self.passes.iter().map(|pass| pass.gpu_ms).sum()
    }
}
