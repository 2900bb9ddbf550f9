//! How each kind of draw is recorded.
