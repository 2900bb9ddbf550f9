//! What forests keep clear of. It lies apart from the tiles, so that moving an object does not bake them again.

use glam::{DVec2, Vec2};

use crate::container::Content;
use crate::{CheckedFile, EncodedFile, Error};

/// The ground that a placed object takes: a turned rectangle, or some squares of a grid over that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle {
    /// The least x and y, then the greatest, in metres from the grid's origin, in a frame whose x is `direction`.
    pub rectangle: [f32; 4],
    /// A unit vector.
    pub direction: [f32; 2],
    /// How many squares the rectangle has along its x and y; 0 if all of it is taken.
    pub mask_size: [u16; 2],
    /// The byte of [`Obstacles::masks`] at which its squares start: a bit for each, row by row, the lowest bit first.
    pub mask_start: u32,
    /// The layer that must be on for it to count; `None` if it always does.
    pub layer: Option<u32>,
    /// Ground cover still grows under a tree.
    pub is_tree: bool,
}

impl Obstacle {
    /// The furthest that a forest keeps from an obstacle. A tile's file lists every obstacle within this distance.
    pub const MAX_CLEARANCE_M: f64 = 16.0;

    /// The south-west and north-east corners, from the grid's origin, of all that lies within a clearance of it.
    pub fn reach(&self, clearance_m: f64) -> [DVec2; 2] {
        let [min, max] = self.corners();
        let direction = Vec2::from(self.direction).as_dvec2();
        let (center, half) = (direction.rotate((min + max) * 0.5), (max - min) * 0.5 + clearance_m);
        let half = direction.abs() * half.x + direction.perp().abs() * half.y;
        [center - half, center + half]
    }

    fn corners(&self) -> [DVec2; 2] {
        let [min_x, min_y, max_x, max_y] = self.rectangle.map(f64::from);
        [DVec2::new(min_x, min_y), DVec2::new(max_x, max_y)]
    }

    fn mask_bytes(&self) -> usize {
        (usize::from(self.mask_size[0]) * usize::from(self.mask_size[1])).div_ceil(8)
    }
}

/// The obstacles on and near one tile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Obstacles {
    /// In no particular order.
    pub items: Vec<Obstacle>,
    /// Their masks. Obstacles of the same shape share one.
    pub masks: Vec<u8>,
}

impl Obstacles {
    /// Their file.
    pub fn encode(&self) -> EncodedFile {
        self.to_file()
    }

    /// The obstacles in a file.
    pub fn read(file: &CheckedFile) -> Result<Self, Error> {
        let obstacles = Self::from_file(file)?;
        let fits = |it: &Obstacle| it.mask_start as usize + it.mask_bytes() <= obstacles.masks.len();
        file.require(obstacles.items.iter().all(fits), "an obstacle's mask is not there")?;
        Ok(obstacles)
    }

    /// True if one of them takes ground within a clearance of a point, which is measured from the grid's origin.
    pub fn covers(&self, obstacle: &Obstacle, point: DVec2, clearance_m: f64) -> bool {
        // The clearance turns with the obstacle. Its corners must not clear ground that the upright box leaves alone.
        let [south_west, north_east] = obstacle.reach(0.0);
        if point.cmplt(south_west - clearance_m).any() || point.cmpgt(north_east + clearance_m).any() {
            return false;
        }
        let [min, max] = obstacle.corners();
        let direction = Vec2::from(obstacle.direction).as_dvec2();
        let point = DVec2::new(point.dot(direction), point.dot(direction.perp()));
        let is_near = point.cmpge(min - clearance_m).all() && point.cmple(max + clearance_m).all();
        if !is_near || obstacle.mask_bytes() == 0 {
            return is_near;
        }
        let size = DVec2::from(obstacle.mask_size.map(f64::from));
        let square = |point: DVec2| ((point - min) / (max - min) * size).min(size - 1.0).as_uvec2();
        let (first, last) = (square(point - clearance_m), square(point + clearance_m));
        let mask = &self.masks[obstacle.mask_start as usize..];
        let is_taken = |bit: u32| mask[bit as usize / 8] >> (bit % 8) & 1 != 0;
        (first.y..=last.y).any(|y| (first.x..=last.x).any(|x| is_taken(y * u32::from(obstacle.mask_size[0]) + x)))
    }
}
