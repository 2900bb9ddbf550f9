//! Compiles every variant of every WGSL file in this folder, and writes the table that the crate includes.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[path = "src/compiler.rs"]
mod compiler;

fn find_sources(folder: &Path, prefix: &str, found: &mut Vec<(String, String)>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.path().is_dir() && name != "target" {
            find_sources(&entry.path(), &format!("{name}/"), found);
        } else if name.ends_with(".wgsl") {
            found.push((name, fs::read_to_string(entry.path()).unwrap()));
        }
    }
}

fn main() {
    println!("cargo::rerun-if-changed=.");
    let mut sources = Vec::new();
    find_sources(Path::new("."), "", &mut sources);
    sources.sort();
    let files: Vec<_> = sources.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();

    // Many variants differ in one stage only, so each distinct stage is stored once.
    let mut words = Vec::<u32>::new();
    let mut ranges = HashMap::new();
    let mut table = String::from("static BUILT: &[Built] = &[\n");
    for &(path, text) in files.iter().filter(|(path, _)| !path.starts_with("include/")) {
        for defines in compiler::variants(text) {
            let stages = compiler::Expanded::new(path, text, &defines, &files).and_then(|wgsl| wgsl.compile());
            let stages = stages.unwrap_or_else(|error| {
                eprintln!("{error}");
                std::process::exit(1)
            });
            let stages = stages.map(|code| {
                let range = ranges.entry(code).or_insert_with_key(|code| {
                    words.extend(code);
                    words.len() - code.len()..words.len()
                });
                range.clone()
            });
            let name = path.trim_end_matches(".wgsl");
            writeln!(table, "Built {{ name: {name:?}, defines: &{defines:?}, stages: {stages:?} }},").unwrap();
        }
    }
    writeln!(table, "];\nstatic FILES: &[(&str, &str)] = &{files:?};").unwrap();

    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(out.join("table.rs"), table).unwrap();
    fs::write(out.join("spirv.bin"), words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
}
