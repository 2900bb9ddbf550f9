//! The budget, and uploads. Every upload is staged: host writes to device memory panic on any driver.

use glam::{DQuat, DVec3, Vec3};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::{BufferKind, LightingParser, Shortage};
use timberline_scene::*;

use crate::stage::*;

const MB: u64 = 1 << 20;

/// Draws the first, middle and last cube of each of its blocks, in a row of its own.
struct Cells {
    cube: (MeshId, MaterialId),
    blocks: Vec<(InstancesId, u32)>,
}

fn block(size_bytes: u64, tag: u64) -> Instances {
    let count = size_bytes / 32;
    let mut builder = InstancesBuilder::default();
    for index in 0..count {
        let x = index as f32 / count as f32 * 20.0 - 10.0;
        builder.push_compact(Instance::new(tag << 32 | index, Vec3::X * x, DQuat::IDENTITY, 0.8));
    }
    builder.finish()
}

impl Cells {
    fn new(renderer: &mut LightingParser, limit_bytes: Option<u64>) -> Self {
        let resources = renderer.resources();
        resources.set_limit(limit_bytes);
        Self { cube: (resources.add_mesh(Mesh::cube()), resources.add_material(matt(Vec3::ONE))), blocks: Vec::new() }
    }

    fn add(&mut self, renderer: &mut LightingParser, block: &Instances) {
        self.blocks.push((renderer.resources().add_instances(block.clone()), block.len()));
    }

    fn remove(&mut self, renderer: &mut LightingParser, index: usize) {
        renderer.resources().withdraw(self.blocks.remove(index).0);
    }

    /// Every block shows its own three records.
    #[track_caller]
    fn assert_whole(&mut self, renderer: &mut LightingParser) {
        let mut seen = ids(renderer, self);
        seen.sort_unstable();
        seen.dedup();
        let mut indices: Vec<_> =
            seen[1..].chunks(3).map(|three| three.iter().map(|&id| id as u32).collect::<Vec<_>>()).collect();
        let mut expected: Vec<_> = self.blocks.iter().map(|&(_, count)| vec![0, count / 2, count - 1]).collect();
        indices.sort();
        expected.sort();
        assert_eq!(indices, expected);
    }
}

impl ISceneParser for Cells {
    fn camera(&self) -> Camera {
        Camera::look_at(DVec3::new(0.0, 20.0, 45.0), DVec3::new(0.0, 20.0, 0.0))
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        for (row, &(id, count)) in (0..).zip(&self.blocks) {
            let base = list.use_block(id, DVec3::Y * f64::from(row) * 2.0, count).unwrap();
            let words = list.push_instances([0, count / 2, count - 1].map(|index| base.instance(index)));
            list.push(Batch::mesh(self.cube.0, MeshPart { first_index: 0, index_count: 36 }, self.cube.1, words));
        }
    }
}

#[test]
fn reserved_bytes_level_off_as_cells_cycle_and_are_given_back() {
    // Validation would take minutes over this many copies. The other tests here run under it.
    let mut renderer = renderer_on(&Gpu::new(&GpuOptions::default()).unwrap(), "");
    let sizes = (0..20).map(|step| (1024.0 * 8192f64.powf(f64::from(step * 7 % 20) / 19.0)) as u64);
    let blocks: Vec<_> = (1..).zip(sizes).map(|(tag, size_bytes)| block(size_bytes, tag)).collect();
    let mut cells = Cells::new(&mut renderer, None);
    let mut early_peak = 0;
    for cycle in 0..1000 {
        cells.add(&mut renderer, &blocks[cycle % 20]);
        if cells.blocks.len() > 8 {
            cells.remove(&mut renderer, 0);
        }
        renderer.still(&mut cells, [1, 1], BufferKind::Id).unwrap();
        if cycle == 100 {
            early_peak = renderer.stats().peak_reserved_bytes;
        }
    }
    cells.assert_whole(&mut renderer);
    assert!(
        renderer.stats().peak_reserved_bytes == early_peak && early_peak < 56 * MB,
        "{early_peak} {:?}",
        renderer.stats()
    );

    while cells.blocks.len() > 1 {
        let largest = (0..cells.blocks.len()).max_by_key(|&index| cells.blocks[index].1).unwrap();
        cells.remove(&mut renderer, largest);
    }
    renderer.settings.shadows = false;
    (0..90).for_each(|_| renderer.draw(&mut cells, [1, 1]).unwrap());
    cells.assert_whole(&mut renderer);
    assert!(renderer.stats().usage.reserved_bytes < 3 * MB / 2, "{:?}", renderer.stats().usage);
}

