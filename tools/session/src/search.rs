//! Searches among a world's placements and plants.

use serde::{Deserialize, Serialize, Serializer};
use timberline::glam::DVec3;
use timberline::{Containment, DAabb, FileError, Found, Frustum, Ground, Hit, Index, Plant, Query, World};

use crate::attributes::{Condition, Lookup, rows_where};
use crate::error::{Error, Result};

const PLANT_LAYER: &str = "procedural";

/// Where to look.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    /// Everywhere.
    #[default]
    All,
    /// Between two corners.
    Box([f64; 6]),
    /// Around a centre, within a radius.
    Sphere([f64; 4]),
    /// In a camera's view.
    #[serde(skip)]
    Frustum(Box<Frustum>),
    /// The nearest triangle from an origin, in a direction.
    Ray([f64; 6]),
    /// The rows with a `SOURCE:ID`.
    Id(String),
    /// The one with a GUID.
    Guid(u64),
}

/// What to look for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Where.
    pub region: Region,
    /// Only this model.
    pub model: Option<String>,
    /// Only this layer, whether or not it is on.
    pub layer: Option<String>,
    /// Only placements with this tag.
    pub tag: Option<String>,
    /// Only placements whose attributes meet all these.
    pub conditions: Vec<Condition>,
    /// Whether results have their attributes.
    pub attributes: bool,
    /// Whether procedural trees and ground cover are found too.
    pub procedural: bool,
}

#[derive(Serialize)]
struct Bounds {
    min: [f64; 3],
    max: [f64; 3],
}

/// One result, as `query` prints it.
#[derive(Serialize)]
pub struct Line<'a> {
    /// 0 for the ground.
    #[serde(serialize_with = "in_hex")]
    pub guid: u64,
    /// The name of its model.
    pub model: &'a str,
    /// The name of its layer.
    pub layer: &'a str,
    /// Of its pivot.
    pub position: [f64; 3],
    bounds: Bounds,
    #[serde(skip_serializing_if = "Option::is_none")]
    distance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<serde_json::Map<String, serde_json::Value>>,
}

fn in_hex<S: Serializer>(guid: &u64, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{guid:016x}"))
}

/// Digits beyond a micrometre are only the noise of `f32`.
fn rounded(metres: f64) -> f64 {
    (metres * 1e6).round() / 1e6 + 0.0
}

impl<'a> Line<'a> {
    fn new(guid: u64, model: &'a str, layer: &'a str, position: DVec3, bounds: DAabb) -> Self {
        let [position, min, max] = [position, bounds.min, bounds.max].map(|point| point.to_array().map(rounded));
        let bounds = Bounds { min, max };
        Self {
            guid,
            model,
            layer,
            position,
            bounds,
            distance: None,
            tag: None,
            source: None,
            row: None,
            attributes: None,
        }
    }

    /// The least and the greatest corner of the box around it.
    pub fn corners(&self) -> [[f64; 3]; 2] {
        [self.bounds.min, self.bounds.max]
    }

    fn of_placement(found: &'a Found, index: &'a Index) -> Self {
        let description = &index.description;
        let layer = &description.layers[found.cell.layer as usize].name;
        Self {
            tag: found.tag.as_deref(),
            source: found.origin.and_then(|origin| description.sources.get(origin.source as usize)).map(String::as_str),
            row: found.origin.map(|origin| origin.row),
            ..Self::new(found.guid, &found.model_name, layer, found.transform.translation, found.bounds)
        }
    }

    fn of_plant(plant: &'a Plant) -> Self {
        Self::new(plant.guid, &plant.model, PLANT_LAYER, plant.transform.translation, plant.bounds)
    }
}

/// Keeps faults for the end.
struct Answer<'w> {
    faults: Vec<String>,
    lookup: Lookup<'w>,
}

impl Answer<'_> {
    /// The line of a placement, with its attributes if they are asked for.
    fn line<'a>(&mut self, found: &'a Found, index: &'a Index) -> Line<'a> {
        let attributes = self.lookup.object(found.origin);
        Line { attributes: self.sound(attributes).flatten(), ..Line::of_placement(found, index) }
    }

    fn sound<T>(&mut self, result: std::result::Result<T, FileError>) -> Option<T> {
        let fault = result.as_ref().err().map(FileError::to_string);
        self.faults.extend(fault.filter(|fault| !self.faults.contains(fault)));
        result.ok()
    }
}

