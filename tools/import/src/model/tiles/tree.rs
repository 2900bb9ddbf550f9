//! Walks a tileset's tiles, and those of the tilesets that it includes, for the finest content.

use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat4, DVec2, DVec3};
use serde_json::Value;
use timberline_format::Attribute;

use super::files::{TileFiles, count, json, numbers};
use super::globe::Layout;
use super::implicit::Implicit;
use crate::attribute::from_json;
use crate::axes::Up;
use crate::error::{Error, Result, bail, quoted};
use crate::inputs::extension;
use crate::limits;

/// How deeply tilesets may include one another.
const MOST_NESTED: usize = 32;

/// A file of content that nothing finer replaces.
pub(super) struct Leaf {
    pub path: PathBuf,
    /// Into the top tileset's coordinates.
    pub transform: DAffine3,
    /// Of its glTF.
    pub up: Up,
    /// The metadata of its tile, its group and itself.
    pub attributes: Vec<Attribute<'static>>,
}

/// What a tile takes from the one above it.
#[derive(Clone, Copy)]
struct Inherited {
    transform: DAffine3,
    is_replaced: bool,
}

struct Walk<'a> {
    files: &'a TileFiles,
    leaves: Vec<Leaf>,
    tiles: usize,
    /// The tilesets that are being read, from the top.
    open: Vec<PathBuf>,
}

/// One file of tiles.
struct Document<'a> {
    path: &'a Path,
    json: &'a Value,
    up: Up,
}

pub(super) fn read(files: &TileFiles) -> Result<(Vec<Leaf>, Layout)> {
    let top = json(&files.read(&files.root)?, "the tileset")?;
    let mut walk = Walk { files, leaves: Vec::new(), tiles: 0, open: Vec::new() };
    walk.tileset(&files.root, &top, Inherited { transform: DAffine3::IDENTITY, is_replaced: true })?;
    Ok((walk.leaves, layout_of(&top["root"]).map_err(|error| error.at("root.boundingVolume"))?))
}

fn transform_of(tile: &Value) -> Result<DAffine3> {
    let columns = numbers(&tile["transform"], "transform")?;
    Ok(columns.map_or(DAffine3::IDENTITY, |columns| DAffine3::from_mat4(DMat4::from_cols_array(&columns))))
}

fn layout_of(root: &Value) -> Result<Layout> {
    let volume = &root["boundingVolume"];
    if let Some([west, south, east, north, _, _]) = numbers(&volume["region"], "region")? {
        let width = (east - west).rem_euclid(std::f64::consts::TAU);
        let middle = DVec2::new(west + width / 2.0, (south + north) / 2.0).map(f64::to_degrees);
        if middle.y.abs() > 90.0 || !middle.is_finite() {
            bail!("the `region` is not in radians");
        }
        return Ok(Layout::around(middle.with_x((middle.x + 180.0).rem_euclid(360.0) - 180.0)));
    }
    let of_box = numbers::<12>(&volume["box"], "box")?.map(|it| DVec3::from_slice(&it));
    let of_sphere = numbers::<4>(&volume["sphere"], "sphere")?.map(|it| DVec3::from_slice(&it));
    let Some(middle) = of_box.or(of_sphere) else { bail!("it has no `box`, `region` or `sphere`") };
    Ok(Layout::around_point(transform_of(root)?.transform_point3(middle)))
}

/// A tile's content in any of the forms that the two versions have.
fn contents_of(tile: &Value) -> Vec<&Value> {
    let extension = &tile["extensions"]["3DTILES_multiple_contents"];
    let lists = [&tile["contents"], &extension["contents"], &extension["content"]];
    lists
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .chain(tile.get("content").filter(|it| !it.is_null()))
        .collect()
}

fn uri_of(content: &Value) -> Result<&str> {
    content["uri"].as_str().or(content["url"].as_str()).ok_or_else(|| Error::new("its content has no `uri`"))
}

impl Walk<'_> {
    fn tileset(&mut self, path: &Path, json: &Value, above: Inherited) -> Result<()> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.open.contains(&real) || self.open.len() >= MOST_NESTED {
            bail!("the tileset includes itself, or tilesets nest deeper than the limit of {MOST_NESTED}");
        } else if !json["root"].is_object() {
            bail!("this is not a tileset: it has no `root` tile");
        }
        let up = match json["asset"]["gltfUpAxis"].as_str().unwrap_or("Y") {
            "Y" | "y" => Up::Y,
            "Z" | "z" => Up::Z,
            other => bail!("`gltfUpAxis` is {}; only Y and Z are read", quoted(other)),
        };
        self.open.push(real);
        self.tile(&Document { path, json, up }, &json["root"], "root", above)?;
        self.open.pop();
        Ok(())
    }

    fn tile(&mut self, document: &Document, tile: &Value, place: &str, above: Inherited) -> Result<()> {
        let located = |error: Error| error.at(place);
        self.count_tile()?;
        let own = Inherited {
            transform: above.transform * transform_of(tile).map_err(located)?,
            is_replaced: tile["refine"].as_str().map_or(above.is_replaced, |it| !it.eq_ignore_ascii_case("add")),
        };
        let contents = contents_of(tile);
        if let Some(tiling) = tile.get("implicitTiling").or(tile["extensions"].get("3DTILES_implicit_tiling")) {
            let templates =
                contents.iter().map(|content| uri_of(content)).collect::<Result<Vec<_>>>().map_err(located)?;
            let implicit = Implicit::new(self.files, document.path, tiling, own.is_replaced).map_err(located)?;
            let found = implicit.contents(&templates, &mut || self.count_tile()).map_err(located)?;
            let add = |(slot, uri): (usize, String)| self.content(document, tile, contents[slot], &uri, own);
            return found.into_iter().try_for_each(add).map_err(located);
        }
        let before = self.leaves.len();
        for (index, child) in tile["children"].as_array().into_iter().flatten().enumerate() {
            self.tile(document, child, &format!("{place}.children[{index}]"), own)?;
        }
        if own.is_replaced && self.leaves.len() > before {
            return Ok(());
        }
        contents.into_iter().try_for_each(|it| self.content(document, tile, it, uri_of(it)?, own)).map_err(located)
    }

    fn count_tile(&mut self) -> Result<()> {
        self.tiles += 1;
        if self.tiles > limits::TILES {
            bail!("the tileset is over the limit of {} tiles", limits::TILES);
        }
        Ok(())
    }

    fn content(&mut self, document: &Document, tile: &Value, content: &Value, uri: &str, own: Inherited) -> Result<()> {
        let path = self.files.find(document.path, uri)?;
        if extension(&path) == "json" {
            let read = self.files.read(&path).and_then(|bytes| json(&bytes, "the tileset"));
            return read.and_then(|json| self.tileset(&path, &json, own)).map_err(|error| error.in_file(&path));
        }
        let group = count(&content["group"]).map_or(&Value::Null, |group| &document.json["groups"][group]);
        let owners = [&content["metadata"], group, &tile["metadata"]];
        let properties = owners.into_iter().filter_map(|owner| owner["properties"].as_object()).flatten();
        let attributes = properties.filter_map(|(name, value)| from_json(name, value)).map(Attribute::into_owned);
        self.leaves.push(Leaf { path, transform: own.transform, up: document.up, attributes: attributes.collect() });
        Ok(())
    }
}