#[test]
fn a_small_budget_is_never_passed_is_mostly_usable_and_changes_hands() {
    for limit in [4 * MB, 16 * MB] {
        let mut renderer = renderer("");
        let mut cells = Cells::new(&mut renderer, Some(limit));
        for tag in 1.. {
            cells.add(&mut renderer, &block(limit / 19, tag));
            renderer.still(&mut cells, [1, 1], BufferKind::Id).unwrap();
            if renderer.stats().usage.starved {
                break;
            }
        }
        assert!(renderer.stats().usage.resident_bytes > limit * 3 / 4, "{:?}", renderer.stats().usage);
        cells.remove(&mut renderer, cells.blocks.len() - 1);
        cells.assert_whole(&mut renderer);

        // Two blocks in three make way for textures and meshes, so the pool has to close up.
        for index in (0..cells.blocks.len()).rev().filter(|index| index % 3 != 0) {
            cells.remove(&mut renderer, index);
        }
        while renderer.resources().usage().pending_bytes < limit * 2 / 5 {
            renderer.resources().add_texture(rgba_texture(200, |_, _| [9; 4]));
            renderer.resources().add_mesh(ellipsoid(Vec3::ONE));
        }
        cells.assert_whole(&mut renderer);
        let stats = renderer.stats();
        assert!(
            !stats.usage.starved && stats.usage.pending_bytes == 0 && stats.peak_reserved_bytes <= limit,
            "{stats:?}"
        );
    }
}

#[test]
fn a_budget_that_holds_nothing_still_gives_a_picture() {
    let mut renderer = renderer("");
    for limit in [0, 5000, 40_000] {
        let mut cells = Cells::new(&mut renderer, Some(limit));
        cells.add(&mut renderer, &block(MB, 1));
        assert!(ids(&mut renderer, &mut cells).iter().all(|&id| id == 0));
        assert!(renderer.stats().usage.starved && renderer.stats().peak_reserved_bytes <= limit);
    }
}

#[test]
fn a_texture_whose_one_row_passes_the_upload_cap_arrives_or_starves() {
    let mut renderer = renderer("");
    let mut cells = Cells::new(&mut renderer, Some(400_000));
    for (rows, fits) in [(4, true), (64, false)] {
        let texture = Texture::new(TextureFormat::Rgba8, [4096, rows], 1, vec![0u32; 4096 * rows as usize].into());
        let id = renderer.resources().add_texture(texture.unwrap());
        ids(&mut renderer, &mut cells);
        assert_eq!((renderer.resources().is_resident(id), renderer.stats().usage.starved), (fits, !fits));
    }
}

#[test]
fn a_large_offer_takes_several_frames_and_can_be_withdrawn_half_way() {
    let mut renderer = renderer("shadows=off");
    renderer.settings.upload_bytes_per_frame = MB / 4;
    let mut cells = Cells::new(&mut renderer, None);
    cells.add(&mut renderer, &block(MB, 1));
    (0..2).for_each(|_| renderer.draw(&mut cells, [8, 8]).unwrap());
    let id = cells.blocks[0].0;
    assert!(!renderer.resources().is_resident(id));
    renderer.resources().withdraw(id);
    renderer.resources().offer(Payload::Instances(id, block(MB, 2)));
    let mut frames = 0;
    while !renderer.resources().is_resident(id) {
        renderer.draw(&mut cells, [8, 8]).unwrap();
        frames += 1;
    }
    assert_eq!(frames, 4);
    assert!(ids(&mut renderer, &mut cells).iter().all(|&id| id == 0 || id >> 32 == 2));
    cells.assert_whole(&mut renderer);
}