impl Search {
    /// Gives each result to `take`, until that says false. It goes on past bad files, and then names them.
    pub fn run(&self, world: &World, take: &mut dyn FnMut(&Line<'_>) -> bool) -> Result<Vec<String>> {
        let mut answer = Answer { faults: Vec::new(), lookup: Lookup::new(world, self.attributes)? };
        self.list(world, &mut answer, take)?;
        Ok(answer.faults)
    }

    fn query(&self, world: &World) -> Result<Query<'static>> {
        let mut query = world.query().with_details();
        query = if let Some(layer) = &self.layer { query.layer(layer)? } else { query };
        query = if let Some(model) = &self.model { query.model(model) } else { query };
        if !self.conditions.is_empty() {
            let holds = rows_where(world, &self.conditions)?;
            query = query.filter(move |found| found.origin.is_some_and(&holds));
        }
        Ok(if let Some(tag) = &self.tag { query.tag(tag) } else { query })
    }

    fn wants_plants(&self) -> bool {
        self.procedural
            && self.layer.is_none()
            && self.tag.is_none()
            && !matches!(self.region, Region::Id(_))
            && self.conditions.is_empty()
    }

    fn keeps(&self, plant: &Plant) -> bool {
        self.model.as_ref().is_none_or(|model| *model == plant.model)
    }

    fn list(&self, world: &World, answer: &mut Answer, take: &mut dyn FnMut(&Line<'_>) -> bool) -> Result {
        let index = world.index();
        let query = self.query(world)?;
        let halves = |numbers: &[f64; 6]| [0, 3].map(|first| DVec3::from_slice(&numbers[first..]));
        type Touches<'a> = Box<dyn Fn(&DAabb) -> bool + 'a>;
        let (found, touches): (Box<dyn Iterator<Item = _>>, Touches) = match &self.region {
            Region::All => (Box::new(query.all()), Box::new(|_| true)),
            Region::Box(corners) => {
                let aabb = DAabb::around(halves(corners));
                (Box::new(query.in_box(aabb)), Box::new(move |it| it.intersects(&aabb)))
            }
            &Region::Sphere([x, y, z, radius_m]) => {
                let center = DVec3::new(x, y, z);
                (Box::new(query.in_sphere(center, radius_m)), Box::new(move |it| it.distance(center) <= radius_m))
            }
            Region::Frustum(frustum) => {
                (Box::new(query.in_frustum(**frustum)), Box::new(|it| frustum.classify(it) != Containment::Outside))
            }
            Region::Id(name) => {
                let (source, id) = split_id(name, &index.description.sources)?;
                (Box::new(query.with_id(source, id)), Box::new(|_| false))
            }
            Region::Guid(guid) => (Box::new(query.with_guid(*guid)), Box::new(|_| false)),
            Region::Ray(numbers) => return self.cast(query, &index, halves(numbers), answer, take),
        };
        for found in found {
            if answer.sound(found).is_some_and(|found| !take(&answer.line(&found, &index))) {
                return Ok(());
            }
        }
        if let Some(ground) = self.wants_plants().then(|| answer.sound(Ground::open(world))).flatten() {
            let named = if let Region::Guid(guid) = self.region { ground.plant(guid).transpose() } else { None };
            for plant in ground.plants(&*touches).chain(named) {
                if answer.sound(plant).is_some_and(|plant| self.keeps(&plant) && !take(&Line::of_plant(&plant))) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn cast(
        &self,
        query: Query<'_>,
        index: &Index,
        [origin, direction]: [DVec3; 2],
        answer: &mut Answer,
        take: &mut dyn FnMut(&Line<'_>) -> bool,
    ) -> Result {
        let direction = direction.try_normalize().ok_or(Error::Usage("the ray's direction has no length".into()))?;
        let query = if self.wants_plants() { query } else { query.without_plants() };
        // A search among placements looks through the ground.
        let hit = if self.conditions.is_empty() {
            query.first_hit(origin, direction).find_map(|hit| answer.sound(hit))
        } else {
            query.along_ray(origin, direction).find_map(|found| answer.sound(found)).map(Hit::Placement)
        };
        let Some(hit) = hit else { return Ok(()) };
        let line = match &hit {
            Hit::Placement(found) => answer.line(found, index),
            Hit::Plant(plant, _) => Line::of_plant(plant),
            _ => {
                let position = origin + direction * hit.distance_m();
                Line::new(0, "terrain", "terrain", position, DAabb::new(position, position))
            }
        };
        take(&Line { distance: Some(rounded(hit.distance_m())), ..line });
        Ok(())
    }
}

/// Splits `SOURCE:ID`. Both the source's name and the id may have colons of their own.
pub fn split_id<'a>(name: &'a str, sources: &[String]) -> Result<(&'a str, &'a str)> {
    let mut splits = name.rmatch_indices(':').map(|(at, _)| (&name[..at], name[at + 1..].trim()));
    let known = splits.find(|(source, _)| sources.iter().any(|known| known == source));
    known.ok_or_else(|| {
        Error::Failed(format!("{name:?} starts with none of the world's sources, which are {sources:?}"))
    })
}
