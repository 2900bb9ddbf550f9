//! Maps: points, lines and areas with tags, from OpenStreetMap or from a vector file.
//!
//! [`Map::read`] streams a file into scratch space, in whatever order it has. [`Map::batch`] then gives its elements with
//! their geometry, some thousands at a time and on any thread. Memory grows by 8 bytes for every 64 nodes and ways.

mod element;
mod pbf;
mod rings;
mod store;
mod table;
mod tags;
mod vector;
mod xml;

use std::path::Path;

use glam::DVec2;

pub use self::element::{Element, Flaw, Outline};
use self::store::{Store, Writer};
pub use self::tags::{Tags, length_m};
use crate::features::{FeatureOptions, Format};
use crate::{Crs, Error, Inputs, Result, Scratch};

/// What the licence of OpenStreetMap asks to be shown.
pub const OSM_CREDIT: &str = "© OpenStreetMap contributors";

/// Whether a file is named as OpenStreetMap data is.
pub fn is_osm(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".pbf", ".osm", ".osm.gz", ".osm.xml", ".osm.bz2"].iter().any(|end| name.ends_with(end))
}

/// A map that has been read.
pub struct Map {
    /// `None` for the world's own metres.
    pub crs: Option<Crs>,
    /// Opposite corners of what it is a map of, unless it is empty. Some elements may lie beyond them.
    pub extent: Option<[DVec2; 2]>,
    /// About the file as a whole.
    pub warnings: Vec<Error>,
    store: Store,
}

impl Map {
    /// `options` apply to a vector file.
    pub fn read(path: &Path, options: &FeatureOptions, inputs: &Inputs, scratch: Scratch) -> Result<Self> {
        let mut writer = Writer::new(scratch);
        let read = match Format::of(path) {
            Some(format) => vector::read(path, format, options, inputs, &mut writer),
            None => read_osm(path, inputs, &mut writer).map(|()| (Some(Crs::lon_lat()), Vec::new())),
        };
        let (crs, warnings) = read.map_err(|error| error.in_file(path))?;
        let (store, extent) = writer.finish()?;
        Ok(Self { crs, extent, warnings, store })
    }

    /// How many batches it has. Their rows are in order.
    pub fn batches(&self) -> usize {
        self.store.batches()
    }

    /// Those elements of a batch whose tags are `wanted`.
    pub fn batch(&self, index: usize, wanted: impl Fn(&Tags) -> bool) -> Result<Vec<Element>> {
        self.store.batch(index, wanted)
    }
}

fn read_osm(path: &Path, inputs: &Inputs, writer: &mut Writer) -> Result<()> {
    let (file, head) = inputs.open_with_head(path)?;
    match head[..] {
        [] => Err(Error::new("the file is empty")),
        [0, 0, ..] => pbf::read(file, writer),
        [0x1f, 0x8b, ..] => xml::read(flate2::read::MultiGzDecoder::new(file), writer),
        [b'B', b'Z', b'h', ..] => Err(Error::new("bzip2 is not read").with_hint("unpack it, or download the .osm.pbf")),
        _ => xml::read(inputs.open_text(path)?, writer),
    }
}
