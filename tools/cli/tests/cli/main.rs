//! Tests of the `timberline` command, run as a user runs it.

mod farm;
mod support;
