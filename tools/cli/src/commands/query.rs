//! `query`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use timberline::glam::{DVec2, DVec3};
use timberline::{Ground, Options, World};
use timberline_session::{self as session, Condition, Projector, Region};

use crate::args::{CameraArgs, LayerArgs, SourceArgs, guid, numbers, source_and_id};
use crate::output::{Result, fail_on, print, write_failure};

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
    sphere: Option<[f64; 4]>,
    /// Placements in the camera's view, however small
    #[arg(long)]
    frustum: bool,
    /// The nearest triangle along a ray
    #[arg(long, value_name = "X,Y,Z,DX,DY,DZ", value_parser = ray, allow_hyphen_values = true)]
    ray: Option<[f64; 6]>,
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

fn sphere(text: &str) -> std::result::Result<[f64; 4], String> {
    let sphere @ [.., radius_m] = numbers::<4>(text)?;
    if radius_m < 0.0 { Err("the radius is negative".into()) } else { Ok(sphere) }
}

fn ray(text: &str) -> std::result::Result<[f64; 6], String> {
    let ray = numbers::<6>(text)?;
    Ok(DVec3::from_slice(&ray[3..]).try_normalize().map(|_| ray).ok_or("the direction has no length")?)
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
        let search = session::Search {
            region: self.region(&world)?,
            model: self.model,
            layer: self.layer,
            tag: self.tag,
            conditions: self.conditions,
            attributes: self.attributes,
            procedural: self.procedural,
        };
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let mut written = Ok(());
        let faults = search.run(&world, &mut |line| {
            written =
                serde_json::to_writer(&mut out, line).map_err(io::Error::from).and_then(|()| out.write_all(b"\n"));
            written.is_ok()
        })?;
        written.and_then(|()| out.flush()).map_err(write_failure)?;
        fail_on(&faults, "so the answer is incomplete")
    }

    fn region(&self, world: &World) -> Result<Region> {
        if self.frustum {
            let projector = Projector::new(world, self.camera.camera(world)?, self.camera.size);
            return Ok(Region::Frustum(Box::new(projector.frustum())));
        }
        let shape = self.aabb.map(Region::Box).or(self.sphere.map(Region::Sphere)).or(self.ray.map(Region::Ray));
        Ok(shape.or(self.id.clone().map(Region::Id)).or(self.guid.map(Region::Guid)).unwrap_or_default())
    }
}
