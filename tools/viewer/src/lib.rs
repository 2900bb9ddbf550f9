//! The window in which a world is inspected and edited.
