//! A scene tree, for those who want one.
//!
//! A [`Tree`] is nodes with names, transforms that cascade, and components of any type. A [`SceneTree`] draws one.

mod nodes;
mod parser;
mod traverse;

pub use nodes::{Node, NodeId, Tree};
pub use parser::SceneTree;
pub use traverse::{Item, Viserator, Visitor};
