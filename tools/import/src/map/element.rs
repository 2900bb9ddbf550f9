//! One thing on a map.

use glam::DVec2;

use super::tags::Tags;

/// An element's geometry, in its file's coordinate system.
#[derive(Clone, Debug, PartialEq)]
pub enum Outline {
    /// One or more.
    Points(Vec<DVec2>),
    /// Each has at least two points.
    Lines(Vec<Vec<DVec2>>),
    /// A line that ends where it starts. Its tags decide whether it is an area.
    Loop(Vec<DVec2>),
    /// The area within an odd number of these closed lines.
    Rings(Vec<Vec<DVec2>>),
}

/// What is wrong with an element's geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The file lacks some of its nodes or ways. Its outline is what is left.
    Incomplete,
    /// Its ways do not join into rings. Those that nearly do have been closed, and the others left out.
    BrokenRing,
}

/// A node, a way, a multipolygon, or a feature of a vector file.
#[derive(Clone, Debug)]
pub struct Element {
    /// Its number in the file, from 1.
    pub row: u32,
    /// Such as `w123`.
    pub id: String,
    /// Its tags or columns.
    pub tags: Tags,
    /// Where it lies. It may have no parts.
    pub outline: Outline,
    /// Whether that is whole.
    pub flaw: Option<Flaw>,
}
