//! What every source is read with.

use glam::DVec2;
use timberline_import::{Inputs, Projection};

use super::attributes::AttributePages;
use crate::Result;
use crate::bake::BakedModel;
use crate::config::Config;
use crate::output::Store;
use crate::progress::Reporter;

pub(crate) struct Sources<'a> {
    pub config: &'a Config,
    pub inputs: &'a Inputs,
    pub store: &'a Store,
    pub reporter: Reporter<'a>,
    /// `None` only if no source is geographic.
    pub projection: Option<&'a Projection>,
    /// The height of the ground at a point of the world.
    pub ground: &'a (dyn Fn(DVec2) -> Result<f64> + Sync),
    /// In the order of [`Config::models`].
    pub models: &'a [BakedModel],
    /// Where the rows' attributes go.
    pub attributes: &'a AttributePages,
    pub skip_bad_rows: bool,
}
