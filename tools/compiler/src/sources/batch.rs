//! Turns the features of one chunk of a file into rows.

use std::sync::Mutex;

use glam::{DQuat, DVec2};
use rustc_hash::FxHashMap;
use timberline_import::features::{Cells, Feature, Field, Irregularity, Location, Point, Polygon, Shape, Sink};
use timberline_import::text::decode;

use super::attributes::AttributeWriter;
use super::context::Sources;
use super::locate::Locator;
use super::repeats::Ids;
use super::rules::Rules;
use super::statistics::Statistics;
use crate::cells::{Footprint, Intake, Names, Row};
use crate::error::bail;
use crate::progress::Stage;
use crate::{Error, Result, limits};

/// For a footprint that has no height, in a source with no default.
const DEFAULT_HEIGHT_M: f64 = 8.0;

/// One pass over one file.
pub(super) struct Pass<'a> {
    pub rules: Rules<'a>,
    pub locator: Locator<'a>,
    /// `None` in the pass that only looks for the middle of the data.
    pub target: Option<Target<'a>>,
    pub stage: Stage<'a>,
    /// Of the chunks that are finished.
    pub statistics: Mutex<Statistics>,
}

/// Where rows go.
pub(super) struct Target<'a> {
    pub sources: &'a Sources<'a>,
    pub intake: &'a Intake,
    pub ids: &'a Ids,
}

/// Caches a look-up for each distinct text of a column.
#[derive(Default)]
struct Memo<T> {
    /// Kept outside the map, since comparing two empty slices can cost as much as reading the whole row.
    empty: Option<T>,
    texts: FxHashMap<Box<[u8]>, T>,
}

impl<T: Copy> Memo<T> {
    #[inline]
    fn get(&mut self, cell: &[u8], find: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        if let Some(known) = if cell.is_empty() { self.empty } else { self.texts.get(cell).copied() } {
            return Ok(known);
        }
        let found = find(&decode(cell))?;
        if cell.is_empty() {
            self.empty = Some(found);
        } else {
            self.texts.insert(cell.into(), found);
        }
        Ok(found)
    }
}

/// The rows from one chunk.
pub(super) struct Batch<'a> {
    pass: &'a Pass<'a>,
    statistics: Statistics,
    rows: Vec<Row>,
    attributes: Option<AttributeWriter<'a>>,
    models: Memo<u32>,
    layers: Memo<u16>,
    tags: Memo<u16>,
}

impl<'a> Batch<'a> {
    pub fn new(pass: &'a Pass<'a>, rows: usize) -> Self {
        Self {
            pass,
            statistics: Statistics::default(),
            rows: Vec::with_capacity(rows),
            attributes: pass.target.as_ref().map(|Target { sources, .. }| {
                AttributeWriter::new(sources.store, sources.attributes, pass.rules.index.into())
            }),
            models: Memo::default(),
            layers: Memo::default(),
            tags: Memo::default(),
        }
    }

    /// A row that has its GUID, layer and tag.
    #[inline]
    fn identify(&mut self, intake: &Intake, location: Location, cells: &Cells) -> Result<Row> {
        let rules = &self.pass.rules;
        let number =
            |names: &Names, field, name: &str| names.number(name).map_err(|error| rules.schema.blame(field, error));
        let tag = |cell: &str| rules.tag(cell).map_or(Ok(Row::NO_TAG), |tag| number(&intake.tags, Field::Tag, tag));
        Ok(Row {
            layer: self
                .layers
                .get(cells[Field::Layer], |cell| number(&intake.layers, Field::Layer, rules.layer(cell)))?,
            tag: self.tags.get(cells[Field::Tag], tag)?,
            ..Row::new(rules.guid(cells, location.row), rules.index, location.row)
        })
    }

    /// `part` tells apart the points of one feature.
    #[inline]
    fn add_point(&mut self, location: Location, part: u16, cells: &Cells, point: Point) -> Result<()> {
        let Pass { rules, locator, target, .. } = self.pass;
        let world = locator.locate(point.xy)?;
        if let Some(Target { sources, intake, .. }) = target {
            let row = self.identify(intake, location, cells)?;
            let model = self.models.get(cells[Field::Model], |cell| rules.model(cell))?;
            let bounds = sources.models[model as usize].palette.bounds;
            let mut scale = rules.scale(cells, row.guid)?;
            if let Some(height_m) = rules.height(cells, row.guid)? {
                if bounds.size().z <= 0.0 {
                    let error = Error::new("the model is flat, so it cannot be given a height");
                    return Err(rules.schema.blame(Field::Height, error));
                }
                scale *= height_m / f64::from(bounds.size().z);
            }
            // A table's reader has already taken the point's height from its column.
            let z = if rules.schema.is_table {
                point.z
            } else {
                rules.schema.number(cells, Field::Z)?.or(rules.schema.geometry_height(point.z))
            };
            let given_z = z.or_else(|| rules.default(Field::Z, row.guid));
            let z = given_z.map_or_else(|| (sources.ground)(world), Ok)?;
            let radius = f64::from(bounds.min.abs().max(bounds.max.abs()).max_element()).max(1e-6);
            if (scale.abs().max_element() * radius).max(z.abs()) > limits::COORDINATE_M {
                bail!("the placement reaches further than the limit of {:e} m", limits::COORDINATE_M);
            }
            let mut rotation = rules.rotation(cells, row.guid)?;
            if rules.schema.crs.is_some() && rules.is_oriented(cells) {
                rotation = DQuat::from_rotation_z(locator.convergence(point.xy)) * rotation;
            }
            let row = Row {
                position: world.extend(z + rules.source.z_offset_m).into(),
                rotation: rotation.as_quat().to_array(),
                scale: scale.as_vec3().into(),
                model,
                part,
                ..row
            };
            if given_z.is_none() {
                intake.sieve.note_grounded(&row);
            }
            self.rows.push(row);
        }
        self.statistics.note_position(location, point.xy, world);
        Ok(())
    }

