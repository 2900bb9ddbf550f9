//! Plans all that the terrain manager streams.

use std::sync::Arc;

use timberline_format::landscape::Landscape;

use super::material::{Materials, Shared};
use super::meshes::Meshes;
use super::tiles::Tiles;
use crate::managers::landscape::want_landscape;
use crate::stream::{Key, Priority, Stream};

/// What has arrived of the ground.
#[derive(Default)]
pub(super) struct Streamed {
    pub landscape: Option<Arc<Landscape>>,
    pub meshes: Option<Arc<Meshes>>,
    pub plain: Materials,
    /// For each viewpoint.
    pub tiles: Vec<Tiles>,
    /// The [`Shared::key`] of the last plan.
    key: Option<Key>,
}

impl Streamed {
    pub fn plan(&mut self, stream: &mut Stream<'_>) {
        let _span = tracing::info_span!("plan terrain").entered();
        // A tile that is regained brings back those below it, and the scene must not count as settled without them.
        if self.plan_once(stream) && self.plan_once(stream) {
            stream.plan_again();
        }
    }

    /// True if a tile has been lost or regained.
    fn plan_once(&mut self, stream: &mut Stream<'_>) -> bool {
        // Priorities matter only when memory is short.
        let mut is_full = !stream.has_same_settings() || stream.is_short_of_memory();
        stream.begin_plan();
        stream.replan_part(0);
        let landscape = want_landscape(stream);
        is_full |= landscape.as_ref().map(Arc::as_ptr) != self.landscape.as_ref().map(Arc::as_ptr);
        self.landscape = landscape;
        self.meshes = self.landscape.as_ref().and_then(|_| Meshes::want(stream));
        let shared = self.landscape.as_ref().and_then(|it| Some((it, Shared::want(stream, it)?)));
        let key = shared.as_ref().map(|(_, shared)| shared.key);
        is_full |= std::mem::replace(&mut self.key, key) != key;

        let priority = Priority::HIGHEST.below().below();
        match &shared {
            Some((landscape, shared)) if landscape.flat => shared.want_plain(stream, priority, &mut self.plain),
            _ => self.plain = Materials::default(),
        }
        let viewpoints = &stream.focus().viewpoints;
        self.tiles.resize_with(viewpoints.len(), Tiles::default);
        let mut used_parts = 1;
        let mut has_loss_changed = false;
        if let Some((terrain, shared)) = shared.as_ref().and_then(|(it, shared)| Some((it.terrain.as_ref()?, shared))) {
            for (tiles, viewpoint) in self.tiles.iter_mut().zip(viewpoints) {
                tiles.survey(stream, viewpoint, terrain, priority);
            }
            for tiles in &mut self.tiles {
                has_loss_changed |= tiles.want(stream, shared, terrain, used_parts, is_full);
                used_parts += Tiles::PARTS;
            }
        } else {
            self.tiles.fill_with(Tiles::default);
        }
        (used_parts..stream.parts()).for_each(|part| stream.replan_part(part));
        has_loss_changed
    }
}
