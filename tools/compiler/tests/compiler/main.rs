//! The compiler, driven through its public functions with files that the tests write.

mod corpus;
mod support;
