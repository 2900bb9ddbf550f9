//! Tables of features' attributes, and those that a glTF holds in `EXT_structural_metadata`.

use serde_json::Value;
use timberline_format::Attribute;

use super::files::count;
use crate::attribute::from_json;
use crate::error::{Error, Result, bail, quoted};
use crate::inputs::Blob;
use crate::model::gltf::Gltf;
use crate::text;

/// A kind of number, with its size in bytes.
#[derive(Clone, Copy)]
pub(super) enum Component {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

impl Component {
    /// By its name in either version.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "INT8" | "BYTE" => Self::Signed(1),
            "INT16" | "SHORT" => Self::Signed(2),
            "INT32" | "INT" => Self::Signed(4),
            "INT64" => Self::Signed(8),
            "UINT8" | "UNSIGNED_BYTE" => Self::Unsigned(1),
            "UINT16" | "UNSIGNED_SHORT" => Self::Unsigned(2),
            "UINT32" | "UNSIGNED_INT" => Self::Unsigned(4),
            "UINT64" => Self::Unsigned(8),
            "FLOAT32" | "FLOAT" => Self::Float(4),
            "FLOAT64" | "DOUBLE" => Self::Float(8),
            _ => bail!("{} is not a type of number", quoted(name)),
        })
    }

    pub fn read(self, bytes: &[u8], length: usize) -> Result<Vec<Value>> {
        let (Self::Signed(size) | Self::Unsigned(size) | Self::Float(size)) = self;
        let Some(bytes) = length.checked_mul(size).and_then(|end| bytes.get(..end)) else {
            bail!("it should have {length} numbers, and has only {}", bytes.len() / size);
        };
        let number = |bytes: &[u8]| {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match self {
                Self::Unsigned(_) => bits.into(),
                Self::Signed(_) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)).into(),
                // By way of its shortest decimal, so that 0.1 stays 0.1.
                Self::Float(4) => f32::from_bits(bits as u32).to_string().parse::<f64>().unwrap_or(f64::NAN).into(),
                Self::Float(_) => f64::from_bits(bits).into(),
            }
        };
        Ok(bytes.chunks(size).map(number).collect())
    }

    /// What stands for 1 in a normalised number.
    fn greatest(self) -> f64 {
        match self {
            Self::Signed(size) => (8.0 * size as f64 - 1.0).exp2() - 1.0,
            Self::Unsigned(size) => (8.0 * size as f64).exp2() - 1.0,
            Self::Float(_) => 1.0,
        }
    }
}

pub(super) struct Column {
    pub name: String,
    pub values: Vec<Value>,
}

impl Column {
    /// How many numbers a value of this type has.
    pub fn width(kind: &str) -> usize {
        match kind {
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" | "MAT2" => 4,
            "MAT3" => 9,
            "MAT4" => 16,
            _ => 1,
        }
    }

    /// Numbers as values of that width.
    pub fn grouped(numbers: Vec<Value>, width: usize) -> Vec<Value> {
        if width == 1 { numbers } else { numbers.chunks(width).map(Value::from).collect() }
    }
}

/// A row for each feature.
#[derive(Default)]
pub(super) struct Table {
    pub class: Option<String>,
    pub columns: Vec<Column>,
}

impl Table {
    pub fn row(&self, row: usize) -> impl Iterator<Item = Attribute<'static>> {
        self.columns.iter().filter_map(move |it| from_json(&it.name, it.values.get(row)?)).map(Attribute::into_owned)
    }

    /// A glTF's property tables. `schema` is the one that its extension names, or holds.
    pub fn all(gltf: &Gltf, schema: &Value) -> Result<Vec<Self>> {
        let tables = gltf.json()["extensions"]["EXT_structural_metadata"]["propertyTables"].as_array();
        let table = |(index, table): (usize, &Value)| {
            let class = table["class"].as_str().unwrap_or_default();
            let column = |(name, stored): (&String, &Value)| {
                let property = Property { gltf, schema, class: &schema["classes"][class]["properties"][name], stored };
                let values = property.values(count(&table["count"]).unwrap_or(0));
                let values = values.map_err(|error| error.at(format!("propertyTables[{index}].properties.{name}")))?;
                Ok(Column { name: name.clone(), values })
            };
            let columns = table["properties"].as_object().into_iter().flatten().map(column).collect::<Result<_>>()?;
            Ok(Self { class: Some(class.to_owned()), columns })
        };
        tables.into_iter().flatten().enumerate().map(table).collect()
    }
}

struct Property<'a> {
    gltf: &'a Gltf,
    schema: &'a Value,
    /// Its entry in its class, and in its table.
    class: &'a Value,
    stored: &'a Value,
}

