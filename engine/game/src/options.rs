//! How a game runs.

use timberline_app::WindowOptions;

use crate::Resolution;

/// How a game runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GameOptions {
    /// The length of a step: a sixtieth of a second by default.
    pub step_s: f64,
    /// Of a longer frame only this much passes, so that a slow machine slows the game and does not fall ever further behind.
    pub longest_frame_s: f64,
    /// The first [`Context::resolution`](crate::Context::resolution).
    pub resolution: Resolution,
    /// The window, or with none the size to take it for.
    pub window: WindowOptions,
}

impl Default for GameOptions {
    fn default() -> Self {
        Self {
            step_s: 1.0 / 60.0,
            longest_frame_s: 0.25,
            resolution: Resolution::default(),
            window: WindowOptions::default(),
        }
    }
}
