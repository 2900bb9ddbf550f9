//! The timberline command.
