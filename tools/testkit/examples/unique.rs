//! Writes the scans and the town that `docs/performance.md` measures into a folder.

use std::path::PathBuf;

use timberline_testkit::{Scan, write_town};

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or_else(|| std::io::Error::other("name a folder"))?);
    std::fs::create_dir_all(&folder)?;
    Scan { triangles: 1_000_000, texture_px: None }.write(&folder.join("scan-1m.glb"));
    Scan { triangles: 1_000_000, texture_px: Some(8192) }.write(&folder.join("scan-textured.glb"));
    Scan { triangles: 20_000_000, texture_px: None }.write(&folder.join("scan-20m.glb"));
    write_town(&folder, 400);
    Ok(())
}
