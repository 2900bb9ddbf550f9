//! The WGSL of every pass, compiled to SPIR-V at build time.
