//! The worlds that the sweep looks at.

use std::fs;
use std::path::{Path, PathBuf};

use glam::DVec3;
use timberline_compiler::{CompileOptions, compile};
use timberline_world::{Ground, World};

use super::Result;

/// A world's sources.
#[derive(Clone, Debug)]
pub struct Subject {
    /// What the report calls it.
    pub name: String,
    /// Its `world.toml`.
    pub source: PathBuf,
}

impl Subject {
    /// Compiles it into `folder`. Gives the point to look at too: its camera's target, or else its middle, on the ground.
    pub fn open(&self, folder: &Path) -> Result<(World, DVec3)> {
        compile(&self.source, folder, &CompileOptions::default(), &|_| {})?;
        let world = World::open(folder)?;
        let index = world.index();
        let target = index.description.settings.camera.map_or(index.bounds().center(), |camera| camera.target.into());
        let ground_m = Ground::open(&world)?.height(target.truncate())?;
        Ok((world, ground_m.map_or(target, |ground_m| target.with_z(ground_m + 4.0))))
    }
}

/// Writes the built-in world into `folder`.
pub fn demo(folder: &Path) -> Result<Subject> {
    Ok(Subject { name: "demo".into(), source: timberline_demo::write_sources(folder)? })
}

/// Writes small scenes beside the [`demo`]'s sources, whose models they use.
pub fn generated(folder: &Path) -> Result<Vec<Subject>> {
    let table =
        |rows: &dyn Fn(u32) -> String, count| (0..count).fold("x,y,z,yaw\n".to_owned(), |all, it| all + &rows(it));
    let lamps = table(&|index| format!("{},{},0,0\n", f64::from(index % 12) * 3.0 - 16.5, index / 12 * 7), 36);
    let wall = table(
        &|index| format!("{},0,{},{}\n", f64::from(index % 60) * 0.4 - 12.0, f64::from(index / 60) * 0.2, index * 77),
        2400,
    );
    let village =
        table(&|index| format!("{},{},0,{}\n", f64::from(index % 5) * 24.0 - 48.0, index / 5 * 24, index * 37), 20);
    let placed = |name: &str, model: &str, table: String| {
        fs::write(folder.join(format!("{name}.csv")), table)?;
        Ok::<_, std::io::Error>(format!(
            "[models]\n{model} = 'models/{model}.glb'\n[[placements]]\nfile = '{name}.csv'\ndefaults.model = '{model}'"
        ))
    };
    let wood = |species: &str| {
        let [edge, far] = [60, 20_000];
        let clear =
            [[-far, -far, -edge, far], [edge, -far, far, far], [-far, -far, far, -edge], [-far, edge, far, far]];
        format!(
            "[models]\n{species} = {{ file = 'models/{species}.glb', tree = true }}\n\
             [[forests]]\nspecies.{species} = 1\ndensity = 300\nseed = 5\nclear = {clear:?}"
        )
    };
    let scenes = [
        ("poles", placed("poles", "lamp", lamps)?),
        ("stone-wall", placed("stone-wall", "stone", wall)?),
        ("houses", placed("houses", "chalet", village)?),
        ("spruce-wood", wood("spruce")),
        ("birch-wood", wood("birch")),
    ];
    let write = |(name, content): (&str, String)| {
        let source = folder.join(format!("{name}.toml"));
        fs::write(&source, format!("[camera]\neye = [0, -50, 4]\ntarget = [0, 0, 4]\n[terrain]\n{content}\n"))?;
        Ok(Subject { name: name.into(), source })
    };
    scenes.into_iter().map(write).collect()
}

/// The worlds of real data in `TIMBERLINE_CORPUS`; none if that is not set.
pub fn corpus() -> Result<Vec<Subject>> {
    let Some(corpus) = std::env::var_os("TIMBERLINE_CORPUS") else { return Ok(Vec::new()) };
    let folder = Path::new(&corpus).join("worlds");
    let entries = fs::read_dir(&folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut sources = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sources.retain(|source| source.extension().is_some_and(|extension| extension == "toml"));
    sources.sort();
    let subject =
        |source: PathBuf| Subject { name: source.file_stem().unwrap_or_default().to_string_lossy().into(), source };
    Ok(sources.into_iter().map(subject).collect())
}
