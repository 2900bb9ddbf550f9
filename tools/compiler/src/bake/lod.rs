//! Chains of levels of detail.

use std::cell::LazyCell;

use glam::Vec3;
use rustc_hash::FxHashSet;
use timberline_format::Model;
use timberline_import::model::{Geometry, Surface, bounds};
use timberline_scene::AlphaMode;

use super::cards::Cards;
use super::constraints::Constraints;
use super::level::Level;
use super::measure::{self, Silhouette};
use super::pieces::PositionKey;
use super::simplify::{Simplifier, is_textured};
use super::swell::swell;
use super::texture::BakedTexture;
use super::twigs::Twigs;

/// One slot is left for an imposter.
const MOST_LEVELS: usize = Model::MAX_LODS - 1;

/// A chain ends at this many triangles: a further level would cost more in draws than it saved.
const FEWEST_TRIANGLES: usize = 24;

/// The share of a branch's error that counts, where leaves hide most of it.
const VISIBLE_UNDER_LEAVES: f32 = 0.4;

/// Spikes that stand in for lost branches add at most this share to a level's triangles.
const TWIG_SHARE: f32 = 0.25;

/// From an error of this share of its size, a model is so small on screen that a triangle may show just one texel.
const FLAT_FROM: f32 = 0.05;

/// The most triangles in a surface that is flattened, which takes quadratic time.
const MOST_TO_FLATTEN: usize = 5000;

/// One surface at one level.
enum Candidate {
    /// This many cards. They are only chosen and grown if the level is kept.
    Cards(usize),
    Solid(Geometry),
}

/// The full model, then ever coarser levels. `shared` are the vertices at which it meets other meshes.
pub(super) fn generated(full: Vec<Surface<BakedTexture>>, tree: bool, shared: &FxHashSet<PositionKey>) -> Vec<Level> {
    let mut levels = vec![Level { error_m: 0.0, surfaces: full.clone() }];
    let size_m = bounds(&full).size().length();
    // Even steps that would take the longest chain down to a hundred or so triangles.
    let step = (150.0 / levels[0].triangles() as f32).powf(1.0 / (MOST_LEVELS - 1) as f32).min(0.6);
    let cards: Vec<_> = full.iter().map(|surface| Cards::find(surface, tree)).collect();
    let leafy = cards.iter().any(Option::is_some);
    // Twigs may go, since they come back as spikes. Elsewhere many small parts may be all that there is to see.
    let solids = full.iter().zip(&cards).filter(|(_, cards)| cards.is_none());
    let least_area = solids.map(|(surface, _)| surface.geometry.area()).sum::<f64>() * if leafy { 0.03 } else { 0.4 };

    let frame = bounds(&full);
    let outline =
        |surfaces: &[Surface<_>]| measure::bulk(surfaces.iter().map(|surface| &surface.geometry), &frame, 1.0);
    let full_outline = LazyCell::new(|| outline(&full));
    let full_silhouette = LazyCell::new(|| Silhouette::new(&full, &frame));
    let constraints = LazyCell::new(|| {
        let solids = full.iter().zip(&cards).map(|(surface, cards)| cards.is_none().then_some(&surface.geometry));
        Constraints::new(&solids.collect::<Vec<_>>(), shared, &frame, leafy)
    });

    // Each level is simplified from the one before, and so adds its error to that one's.
    let mut errors_m = vec![0.0; full.len()];
    // Those of the last level's solid surfaces, kept from one attempt to the next.
    let mut simplifiers = vec![None; full.len()];
    // Of each level after the first, unless the model has leaves.
    let mut outlines = Vec::new();
    for allowed_m in (0..24).map(|attempt| size_m * 0.0004 * 1.3_f32.powi(attempt)) {
        let last = levels.last().expect("the full model");
        if levels.len() == MOST_LEVELS || last.triangles() <= FEWEST_TRIANGLES {
            break;
        }
        let mut candidates = Vec::new();
        let mut triangles = 0;
        let mut area = 0.0;
        for (index, ((surface, cards), &error_m)) in last.surfaces.iter().zip(&cards).zip(&errors_m).enumerate() {
            if let Some(cards) = cards {
                let (count, error_m) = cards.allowed(allowed_m);
                triangles += cards.triangles(count);
                candidates.push((Candidate::Cards(count), error_m));
                continue;
            }
            let visible = if leafy { VISIBLE_UNDER_LEAVES } else { 1.0 };
            let budget_m = (allowed_m - error_m).max(0.0) / visible;
            let simplifier = &*simplifiers[index].get_or_insert_with(|| Simplifier::new(surface, &constraints));
            let simplified = |keep_seams| {
                let (mut indices, added_m) =
                    simplifier.run(&surface.geometry.indices, budget_m, allowed_m, leafy, keep_seams);
                constraints.restore(index, &surface.geometry, &mut indices, allowed_m);
                (surface.geometry.subset(indices), added_m)
            };
            let (mut geometry, mut added_m) = simplified(true);
            if allowed_m > size_m * FLAT_FROM && may_flatten(surface) && geometry.triangles() > FEWEST_TRIANGLES {
                let (seamless, seamless_m) = simplified(false);
                if seamless.triangles() * 3 < geometry.triangles() * 2 {
                    geometry = flattened(&seamless, &surface.geometry, budget_m);
                    added_m = seamless_m.max(size_m * FLAT_FROM - error_m);
                }
            }
            triangles += geometry.triangles();
            area += geometry.area();
            candidates.push((Candidate::Solid(geometry), error_m + added_m * visible));
        }
        if triangles == 0 || area < least_area {
            break;
        } else if triangles as f32 > last.triangles() as f32 * step {
            continue;
        }
        errors_m = candidates.iter().map(|&(_, error_m)| error_m).collect();
        let surfaces = candidates.into_iter().zip(&cards).zip(&full).map(|(((candidate, _), cards), surface)| {
            let geometry = match candidate {
                Candidate::Cards(count) => cards.as_ref().expect("tried as cards").thinned(count),
                Candidate::Solid(geometry) => geometry,
            };
            Surface { geometry, material: surface.material.clone() }
        });
        let error_m = errors_m.iter().copied().fold(last.error_m.max(size_m * 1e-5), f32::max);
        let surfaces: Vec<_> = surfaces.collect();
        // A small error is enough to erase lettering or a fence, and a thousand models that each shrink by less than a
        // pixel still leave a thinner town.
        let own_outline = (!leafy).then(|| outline(&surfaces));
        if own_outline.is_some_and(|own| own < (0.93 - 3.0 * error_m / size_m).max(0.8) * *full_outline) {
            break;
        }
        outlines.extend(own_outline);
        // The simplifier measures how far surfaces move sideways, so to it a lost mast is an error of the mast's width.
        let lost_m =
            if leafy { 0.0 } else { full_silhouette.reach_beyond(&Silhouette::new(&surfaces, &frame), &frame) };
        simplifiers.fill(None);
        levels.push(Level { error_m: error_m.max(lost_m), surfaces });
    }
    // Last, since the constraints know vertices by their positions.
    for (level, own) in levels[1..].iter_mut().zip(outlines) {
        swell(&mut level.surfaces, [own, *full_outline], level.error_m, &frame, shared);
    }
    for bark in (0..full.len()).filter(|&index| leafy && cards[index].is_none()) {
        let twigs = Twigs::find(&full[bark].geometry);
        for level in &mut levels[1..] {
            let most_triangles = (level.triangles() as f32 * TWIG_SHARE) as usize;
            twigs.regrow(&mut level.surfaces[bark].geometry, level.error_m, most_triangles, &frame);
        }
    }
    levels
}

