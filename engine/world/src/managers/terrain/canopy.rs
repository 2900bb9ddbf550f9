//! The material that one tile's far forest is drawn with.

use std::any::Any;
use std::sync::Arc;

use timberline_format::landscape::{Canopy, CanopyTile};
use timberline_scene::canopy::Constants;
use timberline_scene::{CustomMaterial, MaterialId, Payload, Sampler, TextureId};

use super::surfaces::want_map;
use crate::stream::{Cost, Files, Item, Key, Loaded, Priority, Stream};

pub(super) struct CanopyMaterial {
    pub id: MaterialId,
    /// Keeps its textures resident.
    _held: [Option<Arc<dyn Any + Send + Sync>>; 4],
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
