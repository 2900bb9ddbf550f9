//! Tests of coordinate systems, and of reading, joining and baking rasters.

mod baking;
mod formats;
mod gdal;
mod joining;
mod systems;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use glam::{DVec2, UVec2};
use timberline_import::raster::{PlainLayout, Plane, Raster, read_heightmap};
use timberline_import::{Error, Inputs, Projection};
use timberline_landscape::{Heightfield, Scratch};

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

fn values<T: Copy + Default + Send + Sync>(raster: &Raster<T>) -> Result<Plane<T>, Error> {
    let blocks = Mutex::new(Vec::new());
    raster.decode(|first, block| {
        blocks.lock().unwrap().push((first, block));
        Ok(())
    })?;
    let mut all = Plane::filled(raster.size, T::default());
    for (first, block) in blocks.into_inner().unwrap() {
        let columns = block.size().x;
        (0..).zip(block.values()).for_each(|(at, &value)| all[first + UVec2::new(at % columns, at / columns)] = value);
    }
    Ok(all)
}

fn in_memory() -> Scratch {
    Scratch::new(&std::env::temp_dir(), 1 << 30)
}

fn try_join(rasters: Vec<Raster>) -> Result<Heightfield, Error> {
    Heightfield::join(rasters, Some(&projection()), None, &in_memory(), &mut Vec::new())
}

fn join(rasters: Vec<Raster>) -> Heightfield {
    try_join(rasters).unwrap()
}

/// An ESRI grid of 10 m cells whose south-west sample lies at `first`.
fn ascii(first: [f64; 2], edge: u32, height: impl Fn(f64, f64) -> f64) -> String {
    let header = format!("ncols {edge}\nnrows {edge}\nxllcenter {}\nyllcenter {}\ncellsize 10\n", first[0], first[1]);
    let place = |axis: usize, index: u32| first[axis] + f64::from(index) * 10.0;
    let row = |y| (0..edge).map(|x| height(place(0, x), place(1, y)).to_string()).collect::<Vec<_>>().join(" ");
    header + &(0..edge).rev().map(row).collect::<Vec<_>>().join("\n")
}
