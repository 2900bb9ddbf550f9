//! Culling on the GPU: from a list's ranges and buckets to its words and indirect commands.
//!
//! Every buffer is sized for all of the list's candidates being drawn, so none can overflow.

use bytemuck::{Pod, Zeroable};
use timberline_gpu::{Access, Binding, Buffer, FRAMES_IN_FLIGHT, Gpu, Group, Layout, Memory, Slot};
use timberline_scene::{DrawList, View};

use super::depth_pyramid::DepthPyramid;
use crate::compute::{Kernel, Scratch};
use crate::lists::Loaded;
use crate::plan::Purpose;
use crate::store::Store;
use crate::stream::Span;
use crate::uniforms::{BucketRecord, Draw, Filling, ListedRange, Sifting, Tally};
use crate::{Pipelines, Recorder, Result};

const GROUP: u32 = 64;
/// Twice the shader's `PAIRS`.
const SORTED_BY_A_THREAD: u32 = 16;
const GROUPS_IN_A_ROW: u32 = 32_768;
const SOURCES: [&str; 3] = ["LISTED", "CELLS", "GROVES"];
const TALLY_BYTES: u64 = size_of::<Tally>() as u64;
/// What `Tally` has for the camera comes first.
const CAMERA_TALLY_BYTES: u64 = 16;

/// Which of the instances in view are to be drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    All,
    /// Those that the last frame's pyramid shows or, if there is none, the large ones.
    Early {
        has_history: bool,
    },
    /// Those that the pyramid does not hide: all of them, or only those that were not drawn early.
    Late {
        again: bool,
    },
}

/// The ranges of one kind, on the device.
struct Source {
    define: &'static str,
    ranges: Span,
    starts: Span,
    range_count: u32,
    first_group: u32,
    groups: u32,
}

/// A list that is ready to be culled.
pub(crate) struct Candidates {
    sources: [Option<Source>; 3],
    buckets: Span,
    bucket_count: u32,
    groups: u32,
    /// The most entries that culling can find.
    capacity: u32,
    /// As the list's, with room for what culling adds.
    pub words: Span,
    pub draws: Span,
}

pub(crate) struct Cull {
    pub pyramid: DepthPyramid,
    found_layout: Layout,
    sift_layout: Layout,
    fill_layout: Layout,
    sift: Kernel,
    fill: Kernel,
    entries: Scratch,
    counts: Scratch,
    drawn_early: Scratch,
    words: Scratch,
    draws: Scratch,
    tally: Buffer,
    /// For each frame in flight, and whether it has yet to be read.
    readbacks: [(Buffer, bool); FRAMES_IN_FLIGHT],
    newest_slot: usize,
    /// Of the newest frame that the device has finished.
    pub tallied: Tally,
    starts: Vec<u32>,
    listed: Vec<ListedRange>,
    buckets: Vec<BucketRecord>,
}

fn grid(groups: u32) -> [u32; 3] {
    [groups.min(GROUPS_IN_A_ROW), groups.div_ceil(GROUPS_IN_A_ROW), 1]
}

impl Cull {
    pub fn new(pipelines: &Pipelines) -> Result<Self> {
        use Slot::{Storage, StorageMut, Uniform};
        let gpu = pipelines.gpu();
        let found_layout = Layout::new(gpu, &[StorageMut; 3])?;
        let sift_layout = Layout::new(gpu, &[Storage, Storage, Uniform, Uniform, Storage, Storage, StorageMut])?;
        let fill_layout = Layout::new(gpu, &[StorageMut; 2])?;
        let readback = || gpu.heap().buffer(TALLY_BYTES, Memory::Readback).map(|buffer| (buffer, false));
        let (entries, counts, drawn_early, words, draws, starts, listed, buckets) = Default::default();
        Ok(Self {
            pyramid: DepthPyramid::new(pipelines)?,
            sift: Kernel::new("cull", &[&pipelines.list, &found_layout, &sift_layout]),
            fill: Kernel::new("cull_fill", &[&pipelines.empty, &found_layout, &fill_layout]),
            found_layout,
            sift_layout,
            fill_layout,
            entries,
            counts,
            drawn_early,
            words,
            draws,
            tally: gpu.heap().buffer(TALLY_BYTES, Memory::Device)?,
            readbacks: [readback()?, readback()?],
            newest_slot: 0,
            tallied: Tally::zeroed(),
            starts,
            listed,
            buckets,
        })
    }

    /// Builds what moving pictures need.
    pub fn build(&mut self, gpu: &Gpu, takes_ranges: bool, occludes: bool) -> Result<()> {
        for source in &SOURCES[..if takes_ranges { 3 } else { 1 }] {
            let phases = [("", *source != "LISTED"), ("EARLY", occludes), ("LATE", occludes)];
            for (phase, _) in phases.into_iter().filter(|(_, is_used)| *is_used) {
                self.sift.variant(gpu, [source, phase])?;
            }
        }
        for step in ["ALLOT", "SCATTER", "COMMANDS"].into_iter().filter(|_| takes_ranges || occludes) {
            self.fill.variant(gpu, [step, ""])?;
        }
        if occludes { self.pyramid.build(gpu) } else { Ok(()) }
    }