fn may_flatten(surface: &Surface<BakedTexture>) -> bool {
    let Surface { geometry, material } = surface;
    is_textured(surface) && material.alpha == AlphaMode::Opaque && geometry.triangles() <= MOST_TO_FLATTEN
}

/// Gives each triangle the one texel in the middle of the source's triangle that lies most like it. Across a seam its own
/// corners would span whatever lies between them in the texture.
fn flattened(seamless: &Geometry, source: &Geometry, error_m: f32) -> Geometry {
    let normal = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).normalize_or_zero();
    let sources: Vec<_> = source.positions().map(|corners| (corners, normal(corners))).zip(source.corners()).collect();
    let mut flat = Geometry::default();
    for (positions, corners) in seamless.positions().zip(seamless.corners()) {
        let middle = positions.iter().sum::<Vec3>() / 3.0;
        let facing = normal(positions);
        let penalty = positions[0].distance_squared(middle) / 4.0;
        // The search starts a little outside the surface, so that it finds the outer of two layers.
        let middle = middle + facing * error_m / 2.0;
        let unlikeness = sources.iter().map(|&((other, normal), corners)| {
            (measure::distance_squared(middle, other) + penalty * (1.0 - normal.dot(facing)), corners)
        });
        let (_, like) = unlikeness.min_by(|a, b| a.0.total_cmp(&b.0)).expect("it was simplified from some");
        let vertices = corners.map(|&(mut vertex)| {
            vertex.normal = facing.normalize_or(vertex.normal);
            vertex.uv = [0, 1].map(|set| like.iter().map(|corner| corner.uv[set] / 3.0).sum());
            vertex
        });
        flat.append(&Geometry { vertices: vertices.into(), indices: vec![0, 1, 2] });
    }
    flat
}

/// Levels that the model's author made, the full one first, with their errors measured.
pub(super) fn authored(mut all: Vec<Vec<Surface<BakedTexture>>>) -> Vec<Level> {
    all.retain(|surfaces| !surfaces.is_empty());
    let mut levels: Vec<Level> = Vec::new();
    for surfaces in all.into_iter().take(MOST_LEVELS) {
        let error_m = levels.first().zip(levels.last()).map_or(0.0, |(full, last)| {
            // Authors also drop what no distance shows, such as detail in textures.
            let least_m = (last.error_m * 1.5).max(bounds(&full.surfaces).size().length() * 0.002);
            measure::deviation(&full.surfaces, &surfaces).max(least_m)
        });
        levels.push(Level { error_m, surfaces });
    }
    levels
}
