//! The library as a C programmer meets it.

use std::path::Path;
#[cfg(target_os = "linux")]
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_what_the_source_generates() {
    let config = cbindgen::Config::from_file(Path::new(CRATE).join("cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_config(config).with_src(Path::new(CRATE).join("src/lib.rs")).generate();
    let mut generated = Vec::new();
    bindings.unwrap().write(&mut generated);
    let path = Path::new(CRATE).join("include/timberline.h");
    if std::env::var_os("TIMBERLINE_BLESS").is_some_and(|value| value == "1") {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(&path).unwrap() == generated, "run with TIMBERLINE_BLESS=1 to generate it again");
}

#[cfg(target_os = "linux")]
#[test]
fn a_c_program_culls_and_draws_under_the_sanitizers() {
    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join("check");
    let libraries = std::env::current_exe().unwrap().with_file_name("");
    let run = |command: &mut Command| {
        let output = command.current_dir(scratch.path()).output().unwrap();
        assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    };
    let flags =
        "-std=c11 -g -Wall -Wextra -Wpedantic -Wconversion -Werror -fsanitize=address,undefined -fno-sanitize-recover";
    run(Command::new("cc")
        .args(flags.split(' '))
        .args([format!("-I{CRATE}/include"), format!("{CRATE}/tests/check.c"), format!("-L{}", libraries.display())])
        .args(["-ltimberline_c", "-lm", "-o"])
        .arg(&program));
    run(Command::new("c++")
        .args(["-fsyntax-only", "-Wall", "-Werror", "-x", "c++"])
        .arg(format!("{CRATE}/include/timberline.h")));

    let check = |mode: &str| {
        let mut command = Command::new(&program);
        command.arg(timberline_testkit::frozen_world().with_file_name("source/block.gltf")).arg(mode);
        command.env("LD_LIBRARY_PATH", &libraries).env("TIMBERLINE_CACHE", scratch.path());
        command
    };
    run(check("cull").env("VK_ICD_FILENAMES", "no driver"));
    // Drivers keep memory after they are unloaded, which no suppression can name.
    run(check("draw").env("ASAN_OPTIONS", "detect_leaks=0"));
}
