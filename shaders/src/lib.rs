//! The WGSL of every pass, compiled to SPIR-V at build time, and the means to compile your own against the same
//! includes.
//!
//! Entry points are named `vertex`, `fragment` and `compute`. A line that starts with `#` is a directive:
//!
//! | Directive | Meaning |
//! |---|---|
//! | `#include "view.wgsl"` | A file of this crate, at most once. Those under `include/` are named without it. |
//! | `#define NAME` | Defines a name from here on. |
//! | `#ifdef A \| B`, `#ifndef A \| B`, `#else`, `#endif` | Keeps lines if any, or if none, of the names is defined. |
//! | `#variants _ \| A \| B C` | Builds the file with nothing, with `A`, and with `B` and `C`. Such lines multiply. |

#![forbid(unsafe_code)]

mod compiler;
#[cfg(test)]
mod portability;

use std::borrow::Cow;
use std::ops::Range;

pub use compiler::ShaderError;
use compiler::{DECORATE_WITH_A_NUMBER, Expanded, instructions};

struct Built {
    name: &'static str,
    defines: &'static [&'static str],
    stages: [Range<usize>; 3],
}

#[repr(C, align(4))]
struct Aligned<T: ?Sized>(T);

static SPIRV: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/spirv.bin")));

include!(concat!(env!("OUT_DIR"), "/table.rs"));

/// The SPIR-V of one variant. A stage that it lacks is empty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// The entry point `vertex`.
    pub vertex: Cow<'static, [u32]>,
    /// The entry point `fragment`.
    pub fragment: Cow<'static, [u32]>,
    /// The entry point `compute`.
    pub compute: Cow<'static, [u32]>,
}

impl Code {
    /// The bindings of one group that any stage uses, as a mask of their numbers. Those from 64 on are left out.
    pub fn used_bindings(&self, group: u32) -> u64 {
        [&self.vertex, &self.fragment, &self.compute]
            .into_iter()
            .fold(0, |mask, code| mask | used_bindings(code, group))
    }
}

/// A stage's SPIR-V declares only the variables that it uses, so their decorations tell.
fn used_bindings(code: &[u32], group: u32) -> u64 {
    const BINDING: u32 = 33;
    const DESCRIPTOR_SET: u32 = 34;
    let decorated = |decoration| {
        instructions(code).filter_map(move |instruction| match *instruction {
            [DECORATE_WITH_A_NUMBER, id, kind, number, ..] if kind == decoration => Some((id, number)),
            _ => None,
        })
    };
    let in_group: Vec<_> = decorated(DESCRIPTOR_SET).filter(|&(_, set)| set == group).map(|(id, _)| id).collect();
    let bindings = decorated(BINDING).filter(|(id, _)| in_group.contains(id));
    bindings.fold(0, |mask, (_, number)| mask | 1_u64.checked_shl(number).unwrap_or(0))
}

/// A shader with all its variants.
#[derive(Clone, Debug)]
pub struct Shader {
    name: Cow<'static, str>,
    /// `None` for one that is built in.
    source: Option<Cow<'static, str>>,
}

