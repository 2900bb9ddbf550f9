//! Edits: changes to single placements, kept apart from the sources that they change.
//!
//! An edit says what its target is to be, not how it got there. So a world has at most one for each GUID, and their order
//! does not matter.

mod log;
mod pose;
mod read;
mod retarget;
mod write;

use std::collections::BTreeMap;
use std::fmt;

use glam::{DAffine3, DMat3, DVec3};

pub use log::{EditLog, Original};
pub use pose::Pose;
pub use read::read_edits;
pub use retarget::Retargeting;
pub use write::write_edits;

/// Edits by the GUIDs of their targets.
pub type Edits = BTreeMap<u64, Edit>;

/// The largest number in an edit, as in any source.
const LIMIT: f64 = 1e8;

/// Whether a placement is in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// It is.
    #[default]
    Shown,
    /// It is neither drawn nor found, and can still be edited and shown again.
    Hidden,
    /// It is gone.
    Deleted,
}

/// What an edit remembers of its target.
#[derive(Clone, Debug, PartialEq)]
pub struct Was {
    /// The name of the model that its source gave it.
    pub model: String,
    /// Where its source put it.
    pub position: [f64; 3],
}

/// A placement or a plant that may be an edit's target, as the sources give it.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Its GUID.
    pub guid: u64,
    /// The name of its model.
    pub model: String,
    /// Where its pivot is.
    pub position: DVec3,
    /// Its z comes from the ground, and so says nothing of which thing it is.
    pub is_grounded: bool,
    /// Its GUID comes from its row's number.
    pub is_numbered: bool,
}

/// What one placement is to be. A field that is `None` stays as the source has it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Edit {
    /// `None` if the edit creates the placement. It then has a model and a position.
    pub was: Option<Was>,
    /// The name of a model of the world.
    pub model: Option<String>,
    /// Where its pivot is.
    pub position: Option<[f64; 3]>,
    /// Yaw, pitch and roll.
    pub rotation_deg: Option<[f64; 3]>,
    /// Along the model's axes.
    pub scale: Option<[f64; 3]>,
    /// The model's three axes in world space, for a shear that rotation and scale cannot express.
    pub axes: Option<[[f64; 3]; 3]>,
    /// The name of its layer.
    pub layer: Option<String>,
    /// Whether it is in the world.
    pub presence: Presence,
}

/// Why an edit is kept but not applied.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stale {
    /// No source has its target any more.
    Gone,
    /// Its target now has the model of this name.
    OtherModel(String),
    /// Its target is now here.
    Moved([f64; 3]),
    /// It creates a placement, and a source has one with that GUID.
    Taken,
    /// It asks for a model that the world lacks.
    UnknownModel(String),
    /// It asks for a layer that the world will have only after a compile.
    UnknownLayer(String),
    /// It would take its model beyond the limits of a world.
    TooLarge,
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone => f.write_str("its target is gone"),
            Self::OtherModel(name) => write!(f, "its target now has the model {name:?}"),
            Self::Moved([x, y, z]) => write!(f, "its target is now at {x:.3},{y:.3},{z:.3}"),
            Self::Taken => f.write_str("it has no `was`, and a source has a placement with its GUID"),
            Self::UnknownModel(name) => write!(f, "the world has no model {name:?}"),
            Self::UnknownLayer(name) => write!(f, "the world has no layer {name:?}"),
            Self::TooLarge => write!(f, "it would reach further than the limit of {LIMIT:e} m"),
        }
    }
}

impl Was {
    /// How far a target may be from where an edit remembers it. Cells hold positions to 2 mm.
    pub const TOLERANCE_M: f64 = 0.01;

    /// With the position rounded, so that it reads well.
    pub fn new(model: &str, position: DVec3) -> Self {
        Self { model: model.to_owned(), position: pose::rounded(position, 1e3) }
    }