    /// Starts a sample. Only a fresh one draws shadows, so the others keep their count.
    pub fn begin(&mut self, frame: &mut Recorder<'_, '_>, is_fresh: bool) {
        self.read(frame.encoder.slot());
        frame.encoder.clear_buffer(self.tally.slice(0..if is_fresh { TALLY_BYTES } else { CAMERA_TALLY_BYTES }));
    }

    pub fn end(&mut self, frame: &mut Recorder<'_, '_>) {
        self.newest_slot = frame.encoder.slot();
        let (buffer, is_unread) = &mut self.readbacks[self.newest_slot];
        frame.encoder.copy_buffer(self.tally.whole(), buffer, 0);
        frame.encoder.prepare_buffer(buffer, Access::HostRead);
        *is_unread = true;
    }

    /// Call it once the device has finished every frame.
    pub fn finish(&mut self) {
        (1..=FRAMES_IN_FLIGHT).for_each(|age| self.read((self.newest_slot + age) % FRAMES_IN_FLIGHT));
    }

    fn read(&mut self, slot: usize) {
        let (buffer, is_unread) = &mut self.readbacks[slot];
        if std::mem::take(is_unread) {
            self.tallied = buffer.read(bytemuck::pod_read_unaligned);
        }
    }

    /// `None` if the list leaves the GPU nothing to cull.
    pub fn prepare(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        list: &DrawList,
        loaded: &Loaded,
    ) -> Result<Option<Candidates>> {
        self.listed.clear();
        let filled = (0..).zip(list.buckets()).filter(|(_, bucket)| loaded.occludes && !bucket.words.is_empty());
        self.listed.extend(filled.map(|(bucket, it)| ListedRange {
            first: it.words.start,
            count: it.words.len() as u32,
            bucket,
        }));

        let mut gather = Gather { starts: &mut self.starts, groups: 0, capacity: 0 };
        let sources = [
            gather.source(frame, SOURCES[0], &self.listed, |range| (range.count, 0))?,
            gather.source(frame, SOURCES[1], list.cell_ranges(), |range| (range.count, range.fades))?,
            gather.source(frame, SOURCES[2], list.grove_ranges(), |range| (range.count, range.fades))?,
        ];
        let Gather { groups, capacity, .. } = gather;
        if capacity == 0 {
            return Ok(None);
        }

        self.buckets.clear();
        self.buckets.extend(list.buckets().iter().map(|bucket| {
            let (min, max) = (bucket.bounds.min.into(), bucket.bounds.max.into());
            BucketRecord { min, margin_m: bucket.margin_m, max, is_on_top: 0 }
        }));
        for batch in list.batches().iter().filter(|_| loaded.occludes) {
            let material = store.materials.get(batch.material).and_then(|material| material.standard.as_ref());
            if let (Some(bucket), Some(material)) = (batch.bucket, material) {
                self.buckets[bucket as usize].is_on_top |= u32::from(!material.depth_test);
            }
        }

        let gpu = frame.pipelines.gpu();
        self.entries.at_least(gpu, capacity * 8)?;
        let mut copy = |from: &Span, to: &mut Scratch, more_bytes: u64| -> Result<Span> {
            let bytes = 0..from.size_bytes() + more_bytes;
            let buffer = to.at_least(gpu, bytes.end)?;
            frame.encoder.copy_buffer(from.buffer.slice(from.bytes.clone()), &buffer, 0);
            Ok(Span { buffer, bytes })
        };
        let (words, draws) =
            (copy(&loaded.words, &mut self.words, capacity * 4)?, copy(&loaded.draws, &mut self.draws, 0)?);
        let (buckets, bucket_count) = (frame.stream.push(&self.buckets)?, self.buckets.len() as u32);
        Ok(Some(Candidates { sources, buckets, bucket_count, groups, capacity: capacity as u32, words, draws }))
    }

