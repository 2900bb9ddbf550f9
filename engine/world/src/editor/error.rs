//! What can go wrong in editing.

use timberline_format::{Error, TextError};

/// Why an edit cannot be made or saved. Nothing has changed then.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// Nothing has this GUID, or it has been deleted.
    #[error("the world has nothing with the GUID {0:016x}")]
    NotFound(u64),
    /// The edit asks for what the world cannot do.
    #[error("the edit cannot be made: {0}")]
    Refused(String),
    /// Another transaction is open.
    #[error("another edit is not finished")]
    Busy,
    /// Another writer has changed the file's edits of these GUIDs, which have unsaved edits here. Nothing was written.
    /// The next save replaces theirs.
    #[error("another editor has also changed {}; save again to replace its edits with yours", list(.0))]
    Conflict(Vec<u64>),
    /// The world already has an editor, with another file or none.
    #[error("the world already has an editor, which does not save to this file")]
    OtherFile,
    /// The editor was opened without a file.
    #[error("there is no edits file to save to; open the world's source instead of the compiled world")]
    NoFile,
    /// A file of the world is bad.
    #[error(transparent)]
    World(#[from] Error),
    /// The edits file cannot be read or written.
    #[error(transparent)]
    File(#[from] TextError),
}

fn list(guids: &[u64]) -> String {
    let first = guids.first().map_or(String::new(), |guid| format!("{guid:016x}"));
    if guids.len() > 1 { format!("{first} and {} more", guids.len() - 1) } else { first }
}
