//! Chains of levels of detail.

use std::cell::LazyCell;

use glam::Vec3;
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};
use rustc_hash::FxHashMap;
use timberline_format::Model;
use timberline_import::model::{Geometry, Surface, bounds};
use timberline_scene::{AlphaMode, Vertex};

use super::cards::Cards;
use super::level::Level;
use super::measure;
use super::texture::BakedTexture;

/// One place is left for an imposter.
const MOST_LEVELS: usize = Model::MAX_LODS - 1;

/// Another level would cost more in draws than it saved in triangles.
const FEWEST_TRIANGLES: usize = 24;

/// The share of a branch's error that counts, where leaves hide most of it.
const VISIBLE_UNDER_LEAVES: f32 = 0.4;

/// From an error of this share of its size, a model is so small on screen that a triangle may show just one texel.
const FLAT_FROM: f32 = 0.05;

/// Flattening compares every new triangle with every old one.
const MOST_TO_FLATTEN: usize = 5000;

/// One surface at one level.
enum Try {
    /// This many cards. They are only chosen and grown if the level is kept.
    Cards(usize),
    Solid(Geometry),
}

/// The full model, then ever coarser levels.
pub(super) fn generated(full: Vec<Surface<BakedTexture>>, tree: bool) -> Vec<Level> {
    let mut levels = vec![Level { error_m: 0.0, surfaces: full.clone() }];
    let size_m = bounds(&full).size().length();
    // Even steps that would take the longest chain down to a hundred or so triangles.
    let step = (150.0 / levels[0].triangles() as f32).powf(1.0 / (MOST_LEVELS - 1) as f32).min(0.6);
    let cards: Vec<_> = full.iter().map(|surface| Cards::find(surface, tree)).collect();
    let leafy = cards.iter().any(Option::is_some);
    // Twigs may go, since leaves hide their loss. Elsewhere many small parts may be all that there is to see.
    let solids = full.iter().zip(&cards).filter(|(_, cards)| cards.is_none());
    let least_area = solids.map(|(surface, _)| surface.geometry.area()).sum::<f64>() * if leafy { 0.03 } else { 0.4 };

    let frame = bounds(&full);
    let outline =
        |surfaces: &[Surface<_>]| measure::bulk(surfaces.iter().map(|surface| &surface.geometry), &frame, 1.0);
    let full_outline = LazyCell::new(|| outline(&full));

    // Each level is simplified from the one before, and so adds its error to that one's.
    let mut errors_m = vec![0.0; full.len()];
    for allowed_m in (0..24).map(|rung| size_m * 0.0004 * 1.3_f32.powi(rung)) {
        let last = levels.last().expect("the full model");
        if levels.len() == MOST_LEVELS || last.triangles() <= FEWEST_TRIANGLES {
            break;
        }
        let (mut tries, mut triangles, mut area) = (Vec::new(), 0, 0.0);
        for ((surface, cards), &error_m) in last.surfaces.iter().zip(&cards).zip(&errors_m) {
            if let Some(cards) = cards {
                let (count, error_m) = cards.allowed(allowed_m);
                triangles += cards.triangles(count);
                tries.push((Try::Cards(count), error_m));
                continue;
            }
            let visible = if leafy { VISIBLE_UNDER_LEAVES } else { 1.0 };
            let room_m = (allowed_m - error_m).max(0.0) / visible;
            let (mut geometry, mut added_m) = simplify(surface, room_m, leafy, true);
            if allowed_m > size_m * FLAT_FROM && may_flatten(surface) && geometry.triangles() > FEWEST_TRIANGLES {
                let (seamless, seamless_m) = simplify(surface, room_m, leafy, false);
                if seamless.triangles() * 3 < geometry.triangles() * 2 {
                    (geometry, added_m) =
                        (flattened(&seamless, &surface.geometry, room_m), seamless_m.max(size_m * FLAT_FROM - error_m));
                }
            }
            (triangles, area) = (triangles + geometry.triangles(), area + geometry.area());
            tries.push((Try::Solid(geometry), error_m + added_m * visible));
        }
        if triangles == 0 || area < least_area {
            break;
        } else if triangles as f32 > last.triangles() as f32 * step {
            continue;
        }
        errors_m = tries.iter().map(|&(_, error_m)| error_m).collect();
        let surfaces = tries.into_iter().zip(&cards).zip(&full).map(|(((tried, _), cards), surface)| {
            let geometry = match tried {
                Try::Cards(count) => cards.as_ref().expect("tried as cards").thinned(count),
                Try::Solid(geometry) => geometry,
            };
            Surface { geometry, material: surface.material.clone() }
        });
        let error_m = errors_m.iter().copied().fold(last.error_m.max(size_m * 1e-5), f32::max);
        let surfaces: Vec<_> = surfaces.collect();
        // A small error is enough to erase lettering or a fence, and a thousand models that each shrink by less than a
        // pixel still leave a thinner town.
        if !leafy && outline(&surfaces) < (0.93 - 3.0 * error_m / size_m).max(0.8) * *full_outline {
            break;
        }
        levels.push(Level { error_m, surfaces });
    }
    levels
}

