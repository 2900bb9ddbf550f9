//! Lengths on a logarithmic scale, so that size on screen is a subtraction.

/// The scale of the byte in which a cell stores each placement's size.
#[derive(Clone, Copy, Debug)]
pub struct SizeClass;

impl SizeClass {
    /// The classes from one length to its double.
    pub const PER_OCTAVE: i32 = 8;
    /// The class of one metre. A byte then spans a quarter of a millimetre to a thousand kilometres.
    pub const ONE_METRE: i32 = 96;

    /// The class nearest to a positive length. It is the same on every platform, which a library's logarithm is not.
    #[inline]
    pub fn of(length_m: f32) -> i32 {
        (Self::in_256ths(length_m) + 0x80) >> 8
    }

    /// The same before rounding, in 256ths of a class.
    #[inline]
    pub fn in_256ths(length_m: f32) -> i32 {
        let linear = length_m.abs().to_bits() as i32 - 1.0_f32.to_bits() as i32;
        // A float's bits rise along chords of the logarithm. A parabola closes the gap to 0.008 of an octave.
        let fraction = linear >> 12 & 0x7ff;
        (linear >> 12) + ((fraction * (0x800 - fraction) * 355) >> 21) + (Self::ONE_METRE << 8)
    }

    /// The length in the middle of a class.
    pub fn length_m(class: i32) -> f32 {
        ((class - Self::ONE_METRE) as f32 / Self::PER_OCTAVE as f32).exp2()
    }
}
