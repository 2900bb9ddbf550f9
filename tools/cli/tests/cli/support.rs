//! Runs the command in a folder of its own.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
pub use timberline_testkit::corpus;

/// A scratch folder that holds `cube.gltf`: a cube one metre wide, standing on its origin.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write_cube("cube", [0.8, 0.3, 0.1]);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes `NAME.gltf` and `NAME.bin`.
    pub fn write_cube(&self, name: &str, color: [f32; 3]) {
        self.write_boxes(name, &[([0.0; 3], [1.0; 3], color)]);
    }

    /// A model of boxes, each with the middle of its base, its size and its colour.
    pub fn write_boxes(&self, name: &str, boxes: &[([f32; 3], [f32; 3], [f32; 3])]) {
        let cube = timberline::Mesh::cube();
        let corners = cube.indices().map(|index| cube.positions()[index as usize]);
        let bytes: Vec<u8> = corners.flat_map(|[x, y, z]| [x, z, -y]).flat_map(f32::to_le_bytes).collect();
        let each = |item: &dyn Fn(usize) -> Value| (0..boxes.len()).map(item).collect::<Value>();
        let document = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": each(&|index| index.into()) }],
            "nodes": each(&|index| {
                let ([x, y, z], [wide, deep, tall], _) = boxes[index];
                json!({ "mesh": index, "translation": [x, z, -y], "scale": [wide, tall, deep] })
            }),
            "meshes": each(&|index| json!({ "primitives": [{ "attributes": { "POSITION": 0 }, "material": index }] })),
            "materials": each(&|index| {
                let [red, green, blue] = boxes[index].2;
                json!({ "pbrMetallicRoughness": { "baseColorFactor": [red, green, blue, 1], "metallicFactor": 0 } })
            }),
            "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 36, "type": "VEC3" }],
            "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
            "buffers": [{ "uri": format!("{name}.bin"), "byteLength": bytes.len() }],
        });
        self.write(&format!("{name}.bin"), bytes).write(&format!("{name}.gltf"), document.to_string());
    }

    /// The command with these words, which are split at spaces. It has no display, and a cache of its own.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_timberline"));
        command.args(words.split_whitespace()).current_dir(self.0.path()).env("TIMBERLINE_CACHE", self.path("cache"));
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command
    }

    fn exits(&self, words: &str, code: i32) -> Output {
        let output = self.command(words).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "timberline {words}\n{}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// Standard output of a command that must succeed.
    pub fn run(&self, words: &str) -> String {
        String::from_utf8(self.exits(words, 0).stdout).unwrap()
    }

    /// The result of a command that must succeed, with `--json` added.
    pub fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --json"))).unwrap()
    }

    /// The JSON Lines of a command that must succeed.
    pub fn lines(&self, words: &str) -> Vec<Value> {
        self.run(words).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Checks a command's exit code, and that standard error has each of `parts`.
    pub fn says(&self, words: &str, code: i32, parts: &[&str]) {
        let said = String::from_utf8(self.exits(words, code).stderr).unwrap();
        assert!(parts.iter().all(|part| said.contains(part)), "timberline {words}\nexpected {parts:?} in:\n{said}");
    }

    /// Compiles a table of cubes, with more of `world.toml` before it, into `W`.
    pub fn compile(&self, toml: &str, table: &str) -> Value {
        let sources =
            "[models]\ncube = 'cube.gltf'\n[[placements]]\nfile = 'things.csv'\ndefaults = { model = 'cube' }\n";
        self.write("things.csv", table)
            .write("world.toml", format!("{toml}\n{sources}"))
            .json("compile world.toml -o W")
    }
}
