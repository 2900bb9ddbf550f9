//! Builds pipelines ahead of the frames that need them, on other threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::thread::JoinHandle;

use timberline_gpu::{Blend, Gpu, GraphicsDesc, Layout, Pipeline, VertexInput, vk};
use timberline_shaders::Code;

use crate::Result;

/// Drivers' compilers take much memory each.
const MOST_THREADS: usize = 8;

/// All that a pipeline is made from. With no attachment it is a compute pipeline.
pub(crate) struct Recipe {
    code: Code,
    layouts: Vec<Layout>,
    pub stride_bytes: u32,
    pub attributes: Vec<(vk::Format, u32)>,
    pub colors: Vec<vk::Format>,
    pub depth: Option<vk::Format>,
    pub blend: Blend,
    pub depth_clamp: bool,
    pub slope_bias: f32,
}

impl Recipe {
    pub fn new(code: Code, layouts: &[&Layout], colors: &[vk::Format], depth: Option<vk::Format>) -> Self {
        Self {
            code,
            layouts: layouts.iter().copied().cloned().collect(),
            stride_bytes: 0,
            attributes: Vec::new(),
            colors: colors.into(),
            depth,
            blend: Blend::Replace,
            depth_clamp: false,
            slope_bias: 0.0,
        }
    }

    #[must_use]
    pub fn blended(self, blend: Blend) -> Self {
        Self { blend, ..self }
    }

    pub fn build(&self, gpu: &Gpu) -> timberline_gpu::Result<Pipeline> {
        let layouts = Vec::from_iter(&self.layouts);
        if self.colors.is_empty() && self.depth.is_none() {
            return Pipeline::compute(gpu, &self.code.compute, &layouts);
        }
        let mut desc = GraphicsDesc::default();
        desc.vertex = &self.code.vertex;
        desc.fragment = Some(&*self.code.fragment).filter(|code| !code.is_empty());
        desc.layouts = &layouts;
        desc.input = VertexInput { stride_bytes: self.stride_bytes, attributes: &self.attributes };
        desc.colors = &self.colors;
        desc.depth = self.depth;
        desc.blend = self.blend;
        desc.depth_clamp = self.depth_clamp;
        desc.slope_bias = self.slope_bias;
        Pipeline::graphics(gpu, &desc)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Task {
    gpu: Gpu,
    /// Held by the thread that builds it.
    recipe: Mutex<Recipe>,
    built: OnceLock<Pipeline>,
}

impl Task {
    fn get(&self) -> Result<&Pipeline> {
        if let Some(pipeline) = self.built.get() {
            return Ok(pipeline);
        }
        let recipe = lock(&self.recipe);
        let fresh = self.built.get().is_none().then(|| recipe.build(&self.gpu)).transpose()?;
        Ok(self.built.get_or_init(|| fresh.expect("it had not been built")))
    }
}

/// A pipeline that is built by whichever comes first: a [worker](crate::Pipelines::queue), or its first use.
pub struct LazyPipeline(Arc<Task>);

impl LazyPipeline {
    pub(crate) fn new(gpu: &Gpu, recipe: Recipe) -> Self {
        Self(Arc::new(Task { gpu: gpu.clone(), recipe: Mutex::new(recipe), built: OnceLock::new() }))
    }

    /// The pipeline. Unless it is ready, this builds it or waits for it.
    pub fn get(&self) -> Result<&Pipeline> {
        self.0.get()
    }
}

#[derive(Default)]
pub(crate) struct Builder {
    /// What the next frame needs, and what only later ones may.
    queues: Mutex<[Vec<Weak<Task>>; 2]>,
    /// While it is set, all that is queued is for later frames.
    pub is_looking_ahead: bool,
    workers: Vec<JoinHandle<()>>,
    is_closed: Arc<AtomicBool>,
}

impl Builder {
    pub fn queue(&self, pipeline: &LazyPipeline, is_for_later: bool) {
        if pipeline.0.built.get().is_none() {
            lock(&self.queues)[usize::from(is_for_later || self.is_looking_ahead)].push(Arc::downgrade(&pipeline.0));
        }
    }

    /// Builds what the next frame needs, on all cores.
    pub fn build_needed(&self) -> Result<()> {
        let tasks = Mutex::new(std::mem::take(&mut lock(&self.queues)[0]));
        let next = || lock(&tasks).pop();
        let work = || std::iter::from_fn(next).filter_map(|it| it.upgrade()).try_for_each(|it| it.get().map(drop));
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads).flat_map(|_| thread().spawn_scoped(scope, work)).collect();
            helpers.into_iter().fold(work(), |all, helper| all.and(helper.join().expect("a build does not panic")))
        })
    }

    /// Starts a thread on the rest, or else forgets it. A pipeline that fails there fails again at its first use.
    pub fn build_others(&mut self, starts: bool) {
        let tasks = std::mem::take(&mut lock(&self.queues)[1]);
        self.workers.retain(|worker| !worker.is_finished());
        if starts && !tasks.is_empty() {
            let is_closed = self.is_closed.clone();
            let tasks = tasks.into_iter().take_while(move |_| !is_closed.load(Relaxed));
            self.workers.extend(thread().spawn(|| tasks.filter_map(|it| it.upgrade()).for_each(|it| _ = it.get())));
        }
    }

    pub fn is_busy(&self) -> bool {
        self.workers.iter().any(|worker| !worker.is_finished())
    }
}

fn thread() -> std::thread::Builder {
    // Drivers' compilers recurse deeply.
    std::thread::Builder::new().name("pipelines".into()).stack_size(8 << 20)
}

impl Drop for Builder {
    /// A process must not end while a thread is inside the driver.
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
        self.workers.drain(..).for_each(|worker| _ = worker.join());
    }
}
