//! Replays the real file operations of the compiler and the editor, with a power cut after each.
//!
//! A cut may lose or keep each thing that has not been synced, in any combination. So the replay tracks every state that
//! each name could be in, and a world counts as whole only if it is whole in all of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use timberline::glam::DAffine3;
use timberline::{Editor, World};
use timberline_compiler::{CompileOptions, Shard, compile, merge};
use timberline_format::{Index, Survey};
use tracing::field::{Field, Visit};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::support::Site;

#[derive(Debug, Default)]
struct Operation {
    name: String,
    path: PathBuf,
    to: PathBuf,
    content: Vec<u8>,
}

impl Visit for Operation {
    fn record_str(&mut self, _: &Field, name: &str) {
        self.name = name.into();
    }

    fn record_debug(&mut self, field: &Field, path: &dyn std::fmt::Debug) {
        *if field.name() == "to" { &mut self.to } else { &mut self.path } = format!("{path:?}").into();
    }
}

/// The operations so far in each folder that is being recorded.
static RECORDINGS: Mutex<BTreeMap<PathBuf, Vec<Operation>>> = Mutex::new(BTreeMap::new());

struct Recorder;

impl<S: tracing::Subscriber> Layer<S> for Recorder {
    fn enabled(&self, metadata: &tracing::Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.target() == "timberline::disk"
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut operation = Operation::default();
        event.record(&mut operation);
        let mut recordings = RECORDINGS.lock().unwrap();
        if let Some((_, operations)) = recordings.iter_mut().find(|(root, _)| operation.path.starts_with(root)) {
            if operation.name == "write" {
                operation.content = fs::read(&operation.path).unwrap();
            }
            operations.push(operation);
        }
    }
}

fn record(root: &Path, work: impl FnOnce()) -> Vec<Operation> {
    static INSTALL: Once = Once::new();
    INSTALL
        .call_once(|| tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Recorder)).unwrap());
    RECORDINGS.lock().unwrap().insert(root.to_owned(), Vec::new());
    work();
    RECORDINGS.lock().unwrap().remove(root).unwrap()
}

/// Files by path, with their content.
type Files = BTreeMap<PathBuf, Vec<u8>>;

/// Folders are listed too, with no content.
fn files_under(folder: &Path) -> Files {
    let mut all = Files::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(files_under(&path));
        }
        all.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    all
}

struct Inode {
    content: Vec<u8>,
    is_synced: bool,
}

struct SimulatedDisk {
    root: PathBuf,
    inodes: Vec<Inode>,
    /// What each name may lead to after a cut. The last is what it leads to now.
    names: BTreeMap<PathBuf, Vec<Option<usize>>>,
}

impl SimulatedDisk {
    /// What is in `root` now, all of it durable.
    fn new(root: &Path) -> Self {
        let mut disk = Self { root: root.to_owned(), inodes: Vec::new(), names: BTreeMap::new() };
        files_under(root).into_iter().for_each(|(path, content)| disk.create(&path, content));
        disk.apply(&Operation { name: "sync_file_system".into(), ..Operation::default() });
        disk
    }

    fn link(&mut self, path: &Path, inode: Option<usize>) {
        self.names.entry(path.to_owned()).or_insert(vec![None]).push(inode);
    }

    fn create(&mut self, path: &Path, content: Vec<u8>) {
        self.inodes.push(Inode { content, is_synced: false });
        self.link(path, Some(self.inodes.len() - 1));
    }

    fn inode(&self, path: &Path) -> Option<usize> {
        *self.names.get(path)?.last()?
    }

    fn apply(&mut self, Operation { name, path, to, content }: &Operation) {
        let settle = |states: &mut Vec<_>| drop(states.drain(..states.len() - 1));
        match name.as_str() {
            "write" | "create_folder" => self.create(path, content.clone()),
            "rename" => {
                self.link(to, self.inode(path));
                self.link(path, None);
            }
            "remove" => self.link(path, None),
            "sync_file" => {
                let inode = self.inode(path).unwrap();
                self.inodes[inode].is_synced = true;
            }
            "sync_folder" => self.names.iter_mut().filter(|it| it.0.parent() == Some(path)).for_each(|it| settle(it.1)),
            "sync_file_system" => {
                self.names.values_mut().for_each(settle);
                self.inodes.iter_mut().for_each(|inode| inode.is_synced = true);
            }
            other => panic!("unknown operation {other}"),
        }
    }

    /// Every content that a file may have after a cut; `None` for no file.
    fn outcomes(&self, path: &Path) -> Vec<Option<&[u8]>> {
        let states = |path: &Path| self.names.get(path).map_or(&[None][..], Vec::as_slice);
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
        let lost_folder = folders.any(|folder| states(folder).contains(&None)).then_some(None);
        let content = |inode: usize| match &self.inodes[inode] {
            Inode { content, is_synced: true } => &content[..],
            _ => b"half written",
        };
        states(path).iter().map(|inode| inode.map(content)).chain(lost_folder).collect()
    }

    /// Checks that `head` is that of one of `versions`, with all of that version's files, whatever a cut does.
    fn assert_is_one_of(&self, head: &Path, versions: &[&Files], when: &str) {
        for outcome in self.outcomes(head) {
            let version = versions.iter().find(|files| files.get(head).map(Vec::as_slice) == outcome);
            for (path, content) in version.unwrap_or_else(|| panic!("{when}: {head:?} may be wrong")).iter() {
                let is_safe = path == head || self.outcomes(path).iter().all(|it| *it == Some(content));
                assert!(is_safe, "{when}: {path:?} may be lost");
            }
        }
    }

