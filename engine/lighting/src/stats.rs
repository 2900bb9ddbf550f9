//! What the last frame cost.

use timberline_gpu::PassTime;
use timberline_scene::ResourceUsage;

/// Why something that the scene offered or listed was left out. A world sheds detail until that ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Shortage {
    /// An offer does not fit in the memory limit.
    #[error("the memory budget is full")]
    Budget,
    /// The device refused an allocation.
    #[error("the graphics device is out of memory")]
    DeviceMemory,
    /// The instance buffers hold all the records that shaders can address: 16 million.
    #[error("the renderer holds as many instances as it can address")]
    InstanceRecords,
    /// One pass lists more than a storage buffer takes: 33 million words, or 16 million objects culled on the GPU.
    #[error("one view has more objects than a draw list can hold")]
    ListSize,
}

/// What the last frame or still cost, over all its views. A still's counts are those of one sample, and its times those of all.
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
    /// The triangles drawn in the camera's view.
    pub triangles: u64,
    /// The draw calls in the camera's view. A multi-draw is one.
    pub draw_calls: u64,
    /// The triangles in all shadow views.
    pub shadow_triangles: u64,
    /// The draw calls in all shadow views.
    pub shadow_draw_calls: u64,
    /// The sun's cascades that were kept from the frame before.
    pub reused_cascades: u32,
    /// The lights' shadow views that were due, and were kept since nothing in them had changed.
    pub reused_light_views: u32,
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
    /// Set while `usage.starved` is.
    pub shortage: Option<Shortage>,
    /// The device memory beside `usage.reserved_bytes`: render targets, and the device's part of `usage.list_bytes`.
    pub working_bytes: u64,
}

impl Stats {
    /// The device's time in all passes.
    pub fn gpu_ms(&self) -> f64 {
        self.passes.iter().map(|pass| pass.gpu_ms).sum()
    }
}
