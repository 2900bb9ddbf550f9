//! Builds the cascades of the light cache: voxels, then rays from the probes beside them, then bounces along those rays.

use std::ops::Range;

use timberline_gpu::{Binding, Buffer, Encoder, Group, Layout, Slot};

use super::pass::{Configuration, Pass};
use super::voxels::{VoxelSources, Voxels};
use crate::frame_light::FrameLight;
use crate::light_cache::{STEPS, Site, TRACE_SLICES};
use crate::recorder::view_bindings;
use crate::scratch::ReusedList;
use crate::targets::ViewBuffer;
use crate::uniforms::CacheJob;
use crate::variants::Kernel;
use crate::{Pipelines, Recorder, Result};

/// As in `cache_job.wgsl`.
const RAYS_PER_PROBE: u32 = 32;
const WORK_RAY_GROUPS: u32 = 0;
const WORK_PROBE_GROUPS: u32 = 3;
const WORK_COUNTS: u32 = 6;
const WORK_FLAGS: u32 = 10;

fn bytes_of(words: Range<u32>) -> Range<u64> {
    u64::from(words.start) * 4..u64::from(words.end) * 4
}

/// Which threads a step has.
#[derive(Clone, Copy)]
enum Threads {
    AllProbes,
    /// As many workgroups as the words of `work` from this one on say.
    Listed(u32),
}

struct Buffers {
    words: Buffer,
    work: Buffer,
    rays: Buffer,
    /// A copy of the start of `work`.
    dispatches: Buffer,
}

pub(crate) struct LightCachePass {
    voxels: Voxels,
    layout: Layout,
    /// Those of `cache_list`, `cache_trace` and `cache_bounce`.
    kernels: [Kernel; 3],
    buffers: [ViewBuffer; 4],
}

const LIST: usize = 0;
const TRACE: usize = 1;
const BOUNCE: usize = 2;

impl Pass for LightCachePass {
    fn new(pipelines: &Pipelines, _: &mut Encoder<'_>) -> Result<Self> {
        let layout = Layout::new(pipelines.gpu(), &[Slot::StorageMut; 3])?;
        let kernel = |name| Kernel::new(name, &[&pipelines.view, &layout, &pipelines.light]);
        Ok(Self {
            voxels: Voxels::new(),
            kernels: ["cache_list", "cache_trace", "cache_bounce"].map(kernel),
            layout,
            buffers: [(); 4].map(|()| ViewBuffer::new()),
        })
    }

    fn build(&mut self, pipelines: &Pipelines, configuration: &Configuration) -> Result<()> {
        self.kernels.iter_mut().try_for_each(|kernel| kernel.build_all(pipelines, |_| configuration.preset.indirect))
    }
}

impl LightCachePass {
    /// The memory that lists pass through.
    pub fn list(&mut self) -> &mut ReusedList {
        &mut self.voxels.list
    }