    fn add_footprint(&mut self, location: Location, cells: &Cells, polygons: &[Polygon]) -> Result<()> {
        let Pass { rules, locator, target, .. } = self.pass;
        let ring = |ring: &Vec<Point>| ring.iter().map(|corner| locator.locate(corner.xy)).collect();
        let located: Vec<Vec<Vec<DVec2>>> =
            polygons.iter().map(|rings| rings.iter().map(ring).collect()).collect::<Result<_>>()?;
        let corners = || polygons.iter().flatten().flatten();
        let written = corners().last().map_or(DVec2::ZERO, |corner| corner.xy);
        let Some(Target { sources, intake, .. }) = target else {
            // The pass that looks for the origin has degrees, in which a house has no area to speak of.
            let corner = located.iter().flatten().flatten().last();
            corner.into_iter().for_each(|&corner| self.statistics.note_position(location, written, corner));
            return Ok(());
        };
        let Some((mut footprint, middle)) = Footprint::new(located) else {
            self.note(location, Irregularity::NoPosition);
            return Ok(());
        };
        let row = self.identify(intake, location, cells)?;
        let range = |[low, high]: [f64; 2], z: f64| [low.min(z), high.max(z)];
        let empty = [f64::INFINITY, f64::NEG_INFINITY];
        // Exporters write a height of 0 for outlines that have none.
        let own = Some(corners().filter_map(|corner| rules.schema.geometry_height(corner.z)).fold(empty, range));
        let own = own.filter(|&range| range != empty && range != [0.0; 2]);
        let level = |z: f64| [z; 2];
        let given = rules.schema.number(cells, Field::Z)?.map(level).or(own);
        let given = given.or_else(|| rules.default(Field::Z, row.guid).map(level));
        // On a slope the walls reach down to the lowest corner, and the height counts from the middle of the slope.
        let on_ground =
            |found, corner: glam::Vec2| Ok::<_, Error>(range(found, (sources.ground)(middle + corner.as_dvec2())?));
        let [low, high] = given.map_or_else(|| footprint.corners().try_fold(empty, on_ground), Ok)?;
        let height_m = rules.height(cells, row.guid)?.unwrap_or(DEFAULT_HEIGHT_M) + (high - low) / 2.0;
        if low.abs().max(height_m) > limits::COORDINATE_M {
            bail!("the building reaches further than the limit of {:e} m", limits::COORDINATE_M);
        }
        footprint.height_m = (height_m as f32).max(0.001);
        let position = middle.extend(low + rules.source.z_offset_m).into();
        let row = intake.footprint(Row { position, ..row }, &footprint)?;
        if given.is_none() {
            intake.sieve.note_grounded(&row);
        }
        self.rows.push(row);
        self.statistics.note_position(location, written, middle);
        Ok(())
    }
}

impl Sink for Batch<'_> {
    #[inline]
    fn add(&mut self, Feature { location, cells, shape, attributes }: Feature<'_>) -> Result<()> {
        match shape {
            Shape::Points(points) => points
                .iter()
                .enumerate()
                .try_for_each(|(part, &point)| self.add_point(location, part as u16, cells, point)),
            Shape::Lines(_) => unreachable!("only maps ask for lines"),
            Shape::Polygons(polygons) => self.add_footprint(location, cells, polygons),
        }?;
        self.attributes.as_mut().map_or(Ok(()), |writer| writer.push(location.row, attributes))
    }

    #[cold]
    fn reject(&mut self, location: Location, error: Error) -> Result<()> {
        // An error that names a file is about the output, not about the row.
        if error.file().is_some() {
            return Err(error);
        }
        let error = error.within(location);
        if self.pass.target.as_ref().is_some_and(|target| !target.sources.skip_bad_rows) {
            return Err(if error.hint().is_some() {
                error
            } else {
                error.with_hint("--skip-bad-rows leaves such rows out")
            });
        }
        self.rows.truncate(self.rows.partition_point(|row| row.row < location.row));
        self.statistics.bad.add(location, Some(error));
        Ok(())
    }

    fn note(&mut self, location: Location, irregularity: Irregularity) {
        let count = match irregularity {
            Irregularity::NoPosition => &mut self.statistics.empty,
            Irregularity::OtherGeometry => &mut self.statistics.wrong_geometry,
            Irregularity::ShortRow => &mut self.statistics.short,
        };
        count.add(location, ());
    }

    fn finish(mut self, bytes: u64) -> Result<()> {
        if let Some(target) = &self.pass.target {
            // The points of one feature share its number too.
            if self.pass.rules.schema.may_have(Field::Id) || self.rows.iter().any(|row| row.part > 0) {
                target.ids.add(&self.rows)?;
            }
            target.intake.add(&mut self.rows)?;
        }
        self.attributes.as_mut().map_or(Ok(()), AttributeWriter::flush)?;
        self.pass.statistics.lock().unwrap().merge(self.statistics);
        self.pass.stage.advance(bytes);
        Ok(())
    }
}
