//! "Why is this not drawn?"

use std::collections::BTreeMap;
use std::fmt;

use timberline::glam::DVec2;
use timberline::render::{BufferKind, LightingParser};
use timberline::{Camera, DAabb, Fate, ISceneParser, WorldScene};

use crate::Error;
use crate::steering::project;

/// What became of a thing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It covers so many pixels.
    Drawn(usize),
    /// It lies behind the thing with this GUID, or behind the ground or the water.
    Occluded(Option<u64>),
    /// The scene did not list it, or it covers no pixel's centre.
    Missing(Fate),
}

/// A verdict, with where the thing is.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// What became of it.
    pub verdict: Verdict,
    /// If it stands in the world.
    pub bounds: Option<DAabb>,
}

impl Verdict {
    /// One word for programs to read.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Drawn(_) => "drawn",
            Self::Occluded(_) => "occluded",
            Self::Missing(Fate::Removed) => "removed",
            Self::Missing(Fate::LayerOff(_)) => "layer_off",
            Self::Missing(Fate::OutsideView) => "outside_view",
            Self::Missing(Fate::Loading | Fate::BadFile) => "not_loaded",
            Self::Missing(Fate::Shed) => "shed",
            Self::Missing(Fate::TooSmall) => "too_small",
            Self::Missing(_) => "not_found",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drawn(1) => write!(f, "it is drawn, on 1 pixel"),
            Self::Drawn(pixels) => write!(f, "it is drawn, on {pixels} pixels"),
            Self::Occluded(Some(guid)) => write!(f, "it is occluded, most of all by {guid:016x}"),
            Self::Occluded(None) => write!(f, "it is occluded by the ground or the water"),
            Self::Missing(fate) => fate.fmt(f),
        }
    }
}

/// Looks for a thing in the picture as it is now, without waiting for anything to load.
pub fn explain(
    scene: &mut WorldScene,
    lighting: &mut LightingParser,
    size_px: [u32; 2],
    guid: u64,
) -> Result<Explanation, Error> {
    let ids = lighting.snapshot(scene, size_px, BufferKind::Id)?;
    let ids = ids.ids().unwrap_or_default();
    let (fate, bounds) = scene.fate(guid)?;
    let verdict = match (ids.iter().filter(|&&id| id == guid && guid != 0).count(), bounds) {
        (0, Some(bounds)) if fate == Fate::Listed => {
            let depths = lighting.snapshot(scene, size_px, BufferKind::Depth)?;
            hidden(&scene.camera(), size_px, &bounds, ids, depths.depths().unwrap_or_default())
        }
        (0, _) => Verdict::Missing(fate),
        (pixels, _) => Verdict::Drawn(pixels),
    };
    Ok(Explanation { verdict, bounds })
}

/// For a thing that was listed and left no pixel.
fn hidden(camera: &Camera, size_px: [u32; 2], bounds: &DAabb, ids: &[u64], depths: &[f32]) -> Verdict {
    let size = DVec2::from(size_px.map(f64::from));
    let corners = bounds.corners().map(|corner| project(camera, size_px, corner));
    let [low, high] = corners.into_iter().fold([size, DVec2::ZERO], |[low, high], corner| match corner {
        Some(at) => [low.min(at), high.max(at)],
        None => [DVec2::ZERO, size],
    });
    let [first, last] = [low, high].map(|at| at.clamp(DVec2::ZERO, size - 1.0).as_uvec2());
    let farthest_m =
        bounds.corners().map(|corner| (corner - camera.eye).dot(camera.forward)).into_iter().fold(0.0, f64::max);
    let mut before = BTreeMap::<_, usize>::new();
    let mut all = 0;
    for pixel in
        (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| y as usize * size_px[0] as usize + x as usize))
    {
        *before.entry(ids[pixel]).or_default() += usize::from(f64::from(depths[pixel]) < farthest_m);
        all += 1;
    }
    let is_cut = low.cmplt(DVec2::ZERO).any() || high.cmpgt(size).any();
    match before.iter().max_by_key(|(_, count)| **count) {
        Some((&guid, _)) if before.values().sum::<usize>() * 2 > all => Verdict::Occluded((guid != 0).then_some(guid)),
        _ => Verdict::Missing(if is_cut { Fate::OutsideView } else { Fate::TooSmall }),
    }
}
