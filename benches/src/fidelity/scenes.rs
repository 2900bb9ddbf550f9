//! The worlds that the sweep looks at.

use std::fs;
use std::path::{Path, PathBuf};

use glam::{DVec2, DVec3};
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
    /// Compiles it into `folder`. Gives the point to look at too, a little above the ground `at` a place or at the usual one.
    pub fn open(&self, folder: &Path, at: Option<DVec2>) -> Result<(World, DVec3)> {
        compile(&self.source, folder, &CompileOptions::default(), &|_| {})?;
        let world = World::open(folder)?;
        let usual = usual_target(&world)?;
        let target = at.map_or(usual, |at| at.extend(usual.z));
        let ground_m = Ground::open(&world)?.height(target.truncate())?;
        Ok((world, ground_m.map_or(target, |ground_m| target.with_z(ground_m + 4.0))))
    }
}

/// A world's camera's target or else its middle. If no placement is near that, it is the nearest placement.
fn usual_target(world: &World) -> Result<DVec3> {
    let index = world.index();
    let target = index.description.settings.camera.map_or(index.bounds().center(), |camera| camera.target.into());
    let feet = world.query().all().map(|found| Ok(found?.transform.translation)).collect::<Result<Vec<_>>>()?;
    let gap_m = |foot: &DVec3| foot.truncate().distance(target.truncate());
    let nearest = feet.into_iter().min_by(|a, b| gap_m(a).total_cmp(&gap_m(b)));
    Ok(nearest.filter(|foot| gap_m(foot) > 20.0).unwrap_or(target))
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
    let stones = table(
        &|index| {
            format!(
                "{},{},0,{}\n",
                f64::from(index * 7919 % 20_011) * 0.012 - 120.0,
                f64::from(index) * 0.02 - 200.0,
                index * 77
            )
        },
        20_000,
    );
    let village =
        table(&|index| format!("{},{},0,{}\n", f64::from(index % 5) * 24.0 - 48.0, index / 5 * 24, index * 37), 20);
    let placed = |name: &str, model: &str, table: String| {
        fs::write(folder.join(format!("{name}.csv")), table)?;
        Ok::<_, std::io::Error>(format!(
            "[models]\n{model} = 'models/{model}.glb'\n[[placements]]\nfile = '{name}.csv'\ndefaults.model = '{model}'"
        ))
    };
    let scenes = [
        ("poles", placed("poles", "lamp", lamps)?),
        ("stone-wall", placed("stone-wall", "stone", wall)?),
        ("stones", placed("stones", "stone", stones)?),
        ("houses", placed("houses", "chalet", village)?),
        ("spruce-wood", wood(Path::new("models/spruce.glb"), 300)),
        ("birch-wood", wood(Path::new("models/birch.glb"), 300)),
    ];
    scenes.into_iter().map(|(name, content)| on_level_ground(folder, name, &content)).collect()
}

fn on_level_ground(folder: &Path, name: &str, content: &str) -> Result<Subject> {
    let source = folder.join(format!("{name}.toml"));
    fs::write(&source, format!("[camera]\neye = [0, -50, 4]\ntarget = [0, 0, 4]\n[terrain]\n{content}\n"))?;
    Ok(Subject { name: name.into(), source })
}

/// A wood 120 m square, of trees 20 m tall.
fn wood(model: &Path, per_hectare: u32) -> String {
    let [edge, far] = [60, 20_000];
    let clear = [[-far, -far, -edge, far], [edge, -far, far, far], [-far, -far, far, -edge], [-far, edge, far, far]];
    format!(
        "[models]\ntree = {{ file = '{}', tree = true, height = 20 }}\n\
         [[forests]]\nspecies.tree = 1\ndensity = {per_hectare}\nseed = 5\nclear = {clear:?}",
        model.display()
    )
}

/// The files in a folder that have an extension, in order, each with its stem.
fn files(folder: &Path, extension: &str) -> Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths.into_iter().map(|path| (path.file_stem().unwrap_or_default().to_string_lossy().into(), path)).collect())
}

/// The worlds of real data in `TIMBERLINE_CORPUS`, and a wood of each of its trees, whose sources go into `folder`. None
/// if that is not set.
pub fn corpus(folder: &Path) -> Result<Vec<Subject>> {
    let Some(corpus) = std::env::var_os("TIMBERLINE_CORPUS") else { return Ok(Vec::new()) };
    let corpus = std::path::absolute(corpus)?;
    let worlds = files(&corpus.join("worlds"), "toml")?;
    let mut subjects: Vec<_> = worlds.into_iter().map(|(name, source)| Subject { name, source }).collect();
    for pack in ["ez-tree", "kaykit-forest", "quaternius-nature"] {
        for (name, model) in files(&corpus.join("data/models").join(pack), "gltf")? {
            if ["tree", "pine", "oak", "aspen"].iter().any(|word| name.to_lowercase().contains(word)) {
                subjects.push(on_level_ground(folder, &name, &wood(&model, 150))?);
            }
        }
    }
    Ok(subjects)
}