    /// Fills the words and commands of `candidates` for one phase of one view.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        (loaded, candidates): (&Loaded, &Candidates),
        (view, uniform): (&View, &Span),
        phase: Phase,
    ) -> Result<()> {
        let gpu = frame.pipelines.gpu();
        let counts_bytes = 8 + u64::from(candidates.bucket_count) * 8;
        let (entries, counts) = (self.entries.at_least(gpu, 0)?, self.counts.at_least(gpu, counts_bytes)?);
        frame.encoder.clear_buffer(counts.slice(0..counts_bytes));
        let found = [&entries, &counts, &self.tally].map(|buffer| Binding::Buffer(buffer.whole()));
        let found = Group { index: 1, layout: &self.found_layout, bindings: &found };

        let mut sifting = Sifting { counts_visible: (!view.is_shadow()).into(), ..Sifting::zeroed() };
        for (to, plane) in sifting.planes.iter_mut().zip(view.frustum.planes()) {
            *to = plane.with_w(plane.w + plane.truncate().dot(view.eye)).as_vec4().into();
            sifting.plane_count += 1;
        }
        let (define, option) = match phase {
            Phase::All => ("", false),
            Phase::Early { has_history } => ("EARLY", has_history),
            Phase::Late { again } => ("LATE", again),
        };
        sifting.option = option.into();
        let flags_bytes = if phase == Phase::All { 0 } else { u64::from(candidates.groups) * u64::from(GROUP) * 4 };
        let drawn_early = self.drawn_early.at_least(gpu, flags_bytes)?;
        let (depths, levels) = self.pyramid.get(frame)?;
        let levels = frame.stream.push(&levels)?;
        let list = loaded.bindings(frame.pipelines, store, uniform, [&loaded.words, &loaded.draws]);
        for source in candidates.sources.iter().flatten() {
            (sifting.range_count, sifting.first_candidate) = (source.range_count, source.first_group * GROUP);
            let sifting = frame.stream.push(&[sifting])?;
            let own = [
                candidates.buckets.binding(),
                Binding::Buffer(depths.whole()),
                levels.binding(),
                sifting.binding(),
                source.ranges.binding(),
                source.starts.binding(),
                Binding::Buffer(drawn_early.whole()),
            ];
            let groups = [
                Group { index: 0, layout: &frame.pipelines.list, bindings: &list },
                found,
                Group { index: 2, layout: &self.sift_layout, bindings: &own },
            ];
            frame.encoder.dispatch(
                self.sift.variant(gpu, [source.define, define])?,
                &groups,
                &(),
                grid(source.groups),
            )?;
        }

        let written = [candidates.words.binding(), candidates.draws.binding()];
        let groups = [found, Group { index: 2, layout: &self.fill_layout, bindings: &written }];
        let is_redrawn = matches!(phase, Phase::Early { .. }) && frame.plan.purpose == Purpose::Data;
        let triangles = if is_redrawn { 4 } else { 2 * u32::from(view.is_shadow()) };
        let filling = Filling { first_word: (loaded.words.size_bytes() / 4) as u32, triangles, ..Filling::zeroed() };
        let mut step = |name, count: u32, [bit, mask]: [u32; 2]| -> Result<()> {
            let constants = Filling { count, bit, mask, ..filling };
            Ok(frame.encoder.dispatch(
                self.fill.variant(gpu, [name, ""])?,
                &groups,
                &constants,
                grid(count.div_ceil(GROUP)),
            )?)
        };
        // Depth alone does not depend on the order.
        if frame.plan.purpose == Purpose::Moving || view.is_shadow() || is_redrawn {
            step("ALLOT", candidates.bucket_count, [0; 2])?;
            step("SCATTER", candidates.capacity, [0; 2])?;
        } else {
            let padded = candidates.capacity.next_power_of_two();
            for round in 0..padded.ilog2() {
                step("SORT", padded.div_ceil(SORTED_BY_A_THREAD), [1 << round, (2 << round) - 1])?;
                (0..round)
                    .rev()
                    .try_for_each(|bit| step("SORT", padded.div_ceil(SORTED_BY_A_THREAD), [1 << bit; 2]))?;
            }
            step("GATHER", candidates.capacity, [0; 2])?;
        }
        step("COMMANDS", (candidates.draws.size_bytes() / size_of::<Draw>() as u64) as u32, [0; 2])?;
        frame.encoder.mark("cull");
        Ok(())
    }
}

/// Shares workgroups out among ranges.
struct Gather<'a> {
    starts: &'a mut Vec<u32>,
    groups: u32,
    capacity: u64,
}

impl Gather<'_> {
    /// `size` gives a range's count, and 1 if each of its instances may be drawn twice.
    fn source<T: Pod>(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        define: &'static str,
        ranges: &[T],
        size: impl Fn(&T) -> (u32, u32),
    ) -> Result<Option<Source>> {
        let first_group = self.groups;
        self.starts.clear();
        for (count, twice) in ranges.iter().map(size) {
            self.starts.push(self.groups - first_group);
            self.groups = self.groups.saturating_add(count.div_ceil(GROUP));
            self.capacity += u64::from(count) << twice.min(1);
        }
        if self.groups == first_group {
            return Ok(None);
        }
        let (range_count, groups) = (ranges.len() as u32, self.groups - first_group);
        let (ranges, starts) = (frame.stream.push(ranges)?, frame.stream.push(self.starts)?);
        Ok(Some(Source { define, ranges, starts, range_count, first_group, groups }))
    }
}

#[cfg(test)]
mod tests {
    use timberline_scene::ranges::{CellRange, GroveRange};

    #[test]
    fn ranges_have_the_shaders_layout() {
        let size = |name| crate::Shader::builtin("cull").struct_layout(name).unwrap().1;
        assert_eq!((size("CellRange"), size("GroveRange")), (size_of::<CellRange>(), size_of::<GroveRange>()));
    }
}
