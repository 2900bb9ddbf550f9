//! The numbers of group 1's bindings, as `material.wgsl` and `material_table.wgsl` declare them.
//!
//! A pipeline's layout has only those that its shader uses, which keeps it within 16 samplers a stage.

use timberline_gpu::Slot;
use timberline_scene::CustomMaterial;

/// How many maps a standard material has.
pub(crate) const MAPS: usize = 5;

/// What a binding of group 1 holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MaterialBinding {
    /// One material's constants.
    Constants,
    /// One of its textures.
    Texture(usize),
    /// That texture's sampler.
    Sampler(usize),
    /// All materials' constants.
    Table,
    /// The array that one of a standard material's maps lies in.
    Array(usize),
}

impl MaterialBinding {
    pub fn at(number: u32) -> Option<Self> {
        const FIRST_TEXTURE: usize = 1;
        const FIRST_SAMPLER: usize = FIRST_TEXTURE + CustomMaterial::MAX_TEXTURES;
        const TABLE: usize = FIRST_SAMPLER + CustomMaterial::MAX_TEXTURES;
        const FIRST_ARRAY: usize = TABLE + 1;
        const END: usize = FIRST_ARRAY + MAPS;
        match number as usize {
            0 => Some(Self::Constants),
            number @ FIRST_TEXTURE..FIRST_SAMPLER => Some(Self::Texture(number - FIRST_TEXTURE)),
            number @ FIRST_SAMPLER..TABLE => Some(Self::Sampler(number - FIRST_SAMPLER)),
            TABLE => Some(Self::Table),
            number @ FIRST_ARRAY..END => Some(Self::Array(number - FIRST_ARRAY)),
            _ => None,
        }
    }

    pub fn slot(self) -> Slot {
        match self {
            Self::Constants => Slot::Uniform,
            Self::Texture(_) | Self::Array(_) => Slot::Texture,
            Self::Sampler(_) => Slot::Sampler,
            Self::Table => Slot::Storage,
        }
    }
}
