//! Tests of reading and joining heightmaps.

mod formats;
mod joining;

use std::path::{Path, PathBuf};

use glam::DVec2;
use timberline_landscape::{Crs, Error, Heightfield, PlainLayout, Projection, Raster, read_heightmap};

/// 100 km to a degree, centred on 10°E 45°N. Other systems are shifted by a false easting.
struct Simple;

impl Projection for Simple {
    fn to_world(&self, crs: Crs, points: &mut [DVec2]) -> Result<(), String> {
        let one = |point: DVec2| {
            if crs == Crs::Geographic { (point - DVec2::new(10.0, 45.0)) * 1e5 } else { point - DVec2::X * 5e5 }
        };
        points.iter_mut().for_each(|point| *point = one(*point));
        Ok(())
    }

    fn to_map(&self, crs: Crs, points: &mut [DVec2]) -> Result<(), String> {
        let one = |point: DVec2| {
            if crs == Crs::Geographic { point / 1e5 + DVec2::new(10.0, 45.0) } else { point + DVec2::X * 5e5 }
        };
        points.iter_mut().for_each(|point| *point = one(*point));
        Ok(())
    }
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }
}

fn read(path: &Path) -> Result<Raster, Error> {
    read_heightmap(path, &PlainLayout::default(), None, &mut Vec::new())
}

fn join(rasters: Vec<Raster>) -> Heightfield {
    Heightfield::join(rasters, &Simple, &mut Vec::new()).unwrap()
}

/// An ESRI grid of 10 m cells whose south-west sample lies at `first`.
fn ascii(first: [f64; 2], edge: u32, height: impl Fn(f64, f64) -> f64) -> String {
    let header = format!("ncols {edge}\nnrows {edge}\nxllcenter {}\nyllcenter {}\ncellsize 10\n", first[0], first[1]);
    let place = |axis: usize, index: u32| first[axis] + f64::from(index) * 10.0;
    let row = |y| (0..edge).map(|x| height(place(0, x), place(1, y)).to_string()).collect::<Vec<_>>().join(" ");
    header + &(0..edge).rev().map(row).collect::<Vec<_>>().join("\n")
}
