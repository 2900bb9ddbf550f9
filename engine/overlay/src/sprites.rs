//! The canvas's textures, as the host holds them.

use std::collections::BTreeMap;

use crate::Color;

/// Names a texture of one canvas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpriteId(u64);

impl SpriteId {
    /// One white texel, for plain colours. Every canvas has it.
    pub const WHITE: Self = Self(0);
}

/// How a texture is magnified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// Blends neighbouring texels.
    #[default]
    Smooth,
    /// Shows each texel as a square, for pixel art.
    Nearest,
}

pub(crate) struct Sprite {
    pub size_px: [u32; 2],
    pub texels: Vec<Color>,
    pub filter: Filter,
    /// Counts its changes.
    pub version: u64,
}

pub(crate) struct Sprites {
    pub all: BTreeMap<SpriteId, Sprite>,
    added: u64,
}

impl Default for Sprites {
    fn default() -> Self {
        let mut sprites = Self { all: BTreeMap::new(), added: 0 };
        sprites.add([1, 1], vec![Color::WHITE], Filter::Nearest);
        sprites
    }
}

#[track_caller]
fn assert_fills([width, height]: [u32; 2], texels: &[Color]) {
    assert!(texels.len() as u64 == u64::from(width) * u64::from(height), "the texels do not fill {width}x{height}");
}

impl Sprites {
    pub fn add(&mut self, size_px: [u32; 2], texels: Vec<Color>, filter: Filter) -> SpriteId {
        assert_fills(size_px, &texels);
        let id = SpriteId(self.added);
        self.added += 1;
        if !texels.is_empty() {
            self.all.insert(id, Sprite { size_px, texels, filter, version: 0 });
        }
        id
    }

    /// Leaves out what falls outside the texture.
    pub fn update(&mut self, id: SpriteId, [left, top]: [u32; 2], size_px: [u32; 2], texels: &[Color]) {
        assert_fills(size_px, texels);
        let Some(sprite) = self.all.get_mut(&id).filter(|_| !texels.is_empty()) else { return };
        let rows = sprite.texels.chunks_exact_mut(sprite.size_px[0] as usize).skip(top as usize);
        for (row, new) in rows.zip(texels.chunks_exact(size_px[0] as usize)) {
            row.iter_mut().skip(left as usize).zip(new).for_each(|(texel, new)| *texel = *new);
        }
        sprite.version += 1;
    }
}
