//! Editing a world while it runs: transactions, undo, and saving to the edits file.

mod builder;
mod error;
mod handle;
mod state;
mod targets;
mod transaction;

pub use error::EditError;
pub use handle::{Editor, Placed};
pub use transaction::Transaction;
