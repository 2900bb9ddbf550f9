//! `view`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use clap::Args;
use timberline::app;
use timberline::render::BufferKind;
use timberline_compiler::{CompileOptions, edits_file, watch};
use timberline_session::cache;
use timberline_viewer::{Compiled, Host};

use crate::output::{Result, note, print};
use crate::picture;
use crate::stage::{Stage, StageArgs};

#[derive(Args)]
pub struct View {
    /// A compiled world, its http(s) address, or a source to compile first. The window follows changes to any.
    world: PathBuf,
    #[command(flatten)]
    pub stage: StageArgs,
}

impl View {
    pub fn run(self) -> Result {
        let mut stage = self.stage.open(&self.world, true)?;
        let (sender, mut host) = host(&self.world, self.stage.camera.size);
        if cache::is_source(&self.world) {
            host.edits_file = Some(edits_file(&self.world)?);
            follow(&self.world, self.stage.sources.options(&self.world), sender)?;
        }
        Ok(stage.view(host)?)
    }
}

/// For a world or a source, with no edits file. The sender is for the results of its compiles.
pub fn host(path: &Path, size_px: [u32; 2]) -> (Sender<Compiled>, Host) {
    let (sender, compiles) = channel();
    let host = Host {
        size_px,
        edits_file: None,
        bookmarks_file: if path.is_dir() {
            path.join("world.bookmarks.toml")
        } else if path.to_str().is_some_and(timberline::http::is_address) {
            "world.bookmarks.toml".into()
        } else {
            path.with_extension("bookmarks.toml")
        },
        compiles,
        save_picture: |picture, path, credit| {
            picture::write(picture, BufferKind::Color, path, credit).map_err(|failure| failure.message())
        },
        // A closed pipe is no reason to close the window.
        print: |line| _ = print(line),
        note: |line| note(line),
    };
    (sender, host)
}

/// Compiles a source again whenever it is saved, for as long as the program runs. Being cut short does a compile no harm.
fn follow(source: &Path, options: CompileOptions, results: Sender<Compiled>) -> Result {
    let world = cache::world_for(source)?;
    let source = source.to_owned();
    std::thread::Builder::new().name("compiler".into()).spawn(move || {
        let watched = watch(&source, &world, &options, &|_| {}, |result| {
            let sent = results.send(result.map(|report| report.warnings).map_err(|error| error.to_string()));
            sent.map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        if let Err(error) = watched {
            let _ = results.send(Err(error.to_string()));
        }
    })?;
    Ok(())
}

impl Stage {
    /// Opens the viewer, until it is closed.
    pub fn view(&mut self, host: Host) -> std::result::Result<(), app::Error> {
        timberline_viewer::run(&mut self.scene, &mut self.lighting, host)
    }
}
