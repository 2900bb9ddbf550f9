//! Transactions, and the edits file.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use timberline::glam::{DAffine3, DVec3, IVec3, dvec3};
use timberline::render::BufferKind;
use timberline::*;

use crate::support::*;

/// Twelve blocks in a row, over several cells.
fn row() -> Site {
    let rows: String = (0..12).map(|index| format!("{index},{},0\n", index * 20 - 110)).collect();
    Site::new(
        "lamp = { file = 'block.gltf', light = { lumens = 900, range = 5 } }\n[world]\ncell_size = 32",
        &format!("id,x,y\n{rows}"),
    )
}

fn editor(site: &Site, world: &World) -> Editor {
    Editor::open(world, Some(&site.path("world.edits.toml"))).unwrap()
}

fn guid(world: &World, id: &str) -> u64 {
    world.query().with_id("things", id).next().unwrap().unwrap().guid
}

/// For each GUID, the model and the place.
type Things = BTreeMap<u64, (String, IVec3)>;

fn things(found: impl Iterator<Item = Result<Found, FileError>>) -> Things {
    let all: Vec<_> = found
        .map(Result::unwrap)
        .map(|it| (it.guid, (it.model_name.to_string(), it.transform.translation.round().as_ivec3())))
        .collect();
    assert_eq!(all.len(), all.iter().map(|it| it.0).collect::<BTreeSet<_>>().len(), "nothing is found twice");
    all.into_iter().collect()
}

