//! Levels of detail for foliage made of leaf cards.
//!
//! Collapsing edges eats such a crown away. Instead, cards are dropped evenly throughout it, and the rest grow until it
//! is measured to cover as much as it did.

use glam::Vec3;
use timberline_import::model::{Geometry, Surface};
use timberline_scene::AlphaMode;
use timberline_spatial::Aabb;

use super::measure;
use super::pieces::pieces;
use super::texture::BakedTexture;
use crate::random::mix;

/// The fewest cards that still fill a crown.
const FEWEST: usize = 12;

/// The share of a card's growth that counts as error. One leaf looks like another, so it is far less visible than a
/// solid surface that moves as far.
const VISIBLE_GROWTH: f32 = 0.07;

struct Card {
    indices: Vec<u32>,
    center: Vec3,
}

pub(super) struct Cards<'a> {
    geometry: &'a Geometry,
    /// Neighbours in the list are neighbours in space.
    cards: Vec<Card>,
    bounds: Aabb,
    radius_m: f32,
    opacity: f32,
}

/// Orders cards as the leaves of a k-d tree.
fn arrange(cards: &mut [Card]) {
    if cards.len() > 2 {
        let axis = Aabb::around(cards.iter().map(|card| card.center)).size().max_position();
        cards.sort_by(|a, b| a.center[axis].total_cmp(&b.center[axis]));
        let (low, high) = cards.split_at_mut(cards.len() / 2);
        arrange(low);
        arrange(high);
    }
}

impl<'a> Cards<'a> {
    /// `None` unless the surface is many small pieces that are cut out, or are the two-sided leaves of a tree.
    pub fn find(surface: &'a Surface<BakedTexture>, tree: bool) -> Option<Self> {
        let Surface { geometry, material } = surface;
        let opacity = material.base_color_map.as_ref().map_or(1.0, |map| map.texture.coverage);
        let cut_out = material.alpha != AlphaMode::Opaque && opacity < 0.98;
        let most_triangles = if cut_out { 48 } else { 6 };
        let pieces = (cut_out || tree && material.double_sided).then(|| pieces(geometry))?;
        let largest = pieces.iter().map(|piece| piece.len() / 3).max()?;
        if pieces.len() < 2 * FEWEST
            || geometry.triangles() > most_triangles * pieces.len()
            || largest > 8 * most_triangles
        {
            return None;
        }
        let mut cards = Vec::new();
        let mut radii = 0.0;
        for indices in pieces {
            let bounds = Aabb::around(indices.iter().map(|&index| geometry.vertices[index as usize].position));
            radii += bounds.size().length() / 2.0;
            cards.push(Card { indices, center: bounds.center() });
        }
        arrange(&mut cards);
        let radius_m = radii / cards.len() as f32;
        Some(Self { geometry, cards, bounds: geometry.bounds(), radius_m, opacity: opacity.clamp(0.2, 0.99) })
    }

    /// How many cards stay within this error, and the error that they then have.
    pub fn allowed(&self, error_m: f32) -> (usize, f32) {
        let all = self.cards.len() as f32;
        // Among a few large cards, such as a pine's tiers, each is part of the outline.
        let per_growth_m = VISIBLE_GROWTH.max(FEWEST as f32 / all) * self.radius_m;
        let count = ((all / (1.0 + error_m / per_growth_m).powi(2)).ceil() as usize).clamp(FEWEST, self.cards.len());
        (count, ((all / count as f32).sqrt() - 1.0) * per_growth_m)
    }

    pub fn triangles(&self, count: usize) -> usize {
        self.geometry.triangles() * count / self.cards.len()
    }

    pub fn thinned(&self, count: usize) -> Geometry {
        if count == self.cards.len() {
            return self.geometry.clone();
        }
        let chosen: Vec<&Card> = (0..count)
            .map(|group| {
                let [first, end] = [group, group + 1].map(|group| group * self.cards.len() / count);
                &self.cards[(first..end).min_by_key(|&card| mix(card as u64)).expect("no group is empty")]
            })
            .collect();
        let same_size = self.geometry.subset(chosen.iter().flat_map(|card| card.indices.iter().copied()).collect());
        let wanted = measure::bulk([self.geometry], &self.bounds, self.opacity);
        let same_area = (self.cards.len() as f32 / count as f32).sqrt();
        let mut low = same_area * 0.4;
        let mut high = same_area * 1.3;
        for _ in 0..7 {
            let growth = (low + high) / 2.0;
            let bulk = measure::bulk([&self.grown(&same_size, &chosen, growth)], &self.bounds, self.opacity);
            *(if bulk < wanted { &mut low } else { &mut high }) = growth;
        }
        self.grown(&same_size, &chosen, (low + high) / 2.0)
    }

    /// Grows each card about its middle, and moves it back inside the crown's box.
    fn grown(&self, same_size: &Geometry, chosen: &[&Card], growth: f32) -> Geometry {
        let mut grown = same_size.clone();
        let mut indices = &same_size.indices[..];
        for card in chosen {
            let own = indices.split_off(..card.indices.len()).expect("the cards' triangles, in order");
            let position =
                |index: u32| card.center + (same_size.vertices[index as usize].position - card.center) * growth;
            let reach = Aabb::around(own.iter().copied().map(position));
            let inwards = (self.bounds.min - reach.min).max(Vec3::ZERO) + (self.bounds.max - reach.max).min(Vec3::ZERO);
            own.iter().for_each(|&index| grown.vertices[index as usize].position = position(index) + inwards);
        }
        grown
    }
}
