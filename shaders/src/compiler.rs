//! WGSL to SPIR-V: the preprocessor, then naga. The build script uses this file too.

use std::fmt;

use naga::back::spv;

const HEADER_WORDS: usize = 5;

/// The first word of an `OpDecorate` with one number.
pub const DECORATE_WITH_A_NUMBER: u32 = 4 << 16 | 71;

/// Why a shader does not compile, with the file and line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShaderError(pub(crate) String);

impl fmt::Display for ShaderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ShaderError {}

/// WGSL with no directives left, and where each line came from.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    origins: Vec<(usize, usize)>,
    /// The shader, and then all that it includes.
    pub files: Vec<String>,
    defines: Vec<String>,
}

/// Finds an included file among `files`, whose paths are relative to the shaders' folder.
fn find<'a>(files: &[(&'a str, &'a str)], name: &str) -> Option<(&'a str, &'a str)> {
    files.iter().copied().find(|&(path, _)| path.strip_prefix("include/").unwrap_or(path) == name)
}

impl Expanded {
    pub fn new(name: &str, source: &str, defines: &[&str], files: &[(&str, &str)]) -> Result<Self, ShaderError> {
        let mut expanded = Self { defines: defines.iter().map(ToString::to_string).collect(), ..Self::default() };
        expanded.append(name, source, files)?;
        Ok(expanded)
    }

    fn append(&mut self, name: &str, source: &str, files: &[(&str, &str)]) -> Result<(), ShaderError> {
        let file = self.files.len();
        self.files.push(name.into());
        let mut branches = Vec::new();
        for (number, line) in (1..).zip(source.lines()) {
            let fail = |cause: &str| ShaderError(format!("{name}:{number}: {cause}"));
            let active = branches.iter().all(|&taken| taken);
            let Some(directive) = line.trim().strip_prefix('#') else {
                if active {
                    self.text.extend([line, "\n"]);
                    self.origins.push((file, number));
                }
                continue;
            };
            let (word, rest) = directive.split_once(' ').unwrap_or((directive, ""));
            let defined = || rest.split('|').any(|name| self.defines.iter().any(|define| define == name.trim()));
            match word {
                "ifdef" => branches.push(defined()),
                "ifndef" => branches.push(!defined()),
                "else" => *branches.last_mut().ok_or_else(|| fail("#else without #ifdef"))? ^= true,
                "endif" => _ = branches.pop().ok_or_else(|| fail("#endif without #ifdef"))?,
                "define" if active => self.defines.push(rest.trim().into()),
                "include" if active => {
                    let found = find(files, rest.trim().trim_matches('"'));
                    let (path, text) = found.ok_or_else(|| fail(&format!("there is no {rest} to include")))?;
                    if !self.files.iter().any(|seen| seen == path) {
                        self.append(path, text, files)?;
                    }
                }
                "define" | "include" | "variants" => {}
                _ => return Err(fail(&format!("unknown directive #{}", word.escape_debug()))),
            }
        }
        if branches.is_empty() { Ok(()) } else { Err(ShaderError(format!("{name}: #ifdef without #endif"))) }
    }

    fn error(&self, location: Option<naga::SourceLocation>, report: String) -> ShaderError {
        let origin = location.and_then(|at| self.origins.get(at.line_number as usize - 1));
        let &(file, line) = origin.unwrap_or(&(0, 1));
        ShaderError(format!("{}:{line}, with [{}] defined: {report}", self.files[file], self.defines.join(" ")))
    }

    pub fn parse(&self) -> Result<naga::Module, ShaderError> {
        let text = &self.text;
        naga::front::wgsl::parse_str(text).map_err(|error| self.error(error.location(text), error.emit_to_string(text)))
    }

