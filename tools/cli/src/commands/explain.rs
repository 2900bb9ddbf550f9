//! `explain`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde_json::json;
use timberline::render::BufferKind;
use timberline::{Fate, World};
use timberline_format::Guids;
use timberline_session::split_id;
use timberline_viewer::{Explanation, Verdict, explain};

use crate::args::{guid, source_and_id};
use crate::output::{Failure, Result, bounds_json, error, escaped, print};
use crate::progress::Progress;
use crate::stage::{Stage, StageArgs};

#[derive(Args)]
#[command(group(ArgGroup::new("thing").required(true).args(["guid", "id"])))]
pub struct Explain {
    /// A compiled world, its http(s) address, or a source to compile first
    world: PathBuf,
    /// The placement or the procedural plant with this GUID
    #[arg(long, value_name = "HEX", value_parser = guid)]
    guid: Option<u64>,
    /// The first row of a source with this id, or with this number if it has no ids
    #[arg(long, value_name = "SOURCE:ID", value_parser = source_and_id, allow_hyphen_values = true)]
    id: Option<String>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub stage: StageArgs,
}

impl Explain {
    fn guid(&self, world: &World) -> Result<u64> {
        let Some(id) = &self.id else { return Ok(self.guid.unwrap_or_default()) };
        let index = world.index();
        let (source, id) = split_id(id, &index.description.sources)?;
        Ok(Guids::new(source).of_id(id.as_bytes(), 0))
    }

    pub fn run(self) -> Result {
        let Stage { mut scene, mut lighting } = self.stage.open(&self.world, false)?;
        let guid = self.guid(scene.world())?;
        let size_px = self.stage.camera.size;
        Progress::during("loading", || lighting.still(&mut scene, size_px, BufferKind::Id))?;
        let explained = explain(&mut scene, &mut lighting, size_px, guid);
        let Explanation { verdict, bounds } = explained.map_err(|error| Failure::Error(error.to_string()))?;
        scene.world().take_faults().iter().for_each(error);
        if verdict == Verdict::Missing(Fate::NotFound) {
            let name = self.id.unwrap_or(format!("{guid:016x}"));
            return Err(Failure::in_file(&self.world, format_args!("it has nothing that is called {name}")));
        } else if !self.json {
            return print(escaped(format_args!("{guid:016x}: {verdict}")));
        }
        let (pixels, occluder) = match verdict {
            Verdict::Drawn(pixels) => (pixels, None),
            Verdict::Occluded(by) => (0, by.map(|by| format!("{by:016x}"))),
            Verdict::Missing(_) => (0, None),
        };
        print(json!({
            "guid": format!("{guid:016x}"),
            "drawn": pixels > 0,
            "reason": verdict.code(),
            "text": verdict.to_string(),
            "pixels": pixels,
            "occluder": occluder,
            "bounds": bounds.as_ref().map(bounds_json),
        }))
    }
}