impl Property<'_> {
    fn view(&self, key: &str) -> Result<Blob> {
        self.gltf.view(count(&self.stored[key]).ok_or_else(|| Error::new(format!("it has no `{key}`")))?)
    }

    /// Where each of so many items starts, and where the last ends.
    fn offsets(&self, kind: &str, items: usize) -> Result<Vec<usize>> {
        let component = Component::named(self.stored[format!("{kind}OffsetType")].as_str().unwrap_or("UINT32"))?;
        let offsets = component.read(&self.view(&format!("{kind}Offsets"))?, items.saturating_add(1))?;
        let offsets: Option<Vec<_>> = offsets.iter().map(count).collect();
        offsets.filter(|all| all.is_sorted()).ok_or_else(|| Error::new(format!("its {kind} offsets are out of order")))
    }

    fn values(&self, rows: usize) -> Result<Vec<Value>> {
        let values = match (self.class["array"] == true, count(&self.class["count"])) {
            (false, _) => self.elements(rows)?,
            (true, Some(length)) => {
                self.elements(rows.saturating_mul(length))?.chunks(length.max(1)).map(Value::from).collect()
            }
            (true, None) => {
                let offsets = self.offsets("array", rows)?;
                let elements = self.elements(offsets[rows])?;
                let list = |ends: &[usize]| (ends[0] < ends[1]).then(|| Value::from(&elements[ends[0]..ends[1]]));
                offsets.windows(2).map(|ends| list(ends).into()).collect()
            }
        };
        let finish = |value| {
            if is_same(&value, &self.class["noData"]) { self.class["default"].clone() } else { self.scaled(value) }
        };
        Ok(values.into_iter().map(finish).collect())
    }

    fn component(&self) -> Result<Component> {
        Component::named(self.class["componentType"].as_str().unwrap_or_default())
    }

    fn elements(&self, length: usize) -> Result<Vec<Value>> {
        let bytes = self.view("values")?;
        let too_few = || Error::new(format!("it has fewer than its {length} values"));
        match self.class["type"].as_str() {
            None => bail!("the schema lacks it"),
            Some("BOOLEAN") => {
                let bytes = bytes.get(..length.div_ceil(8)).ok_or_else(too_few)?;
                Ok((0..length).map(|at| (bytes[at / 8] >> (at % 8) & 1 != 0).into()).collect())
            }
            Some("STRING") => {
                let string =
                    |ends: &[usize]| Ok(text::decode_file(bytes.get(ends[0]..ends[1]).ok_or_else(too_few)?).into());
                self.offsets("string", length)?.windows(2).map(string).collect()
            }
            Some("ENUM") => {
                let given = &self.schema["enums"][self.class["enumType"].as_str().unwrap_or_default()];
                let known = given["values"].as_array().map_or(&[][..], Vec::as_slice);
                let name = |number: Value| {
                    known.iter().find(|it| it["value"] == number).map_or(number, |it| it["name"].clone())
                };
                let numbers =
                    Component::named(given["valueType"].as_str().unwrap_or("UINT16"))?.read(&bytes, length)?;
                Ok(numbers.into_iter().map(name).collect())
            }
            Some(kind) => {
                let width = Column::width(kind);
                Ok(Column::grouped(self.component()?.read(&bytes, length.saturating_mul(width))?, width))
            }
        }
    }

    /// A value with the normalisation, the scale and the offset that its property has.
    fn scaled(&self, value: Value) -> Value {
        fn apply(value: Value, unit: Option<f64>, scale: &Value, offset: &Value) -> Value {
            match value {
                Value::Array(parts) => {
                    (0..).zip(parts).map(|(at, part)| apply(part, unit, &scale[at], &offset[at])).collect()
                }
                Value::Number(number) => {
                    let raw = number.as_f64().unwrap_or_default();
                    let fraction = unit.map_or(raw, |unit| (raw / unit).max(-1.0));
                    (fraction * scale.as_f64().unwrap_or(1.0) + offset.as_f64().unwrap_or(0.0)).into()
                }
                other => other,
            }
        }
        let [scale, offset] = ["scale", "offset"].map(|key| self.stored.get(key).unwrap_or(&self.class[key]));
        let unit = self.component().ok().filter(|_| self.class["normalized"] == true).map(Component::greatest);
        if unit.is_none() && scale.is_null() && offset.is_null() { value } else { apply(value, unit, scale, offset) }
    }
}

/// The glTF reader caps the numbers of its JSON, so a `noData` that is a float's greatest is matched by any as large.
fn is_same(value: &Value, no_data: &Value) -> bool {
    match (value, no_data) {
        (Value::Number(a), Value::Number(b)) => {
            let [a, b] = [a, b].map(|number| number.as_f64().unwrap_or_default().clamp(-1e29, 1e29));
            a == b
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        _ => value == no_data,
    }
}