impl Shader {
    /// A file of this crate, by its name without `.wgsl`.
    pub const fn builtin(name: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), source: None }
    }

    /// WGSL of your own, compiled when a pipeline needs it. `name` is for error messages.
    pub fn from_wgsl(name: impl Into<Cow<'static, str>>, source: impl Into<Cow<'static, str>>) -> Self {
        Self { name: name.into(), source: Some(source.into()) }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> Result<&str, ShaderError> {
        let builtin =
            || FILES.iter().find(|(path, _)| path.strip_suffix(".wgsl") == Some(&self.name)).map(|file| file.1);
        self.source
            .as_deref()
            .or_else(builtin)
            .ok_or_else(|| ShaderError(format!("there is no shader {:?}", self.name)))
    }

    /// True if a `#variants` line names `define`.
    pub fn has_variant(&self, define: &str) -> bool {
        self.source().is_ok_and(|source| compiler::variants(source).iter().any(|defines| defines.contains(&define)))
    }

    /// True if its first variant includes this file of `include/`, directly or not.
    pub fn includes(&self, file: &str) -> bool {
        self.expanded().is_ok_and(|wgsl| wgsl.files.iter().any(|path| path.strip_prefix("include/") == Some(file)))
    }

    /// Every set of defines that its `#variants` lines allow.
    pub fn variants(&self) -> Result<Vec<Vec<&str>>, ShaderError> {
        Ok(compiler::variants(self.source()?))
    }

    /// True if it is a file of this crate, and so has been compiled already.
    pub fn is_builtin(&self) -> bool {
        self.source.is_none()
    }

    /// The variant for `defines`. Those that no `#variants` line names are ignored, so a shader offers only the
    /// variants that it gains from.
    pub fn code(&self, defines: &[&str]) -> Result<Code, ShaderError> {
        let source = self.source()?;
        let mut defines: Vec<_> = defines.iter().copied().filter(|define| self.has_variant(define)).collect();
        defines.sort_unstable();
        let built = BUILT.iter().find(|built| built.name == self.name && built.defines == defines);
        let [vertex, fragment, compute] = match built.filter(|_| self.source.is_none()) {
            Some(built) => built.stages.clone().map(|words| Cow::Borrowed(&bytemuck::cast_slice(&SPIRV.0)[words])),
            None => Expanded::new(&self.name, source, &defines, FILES)?.compile()?.map(Cow::Owned),
        };
        Ok(Code { vertex, fragment, compute })
    }

    /// The first variant, with no directives left.
    fn expanded(&self) -> Result<Expanded, ShaderError> {
        Expanded::new(&self.name, self.source()?, &self.variants()?[0], FILES)
    }

    fn module(&self) -> Result<naga::Module, ShaderError> {
        self.expanded()?.parse()
    }

    /// The value of a `u32` constant, for comparing with the host's in a test.
    #[doc(hidden)]
    pub fn constant(&self, name: &str) -> Result<u32, ShaderError> {
        let module = self.module()?;
        let constant = module.constants.iter().find(|(_, constant)| constant.name.as_deref() == Some(name));
        match constant.map(|(_, constant)| &module.global_expressions[constant.init]) {
            Some(&naga::Expression::Literal(naga::Literal::U32(value))) => Ok(value),
            _ => Err(ShaderError(format!("{} has no u32 constant {name}", self.name))),
        }
    }

    /// The offset of each member of a struct, and its size, for comparing with the host's in a test.
    #[doc(hidden)]
    pub fn struct_layout(&self, name: &str) -> Result<(Vec<(String, usize)>, usize), ShaderError> {
        let module = self.module()?;
        let layout = module.types.iter().find_map(|(_, ty)| match &ty.inner {
            naga::TypeInner::Struct { members, span } if ty.name.as_deref() == Some(name) => {
                let offsets =
                    members.iter().map(|member| (member.name.clone().unwrap_or_default(), member.offset as usize));
                Some((offsets.collect(), *span as usize))
            }
            _ => None,
        });
        layout.ok_or_else(|| ShaderError(format!("{} has no struct {name}", self.name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(source: &'static str) -> String {
        Shader::from_wgsl("mine.wgsl", source).code(&[]).unwrap_err().to_string()
    }

    #[test]
    fn errors_name_the_file_and_the_line_before_includes() {
        assert!(error_of("#include \"view.wgsl\"\n\nfn f() -> f32 { return nothing; }").starts_with("mine.wgsl:3,"));
        assert!(error_of("\n#include \"absent.wgsl\"").starts_with("mine.wgsl:2: there is no"));
        assert!(error_of("#ifdef A").contains("without #endif"));
        assert!(error_of("#endif").contains("without #ifdef"));
        assert!(error_of("#pragma once").contains("unknown directive"));
    }

    #[test]
    fn only_the_bindings_that_a_stage_reads_count_as_used() {
        let source = "@group(1) @binding(3) var<uniform> a: vec4f; @group(1) @binding(33) var<uniform> b: vec4f;
            @group(1) @binding(4) var<uniform> unused: vec4f; @group(0) @binding(5) var<uniform> other: vec4f;
            @vertex fn vertex() -> @builtin(position) vec4f { return a + other; }
            @fragment fn fragment() -> @location(0) vec4f { return b; }";
        assert_eq!(Shader::from_wgsl("mine", source).code(&[]).unwrap().used_bindings(1), 1 << 3 | 1 << 33);
    }

    #[test]
    fn variants_multiply() {
        let all = compiler::variants("#variants _ | A\n#variants C B | D");
        assert_eq!(all, [&["B", "C"][..], &["A", "B", "C"], &["D"], &["A", "D"]]);
    }

    #[test]
    fn branches_nest() {
        let source =
            "#ifdef A | B\na\n#ifndef C\nb\n#else\nc\n#endif\n#else\n#define C\nd\n#endif\n#ifdef C\ne\n#endif";
        let text = |defines| Expanded::new("", source, defines, &[]).unwrap().text.replace('\n', "");
        assert_eq!([text(&["B"]), text(&["A", "C"]), text(&[])], ["ab", "ace", "de"]);
    }

    #[test]
    fn compiling_at_run_time_gives_what_the_build_gave() {
        let built = Shader::builtin("bloom");
        let own = Shader::from_wgsl("own", built.source().unwrap().to_owned());
        assert_eq!(own.code(&["UNKNOWN"]).unwrap().fragment, built.code(&[]).unwrap().fragment);
    }
}
