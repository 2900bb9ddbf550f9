//! `query`.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde::Serialize;
use timberline::glam::{DVec2, DVec3};
use timberline::{Containment, Curve, DAabb, FileError, Found, Ground, Hit, Options, Plant, Query, World};
use timberline_format::Index;

use super::attributes::{Condition, Lookup, rows_where};
use crate::args::{CameraArgs, LayerArgs, guid, numbers, source_and_id};
use crate::cache::SourceArgs;
use crate::output::{Failure, Result, fail_on, print, write_failure};

const PLANT_LAYER: &str = "procedural";

#[derive(Args)]
#[command(group(ArgGroup::new("search").args(["all", "aabb", "sphere", "frustum", "ray", "id", "guid", "height"])))]
#[command(group(ArgGroup::new("anything").required(true).multiple(true)
    .args(["all", "aabb", "sphere", "frustum", "ray", "id", "guid", "height", "model", "layer", "tag", "conditions"])))]
pub struct Search {
    /// A compiled world, its http(s) address, or a source to compile first
    world: PathBuf,
    /// Every placement
    #[arg(long)]
    all: bool,
    /// Placements whose bounds touch a box
    #[arg(long = "box", value_name = "X0,Y0,Z0,X1,Y1,Z1", value_parser = numbers::<6>, allow_hyphen_values = true)]
    aabb: Option<[f64; 6]>,
    /// Placements whose bounds touch a sphere
    #[arg(long, value_name = "X,Y,Z,R", value_parser = sphere, allow_hyphen_values = true)]
    sphere: Option<(DVec3, f64)>,
    /// Placements in the camera's view, however small
    #[arg(long)]
    frustum: bool,
    /// The nearest triangle along a ray
    #[arg(long, value_name = "X,Y,Z,DX,DY,DZ", value_parser = ray, allow_hyphen_values = true)]
    ray: Option<(DVec3, DVec3)>,
    /// The rows of a source with this id, or with this number if it has no ids
    #[arg(long, value_name = "SOURCE:ID", value_parser = source_and_id, allow_hyphen_values = true)]
    id: Option<String>,
    /// The placement with this GUID
    #[arg(long, value_name = "HEX", value_parser = guid)]
    guid: Option<u64>,
    /// The height of the ground
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2>, allow_hyphen_values = true)]
    height: Option<[f64; 2]>,
    /// Only this model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Only this layer, whether or not it is on
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// Only placements with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only placements whose attribute has this value; repeatable
    #[arg(long = "where", value_name = "KEY=VALUE")]
    conditions: Vec<Condition>,
    /// Add the columns that the source stores as attributes
    #[arg(long)]
    attributes: bool,
    /// Find procedural trees and ground cover too
    #[arg(long)]
    procedural: bool,
    /// The output is JSON with or without this
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    layers: LayerArgs,
    #[command(flatten)]
    camera: CameraArgs,
}

fn sphere(text: &str) -> std::result::Result<(DVec3, f64), String> {
    let [x, y, z, radius_m] = numbers(text)?;
    if radius_m < 0.0 { Err("the radius is negative".into()) } else { Ok((DVec3::new(x, y, z), radius_m)) }
}

fn ray(text: &str) -> std::result::Result<(DVec3, DVec3), String> {
    let numbers = numbers::<6>(text)?;
    let direction = DVec3::from_slice(&numbers[3..]).try_normalize().ok_or("the direction has no length")?;
    Ok((DVec3::from_slice(&numbers), direction))
}

#[derive(Serialize)]
struct Bounds {
    min: [f64; 3],
    max: [f64; 3],
}

#[derive(Serialize)]
struct Line<'a> {
    guid: String,
    model: &'a str,
    layer: &'a str,
    position: [f64; 3],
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

/// Digits beyond a micrometre are only the noise of `f32`.
fn rounded(metres: f64) -> f64 {
    (metres * 1e6).round() / 1e6 + 0.0
}

