//! Chooses the origin of a world whose `world.toml` gives none.
//!
//! Cameras, edits and forests are in the world's metres, so an origin that has been chosen stays.

use std::path::Path;

use glam::DVec2;
use timberline_format::Index;
use timberline_import::Projection;

/// The origin of the world in a folder.
pub(crate) fn of_world(folder: &Path) -> Option<[f64; 2]> {
    Index::open(folder).ok()?.description.settings.origin_deg
}

/// The `earlier` origin, unless the data is now somewhere else altogether; otherwise the data's middle. `None` if nothing
/// is geographic.
pub(crate) fn choose(lon_lats: &[DVec2], earlier: Option<[f64; 2]>) -> Option<Projection> {
    let centred = Projection::around(lon_lats)?;
    let earlier = earlier.filter(|[lon, lat]| lon.abs() <= 180.0 && lat.abs() <= 90.0);
    Some(earlier.map(|origin| Projection::new(origin.into())).filter(|it| it.is_near(lon_lats)).unwrap_or(centred))
}

/// The line of `world.toml` that gives this origin.
pub(crate) fn line([lon, lat]: [f64; 2]) -> String {
    format!("`origin = {{ lon = {lon:?}, lat = {lat:?} }}`")
}
