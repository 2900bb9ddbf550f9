//! The word that stands for an instance in a draw list.

/// Which of an instance's pixels are drawn, during a dithered cross-fade.
///
/// Each pixel has a noise value from 0 to 1. `Fade::appearing(t)` keeps those below `t` and `Fade::vanishing(t)` the
/// others, so that the two cover each pixel once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fade(u8);

impl Fade {
    /// All of them.
    pub const SOLID: Self = Self(0);

    /// The share `progress`, in steps of 1/32, and never none or all.
    #[inline]
    pub fn appearing(progress: f32) -> Self {
        Self(((progress * 32.0 + 0.5) as u8).clamp(1, 31))
    }

    /// What `appearing(progress)` leaves out.
    #[inline]
    pub fn vanishing(progress: f32) -> Self {
        Self(Self::appearing(progress).0 | 32)
    }

    /// The share of pixels drawn.
    pub fn coverage(self) -> f32 {
        let progress = f32::from(self.0 & 31) / 32.0;
        if (1..32).contains(&self.0) { progress } else { 1.0 - progress }
    }
}

/// One instance in one draw list. The low 26 bits are an address among the list's [blocks](crate::DrawList::blocks). Bits 26
/// to 30 are a [`Fade`]'s progress in 32nds, 0 for solid, and bit 31 is set if it is vanishing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstanceRef(pub u32);

impl InstanceRef {
    /// How many low bits are the address.
    pub const ADDRESS_BITS: u32 = 26;

    /// The same instance, partly drawn. Its batch must have [`Batch::fading`](crate::Batch::fading) set.
    #[inline]
    #[must_use]
    pub fn faded(self, fade: Fade) -> Self {
        Self(self.address() | u32::from(fade.0) << Self::ADDRESS_BITS)
    }

    /// The address.
    #[inline]
    pub fn address(self) -> u32 {
        self.0 & ((1 << Self::ADDRESS_BITS) - 1)
    }

    /// True for the side of a cross-fade that is going away. Counting the others counts each object once.
    #[inline]
    pub fn is_vanishing(self) -> bool {
        self.0 >> 31 != 0
    }

    /// The fade.
    pub fn fade(self) -> Fade {
        Fade((self.0 >> Self::ADDRESS_BITS) as u8)
    }
}
