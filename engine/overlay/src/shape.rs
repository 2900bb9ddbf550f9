//! The plain values that a canvas takes.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

/// An sRGB colour, multiplied by its alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Color([u8; 4]);

impl Color {
    /// Opaque white, which leaves a sprite as it is.
    pub const WHITE: Self = Self::rgb(255, 255, 255);
    /// Opaque black.
    pub const BLACK: Self = Self::rgb(0, 0, 0);

    /// An opaque colour.
    pub const fn rgb(red: u8, green: u8, blue: u8) -> Self {
        Self([red, green, blue, 255])
    }

    /// From channels that are not yet multiplied by alpha, as in a PNG.
    pub fn rgba(red: u8, green: u8, blue: u8, alpha: u8) -> Self {
        Self::rgb(red, green, blue).faded(f32::from(alpha) / 255.0)
    }

    /// From channels that are already multiplied by alpha.
    pub const fn premultiplied(rgba: [u8; 4]) -> Self {
        Self(rgba)
    }

    /// The same with its opacity multiplied by `opacity`, from 0 to 1.
    #[must_use]
    pub fn faded(self, opacity: f32) -> Self {
        Self(self.0.map(|channel| (f32::from(channel) * opacity.clamp(0.0, 1.0)).round() as u8))
    }
}

/// A rectangle, with X to the right and Y down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    /// The top left corner.
    pub min: Vec2,
    /// The bottom right corner.
    pub max: Vec2,
}

impl Rect {
    /// The whole of a texture.
    pub const UNIT: Self = Self { min: Vec2::ZERO, max: Vec2::ONE };

    /// From its top left corner, and its width and height.
    pub fn new(corner: impl Into<Vec2>, size: impl Into<Vec2>) -> Self {
        let min = corner.into();
        Self { min, max: min + size.into() }
    }

    /// Its width and height.
    pub fn size(&self) -> Vec2 {
        self.max - self.min
    }

    /// True if the point is inside, or on the top or left edge.
    pub fn contains(&self, point: impl Into<Vec2>) -> bool {
        let point = point.into();
        point.cmpge(self.min).all() && point.cmplt(self.max).all()
    }

    /// In the order of [`QUAD`].
    pub(crate) fn corners(&self) -> [Vec2; 4] {
        [self.min, self.min.with_x(self.max.x), self.max.with_x(self.min.x), self.max]
    }
}

/// The two triangles over four corners: top left, top right, bottom left, bottom right.
pub(crate) const QUAD: [u32; 6] = [0, 1, 2, 2, 1, 3];

/// A corner of a triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub(crate) position: Vec2,
    pub(crate) uv: Vec2,
    pub(crate) color: Color,
    /// For a line: its reversed depth, and its opacity where it is hidden.
    pub(crate) line: Vec2,
}

impl Vertex {
    /// `uv` runs from 0 to 1 over the texture, from its top left. `color` multiplies the texture.
    pub fn new(position: impl Into<Vec2>, uv: impl Into<Vec2>, color: Color) -> Self {
        Self { position: position.into(), uv: uv.into(), color, line: Vec2::ZERO }
    }
}