#[derive(Clone, Debug)]
enum Change {
    Create(IVec3),
    Move(usize, IVec3),
    SetModel(usize, &'static str),
    Hide(usize, bool),
    Delete(usize),
}

#[derive(Clone, Debug)]
enum Step {
    /// It is committed with 0 to 2, cancelled with 3, and dropped with 4.
    Transaction(Vec<Change>, u8),
    Undo,
    Redo,
    Recompile,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let place = || (-120..120, -120..120, 0..9).prop_map(IVec3::from);
    let which = || 0..64_usize;
    let change = prop_oneof![
        place().prop_map(Change::Create),
        (which(), place()).prop_map(|(which, place)| Change::Move(which, place)),
        (which(), prop_oneof![Just("block"), Just("post")]).prop_map(|(which, model)| Change::SetModel(which, model)),
        (which(), any::<bool>()).prop_map(|(which, hidden)| Change::Hide(which, hidden)),
        which().prop_map(Change::Delete),
    ];
    let transaction =
        (prop::collection::vec(change, 1..5), 0..5_u8).prop_map(|(changes, end)| Step::Transaction(changes, end));
    prop::collection::vec(
        prop_oneof![8 => transaction, 3 => Just(Step::Undo), 2 => Just(Step::Redo), 1 => Just(Step::Recompile)],
        1..25,
    )
}

/// The plain model: a list of things, each of which may be hidden.
type List = Vec<(u64, (String, IVec3), bool)>;

fn assert_agrees(world: &World, scene: &mut WorldScene, resources: &mut Resources, list: &List) {
    let shown: Things = list.iter().filter(|thing| !thing.2).map(|thing| (thing.0, thing.1.clone())).collect();
    assert_eq!(things(world.query().all()), shown);
    let east = DAabb::new(dvec3(0.25, -1e3, -1e3), DVec3::splat(1e3));
    let reaches = |(model, at): &(String, IVec3)| f64::from(at.x) + if model == "post" { 1.5 } else { 0.5 } >= 0.25;
    assert_eq!(things(world.query().in_box(east)), shown.clone().into_iter().filter(|it| reaches(&it.1)).collect());
    assert_eq!(crate::support::list(world, resources, scene).visible(), shown.len() as u64);
}

#[test]
fn random_transactions_agree_with_a_plain_list() {
    let config = Config { cases: 40, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() };
    let run = |steps: Vec<Step>| {
        let site = row();
        let world = site.open();
        let editor = editor(&site, &world);
        let mut scene = WorldScene::new(&world);
        let mut resources = Resources::default();
        scene.set_camera(look([0.0, 0.0, 240.0], [0.0; 3]));
        let mut now: List = things(world.query().all()).into_iter().map(|(guid, thing)| (guid, thing, false)).collect();
        let mut past = Vec::new();
        let mut future = Vec::new();
        for step in steps {
            match step {
                Step::Transaction(changes, end) => {
                    let mut transaction = editor.begin().unwrap();
                    let mut next = now.clone();
                    let [depth, _] = editor.history();
                    for change in changes {
                        let count = next.len();
                        match change {
                            Change::Create(at) => {
                                let guid = transaction
                                    .create("post", &DAffine3::from_translation(at.as_dvec3()), None)
                                    .unwrap();
                                next.push((guid, ("post".into(), at), false));
                            }
                            _ if count == 0 => {}
                            Change::Move(which, at) => {
                                transaction.move_to(next[which % count].0, at.as_dvec3()).unwrap();
                                next[which % count].1.1 = at;
                            }
                            Change::SetModel(which, model) => {
                                transaction.set_model(next[which % count].0, model).unwrap();
                                next[which % count].1.0 = model.into();
                            }
                            Change::Hide(which, hidden) => {
                                transaction.set_hidden(next[which % count].0, hidden).unwrap();
                                next[which % count].2 = hidden;
                            }
                            Change::Delete(which) => {
                                let guid = next.remove(which % count).0;
                                transaction.delete(guid).unwrap();
                                assert!(matches!(transaction.move_to(guid, DVec3::ZERO), Err(EditError::NotFound(_))));
                            }
                        }
                        assert_agrees(&world, &mut scene, &mut resources, &next);
                    }
                    match end {
                        3 => transaction.cancel(),
                        4 => drop(transaction),
                        _ => {
                            transaction.commit();
                            assert!(next == now || editor.history()[0] > depth);
                            if editor.history()[0] > depth {
                                past.push(std::mem::replace(&mut now, next));
                                future.clear();
                            }
                        }
                    }
                }
                Step::Undo | Step::Redo => {
                    let (done, from, to) = if matches!(step, Step::Undo) {
                        (editor.undo(), &mut past, &mut future)
                    } else {
                        (editor.redo(), &mut future, &mut past)
                    };
                    assert_eq!(done.unwrap(), !from.is_empty());
                    to.extend(from.pop().map(|other| std::mem::replace(&mut now, other)));
                }
                Step::Recompile => {
                    editor.save().unwrap();
                    assert_eq!(site.compile().warnings, [""; 0]);
                    let fresh = site.open();
                    let mut fresh_scene = WorldScene::new(&fresh);
                    fresh_scene.set_camera(scene.camera());
                    assert_agrees(&fresh, &mut fresh_scene, &mut Resources::default(), &now);
                    assert_agrees(&world, &mut scene, &mut resources, &now);
                    assert!(world.index() == fresh.index());
                    editor.refresh().unwrap();
                }
            }
            assert_agrees(&world, &mut scene, &mut resources, &now);
        }
        Ok(())
    };
    TestRunner::new(config).run(&steps(), run).unwrap();
}

#[test]
fn an_edit_is_drawn_in_the_next_frame_with_its_light_and_rays_and_bounds_follow() {
    for culling in ["culling=cpu", "culling=gpu"] {
        let site = row();
        let mut lighting = renderer(culling);
        let world = site.open();
        let editor = editor(&site, &world);
        let mut scene = WorldScene::new(&world);
        let moved = guid(&world, "6");
        scene.set_camera(look([10.0, -8.0, 0.5], [10.0, 0.0, 0.5]));
        assert_eq!(ids(&mut lighting, &mut scene)[75 * 200 + 100], moved);
        let mut transaction = editor.begin().unwrap();
        assert!(matches!(editor.begin(), Err(EditError::Busy)) && transaction.set_model(moved, "fox").is_err());
        transaction.move_to(moved, dvec3(10.0, 0.0, 3.0)).unwrap();
        let picture = lighting.snapshot(&mut scene, SIZE, BufferKind::Id).unwrap();
        assert_eq!([75, 27].map(|row| picture.ids().unwrap()[row * 200 + 100]), [0, moved], "{culling}");

        transaction.set_model(moved, "lamp").unwrap();
        assert!(seen(&mut lighting, &mut scene).contains(&moved) && scene.light_count() == 1);
        transaction.move_to(moved, dvec3(5000.0, 70.0, 0.0)).unwrap();
        let hit = world.query().along_ray(dvec3(5000.0, 70.0, 9.0), DVec3::NEG_Z).next().unwrap().unwrap();
        assert_eq!((hit.guid, hit.distance_m.map(f64::round), world.bounds().max.x), (moved, Some(8.0), 5000.5));
    }
}

#[test]
fn a_procedural_tree_is_edited_like_any_other() {
    let site = Site::new("[terrain]\n[[forests]]\nspecies = { post = 1 }\ndensity = 100", "x,y\n0,-500\n");
    for culling in ["culling=cpu", "culling=gpu"] {
        let world = site.open();
        let mut lighting = renderer(culling);
        let editor = editor(&site, &world);
        let mut scene = WorldScene::new(&world);
        scene.set_camera(look([0.0, 0.0, 90.0], [0.0; 3]));
        let mut all = seen(&mut lighting, &mut scene);
        let felled = all.pop_first().unwrap();
        let moved = *all.last().unwrap();
        let mut transaction = editor.begin().unwrap();
        transaction.delete(felled).and(transaction.move_to(moved, dvec3(0.0, 0.0, 30.0))).unwrap();
        transaction.commit();
        let edited = ids(&mut lighting, &mut scene);
        assert!(edited[75 * 200 + 100] == moved && !edited.contains(&felled));
        assert_eq!(scene.fate(felled).unwrap().0, Fate::Removed);
        if culling.ends_with("gpu") {
            editor.save().unwrap();
            site.compile();
            let world = site.open();
            assert_eq!(things(world.query().with_guid(moved))[&moved].1, IVec3::Z * 30);
            assert!([felled, moved].iter().all(|&guid| Ground::open(&world).unwrap().plant(guid).unwrap().is_none()));
        }
    }
}

#[test]
fn an_edit_whose_target_has_changed_is_reported_and_kept_and_tables_are_never_written() {
    let site = Site::new("", "id,x,y,model\na,0,0,block\nb,10,0,block\nc,20,0,block\nd,30,0,block\n");
    let world = site.open();
    let first = editor(&site, &world);
    let guids = ["a", "b", "c", "d"].map(|id| guid(&world, id));
    let mut transaction = first.begin().unwrap();
    guids.iter().for_each(|&guid| transaction.move_to(guid, DVec3::Y * 99.0).unwrap());
    transaction.commit();
    first.save().unwrap();

    let table = "id,x,y,model\nd,30,0,block\nc,21,0,block\nb,10,0,post\n";
    site.write("things.csv", table);
    let warnings = site.compile().warnings.join("\n");
    assert!(
        ["is gone", "now has the model \"post\"", "now at 21.000,0.000,0.000"].iter().all(|it| warnings.contains(it)),
        "{warnings}"
    );
    let world = site.open();
    let places = things(world.query().all());
    assert_eq!(guids.map(|guid| places.get(&guid).map(|it| it.1.y)), [None, Some(0), Some(0), Some(99)]);

    let second = editor(&site, &world);
    let saved = std::fs::read(site.path("world.edits.toml")).unwrap();
    assert_eq!(second.edits().unwrap().iter().filter(|(_, stale)| stale.is_some()).count(), 3);
    second.save().unwrap();
    assert!(
        std::fs::read(site.path("world.edits.toml")).unwrap() == saved
            && std::fs::read(site.path("things.csv")).unwrap() == table.as_bytes()
    );
}

#[test]
fn a_save_keeps_what_others_wrote_and_never_replaces_a_file_that_it_cannot_read() {
    let site = row();
    let [mine, theirs] = [("1", 5.0), ("2", 6.0)].map(|(id, z)| {
        let world = site.open();
        let editor = editor(&site, &world);
        let mut transaction = editor.begin().unwrap();
        transaction.move_to(guid(&world, id), DVec3::Z * z).unwrap();
        transaction.commit();
        editor
    });
    theirs.save().and(mine.save()).unwrap();
    assert_eq!((editor(&site, &site.open()).edits().unwrap().len(), mine.is_unsaved()), (2, false));
    site.write("world.edits.toml", "# Mine\n[00000000000000ff]\nposition = [1,5, 2,5, 0]\n");
    let error = mine.save().unwrap_err().to_string();
    assert!(error.contains("world.edits.toml: line 3: expected a list of 3, and found 5"), "{error}");
    assert!(std::fs::read_to_string(site.path("world.edits.toml")).unwrap().starts_with("# Mine"));
}

/// The test runs itself again, to have a process to kill.
#[test]
fn a_save_that_is_killed_loses_no_earlier_edit() {
    if let Some(file) = std::env::var_os("EDITS_TO_SAVE").map(std::path::PathBuf::from) {
        let editor = Editor::open(&World::open(file.with_file_name("W")).unwrap(), Some(&file)).unwrap();
        loop {
            let mut transaction = editor.begin().unwrap();
            transaction.create("post", &DAffine3::IDENTITY, None).unwrap();
            transaction.commit();
            editor.save().unwrap();
        }
    }
    let site = row();
    let mut earlier = BTreeSet::new();
    let is_saving = || {
        std::fs::read_dir(site.path(""))
            .unwrap()
            .flatten()
            .filter(|it| it.file_name().to_string_lossy().starts_with(".timberline-save-"))
            .count()
    };
    // A temporary file that is left shows that a kill came in the middle of a save.
    for round in 0.. {
        let left = is_saving();
        if left >= 3 && earlier.len() >= 3 {
            break;
        }
        assert!(round < 500);
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--exact", "editing::a_save_that_is_killed_loses_no_earlier_edit"])
            .env("EDITS_TO_SAVE", site.path("world.edits.toml"));
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
        while is_saving() == left {
            assert!(child.try_wait().unwrap().is_none());
        }
        child.kill().and(child.wait()).unwrap();
        let now: BTreeSet<_> = editor(&site, &site.open()).edits().unwrap().into_iter().map(|edit| edit.0).collect();
        assert!(now.is_superset(&earlier));
        earlier = now;
    }
}
