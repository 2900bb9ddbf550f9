//! Text: glyphs are rasterised at the size that they are shown at, onto shelves in pages of texture.

use std::collections::HashMap;
use std::fmt;

use fontdue::{Font, FontSettings};
use glam::Vec2;

use crate::sprites::Sprites;
use crate::{Color, Filter, Rect, SpriteId};

const PAGE_PX: u32 = 512;
/// Larger text is magnified from this size.
const LARGEST_PX: f32 = 160.0;
/// With more pages than this, as after text that grew through many sizes, all are dropped when the canvas is cleared.
const MOST_PAGES: usize = 8;

/// Bytes that are not a TrueType or OpenType font.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FontError(&'static str);

impl fmt::Display for FontError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "not a TrueType or OpenType font: {}", self.0)
    }
}

impl std::error::Error for FontError {}

#[derive(Clone, Copy)]
pub(crate) struct Glyph {
    pub page: SpriteId,
    pub uv: Rect,
    /// In pixels from the pen on the baseline.
    pub bounds: Rect,
}

#[derive(Default)]
pub(crate) struct Glyphs {
    /// The built-in one is parsed when text is first asked for.
    font: Option<Font>,
    known: HashMap<(char, u32), Option<Glyph>>,
    pages: Vec<SpriteId>,
    /// The next free corner of the last page, and the bottom of its row of glyphs.
    cursor_px: [u32; 2],
    row_end_px: u32,
}

impl Glyphs {
    pub fn set_font(&mut self, bytes: &[u8]) -> Result<(), FontError> {
        self.font = Some(Font::from_bytes(bytes, FontSettings::default()).map_err(FontError)?);
        self.known.clear();
        Ok(())
    }

    fn font(&mut self) -> &Font {
        self.font.get_or_insert_with(|| {
            Font::from_bytes(epaint_default_fonts::UBUNTU_LIGHT, FontSettings::default()).expect("the font is built in")
        })
    }

    /// Gives each character with the pen's position from the text's top left, and returns the text's width and height.
    pub fn lay_out(&mut self, text: &str, size: f32, mut visit: impl FnMut(char, Vec2)) -> Vec2 {
        let font = self.font();
        let metrics = font.horizontal_line_metrics(size);
        let (ascent, line_height) = metrics.map_or((size, size * 1.2), |line| (line.ascent, line.new_line_size));
        let mut extent = Vec2::ZERO;
        for line in text.lines() {
            let mut x = 0.0;
            let mut last = None;
            for character in line.chars().map(|character| if character.is_control() { ' ' } else { character }) {
                x += last.and_then(|last| font.horizontal_kern(last, character, size)).unwrap_or(0.0);
                visit(character, Vec2::new(x, extent.y + ascent));
                x += font.metrics(character, size).advance_width;
                last = Some(character);
            }
            extent = Vec2::new(extent.x.max(x), extent.y + line_height);
        }
        extent
    }

    /// `None` for a blank.
    pub fn get(&mut self, sprites: &mut Sprites, character: char, size_px: f32) -> Option<Glyph> {
        let quarters = (size_px.min(LARGEST_PX) * 4.0).round() as u32;
        let mut glyph = match self.known.get(&(character, quarters)) {
            Some(&known) => known,
            None => {
                let made = self.rasterise(sprites, character, quarters as f32 / 4.0);
                *self.known.entry((character, quarters)).or_insert(made)
            }
        }?;
        let zoom = (size_px / LARGEST_PX).max(1.0);
        glyph.bounds = Rect { min: glyph.bounds.min * zoom, max: glyph.bounds.max * zoom };
        Some(glyph)
    }

    fn rasterise(&mut self, sprites: &mut Sprites, character: char, size_px: f32) -> Option<Glyph> {
        let metrics = self.font().metrics(character, size_px);
        let [width, height] = [metrics.width, metrics.height].map(|edge| edge.min(PAGE_PX as usize) as u32);
        if width.min(height) == 0 || width.max(height) + 2 > PAGE_PX {
            return None;
        }
        if self.cursor_px[0] + width >= PAGE_PX {
            self.cursor_px = [1, self.row_end_px + 1];
        }
        if self.pages.is_empty() || self.cursor_px[1] + height >= PAGE_PX {
            let blank = vec![Color::default(); (PAGE_PX * PAGE_PX) as usize];
            self.pages.push(sprites.add([PAGE_PX; 2], blank, Filter::Smooth));
            self.cursor_px = [1, 1];
            self.row_end_px = 0;
        }
        let page = *self.pages.last()?;
        let corner = self.cursor_px;
        self.cursor_px[0] += width + 1;
        self.row_end_px = self.row_end_px.max(corner[1] + height);

        // Blending in sRGB makes thin strokes look fainter than their cover; the curve gives that back.
        let ink = |cover: u8| Color::WHITE.faded((f32::from(cover) / 255.0).powf(0.75));
        let texels: Vec<_> = self.font().rasterize(character, size_px).1.into_iter().map(ink).collect();
        sprites.update(page, corner, [width, height], &texels);
        let corner = Vec2::from(corner.map(|px| px as f32));
        let size = Vec2::new(width as f32, height as f32);
        let uv = Rect::new(corner / PAGE_PX as f32, size / PAGE_PX as f32);
        Some(Glyph { page, uv, bounds: Rect::new([metrics.xmin as f32, -(metrics.ymin as f32) - size.y], size) })
    }

    pub fn tidy(&mut self, sprites: &mut Sprites) {
        if self.pages.len() > MOST_PAGES {
            self.pages.drain(..).for_each(|page| _ = sprites.all.remove(&page));
            self.known.clear();
        }
    }
}
