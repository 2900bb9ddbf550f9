//! Tests of reading and joining heightmaps.

mod formats;
mod joining;

use std::path::{Path, PathBuf};

use glam::DVec2;
use timberline_import::raster::{PlainLayout, Raster, read_heightmap};
use timberline_import::{Error, Inputs, Projection};
use timberline_landscape::Heightfield;

/// Centred on 10°E 45°N.
fn projection() -> Projection {
    Projection::new(DVec2::new(10.0, 45.0))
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
    read_heightmap(path, &PlainLayout::default(), None, &Inputs::default(), &mut Vec::new())
}

fn join(rasters: Vec<Raster>) -> Heightfield {
    Heightfield::join(rasters, Some(&projection()), &mut Vec::new()).unwrap()
}

/// An ESRI grid of 10 m cells whose south-west sample lies at `first`.
fn ascii(first: [f64; 2], edge: u32, height: impl Fn(f64, f64) -> f64) -> String {
    let header = format!("ncols {edge}\nnrows {edge}\nxllcenter {}\nyllcenter {}\ncellsize 10\n", first[0], first[1]);
    let place = |axis: usize, index: u32| first[axis] + f64::from(index) * 10.0;
    let row = |y| (0..edge).map(|x| height(place(0, x), place(1, y)).to_string()).collect::<Vec<_>>().join(" ");
    header + &(0..edge).rev().map(row).collect::<Vec<_>>().join("\n")
}
