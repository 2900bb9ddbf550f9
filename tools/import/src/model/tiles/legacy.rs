//! The feature tables and batch tables of version 1.0's tiles.

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec2Swizzles};
use serde_json::Value;

use super::files::{Sections, count, json, numbers};
use super::globe::local_axes;
use super::metadata::{Column, Component, Table};
use crate::error::{Error, Result, bail};
use crate::inputs::Blob;

/// JSON, with the bytes that it points into.
pub(super) struct LegacyTable {
    json: Value,
    binary: Blob,
}

impl LegacyTable {
    pub fn take(sections: &mut Sections, [text_length, binary_length]: [usize; 2], what: &str) -> Result<Self> {
        let json = json(&sections.take(text_length, what)?, &format!("the {what}"))?;
        Ok(Self { json, binary: sections.take(binary_length, what)? })
    }

    /// So many numbers from the binary part; `None` if the table lacks the name.
    fn array(&self, name: &str, usual: Component, length: usize) -> Result<Option<Vec<Value>>> {
        let Some(start) = count(&self.json[name]["byteOffset"]) else { return Ok(None) };
        let component = self.json[name]["componentType"].as_str().map_or(Ok(usual), Component::named);
        let values = component.and_then(|it| it.read(self.binary.get(start..).unwrap_or_default(), length));
        values.map(Some).map_err(|error| error.at(name))
    }

    fn floats(&self, name: &str, usual: Component, length: usize) -> Result<Option<Vec<f64>>> {
        Ok(self.array(name, usual, length)?.map(|all| all.iter().map(|it| it.as_f64().unwrap_or(f64::NAN)).collect()))
    }

    /// A vector that holds for the whole tile.
    pub fn vector(&self, name: &str) -> Result<Option<DVec3>> {
        match self.floats(name, Component::Float(4), 3)? {
            Some(parts) => Ok(Some(DVec3::from_slice(&parts))),
            None => Ok(numbers(&self.json[name], name)?.map(DVec3::from)),
        }
    }

    /// A count that holds for the whole tile.
    pub fn length(&self, name: &str) -> Result<usize> {
        let given = self.array(name, Component::Unsigned(4), 1)?.map_or(self.json[name].clone(), |mut it| it.remove(0));
        Ok(count(given.get(0).unwrap_or(&given)).unwrap_or(0))
    }

    /// As a batch table of so many features.
    pub fn attributes(&self, features: usize) -> Result<Table> {
        let mut columns = Vec::new();
        for (name, given) in self.json.as_object().into_iter().flatten() {
            let width = Column::width(given["type"].as_str().unwrap_or("SCALAR"));
            let values = match self.array(name, Component::Float(4), features.saturating_mul(width))? {
                Some(numbers) => Column::grouped(numbers, width),
                None => given.as_array().cloned().unwrap_or_default(),
            };
            columns.push(Column { name: name.clone(), values });
        }
        Ok(Table { class: None, columns })
    }

    /// True if it is a batch table with classes.
    pub fn has_hierarchy(&self) -> bool {
        self.json["extensions"].get("3DTILES_batch_table_hierarchy").or(self.json.get("HIERARCHY")).is_some()
    }

    /// As the feature table of instances: each one's transform from a model with Z up, and its row of the batch table.
    /// `to_globe` leads from the tile to the tileset.
    pub fn instances(&self, to_globe: &DAffine3) -> Result<Vec<(DAffine3, usize)>> {
        let length = self.length("INSTANCES_LENGTH")?;
        let read = |name, component, width: usize| self.floats(name, component, length.saturating_mul(width));
        let vectors = |name, component| {
            Ok::<_, Error>(
                read(name, component, 3)?.map(|all| all.chunks(3).map(DVec3::from_slice).collect::<Vec<_>>()),
            )
        };
        let positions =
            match (vectors("POSITION", Component::Float(4))?, vectors("POSITION_QUANTIZED", Component::Unsigned(2))?) {
                (Some(positions), _) => positions,
                (None, Some(steps)) => {
                    let Some((offset, scale)) =
                        self.vector("QUANTIZED_VOLUME_OFFSET")?.zip(self.vector("QUANTIZED_VOLUME_SCALE")?)
                    else {
                        bail!("the feature table has POSITION_QUANTIZED, and no quantized volume");
                    };
                    steps.into_iter().map(|steps| offset + scale * steps / 65535.0).collect()
                }
                (None, None) if length == 0 => Vec::new(),
                (None, None) => bail!("the feature table has no POSITION"),
            };
        let directions = |name, packed| {
            let unpacked =
                read(packed, Component::Unsigned(2), 2)?.map(|all| all.chunks(2).map(from_octahedron).collect());
            Ok::<_, Error>(vectors(name, Component::Float(4))?.or(unpacked))
        };
        let axes = directions("NORMAL_RIGHT", "NORMAL_RIGHT_OCT32P")?.zip(directions("NORMAL_UP", "NORMAL_UP_OCT32P")?);
        let even = read("SCALE", Component::Float(4), 1)?;
        let uneven = vectors("SCALE_NON_UNIFORM", Component::Float(4))?;
        let rows = read("BATCH_ID", Component::Unsigned(2), 1)?;
        let center = self.vector("RTC_CENTER")?.unwrap_or_default();
        let instance = |(index, position): (usize, DVec3)| {
            let position = center + position;
            let rotation = match &axes {
                Some((right, up)) => DMat3::from_cols(right[index], up[index], right[index].cross(up[index])),
                None if self.json["EAST_NORTH_UP"] == true => {
                    to_globe.matrix3.inverse() * local_axes(to_globe.transform_point3(position))
                }
                None => DMat3::IDENTITY,
            };
            let scale =
                uneven.as_ref().map_or(DVec3::ONE, |all| all[index]) * even.as_ref().map_or(1.0, |all| all[index]);
            let row = rows.as_ref().map_or(index, |rows| rows[index] as usize);
            (DAffine3::from_mat3_translation(rotation * DMat3::from_diagonal(scale), position), row)
        };
        Ok(positions.into_iter().enumerate().map(instance).collect())
    }
}

fn from_octahedron(steps: &[f64]) -> DVec3 {
    let flat = DVec2::from_slice(steps) / 32767.5 - 1.0;
    let z = 1.0 - flat.abs().element_sum();
    (if z >= 0.0 { flat } else { (1.0 - flat.yx().abs()).copysign(flat) }).extend(z).normalize()
}
