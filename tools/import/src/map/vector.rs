//! A vector file as a map, whose columns are its tags.

use std::path::Path;
use std::sync::Mutex;

use glam::DVec2;

use super::store::{Parts, Record, Writer};
use crate::features::{
    Feature, FeatureOptions, Features, Field, Format, Irregularity, Location, Point, Shape, Sink, StoredColumns,
};
use crate::text::decode;
use crate::{Crs, Error, Inputs, Result};

/// Gives its system, and the warnings about it.
pub(super) fn read(
    path: &Path,
    format: Format,
    options: &FeatureOptions,
    inputs: &Inputs,
    writer: &mut Writer,
) -> Result<(Option<Crs>, Vec<Error>)> {
    let options = FeatureOptions { polygons: true, any_shape: true, attributes: StoredColumns::All, ..options.clone() };
    let features = Features::open(path, format, &options, inputs)?;
    let crs = features.schema().crs.clone();
    let writer = Mutex::new(writer);
    let warnings =
        features.read(|_| Chunk { writer: &writer, records: Vec::new(), corners: [DVec2::MAX, DVec2::MIN] })?;
    Ok((crs, warnings))
}

struct Chunk<'a, 'w> {
    writer: &'a Mutex<&'w mut Writer>,
    records: Vec<Record>,
    corners: [DVec2; 2],
}

impl Sink for Chunk<'_, '_> {
    fn add(&mut self, Feature { location, cells, shape, attributes }: Feature<'_>) -> Result<()> {
        let mut points = |points: &[Point]| -> Vec<[f64; 2]> {
            let finite = points.iter().map(|point| point.xy).filter(|point| point.is_finite());
            let widen = |point: &DVec2| self.corners = [self.corners[0].min(*point), self.corners[1].max(*point)];
            finite.inspect(widen).map(Into::into).collect()
        };
        let parts = match shape {
            Shape::Points(own) => Parts::Points(points(own)),
            Shape::Lines(lines) => Parts::Lines(lines.iter().map(|it| points(it)).filter(|it| it.len() > 1).collect()),
            Shape::Polygons(polygons) => Parts::Rings(polygons.iter().flatten().map(|ring| points(ring)).collect()),
        };
        let id =
            if cells[Field::Id].is_empty() { location.row.to_string() } else { decode(cells[Field::Id]).into_owned() };
        let tags = attributes.iter().map(|attribute| (&*attribute.name, &*attribute.text)).collect();
        self.records.push(Record { row: location.row, id, tags, parts });
        Ok(())
    }

    fn reject(&mut self, location: Location, error: Error) -> Result<()> {
        Err(error.within(location))
    }

    fn note(&mut self, _: Location, _: Irregularity) {}

    fn finish(self, _: u64) -> Result<()> {
        let mut writer = self.writer.lock().unwrap();
        let [min, max] = self.corners;
        if min.x <= max.x {
            writer.declared = Some(writer.declared.map_or([min, max], |[low, high]| [low.min(min), high.max(max)]));
        }
        writer.batch(&self.records)
    }
}
