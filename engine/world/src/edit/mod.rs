//! Editing a world while it runs: transactions, undo, and saving to the edits file.

mod builder;
mod editor;
mod error;
mod overrides;
mod state;
mod targets;
mod transaction;

pub use editor::{Editor, Placed};
pub use error::EditError;
pub(crate) use overrides::Overrides;
pub use transaction::Transaction;
