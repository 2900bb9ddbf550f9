//! What is to be drawn, gathered into batches.

use std::ops::Range;

use glam::{DVec3, Vec2};

use crate::glyphs::Glyphs;
use crate::lines::{Line, Style};
use crate::shape::QUAD;
use crate::sprites::Sprites;
use crate::{Color, Filter, FontError, Rect, SpriteId, Vertex};

/// Neighbouring shapes that one call can draw.
pub(crate) struct Batch {
    pub layer: i32,
    pub sprite: SpriteId,
    pub clip_px: Option<Rect>,
    pub indices: Range<u32>,
}

/// What the `set_` methods have set.
struct Pen {
    origin_px: Vec2,
    px_per_unit: Vec2,
    clip_px: Option<Rect>,
    layer: i32,
    line: Style,
}

impl Default for Pen {
    fn default() -> Self {
        Self { origin_px: Vec2::ZERO, px_per_unit: Vec2::ONE, clip_px: None, layer: 0, line: Style::default() }
    }
}

impl Pen {
    fn to_pixels(&self, point: Vec2) -> Vec2 {
        self.origin_px + point * self.px_per_unit
    }
}

/// A list of things to draw over the picture.
///
/// Lines come first. Shapes follow from back to front: by [layer](Self::set_layer), and within a layer as they were
/// added. Positions are pixels from the top left, unless [`set_space`](Self::set_space) says otherwise.
#[derive(Default)]
pub struct Canvas {
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) indices: Vec<u32>,
    pub(crate) batches: Vec<Batch>,
    pub(crate) lines: Vec<Line>,
    pub(crate) sprites: Sprites,
    glyphs: Glyphs,
    characters: Vec<(char, Vec2)>,
    pen: Pen,
}

impl Canvas {
    /// Removes every shape and line, and resets space, clip, layer and line style. Textures and the font stay.
    pub fn clear(&mut self) {
        self.vertices.clear();
        self.indices.clear();
        self.batches.clear();
        self.lines.clear();
        self.glyphs.tidy(&mut self.sprites);
        self.pen = Pen::default();
    }

    /// From here on a position is drawn at `origin_px + position * px_per_unit`, as for a design resolution.
    pub fn set_space(&mut self, origin_px: impl Into<Vec2>, px_per_unit: impl Into<Vec2>) {
        self.pen.origin_px = origin_px.into();
        self.pen.px_per_unit = px_per_unit.into();
    }

    /// From here on shapes are cut to this rectangle.
    pub fn set_clip(&mut self, clip: Option<Rect>) {
        self.pen.clip_px =
            clip.map(|clip| Rect { min: self.pen.to_pixels(clip.min), max: self.pen.to_pixels(clip.max) });
    }

    /// From here on shapes cover those of lower layers, whenever those were added. The first layer is 0.
    pub fn set_layer(&mut self, layer: i32) {
        self.pen.layer = layer;
    }

    /// A filled rectangle.
    pub fn rect(&mut self, bounds: Rect, color: Color) {
        self.sprite(SpriteId::WHITE, bounds, color);
    }

    /// A texture, stretched over `bounds` and multiplied by `tint`.
    pub fn sprite(&mut self, sprite: SpriteId, bounds: Rect, tint: Color) {
        self.sprite_part(sprite, Rect::UNIT, bounds, tint);
    }

    /// A part of a texture, such as one frame of a sheet. `uv` runs from 0 to 1 over the whole.
    pub fn sprite_part(&mut self, sprite: SpriteId, uv: Rect, bounds: Rect, tint: Color) {
        let corners = bounds.corners().into_iter().zip(uv.corners());
        self.triangles(sprite, corners.map(|(position, uv)| Vertex::new(position, uv, tint)), &QUAD);
    }

    /// Any triangles, three indices each. One with an index outside `vertices` is left out.
    pub fn triangles(&mut self, sprite: SpriteId, vertices: impl IntoIterator<Item = Vertex>, indices: &[u32]) {
        let base = self.vertices.len() as u32;
        let start = self.indices.len() as u32;
        let pen = &self.pen;
        let placed = vertices.into_iter().map(|vertex| Vertex { position: pen.to_pixels(vertex.position), ..vertex });
        self.vertices.extend(placed);
        let count = self.vertices.len() as u32 - base;
        let whole = indices.chunks_exact(3).filter(|triangle| triangle.iter().all(|&index| index < count));
        self.indices.extend(whole.flatten().map(|index| base + index));
        let end = self.indices.len() as u32;
        match self.batches.last_mut() {
            Some(last)
                if (last.layer, last.sprite, last.clip_px, last.indices.end)
                    == (pen.layer, sprite, pen.clip_px, start) =>
            {
                last.indices.end = end;
            }
            _ => self.batches.push(Batch { layer: pen.layer, sprite, clip_px: pen.clip_px, indices: start..end }),
        }
    }

