//! Every truncation, and byte flips, of each kind of file.

use glam::DVec3;
use timberline_scene::Bytes;
use timberline_spatial::{Culler, Frustum};

use super::*;

/// Reads a file, and uses all that it holds as the engine would.
fn exercise(kind: FileKind, file: &CheckedFile) -> Result<(), Error> {
    match kind {
        FileKind::Index => drop(Index::read(file)?.description.settings.lighting()),
        FileKind::Cell => {
            let cell = Cell::read(file)?;
            let mut runs = Vec::new();
            Culler::default().cull(
                &cell.tree(),
                cell.origin(),
                &Frustum::EVERYTHING.with_plane(DVec3::X, cell.origin()),
                &mut runs,
            );
            for placement in runs.iter().flat_map(|run| run.items()).chain(0..cell.len()) {
                std::hint::black_box((cell.bounds(placement), cell.guid(placement), cell.sizes()[placement as usize]));
            }
            std::hint::black_box((cell.lights().last(), cell.palette().last()));
        }
        FileKind::Side => {
            let side = SideFile::read(file)?;
            std::hint::black_box([0, 1, 99].map(|placement| (side.tag(placement), side.origin(placement))));
        }
        FileKind::Page => {
            let page = Page::read(file, None)?;
            for node in &page.nodes {
                assert!(node.cells.end as usize <= page.cells.len());
                assert!(!matches!(&node.below, Below::Nodes(nodes) if nodes.end as usize > page.nodes.len()));
            }
        }
        FileKind::Guids => _ = GuidFilters::read(file)?.may_hold(0, 7),
        FileKind::Models => {
            let set = ModelSet::read(file)?;
            for part in set.models.iter().flat_map(|model| &model.lods).flat_map(|lod| &lod.parts) {
                std::hint::black_box((
                    set.material_key(part.material),
                    set.materials[part.material as usize].to_material(),
                ));
            }
        }
        FileKind::Mesh => {
            let mesh = read_mesh(file)?;
            assert!(mesh.indices().all(|index| (index as usize) < mesh.positions().len()));
            assert_eq!(mesh.vertices().count(), mesh.positions().len());
        }
        FileKind::Texture => {
            let texture = read_texture(file)?;
            assert_eq!((0..texture.mips).map(|mip| texture.mip(mip).len()).sum::<usize>(), texture.data.len());
        }
        FileKind::Sky => drop(read_sky(file)?),
        // Only a survey reads a catalog.
        FileKind::Catalog => {}
        other => panic!("the sample world has no {other:?}"),
    }
    Ok(())
}

fn samples() -> (tempfile::TempDir, Vec<(FileRef, Vec<u8>)>) {
    let (folder, index) = super::index::world(3, 0.0);
    let mut files: Vec<_> = Survey::new(folder.path(), &index).files.into_iter().collect();
    files.sort_by_key(|file| file.kind);
    files.dedup_by_key(|file| file.kind);
    let mut samples: Vec<_> =
        files.iter().map(|file| (*file, std::fs::read(file.path(folder.path())).unwrap())).collect();
    samples.push((index.encode().file, index.encode().bytes.to_vec()));
    assert_eq!(samples.len(), 10);
    (folder, samples)
}

#[test]
fn every_truncation_and_every_flipped_byte_is_an_error_that_names_the_file() {
    for (file, good) in samples().1 {
        let check = |bytes: Vec<u8>| CheckedFile::of_kind("the/file".into(), Bytes::from(bytes), file.kind).map(drop);
        check(good.clone()).unwrap();
        for at in 0..good.len() {
            assert!(check(good[..at].to_vec()).unwrap_err().to_string().starts_with("the/file: is cut off"));
            let mut flipped = good.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(check(flipped).unwrap_err().to_string().starts_with("the/file: "));
        }
    }
}

/// A file's name holds its checksum, so mending that is not enough. A file that is renamed as well is as good as one
/// that the compiler wrote: it may hold other numbers, but it is either refused or safe to use.
#[test]
fn damage_with_the_checksum_mended_is_an_error_and_parsing_it_anyway_is_safe() {
    for (file, good) in samples().1 {
        let archive = &good[64..];
        let cuts = (0..archive.len()).map(|at| archive[..at].to_vec());
        let flips = (0..archive.len() * 4).map(|draw| {
            let mut flipped = archive.to_vec();
            flipped[draw / 4] ^= [0x01, 0x80, 0xff, (noise(draw as u32, 0) * 127.0 + 128.0) as u8][draw % 4];
            flipped
        });
        let mut refused = 0;
        for damaged in cuts.chain(flips).map(|archive| EncodedFile::from_archive(file.kind, &archive)) {
            assert!(CheckedFile::named("the/file".into(), damaged.bytes.clone(), &file).is_err());
            refused += usize::from(exercise(file.kind, &damaged.checked()).is_err());
        }
        assert!(refused > archive.len() / 2 || file.kind == FileKind::Catalog, "{:?}: {refused}", file.kind);
    }
}

#[test]
fn a_survey_ends_whatever_the_top_page_and_its_catalog_say() {
    let (folder, mut index) = super::index::world(3, 0.0);
    let open = |file| CheckedFile::open(folder.path(), &file).unwrap();
    let mut page = Page::read(&open(index.top), None).unwrap();
    let good = std::fs::read(page.catalog.path(folder.path())).unwrap();
    let mut refused = 0;
    for at in 64..good.len() {
        let mut flipped = good.clone();
        flipped[at] ^= 0x41;
        let catalog = EncodedFile::from_archive(FileKind::Catalog, &flipped[64..]);
        page.catalog = catalog.file;
        index.top = page.encode().file;
        [catalog, page.encode()].iter().try_for_each(|file| store(folder.path(), file)).unwrap();
        let mut survey = Survey::new(folder.path(), &index);
        survey.verify(|_| {});
        refused += usize::from(!survey.errors.is_empty());
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn a_file_that_was_read_stays_as_it_was_checked_whatever_happens_on_disk() {
    // One is small enough for the heap, and one is mapped.
    for count in [10, 5000] {
        let folder = tempfile::tempdir().unwrap();
        let models = models(ModelSet::default().encode().file, 1, 1.0);
        let placements: Vec<_> = (0..count).map(|row| placement(row, 1, DVec3::ZERO, 100.0)).collect();
        let file =
            CellSource { placements: &placements, models: &models, ..Default::default() }.encode().remove(0).cell;
        store(folder.path(), &file).unwrap();
        let path = file.file.path(folder.path());
        let read = read_bytes(&path).unwrap();
        for content in [vec![0xff; file.bytes.len()], Vec::new()] {
            std::fs::write(&path, content).unwrap();
            assert!(*read == *file.bytes);
            assert!(CheckedFile::open(folder.path(), &file.file).is_err());
        }
    }
}
