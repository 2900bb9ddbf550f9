//! Culling on the GPU: from a list's ranges and buckets to its words and indirect commands.
//!
//! The buffers are sized for all of the list's candidates being drawn, up to the largest binding. Survivors past that
//! are dropped and counted.

use bytemuck::{Pod, Zeroable};
use timberline_gpu::{Access, Binding, Buffer, Encoder, Error, FRAMES_IN_FLIGHT, Group, Layout, Memory, Slot};
use timberline_scene::BatchKind;
use timberline_scene::ViewKind;
use timberline_scene::ranges::CullRules;

use super::depth_pyramid::DepthPyramid;
use crate::batching::Section;
use crate::lists::Loaded;
use crate::plan::Purpose;
use crate::scratch::Scratch;
use crate::store::Store;
use crate::stream::Span;
use crate::uniforms::{BucketRecord, Counters, CullParams, Draw, FillParams, ListedRange, RangeStart};
use crate::variants::{self, Kernel};
use crate::{Pipelines, Recorder, Result, Shortage};

const GROUP: u32 = 64;
/// Twice the shader's `PAIRS`.
const SORTED_BY_A_THREAD: u32 = 16;
const GROUPS_IN_A_ROW: u32 = 32_768;
const SOURCES: [&str; 2] = ["LISTED", "RANGED"];
const COUNTER_BYTES: u64 = size_of::<Counters>() as u64;
/// The cameras' counters come before those of shadows.
const CAMERA_COUNTER_BYTES: u64 = std::mem::offset_of!(Counters, triangles) as u64 + 8;
const ENTRY_BYTES: u64 = 8;
/// The bits of a bucket's flags.
const BUCKET_ON_TOP: u32 = 1;
const BUCKET_MOVING: u32 = 2;

/// Which of the instances in view are to be drawn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    /// All of them.
    All,
    /// The same, for a list that the statistics have counted already.
    Repeat,
    /// Those that the last frame's pyramid shows or, if there is none, the large ones.
    Early { has_history: bool },
    /// Those that the pyramid does not hide: all of them, or only those that were not drawn early.
    Late { again: bool },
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
    sources: [Option<Source>; 2],
    buckets: Span,
    bucket_count: u32,
    groups: u32,
    /// The most entries that culling can find.
    capacity: u32,
    /// Whether there is a flag for each candidate, which the two phases of occlusion need.
    pub can_occlude: bool,
    /// Copies of the list's arrays, with space for what culling adds.
    pub words: Span,
    pub draws: Span,
}

