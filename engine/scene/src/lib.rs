//! The contract between scene parsers and lighting parsers.
