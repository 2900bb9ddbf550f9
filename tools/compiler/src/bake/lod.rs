//! Chains of levels of detail.

use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};
use rustc_hash::FxHashMap;
use timberline_format::Model;

use super::cards::Cards;
use super::{BakedTexture, Geometry, Level, Surface, bounds, measure};

/// One place is left for an imposter.
const MOST_LEVELS: usize = Model::MAX_LODS - 1;

/// Another level would cost more in draws than it saved in triangles.
const FEWEST_TRIANGLES: usize = 24;

/// The full model, then ever coarser levels.
pub(super) fn generated(full: Vec<Surface<BakedTexture>>, tree: bool) -> Vec<Level> {
    let mut levels = vec![Level { error_m: 0.0, surfaces: full.clone() }];
    let size_m = bounds(&full).size().length();
    if levels[0].triangles() <= FEWEST_TRIANGLES {
        return levels;
    }
    // Even steps that would take the longest chain down to a hundred or so triangles.
    let step = (150.0 / levels[0].triangles() as f32).powf(1.0 / (MOST_LEVELS - 1) as f32).min(0.6);
    let cards: Vec<_> = full.iter().map(|surface| Cards::find(surface, tree)).collect();
    let solid_area = |surfaces: &mut dyn Iterator<Item = &Geometry>| -> f64 {
        surfaces.zip(&cards).filter(|(_, cards)| cards.is_none()).map(|(geometry, _)| geometry.area()).sum()
    };
    // Twigs may go, since leaves hide their loss. Elsewhere many small parts may be all that there is to see.
    let least_area = solid_area(&mut full.iter().map(|surface| &surface.geometry))
        * if cards.iter().any(Option::is_some) { 0.1 } else { 0.5 };

    // Each level is simplified from the one before, and so adds its error to that one's.
    let mut errors_m = vec![0.0; full.len()];
    for allowed_m in (0..16).map(|rung| size_m * 0.0004 * 1.45_f32.powi(rung)) {
        let last = levels.last().expect("the full model");
        if levels.len() == MOST_LEVELS || last.triangles() <= FEWEST_TRIANGLES {
            break;
        }
        let (mut tries, mut triangles) = (Vec::new(), 0);
        for ((surface, cards), &error_m) in last.surfaces.iter().zip(&cards).zip(&errors_m) {
            let (geometry, error_m) = match cards {
                Some(cards) => {
                    let (count, error_m) = cards.allowed(allowed_m);
                    triangles += cards.triangles(count);
                    (Geometry::default(), error_m)
                }
                None => {
                    let (geometry, added_m) = simplify(surface, (allowed_m - error_m).max(0.0));
                    (geometry, error_m + added_m)
                }
            };
            triangles += geometry.triangles();
            tries.push((geometry, error_m));
        }
        if triangles == 0 || solid_area(&mut tries.iter().map(|(geometry, _)| geometry)) < least_area {
            break;
        } else if triangles as f32 > last.triangles() as f32 * step {
            continue;
        }
        errors_m = tries.iter().map(|&(_, error_m)| error_m).collect();
        let surfaces = tries.into_iter().zip(&cards).zip(&full).map(|(((geometry, _), cards), surface)| Surface {
            geometry: cards.as_ref().map_or(geometry, |cards| cards.thinned(cards.allowed(allowed_m).0)),
            material: surface.material.clone(),
        });
        let error_m = errors_m.iter().copied().fold(last.error_m.max(size_m * 1e-5), f32::max);
        levels.push(Level { error_m, surfaces: surfaces.collect() });
    }
    levels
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
fn simplify(surface: &Surface<BakedTexture>, allowed_m: f32) -> (Geometry, f32) {
    const WEIGHTS: [f32; 6] = [0.15, 0.15, 0.15, 0.4, 0.4, 0.4];
    let geometry = &surface.geometry;
    if geometry.indices.is_empty() {
        return (Geometry::default(), 0.0);
    }
    let positions: Vec<[f32; 3]> = geometry.vertices.iter().map(|vertex| vertex.position.into()).collect();
    let attributes: Vec<[[f32; 3]; 2]> = (geometry.vertices.iter())
        .map(|vertex| [vertex.normal, vertex.color.truncate().clamp(glam::Vec3::ZERO, glam::Vec3::ONE)].map(Into::into))
        .collect();

    // Creases may be crossed, or a flat-shaded model could not be simplified at all. Seams in the texture may not.
    let mut first_at = FxHashMap::default();
    let seam = |(position, vertex): (&[f32; 3], &timberline_scene::Vertex)| {
        let first = *first_at.entry(position.map(f32::to_bits)).or_insert(vertex.uv[0]);
        if first.distance(vertex.uv[0]) > 0.02 { SimplifyVertex::Protect } else { SimplifyVertex::None }
    };
    let seams: Vec<_> = positions.iter().zip(&geometry.vertices).map(seam).collect();

    let mut error_m = 0.0;
    let indices = meshopt::simplify_with_attributes_and_locks(
        &geometry.indices,
        &VertexDataAdapter::new(bytemuck::cast_slice(&positions), 12, 0).expect("whole positions"),
        attributes.as_flattened().as_flattened(),
        &WEIGHTS,
        size_of_val(&WEIGHTS),
        &seams,
        0,
        allowed_m,
        SimplifyOptions::ErrorAbsolute | SimplifyOptions::Prune | SimplifyOptions::Permissive,
        Some(&mut error_m),
    );
    (geometry.subset(indices), error_m.min(allowed_m))
}