    /// Text from its top left corner, in a font `size` units tall. A line feed starts a new line. Gives its width and
    /// height.
    pub fn text(&mut self, text: &str, corner: impl Into<Vec2>, size: f32, color: Color) -> Vec2 {
        let corner = corner.into();
        let scale = self.pen.px_per_unit;
        let mut characters = std::mem::take(&mut self.characters);
        let extent = self.glyphs.lay_out(text, size, |character, pen| characters.push((character, corner + pen)));
        for (character, pen) in characters.drain(..) {
            let Some(glyph) = self.glyphs.get(&mut self.sprites, character, size * scale.y) else { continue };
            // On whole pixels, so that texels are not blurred.
            let pen = (self.pen.to_pixels(pen).round() - self.pen.origin_px) / scale;
            let bounds = Rect::new(pen + glyph.bounds.min / scale.y, glyph.bounds.size() / scale.y);
            self.sprite_part(glyph.page, glyph.uv, bounds, color);
        }
        self.characters = characters;
        extent
    }

    /// The width and height that [`text`](Self::text) would fill.
    pub fn measure(&mut self, text: &str, size: f32) -> Vec2 {
        self.glyphs.lay_out(text, size, |_, _| {})
    }

    /// Sets a TrueType or OpenType font in place of Ubuntu Light. Characters are set one by one from left to right, with
    /// kerning but no shaping.
    pub fn set_font(&mut self, bytes: &[u8]) -> Result<(), FontError> {
        self.glyphs.set_font(bytes)
    }

    /// A texture from its rows, top first.
    ///
    /// # Panics
    /// Unless there are as many texels as the size says.
    pub fn add_texture(&mut self, size_px: [u32; 2], texels: Vec<Color>, filter: Filter) -> SpriteId {
        self.sprites.add(size_px, texels, filter)
    }

    /// Rewrites a rectangle of a texture.
    ///
    /// # Panics
    /// Unless there are as many texels as the size says.
    pub fn update_texture(&mut self, sprite: SpriteId, corner_px: [u32; 2], size_px: [u32; 2], texels: &[Color]) {
        self.sprites.update(sprite, corner_px, size_px, texels);
    }

    /// Frees a texture. Shapes that use it are no longer drawn.
    pub fn remove_texture(&mut self, sprite: SpriteId) {
        if sprite != SpriteId::WHITE {
            self.sprites.all.remove(&sprite);
        }
    }

    /// From here on lines are this wide, and this opaque where a surface hides them. At first, 1.5 and 0.
    pub fn set_line_style(&mut self, width_px: f32, hidden_opacity: f32) {
        self.pen.line = Style { width_px: width_px.max(0.0), hidden_opacity: hidden_opacity.clamp(0.0, 1.0) };
    }

    /// A line between two points of the world.
    pub fn line(&mut self, from: DVec3, to: DVec3, color: Color) {
        if from.is_finite() && to.is_finite() {
            self.lines.push(Line { ends: [from, to], color, style: self.pen.line });
        }
    }

    /// The twelve edges of a box in the world.
    pub fn wire_box(&mut self, min: DVec3, max: DVec3, color: Color) {
        let corner = |bits: usize| DVec3::from_array([0, 1, 2].map(|axis| [min, max][bits >> axis & 1][axis]));
        for from in 0..8 {
            for step in [1, 2, 4].into_iter().filter(|step| from & step == 0) {
                self.line(corner(from), corner(from | step), color);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_like_shapes_is_one_batch() {
        let mut canvas = Canvas::default();
        (0..100).for_each(|row| canvas.rect(Rect::new([0.0, row as f32], [9.0, 1.0]), Color::BLACK));
        canvas.text("two\nlines", [0.0, 0.0], 20.0, Color::WHITE);
        assert_eq!(canvas.batches.iter().map(|batch| batch.indices.len() / 6).collect::<Vec<_>>(), [100, 8]);
    }

    #[test]
    fn text_that_keeps_growing_keeps_few_pages() {
        let mut canvas = Canvas::default();
        for size in 0..400 {
            canvas.clear();
            canvas.text("Wide", [0.0, 0.0], size as f32, Color::WHITE);
            assert!(canvas.sprites.all.len() <= 11);
        }
        assert!(canvas.set_font(b"no font").is_err());
    }
}
