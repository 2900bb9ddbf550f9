//! Rows of tables and features of vector files, streamed.
//!
//! [`Features::open`] reads a file's header. [`Features::read`] then cuts the file into chunks on one thread at a time, and
//! parses them on all threads, each into a [`Sink`] of its own. So a file is never in memory.

mod chunks;
mod feature;
mod field;
mod geojson;
mod number;
mod options;
mod probe;
mod reader;
mod schema;
mod table;
mod vector;

pub use feature::{Cells, Feature, Irregularity, Location, Point, Polygon, Shape, Sink};
pub use field::{Field, PerField};
pub use options::{FeatureOptions, Format, StoredColumns};
pub use reader::Features;
pub use schema::Schema;
