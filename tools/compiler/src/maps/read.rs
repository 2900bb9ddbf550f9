//! Reads a world's maps, and has their styles make features of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;

use glam::DVec2;
use rayon::prelude::*;
use timberline_format::{Attribute, Guids};
use timberline_import::map::{Element, Map, Outline, Tags};
use timberline_import::{Crs, Inputs, Projection};
use timberline_town::{Planting, Problem, Style, Town, TownBuilder, interpret};

use super::problems::Problems;
use crate::config::{Config, MapConfig, SourceKind};
use crate::error::quoted;
use crate::output::Store;
use crate::progress::Reporter;
use crate::sources::{AttributePages, AttributeWriter, Locator};
use crate::{Error, Result, limits};

struct StyledMap {
    /// Among the sources.
    index: usize,
    map: Map,
    style: Style,
}

/// A world's maps, in their own coordinates.
pub(crate) struct Maps(Vec<StyledMap>);

/// What they hold, in the world's metres.
pub(crate) struct Mapped {
    pub town: Town,
    /// The rectangle that they are maps of.
    pub extent: [DVec2; 2],
    /// Those of all their styles. Of two with one name, the first counts.
    pub(super) plantings: BTreeMap<String, Planting>,
}

fn read_style(config: &Config, own: &MapConfig, inputs: &Inputs) -> Result<Style> {
    let Some(path) = &own.style else { return Style::parse(Style::BUILT_IN) };
    let style = Style::parse(&inputs.read_text(path, limits::CONFIG_BYTES)?).map_err(|error| error.in_file(path))?;
    let known = || config.models.iter().map(|model| model.name.as_str()).chain(timberline_demo::StreetModel::names());
    if let Some(name) = style.models().find(|name| known().all(|known| known != *name)) {
        let error =
            Error::new(format!("unknown model {}", quoted(name))).with_hint("add it under [models] in world.toml");
        return Err(error.suggest(name, known()).in_file(path));
    }
    Ok(style)
}

/// An element's tags, with those that `world.toml` renames or fills in.
fn completed<'a>(tags: &'a Tags, config: &MapConfig) -> Cow<'a, Tags> {
    if config.columns.is_empty() && config.defaults.is_empty() {
        return Cow::Borrowed(tags);
    }
    let renamed = config.columns.iter().filter_map(|(tag, column)| Some((tag.clone(), tags.get(column)?.to_owned())));
    Cow::Owned(renamed.chain(tags.0.iter().cloned()).chain(config.defaults.iter().cloned()).collect())
}

fn project(outline: &mut Outline, locator: &Locator) -> Result<()> {
    let lines = match outline {
        Outline::Points(line) | Outline::Loop(line) => std::slice::from_mut(line),
        Outline::Lines(lines) | Outline::Rings(lines) => lines,
    };
    lines.iter_mut().flatten().try_for_each(|point| locator.locate(*point).map(|world| *point = world))
}

impl Maps {
    pub fn read(config: &Config, inputs: &Inputs, store: &Store, reporter: Reporter) -> Result<Self> {
        let sources = config.sources.iter().enumerate().filter(|(_, source)| source.kind == SourceKind::Map);
        let maps = sources.map(|(index, source)| {
            reporter.stage("reading a map", 0);
            let style = read_style(config, &source.map, inputs)?;
            Ok(StyledMap { index, map: Map::read(&source.file, &source.options, inputs, store.scratch())?, style })
        });
        Ok(Self(maps.collect::<Result<_>>()?))
    }

    /// Longitudes and latitudes that span those which lie on the globe.
    pub fn lon_lats(&self) -> Vec<DVec2> {
        let corners = self.0.iter().filter_map(|it| it.map.crs.as_ref().zip(it.map.extent));
        corners
            .flat_map(|(crs, corners)| corners.map(|corner| crs.convert(corner, &Crs::lon_lat())))
            .flatten()
            .collect()
    }

    /// `None` if there are no maps. The tags of all that is drawn go into `attributes`.
    pub fn interpret(
        self,
        config: &Config,
        projection: Option<&Projection>,
        attributes: (&Store, &AttributePages),
        reporter: Reporter,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Mapped>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let town = TownBuilder::new(attributes.0.scratch());
        let mut extents = Vec::new();
        for styled in &self.0 {
            let file = &config.sources[styled.index].file;
            let locator = Locator::new(styled.map.crs.clone(), projection);
            let corners =
                styled.map.extent.iter().flat_map(|&[min, max]| [min, max, min.with_x(max.x), max.with_x(min.x)]);
            let corners = corners.map(|corner| locator.locate(corner)).collect::<Result<Vec<_>>>();
            let extent = around(&corners.map_err(|error| error.in_file(file))?);
            let mut found = Problems::default();
            if let Some(extent) = extent {
                found = styled.add_to(&town, config, (&locator, extent), attributes, reporter)?;
                extents.extend(extent);
            }
            let own = styled.map.warnings.iter().cloned().chain(found.warning());
            warnings.extend(own.map(|warning| warning.in_file(file).to_warning()));
        }
        let plantings = self.0.into_iter().rev().flat_map(|styled| styled.style.plantings).collect();
        Ok(Some(Mapped { town: town.finish(), extent: around(&extents).unwrap_or_default(), plantings }))
    }
}

fn around(points: &[DVec2]) -> Option<[DVec2; 2]> {
    Some([points.iter().copied().reduce(DVec2::min)?, points.iter().copied().reduce(DVec2::max)?])
}

impl StyledMap {
    fn add_to(
        &self,
        town: &TownBuilder,
        config: &Config,
        (locator, extent): (&Locator, [DVec2; 2]),
        (store, pages): (&Store, &AttributePages),
        reporter: Reporter,
    ) -> Result<Problems> {
        let source = &config.sources[self.index];
        let stage = reporter.stage("styling a map", self.map.batches() as u64);
        let (guids, all_problems) = (Guids::new(&source.name), Mutex::new(Problems::default()));
        (0..self.map.batches()).into_par_iter().try_for_each(|batch| {
            let mut attributes = AttributeWriter::new(store, pages, self.index as u32);
            let (mut features, mut problems) = (Vec::new(), Problems::default());
            for mut element in self.map.batch(batch, |tags| self.style.wants(&completed(tags, &source.map)))? {
                let own: Vec<_> =
                    element.tags.0.iter().map(|(key, value)| Attribute::text(key, value.into())).collect();
                attributes.push(element.row, &own)?;
                let is_on_the_map = project(&mut element.outline, locator).is_ok();
                let element = Element { tags: completed(&element.tags, &source.map).into_owned(), ..element };
                let identity = (self.index as u16, guids.of_id(element.id.as_bytes(), 0));
                let (made, found) = match is_on_the_map {
                    true => interpret(&self.style, &element, identity, extent),
                    false => (Vec::new(), vec![Problem::Stray]),
                };
                problems.add(&element, made.len(), found);
                features.extend(made);
            }
            attributes.flush()?;
            all_problems.lock().unwrap().merge(problems);
            stage.advance(1);
            town.add(features)
        })?;
        Ok(all_problems.into_inner().unwrap())
    }
}
