//! Bakes the textures that far forests are drawn from, which [`timberline_scene::canopy`] describes.

mod clearings;
mod profile;

pub use clearings::Clearings;
pub use profile::{CrownViews, Profiles};
