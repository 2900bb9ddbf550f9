//! Bad files.

use std::sync::atomic::Ordering::Relaxed;

use timberline_format::{CheckedFile, EncodedFile, FileKind, Index, ModelSet, Survey, verify};
use timberline_scene::BatchFilter;
use timberline_world::World;

use crate::fixture::*;
use crate::rig::{Rig, looking};

fn from_above(fixture: &Fixture) -> Rig {
    let mut rig = Rig::new(fixture, looking([0.0, 0.0, 900.0], [0.0, 0.0, -1.0], None));
    rig.detail.error_px = 0.25;
    rig
}

#[test]
fn a_bad_cell_is_named_once_the_rest_draws_and_a_repair_is_picked_up() {
    let mut fixture = Fixture::scattered(1, 3000, 500.0);
    fixture.far_levels = 1;
    let cell = fixture.compile()[0];
    let path = cell.file.path(fixture.path());
    let good = std::fs::read(&path).unwrap();
    let mut whole = from_above(&fixture);
    whole.settle();
    let all = whole.guids();

    let changed =
        |at: usize| good.iter().enumerate().map(|(index, byte)| byte + u8::from(index == at)).collect::<Vec<_>>();
    let flipped = changed(good.iter().rposition(|&byte| byte == 0).unwrap());
    let damages = [
        (Some(flipped), "checksum"),
        (Some(good[..900].to_vec()), "cut off"),
        (Some(changed(8)), "format version 3"),
        (None, "cannot be read"),
    ];
    for (bytes, cause) in damages {
        bytes.map_or_else(|| std::fs::remove_file(&path).unwrap(), |bytes| replace(&path, &bytes));
        let mut rig = from_above(&fixture);
        rig.settle();
        rig.idle();
        let reads = rig.reads();
        rig.idle();
        assert_eq!(rig.reads(), reads, "it is not tried again until it changes");
        let searched = rig.world.query().all().filter_map(Result::err).collect();
        for errors in [rig.world.take_faults(), verify(fixture.path()), searched] {
            assert!(errors.len() == 1 && errors[0].path == path && errors[0].to_string().contains(cause), "{errors:?}");
        }
        assert_eq!((rig.guids().len(), rig.world.stats().failed), (all.len() - cell.placements as usize, 1));

        replace(&path, &good);
        rig.idle();
        assert_eq!((rig.guids(), rig.world.stats().failed, rig.world.take_faults().len()), (all.clone(), 0, 0));
    }
}

#[test]
fn a_read_that_times_out_is_tried_again() {
    let fixture = Fixture::scattered(2, 500, 500.0);
    fixture.compile();
    let mut rig = from_above(&fixture);
    rig.machine.failures.store(3, Relaxed);
    (0..3).for_each(|_| rig.idle());
    assert!(rig.guids().len() > 400 && rig.world.take_faults().len() == 1);
}

#[test]
fn a_damaged_index_leaves_the_open_world_drawing() {
    let fixture = Fixture::scattered(3, 500, 500.0);
    fixture.compile();
    let mut rig = from_above(&fixture);
    rig.settle();
    let (before, path) = (rig.guids(), Index::path(fixture.path()));
    replace(&path, b"TIMBERLN");
    rig.idle();
    assert_eq!((rig.guids(), rig.world.take_faults().len()), (before, 1));
    assert_eq!(World::open(fixture.path()).err().unwrap().path, path);
}

#[test]
fn losing_any_one_file_is_reported_and_hangs_nothing() {
    let mut fixture = Fixture::scattered(4, 60, 5000.0);
    fixture.add_at(DETAILED, [0.0, 0.0, 880.0], 10.0);
    fixture.far_levels = 4;
    fixture.compile();
    let survey = Survey::new(fixture.path(), &Index::open(fixture.path()).unwrap());
    for file in survey
        .files
        .iter()
        .filter(|file| !matches!(file.kind, FileKind::Cell | FileKind::Side) || file.checksum[0] < 30)
    {
        let path = file.path(fixture.path());
        std::fs::rename(&path, path.with_extension("away")).unwrap();
        let mut rig = from_above(&fixture);
        rig.settle();
        rig.guids();
        let was_read = rig.machine.reads.lock().unwrap().contains(&path);
        assert_eq!(rig.world.take_faults().len(), usize::from(was_read));
        assert_eq!(verify(fixture.path()).iter().map(|error| &error.path).collect::<Vec<_>>(), [&path]);
        std::fs::rename(path.with_extension("away"), &path).unwrap();
    }
}

/// The set's file is written under its new name, so that every checksum holds and only its content is wrong.
#[test]
fn nonsense_in_a_model_set_never_reaches_the_renderer() {
    let (mut fixture, mut random) = (Fixture::scattered(5, 40, 200.0), Random(6));
    let set = CheckedFile::open(fixture.path(), &fixture.models[DETAILED as usize].model.set);
    let good = ModelSet::read(&set.unwrap()).unwrap().encode();
    let mut refused = 0;
    for _ in 0..300 {
        let mut archive = good.archive().to_vec();
        let at = random.below(archive.len() as u64) as usize;
        archive[at] ^= 1 + random.below(255) as u8;
        let bad = EncodedFile::from_archive(FileKind::Models, &archive);
        fixture.models[DETAILED as usize].model.set = store(fixture.path(), &bad);
        fixture.compile();
        let mut rig = Rig::new(&fixture, looking([0.0, 0.0, 10.0], [1.0, 0.0, 0.0], None));
        rig.settle();
        rig.draw(BatchFilter::Opaque, 0);
        rig.world.query().along_ray(glam::DVec3::Z, random.point(1.0, 0.0)).for_each(drop);
        if !rig.world.take_faults().is_empty() {
            refused += 1;
            assert!(!verify(fixture.path()).is_empty(), "byte {at}");
        }
    }
    assert!(refused > 60, "{refused}");
}
