//! The edits file: several writers, comments, and sources that change beneath it.

use std::fs;

use timberline::glam::{DAffine3, DVec3};
use timberline::*;

use crate::support::Site;

const FILE: &str = "world.edits.toml";

fn open(site: &Site) -> (World, Editor) {
    let world = site.open();
    let editor = Editor::open(&world, Some(&site.path(FILE))).unwrap();
    (world, editor)
}

fn change(editor: &Editor, change: impl FnOnce(&mut Transaction) -> Result<(), EditError>) {
    let mut transaction = editor.begin().unwrap();
    change(&mut transaction).unwrap();
    transaction.commit();
}

fn guid(world: &World, id: &str) -> u64 {
    world.query().with_id("things", id).next().unwrap().unwrap().guid
}

/// Where everything is, in whole metres and in order.
fn positions(world: &World) -> Vec<[i32; 3]> {
    let position = |found: Found| found.transform.translation.round().as_ivec3().to_array();
    let mut all: Vec<_> = world.query().all().map(|found| position(found.unwrap())).collect();
    all.sort_unstable();
    all
}

/// Waits until the world and its editor have followed a recompile.
fn follow(site: &Site, world: &World, editor: &Editor) {
    let compiled = site.open().index();
    let mut scene = WorldScene::new(world);
    while world.index() != compiled {
        crate::support::list(world, &mut Resources::default(), &mut scene);
        drop(world.query());
    }
    editor.refresh().unwrap();
}

#[test]
fn a_world_has_one_editor() {
    let site = Site::new("", "id,x,y\na,0,0\nb,10,0\n");
    let (world, first) = open(&site);
    let second = Editor::open(&world, Some(&site.path(FILE))).unwrap();
    change(&first, |it| it.delete(guid(&world, "a")));
    change(&second, |it| it.move_to(guid(&world, "b"), DVec3::Y));
    assert_eq!(positions(&world), [[0, 1, 0]]);
    assert!(matches!(Editor::open(&world, Some(&site.path("other.toml"))), Err(EditError::OtherFile)));
}

#[test]
fn editors_that_save_at_once_lose_nothing_and_one_that_would_is_told() {
    let site = Site::new("", "id,x,y\na,0,0\n");
    let create_and_save = || {
        let (_, editor) = open(&site);
        for _ in 0..10 {
            change(&editor, |it| it.create("post", &DAffine3::IDENTITY, None).map(drop));
            editor.save().unwrap();
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(create_and_save)));
    assert_eq!(open(&site).1.edits().unwrap().len(), 40);

    let target = guid(&site.open(), "a");
    let [mine, theirs] = [1.0, 2.0].map(|x| {
        let (_, editor) = open(&site);
        change(&editor, |it| it.move_to(target, DVec3::X * x));
        editor
    });
    let saved_x = || open(&site).1.get(target).unwrap().unwrap().transform.translation.x;
    theirs.save().unwrap();
    assert!(matches!(mine.save(), Err(EditError::Conflict(guids)) if guids == [target]));
    assert!(saved_x() == 2.0 && mine.is_unsaved());
    mine.save().unwrap();
    assert_eq!(saved_x(), 1.0);
}