    /// The entry points `vertex`, `fragment` and `compute`. One that is missing is empty.
    pub fn compile(&self) -> Result<[Vec<u32>; 3], ShaderError> {
        use naga::ShaderStage::{Compute, Fragment, Vertex};
        use naga::valid::{Capabilities, ValidationFlags, Validator};
        let module = self.parse()?;
        let text = &self.text;
        let validate = |module: &naga::Module| {
            let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
            info.map_err(|error| self.error(error.location(text), error.emit_to_string(text)))
        };
        validate(&module)?;
        let options = spv::Options {
            // naga gives local structs explicit layouts, which Vulkan forbids from SPIR-V 1.5 on.
            lang_version: (1, 4),
            // No Y flip: our projections are Vulkan's own.
            flags: spv::WriterFlags::CLAMP_FRAG_DEPTH,
            force_loop_bounding: false,
            emit_int_div_checks: false,
            ..spv::Options::default()
        };
        let mut stages: [Vec<u32>; 3] = Default::default();
        let entries = [(Vertex, "vertex"), (Fragment, "fragment"), (Compute, "compute")];
        for (code, (shader_stage, name)) in stages.iter_mut().zip(entries) {
            let mut module = module.clone();
            module.entry_points.retain(|entry| entry.stage == shader_stage && entry.name == name);
            if !module.entry_points.is_empty() {
                naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
                let entry = spv::PipelineOptions { shader_stage, entry_point: name.into() };
                *code = spv::write_vec(&module, &validate(&module)?, &options, Some(&entry))
                    .map_err(|error| self.error(None, error.to_string()))?;
                *code = without_workgroup_strides(code);
            }
        }
        Ok(stages)
    }
}

/// The instructions of a SPIR-V module, each with its first word.
pub fn instructions(code: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = code.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || rest.split_off(..(*rest.first()? >> 16) as usize))
}

/// naga gives every array type a stride, which Vulkan forbids in workgroup memory. This takes it off the types that are
/// used nowhere else.
fn without_workgroup_strides(code: &[u32]) -> Vec<u32> {
    const TYPE_ARRAY: u32 = 4 << 16 | 28;
    const TYPE_RUNTIME_ARRAY: u32 = 3 << 16 | 29;
    const TYPE_STRUCT_OPCODE: u32 = 30;
    const TYPE_POINTER: u32 = 4 << 16 | 32;
    const WORKGROUP: u32 = 4;
    const ARRAY_STRIDE: u32 = 6;
    let mut in_workgroup = Vec::new();
    let mut elsewhere = Vec::new();
    for instruction in instructions(code) {
        match *instruction {
            [TYPE_POINTER, _, WORKGROUP, pointee] => in_workgroup.push(pointee),
            [TYPE_POINTER, _, _, used] | [TYPE_ARRAY | TYPE_RUNTIME_ARRAY, _, used, ..] => elsewhere.push(used),
            [first, _, ref members @ ..] if first & 0xffff == TYPE_STRUCT_OPCODE => elsewhere.extend(members),
            _ => {}
        }
    }
    let is_kept = |instruction: &&[u32]| match **instruction {
        [DECORATE_WITH_A_NUMBER, id, ARRAY_STRIDE, _] => !in_workgroup.contains(&id) || elsewhere.contains(&id),
        _ => true,
    };
    code[..HEADER_WORDS].iter().chain(instructions(code).filter(is_kept).flatten()).copied().collect()
}

/// Every set of defines that the `#variants` lines of `source` allow, each sorted.
pub fn variants(source: &str) -> Vec<Vec<&str>> {
    let mut all = vec![Vec::new()];
    for axis in source.lines().filter_map(|line| line.trim().strip_prefix("#variants ")) {
        let choices = axis.split('|').map(|choice| choice.split_whitespace().filter(|&name| name != "_"));
        all = choices
            .flat_map(|choice| all.iter().map(move |rest| rest.iter().copied().chain(choice.clone()).collect()))
            .collect();
    }
    all.iter_mut().for_each(|defines| defines.sort_unstable());
    all
}
