//! Streams the ground's textures that are files of their own.

use std::sync::Arc;

use timberline_format::landscape::Landscape;
use timberline_format::{TextureChain, TextureLevel};
use timberline_scene::TextureId;

use crate::managers::models::want_texture;
use crate::stream::{Absent, Item, Priority, Stream};

/// Noise, then the four materials' colours and normals.
pub(super) type Surfaces = [Arc<TextureId>; 9];

pub(super) fn want_surfaces(stream: &mut Stream<'_>, landscape: &Landscape) -> Option<Surfaces> {
    let noise = TextureLevel { file: landscape.noise, size_px: [256; 2] };
    let noise = want_texture(stream, &noise, Priority::HIGHEST.below());
    let mut chains = landscape.chains().map(|chain| want_chain(stream, chain));
    let wanted: [_; 9] = std::array::from_fn(|index| if index == 0 { Some(noise.clone()) } else { chains.next() });
    let noise = noise.ok()?;
    // Noise stands in for a texture that is bad or shed, so that the ground is still there.
    let loading = wanted.iter().flatten().any(|texture| matches!(texture, Err(Absent::Loading)));
    (!loading).then(|| wanted.map(|texture| texture.and_then(Result::ok).unwrap_or_else(|| noise.clone())))
}

/// The sharpest size that has arrived, or why the coarsest has not.
fn want_chain(stream: &mut Stream<'_>, chain: &TextureChain) -> Item<TextureId> {
    let mut priority = Priority::HIGHEST.below();
    let sizes = chain.levels.iter().map(|level| {
        let texture = want_texture(stream, level, priority);
        priority = priority.below().at_most(2048.0 / level.size_px[0].max(1) as f32);
        texture
    });
    sizes.reduce(|coarser, finer| finer.or(coarser)).unwrap_or(Err(Absent::Failed))
}
