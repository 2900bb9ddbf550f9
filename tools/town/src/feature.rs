//! What a style has made of a map's elements, in the world's metres.

use glam::{DVec2, Vec3};
use serde::{Deserialize, Serialize};
use timberline_scene::Class;

use crate::plane::area::Area;
use crate::plane::{Rectangle, bounds};

/// Names a feature, and orders all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Its map, among the world's sources.
    pub source: u16,
    /// Its element.
    pub row: u32,
    /// Which of that element's features it is.
    pub part: u16,
}

/// One thing, or one piece of it. It becomes one placement at most.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feature {
    /// Its name.
    pub key: Key,
    /// That of its element. It also decides whatever is left to chance.
    pub guid: u64,
    pub(crate) kind: Kind,
    /// Its centre line, or its one point.
    pub(crate) points: Vec<[f64; 2]>,
    pub(crate) area: Area,
}

impl Feature {
    pub(crate) fn line(&self) -> &[DVec2] {
        bytemuck::cast_slice(&self.points)
    }

    pub(crate) fn bounds(&self) -> Rectangle {
        let kerb = self.way().into_iter().flat_map(|way| way.with_sidewalks.corners());
        bounds(self.line().iter().copied().chain(self.area.corners()).chain(kerb))
    }

    pub(crate) fn way(&self) -> Option<&Way> {
        if let Kind::Way(way) = &self.kind { Some(way) } else { None }
    }
}

/// A number from 0 to 1, which is another for each `salt`.
pub(crate) fn chance(guid: u64, salt: u32) -> f64 {
    let bits = timberline_landscape::noise::hash(bytemuck::cast(guid), salt);
    f64::from(bits) / (f64::from(u32::MAX) + 1.0)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Building(Building),
    /// It is drawn with the building that it lies in.
    Part(Building),
    Way(Way),
    Plaza(Plaza),
    /// The whole of a body of water. Its pieces of surface are features of their own.
    Lake {
        flows: bool,
    },
    /// A piece of the surface of the lake with this key.
    Sheet(Key),
    River {
        width_m: f64,
        is_hidden: bool,
    },
    /// The land is on its left.
    Coast,
    Barrier(Barrier),
    Object(Object),
    Land(Land),
}

/// The kinds that a search can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Building,
    Part,
    Way,
    Bridge,
    Plaza,
    Lake,
    River,
    Land,
    Other,
}

impl Kind {
    pub fn group(&self) -> Group {
        match self {
            Self::Building(_) => Group::Building,
            Self::Part(_) => Group::Part,
            Self::Way(way) if way.bridge_layer > 0 => Group::Bridge,
            Self::Way(_) => Group::Way,
            Self::Plaza(_) => Group::Plaza,
            Self::Lake { .. } => Group::Lake,
            Self::River { .. } => Group::River,
            Self::Land(_) => Group::Land,
            _ => Group::Other,
        }
    }
}

/// A linear colour.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Color(pub [f32; 3]);

impl From<Color> for Vec3 {
    fn from(color: Color) -> Self {
        color.0.into()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Surface {
    pub color: Color,
    pub has_slabs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Traffic {
    Road,
    Path,
    Rail,
}

impl Traffic {
    pub fn class(self) -> Class {
        match self {
            Self::Road => Class::ROAD,
            Self::Path => Class::PATH,
            Self::Rail => Class::RAIL,
        }
    }
}

/// A piece of a road, a path or a railway. The feature's area is its carriageway.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Way {
    pub traffic: Traffic,
    /// Where two overlap, the higher has the ground.
    pub rank: u8,
    pub width_m: f64,
    pub surface: Surface,
    /// On each side.
    pub sidewalk_m: f64,
    pub sidewalk: Surface,
    /// Empty if it has none.
    pub with_sidewalks: Area,
    /// It is marked if this is above 0.
    pub lanes: u8,
    /// It has stripes where it crosses a road.
    pub is_crossing: bool,
    /// A railway's; and whether it has sleepers.
    pub gauge: Option<(f64, bool)>,
    /// 0 on the ground.
    pub bridge_layer: u8,
}

impl Way {
    /// From its centre line to the outer edge of a sidewalk.
    pub fn reach_m(&self) -> f64 {
        self.width_m / 2.0 + self.sidewalk_m
    }
}

/// A paved area, or a basin of water, which levels its ground.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Plaza {
    Paved(Traffic, Surface),
    /// With the point whose height it has.
    Basin([f64; 2], Color),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Facade {
    #[default]
    Windows,
    Glass,
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RoofShape {
    Flat,
    Gabled,
    Hipped,
    Pyramidal,
    Skillion,
    Dome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Roof {
    pub shape: RoofShape,
    pub height_m: f64,
    /// The way that its slope faces, if that is not across its length.
    pub facing: Option<[f64; 2]>,
    pub color: Color,
}

/// Heights count from its ground floor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Building {
    pub bottom_m: f64,
    pub eaves_m: f64,
    pub storey_m: f64,
    pub roof: Roof,
    pub facade: Facade,
    pub color: Color,
    pub is_underground: bool,
    /// It is only a roof.
    pub is_canopy: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Barrier {
    pub height_m: f64,
    pub width_m: f64,
    pub color: Color,
    /// Posts and rails, and not a wall.
    pub is_fence: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Object {
    pub model: String,
    pub height_m: Option<f64>,
    /// `None` to face the nearest way.
    pub yaw_deg: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Land {
    pub color: Color,
    pub opacity: f32,
    /// The names of its plantings.
    pub grows: Vec<String>,
}
