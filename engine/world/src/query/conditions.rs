//! What a query asks for, and what it finds.

use std::sync::Arc;

use glam::DAffine3;
use timberline_format::{CellKey, Index, ModelRef, Origin};
use timberline_spatial::DAabb;

use crate::edits::Overrides;
use crate::world::{UnknownLayer, World};

/// A placement that a query found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// Its identity.
    pub guid: u64,
    /// Its model.
    pub model: ModelRef,
    /// The model's name; empty if its set cannot be read.
    pub model_name: Arc<str>,
    /// Its square and its layer, which is its own even if it lies in a shared cell.
    pub cell: CellKey,
    /// From model space to world space.
    pub transform: DAffine3,
    /// The world box around its transformed model box.
    pub bounds: DAabb,
    /// Its tag, after [`Query::with_details`].
    pub tag: Option<String>,
    /// Its source and row, after [`Query::with_details`].
    pub origin: Option<Origin>,
    /// For [`Query::along_ray`], how far along it the nearest triangle lies.
    pub distance_m: Option<f64>,
}

type Predicate<'a> = Box<dyn FnMut(&Found) -> bool + 'a>;

/// Conditions on placements. One of the methods that take a region or an identity then runs it.
///
/// They give lazy iterators. A bad file gives one error, after which the search goes on.
#[must_use]
pub struct Query<'a> {
    pub(super) world: World,
    pub(super) index: Arc<Index>,
    pub(super) edits: Arc<Overrides>,
    layers: Vec<bool>,
    pub(super) model: Option<String>,
    pub(super) tag: Option<String>,
    pub(super) details: bool,
    /// Whether a ray may meet anything but placements, and whether that includes plants.
    pub(super) meets_landscape: bool,
    pub(super) meets_plants: bool,
    pub(super) predicates: Vec<Predicate<'a>>,
}

impl World {
    /// Starts a search through the placements of the layers that are on. It first looks on disk for a recompile.
    pub fn query(&self) -> Query<'static> {
        self.refresh_index();
        let state = self.state();
        Query {
            world: self.clone(),
            index: state.version.index.clone(),
            edits: state.overrides.clone(),
            layers: state.enabled_layers(),
            model: None,
            tag: None,
            details: false,
            meets_landscape: true,
            meets_plants: true,
            predicates: Vec::new(),
        }
    }
}

impl<'a> Query<'a> {
    /// Searches this layer alone, whether or not it is on.
    pub fn layer(mut self, name: &str) -> Result<Self, UnknownLayer> {
        self.world.layer(name)?;
        self.layers = self.index.description.layers.iter().map(|layer| layer.name == name).collect();
        self.meets_landscape = false;
        Ok(self)
    }

    /// Searches every layer, on or off.
    pub fn in_all_layers(self) -> Self {
        Self { layers: vec![true; self.layers.len()], ..self }
    }

    /// Leaves out what has been edited since the compile.
    pub(crate) fn without_edits(self) -> Self {
        Self { edits: Arc::default(), ..self }
    }

    /// Keeps placements of the model with this name.
    pub fn model(self, name: &str) -> Self {
        Self { model: Some(name.to_owned()), ..self }
    }

    /// Keeps placements with this tag.
    pub fn tag(self, tag: &str) -> Self {
        Self { tag: Some(tag.to_owned()), details: true, meets_landscape: false, ..self }
    }

    /// Lets [`first_hit`](Self::first_hit) pass through procedural plants, which spares growing them.
    pub fn without_plants(self) -> Self {
        Self { meets_plants: false, ..self }
    }

    /// Reads side files too, for [`Found::tag`] and [`Found::origin`].
    pub fn with_details(self) -> Self {
        Self { details: true, ..self }
    }

    /// Keeps what `predicate` accepts. A ray passes through the rest.
    pub fn filter<'b>(self, predicate: impl FnMut(&Found) -> bool + 'b) -> Query<'b>
    where
        'a: 'b,
    {
        let mut query: Query<'b> = self;
        query.predicates.push(Box::new(predicate));
        query
    }

    pub(super) fn is_searched(&self, key: CellKey) -> bool {
        key.is_shared() || self.layers.get(key.layer as usize).copied().unwrap_or(false)
    }
}