fn renderer_with(change: impl FnOnce(&mut GpuOptions), settings: &str) -> LightingParser {
    let mut options = GpuOptions::validating(true);
    change(&mut options);
    renderer_on(&Gpu::new(&options).unwrap(), settings)
}

#[test]
fn a_device_that_runs_out_of_memory_or_addresses_starves_says_why_and_recovers() {
    let renderers = [
        (renderer_with(|options| options.fail_above_bytes = Some(4 * MB), ""), Shortage::DeviceMemory),
        (renderer_with(|options| options.max_binding_bytes = Some(MB), ""), Shortage::InstanceRecords),
    ];
    for (mut renderer, shortage) in renderers {
        let device_bytes = renderer.resources().handle().device_bytes().unwrap();
        assert!(device_bytes > 64 * MB && device_bytes < renderer.gpu().info().memory_bytes);
        let mut cells = Cells::new(&mut renderer, None);
        (1..=10).for_each(|tag| cells.add(&mut renderer, &block(MB / 2, tag)));
        assert!(ids(&mut renderer, &mut cells).iter().any(|&id| id != 0));
        // The still has freed its staging memory, in which one more block may fit.
        (0..40).for_each(|_| renderer.draw(&mut cells, [1, 1]).unwrap());
        for _ in 0..4 {
            renderer.draw(&mut cells, [1, 1]).unwrap();
            assert_eq!((renderer.stats().usage.starved, renderer.stats().shortage), (true, Some(shortage)));
        }
        let is_lowered = renderer.resources().handle().device_bytes().unwrap() < device_bytes;
        assert_eq!(is_lowered, shortage == Shortage::DeviceMemory);

        (0..8).for_each(|_| cells.remove(&mut renderer, 0));
        cells.assert_whole(&mut renderer);
        assert_eq!((renderer.stats().usage.starved, renderer.stats().shortage), (false, None));
    }
}

/// Lists one cube many times, in a bucket.
struct Crowd(Cells, u32);

impl ISceneParser for Crowd {
    fn camera(&self) -> Camera {
        self.0.camera()
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let (id, count) = self.0.blocks[0];
        let base = list.use_block(id, DVec3::ZERO, count).unwrap();
        let words = list.push_instances((0..self.1).map(|_| base.instance(count / 2)));
        let (mesh, material) = self.0.cube;
        let mut batch = Batch::mesh(mesh, MeshPart { first_index: 12, index_count: 3 }, material, words.clone());
        let mut bucket = Bucket::new(Default::default(), 0.0, words);
        bucket.bounds.min = Vec3::NEG_ONE;
        bucket.bounds.max = Vec3::ONE;
        batch.bucket = Some(list.push_bucket(bucket));
        list.push(batch);
    }
}

#[test]
fn lists_are_counted_given_back_and_cut_short_aloud_when_too_long() {
    let mut renderer = renderer_with(|options| options.max_binding_bytes = Some(MB / 4), "shadows=off");
    let mut crowd = Crowd(Cells::new(&mut renderer, None), 0);
    crowd.0.add(&mut renderer, &block(1024, 1));
    let mut draw = |count: u32, frames: u32| {
        crowd.1 = count;
        (0..frames).for_each(|_| renderer.draw(&mut crowd, [16, 16]).unwrap());
        renderer.finish().unwrap();
        renderer.stats().clone()
    };
    let few = draw(10, 3);
    assert!(few.usage.list_bytes < 100_000, "{few:?}");
    let many = draw(30_000, 3);
    assert!(many.usage.list_bytes > 30_000 * 20 && many.shortage.is_none(), "{many:?}");
    let too_many = draw(100_000, 3);
    assert!(too_many.usage.starved && too_many.shortage == Some(Shortage::ListSize) && too_many.triangles > 60_000);
    let few_again = draw(10, 40);
    assert!(few_again.usage.list_bytes < 200_000 && !few_again.usage.starved, "{few_again:?}");
}
