//! Times several ways of culling in turn, in CPU time of one thread, with warm caches and with cold ones.

use std::hint::black_box;

use cpu_time::ThreadTime;
use timberline_scene::Camera;

use crate::median;

const ROUNDS: usize = 15;
/// A contender that has run for this long sits out the remaining rounds.
const TIME_LIMIT_US: f64 = 2e6;
/// So many frames come before each timed lap, to warm the caches.
const WARM_UP_FRAMES: usize = 64;
const COLD_FRAMES: usize = 64;
const SWEEP_BYTES: usize = 96 << 20;

/// Does one frame's work, and says how many objects it found.
pub type Work = Box<dyn FnMut(&Camera) -> usize>;

/// One way of culling, and its times.
pub struct Contender {
    work: Work,
    /// For each lap of the course, the mean time of a frame.
    laps_us: Vec<f64>,
    cold_us: Vec<f64>,
    /// The mean over cameras.
    pub visible: usize,
}

impl Contender {
    /// With no times yet.
    pub fn new(work: Work) -> Self {
        Self { work, laps_us: Vec::new(), cold_us: Vec::new(), visible: 0 }
    }

    /// The mean time of a frame, and the mean number of objects.
    fn run(&mut self, cameras: &[Camera]) -> (f64, usize) {
        let start = ThreadTime::now();
        let visible: usize = cameras.iter().map(|camera| (self.work)(black_box(camera))).sum();
        (start.elapsed().as_secs_f64() * 1e6 / cameras.len() as f64, visible / cameras.len())
    }

    /// The mean over all frames of the median lap, so that work which only some frames do counts in full.
    pub fn warm_us(&self) -> f64 {
        median(&self.laps_us)
    }

    /// The median frame after the caches were swept.
    pub fn cold_us(&self) -> f64 {
        median(&self.cold_us)
    }
}

/// The least that any cull must do: only writing as many indices as `cull` finds.
pub fn floor(cull: Work, course: &[Camera]) -> Work {
    let mut indices = vec![0_u32; Contender::new(cull).run(course).1];
    Box::new(move |_| {
        (0..).zip(&mut indices).for_each(|(index, slot)| *slot = index);
        black_box(&indices).len()
    })
}

/// The contenders take turns over a course that ends where it starts, so that a busy machine slows them alike.
pub fn measure(mut contenders: Vec<&mut Contender>, course: &[Camera]) {
    let has_time = |it: &&mut &mut Contender| {
        it.laps_us.len() < 3 || it.laps_us.iter().sum::<f64>() * (course.len() as f64) < TIME_LIMIT_US
    };
    for _ in 0..ROUNDS {
        for contender in contenders.iter_mut().filter(has_time) {
            contender.run(&course[course.len() - WARM_UP_FRAMES..]);
            let (time_us, visible) = contender.run(course);
            contender.laps_us.push(time_us);
            contender.visible = visible;
        }
    }
    let mut sweep = vec![0_u8; SWEEP_BYTES];
    for camera in course.chunks(1).take(COLD_FRAMES) {
        for contender in &mut contenders {
            sweep.iter_mut().step_by(64).for_each(|byte| *byte = byte.wrapping_add(1));
            black_box(&sweep);
            let (time_us, _) = contender.run(camera);
            contender.cold_us.push(time_us);
        }
    }
}
