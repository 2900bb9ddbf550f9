//! What can go wrong.

/// Why something could not be loaded or found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model, a clip or a bone has another name.
    #[error("there is no {kind} {name:?}; there are {known:?}")]
    Unknown {
        /// What was looked for.
        kind: &'static str,
        /// Under which name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// An object, a model or a node has been removed, or is another manager's.
    #[error("it has been removed, or belongs to another manager")]
    Removed,
    /// A model cannot be removed while objects have it.
    #[error("{objects} objects still have the model")]
    InUse {
        /// How many.
        objects: u32,
    },
    /// A thing would come to be attached to itself.
    #[error("a thing cannot be attached to itself, nor to anything that is attached to it")]
    Cycle,
    /// A trigger names a layer that is not there.
    #[error(transparent)]
    Layer(#[from] timberline_world::UnknownLayer),
    /// A file of the world is bad.
    #[error(transparent)]
    File(#[from] timberline_format::Error),
}

/// The position of a name among some.
pub(crate) fn find<'a>(
    kind: &'static str,
    name: &str,
    known: impl Iterator<Item = &'a String> + Clone,
) -> Result<usize, Error> {
    let unknown = || Error::Unknown { kind, name: name.to_owned(), known: known.clone().cloned().collect() };
    known.clone().position(|other| other == name).ok_or_else(unknown)
}