    /// Adds the cache to the frame's light, after the plan's tasks if `is_fresh`.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        mut sources: VoxelSources<'_>,
        is_fresh: bool,
    ) -> Result<()> {
        let plan = frame.plan;
        let cache = &plan.cache;
        if !cache.is_on() {
            return Ok(());
        }
        let count = cache.probe_count();
        let mut buffer = |index: usize, words: u32| frame.buffer(self.buffers[index], bytes_of(0..words).end);
        let buffers = Buffers {
            words: buffer(0, cache.spare_words().end)?,
            work: buffer(1, WORK_FLAGS + 2 * count)?,
            rays: buffer(2, 2 * RAYS_PER_PROBE * count)?,
            dispatches: buffer(3, WORK_COUNTS)?,
        };
        let mut view = plan.first_voxel_view();
        if is_fresh {
            self.voxels.list.trim();
        }
        for task in cache.tasks.iter().filter(|_| is_fresh) {
            frame.light().cache = frame.stream.push(&[cache.uniform(plan.camera.eye, Some(&task.site))])?;
            if task.steps.start == 0 {
                frame.encoder.clear_buffer(buffers.words.slice(bytes_of(cache.words_of(&task.site))));
                self.voxels.record(frame, &mut sources, (&task.site, view), &buffers.words)?;
                view += 1;
            }
            task.steps.clone().try_for_each(|step| self.record_step(frame, &buffers, &task.site, step))?;
        }
        frame.light().cache = frame.stream.push(&[cache.uniform(plan.camera.eye, None)])?;
        frame.light().cache_words = buffers.words;
        Ok(())
    }

    fn record_step(&mut self, frame: &mut Recorder<'_, '_>, buffers: &Buffers, site: &Site, step: u32) -> Result<()> {
        let plan = frame.plan;
        let arrays = [plan.cache.first_probe_word(site), plan.cache.spare_words().start];
        // An even number of steps write probes, so the last leaves them in the cascade's own array.
        let job = |turn: u32, part: u32| CacheJob {
            level: site.level as u32,
            from_word: arrays[turn as usize % 2],
            to_word: arrays[1 - turn as usize % 2],
            part,
            rays: plan.preset.cache_rays,
            slices: TRACE_SLICES,
        };
        let each_probe = Threads::Listed(WORK_PROBE_GROUPS);
        if step == 0 {
            frame.encoder.clear_buffer(buffers.work.whole());
            frame.encoder.clear_buffer(buffers.words.slice(bytes_of(plan.cache.spare_words())));
            self.dispatch(frame, buffers, (LIST, "LIST"), &job(0, 0), Threads::AllProbes)?;
            self.dispatch(frame, buffers, (LIST, "SKIPS"), &job(0, 0), Threads::AllProbes)?;
            frame.encoder.copy_buffer(buffers.work.slice(bytes_of(0..WORK_COUNTS)), &buffers.dispatches, 0);
            frame.encoder.mark("voxels");
        } else if step <= TRACE_SLICES {
            self.dispatch(frame, buffers, (TRACE, ""), &job(0, step - 1), Threads::Listed(WORK_RAY_GROUPS))?;
            frame.encoder.mark("probe rays");
        } else {
            let bounce = step - 1 - TRACE_SLICES;
            if bounce == 0 {
                self.dispatch(frame, buffers, (BOUNCE, "SUN"), &job(0, 0), each_probe)?;
            }
            self.dispatch(frame, buffers, (BOUNCE, "BOUNCE"), &job(bounce, STEPS - 1 - step), each_probe)?;
            for axis in (0..3).filter(|_| step + 1 == STEPS) {
                self.dispatch(frame, buffers, (BOUNCE, "SMOOTH"), &job(bounce + 1 + axis, axis), each_probe)?;
            }
            frame.encoder.mark("bounces");
        }
        Ok(())
    }

    fn dispatch(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        buffers: &Buffers,
        (kernel, variant): (usize, &str),
        job: &CacheJob,
        threads: Threads,
    ) -> Result<()> {
        let pipelines = frame.pipelines;
        let light = frame.light.as_ref().map(FrameLight::bindings).expect("it is bound right after the G-buffer");
        let own = [&buffers.words, &buffers.work, &buffers.rays].map(|buffer| Binding::Buffer(buffer.whole()));
        let groups = [
            Group { index: 0, layout: &pipelines.view, bindings: &view_bindings(&frame.view, pipelines) },
            Group { index: 1, layout: &self.layout, bindings: &own },
            Group { index: 2, layout: &pipelines.light, bindings: &light },
        ];
        let pipeline = self.kernels[kernel].get(pipelines.gpu(), &[variant])?;
        let size = frame.plan.cache.size.as_uvec3();
        Ok(match threads {
            Threads::AllProbes => frame.encoder.dispatch(pipeline, &groups, job, [size.x / 8, size.y / 8, size.z]),
            Threads::Listed(word) => {
                let counts = buffers.dispatches.slice(bytes_of(word..word + 3));
                frame.encoder.dispatch_indirect(pipeline, &groups, job, counts)
            }
        }?)
    }
}

#[test]
fn the_work_buffer_has_the_shaders_layout() {
    let constants = [
        ("RAYS_PER_PROBE", RAYS_PER_PROBE),
        ("WORK_RAY_GROUPS", WORK_RAY_GROUPS),
        ("WORK_PROBE_GROUPS", WORK_PROBE_GROUPS),
        ("WORK_COUNTS", WORK_COUNTS),
        ("WORK_FLAGS", WORK_FLAGS),
    ];
    for (name, value) in constants {
        assert_eq!(crate::Shader::builtin("cache_trace").constant(name).unwrap(), value, "{name}");
    }
}
