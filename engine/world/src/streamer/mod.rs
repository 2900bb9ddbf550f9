//! The streamer: wants go in and ready items come out, within a budget. It knows no kind of content.
//!
//! `slots` holds each item's state and `wants` who asks for it. `scheduler` moves items on, `workers` run their jobs,
//! `residency` is what each renderer holds, and `budget`, `lists` and `overhead` do the accounts.

mod budget;
mod item;
mod lists;
mod options;
mod overhead;
mod residency;
mod scheduler;
mod slots;
mod stats;
mod wants;
mod workers;

pub use item::{Absent, Cost, Item, Key, Loaded, Priority};
pub(crate) use lists::ListAllowance;
pub use options::{Budget, Clock, Options};
pub(crate) use scheduler::Scheduler;
pub(crate) use slots::RendererId;
pub use stats::Stats;
pub(crate) use workers::{Job, Value, Workers};
