//! Turns the elements of maps into roads, water, buildings and land cover. It knows nothing of cells.
//!
//! | Step | Does |
//! |---|---|
//! | [`interpret`] | A [`Style`] makes [`Feature`]s of an element's tags. Long and wide things are cut into pieces |
//! | [`Town`] | Keeps the features in scratch space, and finds those near a place |
//! | [`Site`] | Settles the heights of bridges, rivers and lakes over a heightfield |
//! | [`Site::grade`], [`Site::cover`] | Shape and paint one tile of the ground |
//! | [`Site::build`] | Gives one feature's mesh, on the graded ground |
//!
//! Each step looks at one neighbourhood at a time, and gives the same result on any number of threads.

#![forbid(unsafe_code)]

mod build;
mod coast;
mod feature;
mod ground;
mod interpret;
mod plane;
mod site;
mod style;
mod town;

pub use build::{Built, Level, Look, Mesh, Part, Pattern, Prop};
pub use coast::Coast;
pub use feature::{Feature, Key};
pub use interpret::{Problem, interpret};
pub use site::Site;
pub use style::{Planting, Style};
pub use town::{Entry, Town, TownBuilder};