pub(crate) struct Cull {
    pub pyramid: DepthPyramid,
    found_layout: Layout,
    test_layout: Layout,
    fill_layout: Layout,
    test: Kernel,
    fill: Kernel,
    entries: Scratch,
    counts: Scratch,
    drawn_early: Scratch,
    words: Scratch,
    draws: Scratch,
    counters: Buffer,
    /// For each frame in flight, and whether it has yet to be read.
    readbacks: [(Buffer, bool); FRAMES_IN_FLIGHT],
    newest_slot: usize,
    /// Whether the device had no memory for some list's candidates since `begin`.
    is_out_of_memory: bool,
    /// The counters of the newest frame that the device has finished.
    pub counted: Counters,
    starts: Vec<RangeStart>,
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
        let test_layout = Layout::new(gpu, &[Storage, Storage, Uniform, Uniform, Storage, Storage, StorageMut])?;
        let fill_layout = Layout::new(gpu, &[StorageMut; 2])?;
        let readback = || gpu.heap().buffer(COUNTER_BYTES, Memory::Readback).map(|buffer| (buffer, false));
        Ok(Self {
            pyramid: DepthPyramid::new(pipelines)?,
            test: Kernel::new("cull", &[&pipelines.list, &found_layout, &test_layout]),
            fill: Kernel::new("cull_fill", &[&pipelines.empty, &found_layout, &fill_layout]),
            found_layout,
            test_layout,
            fill_layout,
            entries: Scratch::default(),
            counts: Scratch::default(),
            drawn_early: Scratch::default(),
            words: Scratch::default(),
            draws: Scratch::default(),
            counters: gpu.heap().buffer(COUNTER_BYTES, Memory::Device)?,
            readbacks: [readback()?, readback()?],
            newest_slot: 0,
            is_out_of_memory: false,
            counted: Counters::zeroed(),
            starts: Vec::new(),
            listed: Vec::new(),
            buckets: Vec::new(),
        })
    }

    /// Builds what moving pictures need.
    pub fn build(&mut self, pipelines: &Pipelines, takes_ranges: bool, occludes: bool) -> Result<()> {
        self.test.build_all(pipelines, |defines| {
            let is_listed = defines.contains(&"LISTED");
            let is_phase = defines.contains(&"EARLY") || defines.contains(&"LATE");
            defines.contains(&"SUMS") == takes_ranges
                && (takes_ranges || is_listed)
                && if is_phase { occludes } else { !is_listed }
        })?;
        self.fill.build_all(pipelines, |defines| match defines {
            ["SORT" | "GATHER"] => false,
            ["SCATTER"] => occludes && !takes_ranges,
            ["SCATTER", "SUMS"] => takes_ranges,
            _ => takes_ranges || occludes,
        })?;
        if occludes { self.pyramid.build(pipelines) } else { Ok(()) }
    }

    pub fn scratch(&mut self) -> [&mut Scratch; 5] {
        [&mut self.entries, &mut self.counts, &mut self.drawn_early, &mut self.words, &mut self.draws]
    }

    /// Why candidates were left out, if any were.
    pub fn shortage(&self) -> Option<Shortage> {
        self.is_out_of_memory
            .then_some(Shortage::DeviceMemory)
            .or((self.counted.dropped > 0).then_some(Shortage::ListSize))
    }

    /// Starts a submission. Only a fresh sample draws shadows, so the others keep their count.
    pub fn begin(&mut self, encoder: &mut Encoder<'_>, is_fresh: bool) {
        self.read(encoder.slot());
        self.is_out_of_memory &= !is_fresh;
        encoder.clear_buffer(self.counters.slice(0..if is_fresh { COUNTER_BYTES } else { CAMERA_COUNTER_BYTES }));
    }

    pub fn end(&mut self, encoder: &mut Encoder<'_>) {
        self.newest_slot = encoder.slot();
        let (buffer, is_unread) = &mut self.readbacks[self.newest_slot];
        encoder.copy_buffer(self.counters.whole(), buffer, 0);
        encoder.prepare_buffer(buffer, Access::HostRead);
        *is_unread = true;
    }

    /// Call it once the device has finished every frame.
    pub fn finish(&mut self) {
        (1..=FRAMES_IN_FLIGHT).for_each(|age| self.read((self.newest_slot + age) % FRAMES_IN_FLIGHT));
    }

    fn read(&mut self, slot: usize) {
        let (buffer, is_unread) = &mut self.readbacks[slot];
        if std::mem::take(is_unread) {
            self.counted = buffer.read(bytemuck::pod_read_unaligned);
        }
    }

    /// `None` if the list leaves the GPU nothing to cull, or the device has no memory to cull it in.
    pub fn prepare(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        loaded: &Loaded<'_>,
    ) -> Result<Option<Candidates>> {
        match self.try_prepare(frame, store, loaded) {
            Err(crate::Error::Gpu(Error::OutOfMemory)) => {
                self.is_out_of_memory = true;
                Ok(None)
            }
            other => other,
        }
    }

    fn try_prepare(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        loaded: &Loaded<'_>,
    ) -> Result<Option<Candidates>> {
        let list = loaded.list;
        self.listed.clear();
        let filled = (0..).zip(list.buckets()).filter(|(_, bucket)| loaded.occludes && !bucket.words.is_empty());
        self.listed.extend(filled.map(|(bucket, it)| ListedRange {
            first: it.words.start,
            count: it.words.len() as u32,
            bucket,
        }));

        let mut gather = Gather { starts: &mut self.starts, groups: 0, capacity: 0 };
        let sources = [
            gather.source(frame, SOURCES[0], &self.listed, &[], |range| (range.count, 0))?,
            gather.source(frame, SOURCES[1], list.ranges(), loaded.sections, |range| {
                (range.count, range.rules.has(CullRules::FADES).into())
            })?,
        ];
        let Gather { groups, capacity, .. } = gather;
        // The ranges of a truncated list may refer to words that were left out.
        if capacity == 0 || loaded.is_truncated {
            return Ok(None);
        }
        let gpu = frame.pipelines.gpu();
        let max_bytes = gpu.info().max_binding_bytes;
        let capacity = capacity.min(max_bytes / ENTRY_BYTES).min((max_bytes - loaded.words.size_bytes()) / 4);
        let flags_bytes = u64::from(groups) * u64::from(GROUP) * 4;
        let can_occlude = loaded.occludes && flags_bytes <= max_bytes;

        self.buckets.clear();
        self.buckets.extend(list.buckets().iter().map(|bucket| {
            let [min, max] = [bucket.bounds.min, bucket.bounds.max].map(Into::into);
            BucketRecord { min, margin_m: bucket.margin_m, max, flags: 0 }
        }));
        for batch in list.batches().iter().filter(|_| loaded.occludes) {
            let material = store.materials.get(batch.material).and_then(|material| material.standard.as_ref());
            if let (Some(bucket), Some(material)) = (batch.bucket, material) {
                self.buckets[bucket as usize].flags |= if material.depth_test { 0 } else { BUCKET_ON_TOP };
            }
            if let Some(bucket) = batch.bucket.filter(|_| batch.kind == BatchKind::MOVING) {
                self.buckets[bucket as usize].flags |= BUCKET_MOVING;
            }
        }

        self.entries.at_least(gpu, capacity * ENTRY_BYTES)?;
        self.drawn_early.at_least(gpu, if can_occlude { flags_bytes } else { 0 })?;
        let mut copy = |from: &Span, to: &mut Scratch, more_bytes: u64| -> Result<Span> {
            let bytes = 0..from.size_bytes() + more_bytes;
            let buffer = to.at_least(gpu, bytes.end)?;
            frame.encoder.copy_buffer(from.buffer.slice(from.bytes.clone()), &buffer, 0);
            Ok(Span { buffer, bytes })
        };
        Ok(Some(Candidates {
            sources,
            words: copy(&loaded.words, &mut self.words, capacity * 4)?,
            draws: copy(&loaded.draws, &mut self.draws, 0)?,
            buckets: frame.stream.push(&self.buckets)?,
            bucket_count: self.buckets.len() as u32,
            groups,
            capacity: capacity as u32,
            can_occlude,
        }))
    }

    /// Fills the words and commands of `candidates` for one phase. A list with no sections is the camera's, and `uniform` is its
    /// view's.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        store: &Store,
        (loaded, candidates): (&Loaded<'_>, &Candidates),
        uniform: &Span,
        phase: Phase,
    ) -> Result<()> {
        let gpu = frame.pipelines.gpu();
        let counts_bytes = 8 + u64::from(candidates.bucket_count) * 8;
        let entries = self.entries.at_least(gpu, 0)?;
        let counts = self.counts.at_least(gpu, counts_bytes)?;
        frame.encoder.clear_buffer(counts.slice(0..counts_bytes));
        // Every list binds the same range: validation layer 1.4.341 reports a hazard, barrier or not, when it varies.
        let entries = entries.slice(0..entries.size_bytes().min(gpu.info().max_binding_bytes));
        let found = [entries, counts.whole(), self.counters.whole()].map(Binding::Buffer);
        let found = Group { index: 1, layout: &self.found_layout, bindings: &found };

        let is_shadow = !loaded.sections.is_empty();
        let mut params =
            CullParams { counts_visible: (!is_shadow && phase != Phase::Repeat).into(), ..CullParams::zeroed() };
        let views = loaded.sections.iter().map(|section| section.view).chain((!is_shadow).then_some(0));
        for (to, view) in params.views.iter_mut().zip(views.map(|index| &frame.plan.views[index])) {
            for (to, plane) in to.planes.iter_mut().zip(view.frustum.planes()) {
                *to = plane.with_w(plane.w + plane.truncate().dot(view.eye)).as_vec4().into();
            }
            to.plane_count = view.frustum.planes().len() as u32;
        }
        let (define, option) = match phase {
            Phase::All | Phase::Repeat => ("", false),
            Phase::Early { has_history } => ("EARLY", has_history),
            Phase::Late { again } => ("LATE", again),
        };
        let sums = variants::define("SUMS", frame.plan.preset.takes_ranges);
        params.option = option.into();
        params.capacity = candidates.capacity;
        let flags_bytes = if define.is_empty() { 0 } else { u64::from(candidates.groups) * u64::from(GROUP) * 4 };
        let drawn_early = self.drawn_early.at_least(gpu, flags_bytes)?;
        let (depths, levels) = self.pyramid.get(frame)?;
        let levels = frame.stream.push(&levels)?;
        let list = loaded.bindings(frame.pipelines, store, uniform, [&loaded.words, &loaded.draws]);
        for source in candidates.sources.iter().flatten() {
            params.range_count = source.range_count;
            params.first_candidate = source.first_group.wrapping_mul(GROUP);
            let params = frame.stream.push(&[params])?;
            let own = [
                candidates.buckets.binding(),
                Binding::Buffer(depths.whole()),
                levels.binding(),
                params.binding(),
                source.ranges.binding(),
                source.starts.binding(),
                Binding::Buffer(drawn_early.whole()),
            ];
            let groups = [
                Group { index: 0, layout: &frame.pipelines.list, bindings: &list },
                found,
                Group { index: 2, layout: &self.test_layout, bindings: &own },
            ];
            frame.encoder.dispatch(
                self.test.get(gpu, &[source.define, define, sums])?,
                &groups,
                &(),
                grid(source.groups),
            )?;
        }

        let written = [candidates.words.binding(), candidates.draws.binding()];
        let groups = [found, Group { index: 2, layout: &self.fill_layout, bindings: &written }];
        let is_redrawn = matches!(phase, Phase::Early { .. }) && frame.plan.purpose == Purpose::Data;
        let is_voxels = loaded.sections.iter().any(|it| frame.plan.views[it.view].kind == ViewKind::Voxels);
        let triangles = if is_redrawn || is_voxels || phase == Phase::Repeat { 4 } else { 2 * u32::from(is_shadow) };
        let fill_params =
            FillParams { first_word: (loaded.words.size_bytes() / 4) as u32, triangles, ..FillParams::zeroed() };
        let mut step = |name, count: u32, [bit, mask]: [u32; 2]| -> Result<()> {
            let constants = FillParams { count, bit, mask, capacity: candidates.capacity, ..fill_params };
            Ok(frame.encoder.dispatch(
                self.fill.get(gpu, &[name, variants::define(sums, name == "SCATTER")])?,
                &groups,
                &constants,
                grid(count.div_ceil(GROUP)),
            )?)
        };
        // Depth alone does not depend on the order.
        if frame.plan.purpose == Purpose::Moving || is_shadow || is_redrawn {
            step("ALLOCATE", candidates.bucket_count, [0; 2])?;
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

/// Assigns workgroups to ranges.
struct Gather<'a> {
    starts: &'a mut Vec<RangeStart>,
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
        sections: &[Section],
        size: impl Fn(&T) -> (u32, u32),
    ) -> Result<Option<Source>> {
        let first_group = self.groups;
        self.starts.clear();
        for (index, (count, twice)) in ranges.iter().map(size).enumerate() {
            let view = sections.partition_point(|section| section.range_end <= index) as u32;
            self.starts.push(RangeStart { group: self.groups - first_group, view });
            self.groups = self.groups.saturating_add(count.div_ceil(GROUP));
            self.capacity += u64::from(count) << twice.min(1);
        }
        if self.groups == first_group {
            return Ok(None);
        }
        Ok(Some(Source {
            define,
            ranges: frame.stream.push(ranges)?,
            starts: frame.stream.push(self.starts)?,
            range_count: ranges.len() as u32,
            first_group,
            groups: self.groups - first_group,
        }))
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use timberline_scene::lod::{LodTable, SizeClass};
    use timberline_scene::ranges::{BoundsGroup, CullRules, InstanceRange, RangeKind, Thinning};
    use timberline_shaders::Shader;

    #[test]
    fn ranges_have_the_shaders_layout() {
        let offsets = [
            ("eye", offset_of!(InstanceRange, rules.eye)),
            ("flags", offset_of!(InstanceRange, rules.flags)),
            ("error_per_m", offset_of!(InstanceRange, rules.error.per_m)),
            ("least_error_m", offset_of!(InstanceRange, rules.error.least_m)),
            ("kept_m2", offset_of!(InstanceRange, rules.thinning.kept_m2)),
            ("kept_anywhere", offset_of!(InstanceRange, rules.thinning.kept_anywhere)),
            ("first_rank", offset_of!(InstanceRange, rules.thinning.first_rank)),
            ("rank_step", offset_of!(InstanceRange, rules.thinning.rank_step)),
            ("least_size", offset_of!(InstanceRange, rules.least_size)),
            ("base", offset_of!(InstanceRange, base)),
            ("first", offset_of!(InstanceRange, first)),
            ("count", offset_of!(InstanceRange, count)),
            ("table", offset_of!(InstanceRange, table)),
            ("kinds", offset_of!(InstanceRange, kinds)),
        ];
        let expected = (offsets.map(|(name, offset)| (name.to_owned(), offset)).to_vec(), size_of::<InstanceRange>());
        assert_eq!(Shader::builtin("cull").struct_layout("InstanceRange").unwrap(), expected);
    }

    #[test]
    fn the_shader_has_the_hosts_offsets_and_rules() {
        let words = |bytes: usize| bytes as u32 / 4;
        let constants = [
            ("GROUP_MIN", words(offset_of!(BoundsGroup, min))),
            ("GROUP_MAX", words(offset_of!(BoundsGroup, max))),
            ("GROUP_KINDS", words(offset_of!(BoundsGroup, kinds))),
            ("GROUP_WORDS", words(size_of::<BoundsGroup>())),
            ("KIND_BUCKET", words(offset_of!(RangeKind, bucket))),
            ("KIND_LOD_TABLE", words(offset_of!(RangeKind, lod_table))),
            ("KIND_WORDS", words(size_of::<RangeKind>())),
            ("RULE_DROPS_TINY", CullRules::DROPS_TINY),
            ("RULE_FADES", CullRules::FADES),
            ("RULE_THINS", CullRules::THINS),
            ("BUCKET_ON_TOP", super::BUCKET_ON_TOP),
            ("BUCKET_MOVING", super::BUCKET_MOVING),
            ("FAR_GROUP", CullRules::FAR_GROUP as u32),
            ("FADE_PERCENT", (Thinning::FADE_SHARE * 100.0).round() as u32),
            ("LOD_BINS", LodTable::BINS as u32),
            ("LOD_BIN_OF_ERROR", LodTable::BIN_OF_ERROR as u32),
            ("LOD_FADE_BINS", LodTable::FADE_BINS as u32),
            ("LOD_STRIDE", LodTable::STRIDE.into()),
            ("LOD_IN_FADE", LodTable::IN_FADE.into()),
            ("SIZE_OF_ONE_METRE", SizeClass::ONE_METRE as u32),
        ];
        for (name, value) in constants {
            assert_eq!(Shader::builtin("cull").constant(name).unwrap(), value, "{name}");
        }
    }
}
