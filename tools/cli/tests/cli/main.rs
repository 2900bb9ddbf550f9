//! Tests of the `timberline` command, run as a user runs it.

mod bench;
mod farm;
mod query;
mod support;
