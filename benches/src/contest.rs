//! Times several ways of culling in turn, on one thread, with warm caches and with cold ones.

use std::hint::black_box;
use std::time::{Duration, Instant};

use timberline_scene::Camera;

use crate::median;
use crate::workload::{YAWS, cameras};

const ROUNDS: usize = 15;
/// A contender that has run for this long sits out the remaining rounds.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const SWEEP_BYTES: usize = 96 << 20;

/// Does one frame's work, and says how many objects it found.
pub type Work = Box<dyn FnMut(&Camera) -> usize>;

/// One way of culling, and its times.
pub struct Contender {
    work: Work,
    /// For each camera, its times in microseconds.
    warm_us: Vec<Vec<f64>>,
    cold_us: Vec<f64>,
    spent: Duration,
    /// The mean over cameras.
    pub visible: usize,
}

impl Contender {
    /// With no times yet.
    pub fn new(work: Work) -> Self {
        Self { work, warm_us: vec![Vec::new(); YAWS], cold_us: Vec::new(), spent: Duration::ZERO, visible: 0 }
    }

    fn time_us(&mut self, camera: &Camera) -> f64 {
        let start = Instant::now();
        black_box((self.work)(black_box(camera)));
        self.spent += start.elapsed();
        start.elapsed().as_secs_f64() * 1e6
    }

    /// The mean over cameras of the median over rounds, which leaves out frames that the system interrupted.
    pub fn warm_us(&self) -> f64 {
        self.warm_us.iter().map(|times| median(times)).sum::<f64>() / self.warm_us.len() as f64
    }

    /// The median after the caches were swept.
    pub fn cold_us(&self) -> f64 {
        median(&self.cold_us)
    }
}

/// The least that any cull must do: only writing as many indices as `cull` finds.
pub fn floor(mut cull: Work) -> Work {
    let mut indices = vec![0_u32; mean_visible(&mut cull)];
    Box::new(move |_| {
        (0..).zip(&mut indices).for_each(|(index, slot)| *slot = index);
        black_box(&indices).len()
    })
}

fn mean_visible(work: &mut Work) -> usize {
    cameras().map(|camera| work(&camera)).sum::<usize>() / YAWS
}

/// The contenders take turns, so that a busy machine slows them alike.
pub fn measure(mut contenders: Vec<&mut Contender>) {
    let cameras: Vec<_> = cameras().collect();
    for round in 0..ROUNDS {
        for contender in contenders.iter_mut().filter(|contender| round < 3 || contender.spent < TIME_LIMIT) {
            // This lap also warms the caches.
            contender.visible = mean_visible(&mut contender.work);
            for (yaw, camera) in cameras.iter().enumerate() {
                let time_us = contender.time_us(camera);
                contender.warm_us[yaw].push(time_us);
            }
        }
    }
    let mut sweep = vec![0_u8; SWEEP_BYTES];
    for camera in &cameras {
        for contender in &mut contenders {
            sweep.iter_mut().step_by(64).for_each(|byte| *byte = byte.wrapping_add(1));
            black_box(&sweep);
            let time_us = contender.time_us(camera);
            contender.cold_us.push(time_us);
        }
    }
}
