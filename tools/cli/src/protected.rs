//! The files that no output may replace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use timberline_format::{FileKind, disk};
use timberline_session::cache;

use crate::args::SourceArgs;
use crate::output::{Failure, Result};

/// What a command reads: a world, its sources, and further inputs.
pub struct Protected {
    world: PathBuf,
    /// The inputs' paths, with links resolved.
    inputs: Vec<PathBuf>,
}

impl Protected {
    /// `world` is a compiled world or a source.
    pub fn new(world: &Path, sources: &SourceArgs, further_input: Option<&Path>) -> Result<Self> {
        let sources = if cache::is_source(world) {
            timberline_compiler::source_files(world, &sources.options(world))?
        } else {
            Vec::new()
        };
        let inputs = sources.iter().map(PathBuf::as_path).chain(further_input).map(disk::resolve).collect();
        Ok(Self { world: disk::resolve(world), inputs })
    }

    /// Fails if a write to `output` would replace one of them, by whatever link or name.
    pub fn check(&self, output: &Path) -> Result {
        let target = disk::resolve(output);
        let is_there = target.is_file();
        let is_target = |input: &PathBuf| {
            *input == target || is_there && input.is_file() && same_file::is_same_file(input, &target).unwrap_or(false)
        };
        let what = if self.inputs.iter().any(is_target) {
            "an input of this command"
        } else if self.holds(&target) || is_there && first_bytes(&target)?.starts_with(b"TIMBERLN") {
            "a file of a compiled world"
        } else if is_there && timberline_compiler::is_source_of(&self.world, &target) {
            "a source of this world"
        } else {
            return Ok(());
        };
        Err(refusal(output, what))
    }

    /// True for the compiler's own files in the world's folder, even if they are damaged or missing.
    fn holds(&self, file: &Path) -> bool {
        let Ok(within) = file.strip_prefix(&self.world) else { return false };
        let is_of_kind = |kind: &FileKind| {
            let (folder, extension) = kind.folder_and_extension();
            within.starts_with(folder) && within.extension().is_some_and(|it| it == extension)
        };
        ["baked", "shards", ".timberline-lock"].iter().any(|own| within.starts_with(own))
            || FileKind::ALL.iter().any(is_of_kind)
    }
}

/// A trace may have any name, and a compiled world may have lost track of its sources. So a trace replaces only a
/// `.json` file, an empty file or another trace.
pub fn check_trace(output: &Path) -> Result {
    let target = disk::resolve(output);
    if !target.is_file() || target.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return Ok(());
    }
    let start = first_bytes(&target)?;
    if start.is_empty() || start.starts_with(b"[\n{") { Ok(()) } else { Err(refusal(output, "not a trace")) }
}

fn first_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(8).read_to_end(&mut start)).map_err(|it| Failure::in_file(path, it))?;
    Ok(start)
}

fn refusal(output: &Path, what: &str) -> Failure {
    Failure::Usage(format!("{}: this is {what}, and would be replaced; choose another name", output.display()))
}