#[test]
fn a_z_from_the_ground_may_change_and_one_from_the_table_may_not() {
    let site = Site::empty();
    image::ImageBuffer::<image::Luma<u16>, _>::new(4, 4).save(site.path("ground.png")).unwrap();
    site.write("houses.geojson", r#"[{"geometry":{"type":"Polygon","coordinates":[[[20,0],[24,0],[24,4],[20,4]]]}}]"#);
    let compile = |ground_m: f64, z: f64| {
        site.write("things.csv", &format!("id,x,y,z\nlow,0,0,\nhigh,10,0,{z}\n"));
        site.write(
            "world.toml",
            &format!(
                "models.block = 'block.gltf'
                 placements = [{{ file = 'things.csv', defaults.model = 'block', z_offset = 1 }}]
                 footprints = [{{ file = 'houses.geojson', crs = 'local' }}]
                 terrain = {{ heightmap = 'ground.png', spacing = 50, heights = [{ground_m}, 99] }}"
            ),
        );
        site.compile().warnings
    };
    compile(0.0, 7.0);
    let (world, editor) = open(&site);
    for found in world.query().all() {
        change(&editor, |it| it.delete(found.unwrap().guid));
    }
    editor.save().unwrap();
    assert_eq!(compile(0.05, 7.0), [""; 0]);
    let (world, editor) = open(&site);
    assert!(positions(&world).is_empty() && editor.edits().unwrap().iter().all(|(_, stale)| stale.is_none()));

    assert_eq!(compile(3.0, 3.0).len(), 1);
    assert_eq!(positions(&open(&site).0), [[10, 0, 4]]);
}

#[test]
fn without_ids_an_edit_follows_its_target_through_inserted_and_removed_rows() {
    let site = Site::new("", "x,y,z\n0,0,0\n0,0,3\n0,0,6\n20,0,0\n30,0,0\n");
    let (world, editor) = open(&site);
    let [second, third, fourth, fifth] = ["2", "3", "4", "5"].map(|row| guid(&world, row));
    change(&editor, |it| it.delete(second).and(it.move_to(third, DVec3::Y * 9.0)).and(it.delete(fourth)));
    editor.save().unwrap();
    // This one is not saved when the rows move.
    change(&editor, |it| it.move_to(fifth, DVec3::Y * 5.0));

    site.write("things.csv", "x,y,z\n-9,0,0\n0,0,0\n0,0,3\n0,0,6\n20,0,0\n30,0,0\n");
    assert_eq!(site.compile().warnings, [""; 0]);
    assert_eq!(positions(&site.open()), [[-9, 0, 0], [0, 0, 0], [0, 9, 0], [30, 0, 0]]);
    follow(&site, &world, &editor);
    assert_eq!(positions(&world), [[-9, 0, 0], [0, 0, 0], [0, 5, 0], [0, 9, 0]]);
    assert!(editor.undo().unwrap() && !editor.is_unsaved());
    assert!(editor.redo().unwrap());
    editor.save().unwrap();

    // The deleted floor has left the table. Its edit takes no other floor, and is kept.
    site.write("things.csv", "x,y,z\n-9,0,0\n0,0,0\n0,0,6\n20,0,0\n30,0,0\n");
    assert_eq!(site.compile().warnings.len(), 1);
    let (world, editor) = open(&site);
    assert_eq!(positions(&world), [[-9, 0, 0], [0, 0, 0], [0, 5, 0], [0, 9, 0]]);
    editor.save().unwrap();
    site.write("things.csv", "x,y,z\n0,0,3\n0,0,6\n20,0,0\n30,0,0\n");
    assert_eq!(site.compile().warnings, [""; 0]);
    assert_eq!(positions(&site.open()), [[0, 5, 0], [0, 9, 0]]);
}

/// Every key, as version 0.1.0 wrote it. `A`, `B` and `C` stand for GUIDs.
const RELEASED: &str = r#"# Edits to placements, by GUID. The compiler applies each while its target still has the model and position in `was`.
# Tools rewrite this file, and do not keep comments.

[00000000000000f1]
model = "post"
position = [1.5, -2, 0.25]
axes = [[1, 0, 0], [0.5, 1, 0], [0, 0, 2]]
layer = "default"

[A]
was = { model = "block", position = [0, 0, 0] }
model = "post"
position = [5, 5, 0]
rotation = [90, 0, 0]
scale = [1, 2, 3]

[B]
was = { model = "block", position = [10, 0, 0] }
scale = 2
hidden = true

[C]
was = { model = "block", position = [20, 0, 0] }
deleted = true
"#;

fn with_guids(site: &Site, text: &str) -> [u64; 3] {
    let guids = ["a", "b", "c"].map(|id| guid(&site.open(), id));
    let named = ["[A]", "[B]", "[C]"].into_iter().zip(guids);
    site.write(FILE, &named.fold(text.to_owned(), |text, (name, guid)| text.replace(name, &format!("[{guid:016x}]"))));
    guids
}

#[test]
fn a_released_file_opens_whole() {
    let site = Site::new("", "id,x,y\na,0,0\nb,10,0\nc,20,0\n");
    let [a, b, c] = with_guids(&site, RELEASED);
    assert_eq!(site.compile().warnings, [""; 0]);
    for _ in 0..2 {
        let (world, editor) = open(&site);
        assert_eq!(positions(&world), [[2, -2, 0], [5, 5, 0]]);
        let [created, a, b, c] = [0xf1, a, b, c].map(|guid| editor.get(guid).unwrap().unwrap());
        assert_eq!(created.transform.matrix3.y_axis, DVec3::new(0.5, 1.0, 0.0));
        assert!(a.model == "post" && a.transform.matrix3.y_axis.abs_diff_eq(DVec3::X * -2.0, 1e-9));
        assert_eq!((b.presence, b.transform.matrix3.x_axis.x, c.presence), (Presence::Hidden, 2.0, Presence::Deleted));
        editor.save().unwrap();
    }
    assert!(!fs::read_to_string(site.path(FILE)).unwrap().contains("do not keep comments"));
}

#[test]
fn a_save_keeps_every_comment_and_what_it_does_not_change() {
    let site = Site::new("", "id,x,y\na,0,0\nb,10,0\nc,20,0\n");
    let typed = "# 1 The survey of May\r\n\r\n# 2 above\n[A] # 3 beside\nwas = { model = 'block', position = [0.0, 0, 0] }\n\
                 # 4 above a key\nposition = [ # 5 within\n 1, 1, 0] # 6 beside a key\nscale = 2.50 # 7\n\
                 [B]\nwas.model = 'block'\nwas.position = [10, 0, 0]\nhidden = true # 8 goes\nmodel = 'post'\n\
                 # 9 above one that goes\n[C]\ndeleted = true # 10\nwas = { model = 'block', position = [20, 0, 0] }\n\
                 [00000000000000F1]\nmodel = 'post' # 11\nposition = [0, 0, 0]\n# 12 at the end";
    let [a, b, c] = with_guids(&site, typed);
    let (world, editor) = open(&site);
    change(&editor, |it| it.move_to(a, DVec3::new(2.0, 2.0, 0.0)).and(it.set_hidden(b, false)).and(it.revert(c)));
    change(&editor, |it| it.create("post", &DAffine3::from_translation(DVec3::Z), None).map(drop));
    editor.save().unwrap();
    let text = fs::read_to_string(site.path(FILE)).unwrap();
    assert!((1..=12).all(|number| text.contains(&format!("# {number}"))), "{text}");
    let kept = ["# 2 above\n", "position = [2, 2, 0] # 6", "scale = 2.50 # 7", "was.model = 'block'"];
    assert!(text.starts_with("# 1 The") && kept.iter().all(|it| text.contains(it)), "{text}");
    assert_eq!(positions(&open(&site).0), positions(&world));
    editor.save().unwrap();
    assert_eq!(fs::read_to_string(site.path(FILE)).unwrap(), text);
}
