//! Tests that the built-in shaders suit every device.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::compiler::Expanded;
use crate::{BUILT, FILES, SPIRV, used_bindings};

/// Any other would need a feature that some device lacks, as MoltenVK and SwiftShader lack `DrawParameters`.
#[test]
fn built_in_shaders_ask_only_for_capabilities_that_every_device_has() {
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    // Shader, ImageQuery and DerivativeControl.
    const ALLOWED: [u32; 3] = [1, 50, 51];
    let words: &[u32] = bytemuck::cast_slice(&SPIRV.0);
    for built in BUILT {
        for stage in built.stages.iter().filter(|stage| !stage.is_empty()) {
            let instructions = words[stage.clone()][5..].as_chunks().0.iter();
            for [_, capability] in instructions.take_while(|[opcode, _]| *opcode == OP_CAPABILITY) {
                assert!(ALLOWED.contains(capability), "{} {:?} needs {capability}", built.name, built.defines);
            }
        }
    }
}

#[test]
fn buffers_that_threads_share_across_a_barrier_are_coherent() {
    for (path, source) in FILES.iter().filter(|(_, source)| source.contains("storageBarrier()")) {
        assert!(source.contains("@coherent"), "{path}");
    }
}

/// Apple's devices take 16 samplers a stage, of which groups 0 and 2 have three.
#[test]
fn no_material_group_has_more_than_13_samplers() {
    const SAMPLERS: u64 = 0xffff << 17;
    for built in BUILT {
        let stages = built.stages.clone().map(|words| &bytemuck::cast_slice(&SPIRV.0)[words]);
        let used = stages.into_iter().fold(0, |mask, code| mask | used_bindings(code, 1));
        assert!((used & SAMPLERS).count_ones() <= 13, "{}", built.name);
    }
}

/// The least that Vulkan guarantees.
#[test]
fn no_workgroup_has_over_128_threads_or_16_kib() {
    for built in BUILT.iter().filter(|built| !built.stages[2].is_empty()) {
        let source = FILES.iter().find(|(path, _)| path.strip_suffix(".wgsl") == Some(built.name)).unwrap().1;
        let module = Expanded::new(built.name, source, built.defines, FILES).unwrap().parse().unwrap();
        let shared = module.global_variables.iter().filter(|(_, it)| it.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 = shared.map(|(_, it)| module.types[it.ty].inner.size(module.to_ctx())).sum();
        let threads: u32 = module.entry_points[0].workgroup_size.iter().product();
        assert!((1..=128).contains(&threads) && bytes <= 16 << 10, "{}: {threads}, {bytes}", built.name);
    }
}

/// Gives each module to a program, which must accept it.
fn assert_all_pass(program: &str, arguments: &[&str]) {
    let words: &[u32] = bytemuck::cast_slice(&SPIRV.0);
    let mut seen = std::collections::HashSet::new();
    for built in BUILT {
        for stage in built.stages.iter().filter(|stage| !stage.is_empty() && seen.insert(stage.start)) {
            let mut command = Command::new(program);
            command.args(arguments).arg("-").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
            let mut child = command.spawn().unwrap_or_else(|error| panic!("{program} is not installed: {error}"));
            child.stdin.take().unwrap().write_all(bytemuck::cast_slice(&words[stage.clone()])).unwrap();
            let output = child.wait_with_output().unwrap();
            assert!(
                output.status.success(),
                "{} {:?}: {}",
                built.name,
                built.defines,
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
    assert!(seen.len() > 100);
}

#[test]
fn every_module_is_valid_for_vulkan() {
    assert_all_pass("spirv-val", &["--target-env", "vulkan1.3"]);
}

/// MoltenVK uses the same translator.
#[test]
fn every_module_translates_to_metal() {
    assert_all_pass("spirv-cross", &["--msl", "--msl-version", "20400"]);
}