    /// Checks that a candidate is the thing that was edited.
    pub fn check(&self, candidate: &Candidate) -> Result<(), Stale> {
        let [x, y, z] = self.position;
        let expected = DVec3::new(x, y, if candidate.is_grounded { candidate.position.z } else { z });
        if self.model != candidate.model {
            Err(Stale::OtherModel(candidate.model.clone()))
        } else if !candidate.position.abs_diff_eq(expected, Self::TOLERANCE_M) {
            Err(Stale::Moved(candidate.position.into()))
        } else {
            Ok(())
        }
    }
}

impl Edit {
    /// Checks the edit against what the sources now have under its GUID.
    pub fn check(&self, target: Option<&Candidate>) -> Result<(), Stale> {
        match (&self.was, target) {
            (None, None) => Ok(()),
            (None, Some(_)) => Err(Stale::Taken),
            (Some(_), None) => Err(Stale::Gone),
            (Some(was), Some(target)) => was.check(target),
        }
    }

    /// True if it changes rotation, scale or shear.
    pub fn reshapes(&self) -> bool {
        self.rotation_deg.is_some() || self.scale.is_some() || self.axes.is_some()
    }

    /// The target's transform, given the one from its source and the box of the model that it is to have.
    pub fn transform(&self, original: &DAffine3, model: timberline_spatial::Aabb) -> Result<DAffine3, Stale> {
        let mut transform = *original;
        if let Some(axes) = &self.axes {
            transform.matrix3 = DMat3::from_cols_array_2d(axes);
        } else if self.reshapes() {
            let mut pose = Pose::of(original);
            pose.rotation_deg = self.rotation_deg.map_or(pose.rotation_deg, DVec3::from);
            pose.scale = self.scale.map_or(pose.scale, DVec3::from);
            transform = pose.transform();
        }
        transform.translation = self.position.map_or(original.translation, DVec3::from);
        let reach = timberline_spatial::DAabb::from(model).transformed(&transform);
        let fits = transform.is_finite() && reach.min.abs().max(reach.max.abs()).max_element() <= LIMIT;
        if fits { Ok(transform) } else { Err(Stale::TooLarge) }
    }

    /// Makes [`transform`](Self::transform) give `wanted`, in the fewest and roundest numbers.
    pub fn set_transform(&mut self, original: &DAffine3, wanted: &DAffine3) {
        let stays = self.was.is_some() && wanted.translation.abs_diff_eq(original.translation, 1e-4);
        self.position = (!stays).then(|| pose::rounded(wanted.translation, 1e4));
        self.rotation_deg = None;
        self.scale = None;
        self.axes = None;
        let size = wanted.matrix3.to_cols_array().iter().fold(0.0, |most: f64, entry| most.max(entry.abs()));
        let is_wanted = |transform: &DAffine3| transform.matrix3.abs_diff_eq(wanted.matrix3, size * 1e-5);
        if is_wanted(original) {
            return;
        }
        let pose = Pose::of(wanted).rounded();
        if is_wanted(&pose.transform()) {
            self.rotation_deg = Some(pose.rotation_deg.into());
            self.scale = Some(pose.scale.into());
        } else {
            self.axes = Some(wanted.matrix3.to_cols_array_2d());
        }
    }

    /// True if it leaves its target as the source has it.
    pub fn is_empty(&self) -> bool {
        self.was.is_some() && *self == Self { was: self.was.clone(), ..Self::default() }
    }

    /// What is wrong with it, whatever the world.
    pub fn fault(&self) -> Option<&'static str> {
        let vectors = [self.was.as_ref().map(|was| was.position), self.position, self.rotation_deg, self.scale];
        let mut numbers = vectors.into_iter().flatten().chain(self.axes.into_iter().flatten()).flatten();
        if !numbers.all(|number| number.abs() <= LIMIT) {
            Some("every number must be from -1e8 to 1e8")
        } else if self.was.is_none() && (self.model.is_none() || self.position.is_none()) {
            Some("it needs `was` to change a placement, or `model` and `position` to create one")
        } else if self.axes.is_some() && (self.rotation_deg.is_some() || self.scale.is_some()) {
            Some("`axes` takes the place of `rotation` and `scale`; keep one or the other")
        } else if self.layer.as_ref().is_some_and(|layer| layer.trim().is_empty()) {
            Some("`layer` is empty")
        } else {
            None
        }
    }
}