fn is_textured(surface: &Surface<BakedTexture>) -> bool {
    surface.material.maps().iter().any(|map| map.is_some())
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
        let (middle, facing) = (positions.iter().sum::<Vec3>() / 3.0, normal(positions));
        let penalty = positions[0].distance_squared(middle) / 4.0;
        // From a little way out, so that of two layers it is the one in view.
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

/// As few triangles as the error allows, and the error that they have.
fn simplify(surface: &Surface<BakedTexture>, allowed_m: f32, leafy: bool, keep_seams: bool) -> (Geometry, f32) {
    let geometry = &surface.geometry;
    // Bark is often mirrored from ring to ring of a straight trunk, and without those rings it smears into streaks.
    let uv_weight = if keep_seams && is_textured(surface) { 0.5 } else { 0.0 };
    let normal_weight = if leafy || !keep_seams { 0.02 } else { 0.15 };
    let bend_weight = if geometry.vertices.iter().any(|vertex| vertex.tags[1] != 0.0) { 0.3 } else { 0.0 };
    let weights = [[normal_weight; 3], [0.4; 3], [bend_weight, uv_weight, uv_weight]];
    if geometry.indices.is_empty() {
        return (Geometry::default(), 0.0);
    }
    let positions: Vec<[f32; 3]> = geometry.vertices.iter().map(|vertex| vertex.position.into()).collect();
    let attributes: Vec<[[f32; 3]; 3]> = (geometry.vertices.iter())
        .map(|vertex| {
            let color = vertex.color.truncate().clamp(Vec3::ZERO, Vec3::ONE);
            [vertex.normal.into(), color.into(), [vertex.tags[1], vertex.uv[0].x, vertex.uv[0].y]]
        })
        .collect();

    // Creases may be crossed, or a flat-shaded model could not be simplified at all. Seams in the texture show sooner.
    let mut first_at = FxHashMap::default();
    let seam = |(position, vertex): (&[f32; 3], &Vertex)| {
        let first = *first_at.entry(position.map(f32::to_bits)).or_insert(vertex.uv[0]);
        if keep_seams && first.distance(vertex.uv[0]) > 0.02 { SimplifyVertex::Protect } else { SimplifyVertex::None }
    };
    let seams: Vec<_> = positions.iter().zip(&geometry.vertices).map(seam).collect();

    let mut error_m = 0.0;
    let indices = meshopt::simplify_with_attributes_and_locks(
        &geometry.indices,
        &VertexDataAdapter::new(bytemuck::cast_slice(&positions), 12, 0).expect("whole positions"),
        attributes.as_flattened().as_flattened(),
        weights.as_flattened(),
        size_of_val(&weights),
        &seams,
        0,
        allowed_m,
        SimplifyOptions::ErrorAbsolute | SimplifyOptions::Prune | SimplifyOptions::Permissive,
        Some(&mut error_m),
    );
    (geometry.subset(indices), error_m.min(allowed_m))
}
