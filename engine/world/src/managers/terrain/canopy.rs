//! The material that one tile's far forest is drawn with.

use std::any::Any;
use std::sync::Arc;

use timberline_format::FileRef;
use timberline_format::landscape::{Canopy, CanopyTile, Crowns, Landscape, TILE_SAMPLES};
use timberline_scene::canopy::Constants;
use timberline_scene::{CustomMaterial, MaterialId, Payload, Sampler, TextureId};

use crate::managers::models::want_map;
use crate::stream::{Cost, Files, Item, Key, Loaded, Priority, Stream};

pub(super) struct CanopyMaterial {
    pub id: MaterialId,
    /// Keeps its textures resident.
    _held: [Option<Arc<dyn Any + Send + Sync>>; 4],
}

/// Wants the texture of a [`CanopyTile::crowns`] of a landscape that has a canopy.
pub(super) fn want_crowns(
    stream: &mut Stream<'_>,
    landscape: &Arc<Landscape>,
    file: FileRef,
    priority: Priority,
) -> Item<TextureId> {
    let texture_bytes = u64::from(TILE_SAMPLES * TILE_SAMPLES * 4);
    let cost = Cost {
        kept_bytes: 0,
        passing_bytes: Cost::kept(&file).kept_bytes + 2 * texture_bytes,
        gpu_bytes: texture_bytes + 2 * stream.costs().granule_bytes,
    };
    let key = Key::of((Key::file(&file), stream.index().description.settings.landscape));
    stream.want_with_files(key, priority, cost, || {
        let landscape = landscape.clone();
        let job = move |files: &Files| {
            let canopy = landscape.canopy.as_ref().expect("the plan had one");
            let crowns = Crowns::read(&files.open(&file)?, file.kind, &landscape.scatters, canopy)?;
            let id = TextureId::unique();
            Ok(Loaded::new(id, [Payload::Texture(id, crowns.into_texture())]))
        };
        ([file], job)
    })
}

/// The texture of `heights` comes with the item that owns it.
pub(super) fn want_canopy(
    stream: &mut Stream<'_>,
    (canopy, tile): (&Canopy, &CanopyTile),
    (heights, owner): (TextureId, Arc<dyn Any + Send + Sync>),
    (crowns, clearings): (Arc<TextureId>, Option<Arc<TextureId>>),
    priority: Priority,
) -> Item<CanopyMaterial> {
    let profiles = want_map(stream, &canopy.profiles, priority)?;
    let ids = [heights, *crowns, **clearings.as_ref().unwrap_or(&crowns), *profiles];
    let constants = Constants {
        peak_per_m2: canopy.peak_per_m2,
        tallest_m: canopy.top_m(),
        top_m: tile.top_m,
        has_clearings: clearings.is_some().into(),
    };
    let cost = Cost { gpu_bytes: CustomMaterial::MAX_CONSTANT_BYTES as u64, ..Cost::default() };
    stream.want(Key::of((ids, bytemuck::bytes_of(&constants))), priority.below(), cost, || {
        let id = MaterialId::unique();
        let material = CustomMaterial::new(ids.map(|id| (id, Sampler::CLAMP)).into(), vec![constants].into());
        let held = [Some(owner), Some(crowns as _), clearings.map(|it| it as _), Some(profiles as _)];
        move |_: &Files| Ok(Loaded::new(CanopyMaterial { id, _held: held }, [Payload::CustomMaterial(id, material)]))
    })
}