impl<'a> Line<'a> {
    fn new(guid: u64, model: &'a str, layer: &'a str, position: DVec3, bounds: DAabb) -> Self {
        let [position, min, max] = [position, bounds.min, bounds.max].map(|point| point.to_array().map(rounded));
        let guid = format!("{guid:016x}");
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

/// Prints results, and keeps faults for the end.
struct Answer<'w> {
    out: BufWriter<StdoutLock<'static>>,
    faults: Vec<String>,
    lookup: Lookup<'w>,
}

impl Answer<'_> {
    fn write(&mut self, line: &Line<'_>) -> Result {
        let written = serde_json::to_writer(&mut self.out, line).map_err(io::Error::from);
        written.and_then(|()| self.out.write_all(b"\n")).map_err(write_failure)
    }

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
    pub fn run(self) -> Result {
        let mut options = Options::default();
        // A query reads its files on this thread.
        options.workers = 0;
        let world = self.sources.open(&self.world, options)?;
        self.layers.apply(&world)?;
        if let Some(place) = self.height {
            return print(serde_json::json!({ "height": Ground::open(&world)?.height(DVec2::from(place))? }));
        }
        let lookup = Lookup::new(&world, self.attributes)?;
        let mut answer =
            Answer { out: BufWriter::with_capacity(1 << 16, io::stdout().lock()), faults: Vec::new(), lookup };
        match self.ray {
            Some((origin, direction)) => self.cast(&world, origin, direction, &mut answer)?,
            None => self.list(&world, &mut answer)?,
        }
        answer.out.flush().map_err(write_failure)?;
        fail_on(&answer.faults, "so the answer is incomplete")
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
        self.procedural && self.layer.is_none() && self.tag.is_none() && self.id.is_none() && self.conditions.is_empty()
    }

    fn keeps(&self, plant: &Plant) -> bool {
        self.model.as_ref().is_none_or(|model| *model == plant.model)
    }

    fn list(&self, world: &World, answer: &mut Answer) -> Result {
        let index = world.index();
        let query = self.query(world)?;
        type Touches = Box<dyn Fn(&DAabb) -> bool>;
        let (found, touches): (Box<dyn Iterator<Item = _>>, Touches) = if let Some(corners) = self.aabb {
            let aabb = DAabb::around([DVec3::from_slice(&corners), DVec3::from_slice(&corners[3..])]);
            (Box::new(query.in_box(aabb)), Box::new(move |it| it.intersects(&aabb)))
        } else if let Some((center, radius_m)) = self.sphere {
            (Box::new(query.in_sphere(center, radius_m)), Box::new(move |it| it.distance(center) <= radius_m))
        } else if self.frustum {
            let camera = self.camera.camera(world)?;
            let radius_m =
                world.index().description.settings.planet_radius_m().filter(|_| camera.ortho_height_m.is_none());
            let frustum = camera.frustum(self.camera.aspect()).with_curve(Curve::new(radius_m, camera.eye));
            (Box::new(query.in_frustum(frustum)), Box::new(move |it| frustum.classify(it) != Containment::Outside))
        } else if let Some(name) = &self.id {
            let (source, id) = split_id(name, &index.description.sources)?;
            (Box::new(query.with_id(source, id)), Box::new(|_| false))
        } else if let Some(guid) = self.guid {
            (Box::new(query.with_guid(guid)), Box::new(|_| false))
        } else {
            (Box::new(query.all()), Box::new(|_| true))
        };
        for found in found {
            if let Some(found) = answer.sound(found) {
                let line = answer.line(&found, &index);
                answer.write(&line)?;
            }
        }
        if let Some(ground) = self.wants_plants().then(|| answer.sound(Ground::open(world))).flatten() {
            for plant in ground.plants(&*touches).chain(self.guid.and_then(|guid| ground.plant(guid).transpose())) {
                let plant = answer.sound(plant).filter(|plant| self.keeps(plant));
                plant.map_or(Ok(()), |plant| answer.write(&Line::of_plant(&plant)))?;
            }
        }
        Ok(())
    }

    fn cast(&self, world: &World, origin: DVec3, direction: DVec3, answer: &mut Answer) -> Result {
        let index = world.index();
        let query = self.query(world)?;
        let query = if self.wants_plants() { query } else { query.without_plants() };
        // A search among placements looks through the ground.
        let hit = if self.conditions.is_empty() {
            query.first_hit(origin, direction).find_map(|hit| answer.sound(hit))
        } else {
            query.along_ray(origin, direction).find_map(|found| answer.sound(found)).map(Hit::Placement)
        };
        let Some(hit) = hit else { return Ok(()) };
        let line = match &hit {
            Hit::Placement(found) => answer.line(found, &index),
            Hit::Plant(plant, _) => Line::of_plant(plant),
            _ => {
                let position = origin + direction.normalize() * hit.distance_m();
                Line::new(0, "terrain", "terrain", position, DAabb::new(position, position))
            }
        };
        answer.write(&Line { distance: Some(rounded(hit.distance_m())), ..line })
    }
}

/// Both the source's name and the id may have colons of their own.
pub fn split_id<'a>(name: &'a str, sources: &[String]) -> Result<(&'a str, &'a str)> {
    let mut splits = name.rmatch_indices(':').map(|(at, _)| (&name[..at], name[at + 1..].trim()));
    let known = splits.find(|(source, _)| sources.iter().any(|known| known == source));
    known.ok_or_else(|| {
        Failure::Error(format!("{name:?} starts with none of the world's sources, which are {sources:?}"))
    })
}
