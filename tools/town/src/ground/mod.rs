//! What a town does to the ground: its shape, and its cover. Both depend on nothing but a sample's place, so tiles agree.

mod cover;
mod distance;
mod grading;
