//! Paints the ground, and says what grows on it.

use glam::{Vec3, Vec4};
use timberline_import::Result;
use timberline_landscape::{LandCover, Lattice};

use super::distance::near_area;
use crate::Site;
use crate::feature::{Group, Kind, Plaza};
use crate::plane::area::Area;
use crate::plane::{ease, grown};

/// Yards and pavements, which maps leave out, lie this far around a building: for each metre of its width, and at most.
const YARD_M: [f64; 2] = [0.3, 7.0];
const YARD: Vec4 = Vec4::new(0.21, 0.195, 0.165, 0.88);
const MUD: Vec4 = Vec4::new(0.05, 0.05, 0.03, 0.9);

impl Site<'_> {
    /// The cover of a part of the ground. `planting` gives the index of the forest or ground cover with a name.
    pub fn cover(&self, lattice: &Lattice, planting: impl Fn(&str) -> Option<usize>) -> Result<LandCover> {
        let spacing_m = lattice.grid.spacing_m;
        let mut cover = LandCover { paint: vec![Vec4::ZERO; lattice.count()], shares: Vec::new() };
        // The samples that an area covers, if it is grown by a margin, each with its share.
        let covered = |area: &Area, margin_m: f64| {
            let samples = near_area(lattice, area, margin_m.max(0.0) + spacing_m).into_iter();
            samples.map(move |(index, _, outside_m)| {
                (index, 1.0 - ease(-0.7, 0.7, (outside_m - margin_m) / spacing_m) as f32)
            })
        };
        let around = grown(lattice.bounds(), YARD_M[1] + spacing_m);
        let paint_over = |paint: &mut [Vec4], area: &Area, margin_m: f64, color: Vec4| {
            for (index, share) in covered(area, margin_m) {
                paint[index] = paint[index].lerp(color.truncate().extend(1.0), share * color.w);
            }
        };
        let mut yards = vec![0.0_f32; lattice.count()];
        for building in self.town.near(around, &[Group::Building])? {
            let margin_m = (building.area.size_m2().sqrt() * YARD_M[0]).min(YARD_M[1]);
            covered(&building.area, margin_m).for_each(|(index, share)| yards[index] = yards[index].max(share));
        }
        cover.paint.iter_mut().zip(&yards).for_each(|(paint, share)| *paint = YARD * share);

        let mut lands: Vec<_> =
            self.town.near(around, &[Group::Land])?.into_iter().map(|it| (it.area.size_m2(), it)).collect();
        lands.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (size_m2, feature) in &lands {
            let Kind::Land(land) = &feature.kind else { continue };
            let grows: Vec<_> = land.grows.iter().filter_map(|name| planting(name)).collect();
            for &forest in &grows {
                if cover.shares.iter().all(|(known, _)| *known != forest) {
                    cover.shares.push((forest, vec![0.0; lattice.count()]));
                }
            }
            let color = Vec3::from(land.color).extend(1.0) * land.opacity;
            // A lawn reaches up to a house, where a whole district lies under its yards.
            let is_district = *size_m2 > 30_000.0;
            for (index, share) in covered(&feature.area, 0.0) {
                let own = if is_district { color.lerp(YARD, yards[index]) } else { color };
                cover.paint[index] = cover.paint[index].lerp(own, share);
                for (forest, shares) in &mut cover.shares {
                    shares[index] += (f32::from(grows.contains(forest)) - shares[index]) * share;
                }
            }
        }

        // Far cells leave out narrow ways, and this is what is seen of them then.
        for feature in self.town.near(around, &[Group::Way, Group::Plaza, Group::Lake, Group::River])? {
            let opaque = |color| Vec3::from(color).extend(1.0) * Vec4::new(0.8, 0.8, 0.8, 1.0);
            match &feature.kind {
                Kind::Way(way) => {
                    paint_over(&mut cover.paint, &way.with_sidewalks, 0.0, opaque(way.sidewalk.color));
                    paint_over(&mut cover.paint, &feature.area, 0.0, opaque(way.surface.color));
                }
                Kind::Plaza(Plaza::Paved(_, surface)) => {
                    paint_over(&mut cover.paint, &feature.area, 0.0, opaque(surface.color))
                }
                Kind::Lake { .. } => paint_over(&mut cover.paint, &feature.area, 0.0, MUD),
                Kind::River { is_hidden: false, .. } => paint_over(&mut cover.paint, &feature.area, -1.5, MUD),
                _ => {}
            }
        }
        if cover.paint.iter().all(|paint| paint.w == 0.0) {
            cover.paint.clear();
        }
        Ok(cover)
    }
}