    /// Cuts the power after each operation. `head` is the file that leads to all others.
    fn replay(&mut self, operations: &[Operation], head: &Path, old: &Files, new: &Files) {
        for (number, operation) in operations.iter().enumerate() {
            self.apply(operation);
            self.assert_is_one_of(
                head,
                &[old, new],
                &format!("after {number}, {} {:?}", operation.name, operation.path),
            );
        }
        self.assert_is_one_of(head, &[new], "after success");
    }
}

/// The files of the world in `folder`; none if there is no world.
fn world_files(folder: &Path) -> Files {
    let Ok(index) = Index::open(folder) else { return Files::new() };
    let mut survey = Survey::new(folder, &index);
    survey.verify(|_| {});
    assert!(survey.errors.is_empty(), "{:?}", survey.errors);
    let paths = survey.files.iter().map(|file| file.path(folder)).chain([Index::path(folder)]);
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// A placement in each of so many cells.
fn table(cells: u32, y: u32) -> String {
    (0..cells).fold("x,y\n".into(), |table, cell| format!("{table}{},{}\n", cell * 600, y * (cell % 2)))
}

fn compile_shard(site: &Site, output: &Path, shard: Option<Shard>) {
    let mut options = CompileOptions::default();
    options.shard = shard;
    compile(&site.path("world.toml"), output, &options, &|_| {}).unwrap();
}

#[test]
fn a_power_cut_in_a_compile_leaves_the_old_world_or_the_new_one() {
    // A few files are synced one by one, and many at once.
    for cells in [4, 140] {
        let site = Site::empty();
        let root = site.path("").canonicalize().unwrap();
        let output = root.join("not/there/yet");
        let mut disk = SimulatedDisk::new(&root);
        for y in [1, 2, 2] {
            site.write("things.csv", &table(cells, y));
            let old = world_files(&output);
            let operations = record(&root, || compile_shard(&site, &output, None));
            disk.replay(&operations, &Index::path(&output), &old, &world_files(&output));
        }
        let is_gone = |path: &PathBuf| path.extension().is_some_and(|it| it == "cell") && !path.exists();
        assert!(disk.names.keys().any(is_gone), "the clean-up took part");
        assert!(disk.names.keys().filter(|path| is_gone(path)).all(|path| disk.inode(path).is_none()));
    }
}

#[test]
fn files_that_a_killed_compile_left_unsynced_are_synced_when_they_are_reused() {
    let site = Site::empty();
    let root = site.path("").canonicalize().unwrap();
    let output = root.join("W");
    let old = world_files(&output);
    let mut disk = SimulatedDisk::new(&root);
    site.write("things.csv", &table(4, 1));
    let old_index = fs::read(Index::path(&output)).unwrap();
    let killed = record(&root, || compile_shard(&site, &output, None));
    killed.iter().take_while(|it| it.name != "sync_file").for_each(|operation| disk.apply(operation));
    fs::write(Index::path(&output), old_index).unwrap();

    let operations = record(&root, || compile_shard(&site, &output, None));
    disk.replay(&operations, &Index::path(&output), &old, &world_files(&output));
}

#[test]
fn shards_that_reported_success_survive_and_their_merge_is_safe() {
    let site = Site::empty();
    let root = site.path("").canonicalize().unwrap();
    let output = root.join("W");
    let old = world_files(&output);
    let mut disk = SimulatedDisk::new(&root);
    site.write("things.csv", &table(6, 1));
    for number in 1..=2 {
        let operations = record(&root, || compile_shard(&site, &output, Shard::new(number, 2)));
        disk.replay(&operations, &Index::path(&output), &old, &old);
    }
    let mut written = files_under(&output);
    written.retain(|path, _| path.is_file() && path.extension().is_some() && !path.starts_with(output.join("baked")));
    disk.assert_is_one_of(&output.join("shards/2-of-2.shard"), &[&written], "after the shards");

    let operations = record(&root, || drop(merge(&[], &output, &CompileOptions::default(), &|_| {}).unwrap()));
    disk.replay(&operations, &Index::path(&output), &old, &world_files(&output));
}

#[test]
fn half_written_files_are_never_reused_and_are_cleared_away() {
    let site = Site::new("", &table(4, 1));
    let output = site.path("W");
    let first = files_under(&output);
    type Tear = fn(&[u8]) -> Vec<u8>;
    let tears: [Tear; 3] = [|_| Vec::new(), |it| vec![0; it.len()], |it| it[..it.len().min(70)].to_vec()];
    for tear in tears {
        site.write("things.csv", &table(4, 2));
        site.compile();
        let mut both = files_under(&output);
        both.extend(first.clone());
        // The index alone is never half-written.
        for (path, content) in both.iter().filter(|(path, _)| !path.is_dir() && **path != Index::path(&output)) {
            fs::write(path, tear(content)).unwrap();
        }
        site.write("things.csv", &table(4, 1));
        site.compile();
        assert!(files_under(&output) == first);
    }
}

#[test]
fn a_power_cut_in_a_save_leaves_the_old_edits_or_the_new_ones() {
    let site = Site::empty();
    let root = site.path("").canonicalize().unwrap();
    let file = root.join("new/folder/edits.toml");
    let saved = || Files::from_iter(fs::read(&file).map(|content| (file.clone(), content)));
    let editor = Editor::open(&World::open(root.join("W")).unwrap(), Some(&file)).unwrap();
    let mut disk = SimulatedDisk::new(&root);
    for _ in 0..2 {
        let mut transaction = editor.begin().unwrap();
        transaction.create("post", &DAffine3::IDENTITY, None).unwrap();
        transaction.commit();
        let old = saved();
        let operations = record(&root, || editor.save().unwrap());
        assert_ne!(old, saved());
        disk.replay(&operations, &file, &old, &saved());
    }
}
