//! Work that takes time.

use std::ops::ControlFlow;

use crate::Ease;

type Action<S, T> = Box<dyn FnMut(&mut S, f64) -> T>;

enum Step<S> {
    /// Its length, and what to call with the share of that which has passed.
    Timed(f64, Action<S, ()>),
    Until(Action<S, ControlFlow<()>>),
}

/// Steps that run one after another on a state of type `S`. Time that one leaves over goes to the next.
#[must_use = "a task does nothing until it is run"]
pub struct Task<S> {
    steps: Vec<Step<S>>,
    repeats: bool,
    current: usize,
    elapsed_s: f64,
}

impl<S> Task<S> {
    fn of(step: Step<S>) -> Self {
        Self { steps: vec![step], repeats: false, current: 0, elapsed_s: 0.0 }
    }

    /// Calls `apply` with the progress in each update, and last with exactly 1.
    pub fn tween(duration_s: f64, ease: Ease, mut apply: impl FnMut(&mut S, f64) + 'static) -> Self {
        Self::of(Step::Timed(duration_s.max(0.0), Box::new(move |state, time| apply(state, ease.at(time)))))
    }

    /// Does nothing for a while.
    pub fn wait(duration_s: f64) -> Self {
        Self::tween(duration_s, Ease::Linear, |_, _| {})
    }

    /// Does one thing, in no time.
    pub fn call(mut action: impl FnMut(&mut S) + 'static) -> Self {
        Self::tween(0.0, Ease::Linear, move |state, _| action(state))
    }

    /// Calls `action` with the time of each update, until it breaks.
    pub fn until(action: impl FnMut(&mut S, f64) -> ControlFlow<()> + 'static) -> Self {
        Self::of(Step::Until(Box::new(action)))
    }

    /// This, and then another.
    pub fn then(mut self, mut next: Self) -> Self {
        self.steps.append(&mut next.steps);
        self
    }

    /// The whole of this, over and over. It starts anew at most once in an update.
    pub fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    /// False once it has ended.
    fn advance(&mut self, state: &mut S, mut step_s: f64) -> bool {
        let mut may_restart = self.repeats;
        loop {
            match self.steps.get_mut(self.current) {
                Some(Step::Timed(duration_s, apply)) => {
                    self.elapsed_s += step_s;
                    // Sixty sixtieths may add up to just under a second.
                    let is_done = self.elapsed_s >= *duration_s - 1e-9;
                    apply(state, if is_done { 1.0 } else { self.elapsed_s / *duration_s });
                    if !is_done {
                        return true;
                    }
                    step_s = (self.elapsed_s - *duration_s).max(0.0);
                }
                Some(Step::Until(action)) => {
                    if action(state, std::mem::take(&mut step_s)).is_continue() {
                        return true;
                    }
                }
                None => {
                    self.current = 0;
                    if std::mem::take(&mut may_restart) && step_s > 1e-9 {
                        continue;
                    }
                    return self.repeats;
                }
            }
            self.current += 1;
            self.elapsed_s = 0.0;
        }
    }
}

/// Names a task that was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TaskId(u64);

/// The tasks that are running. A scene keeps one beside the state that they work on, so they end with the scene.
pub struct Tasks<S> {
    running: Vec<(TaskId, Task<S>)>,
    started: u64,
}

impl<S> Default for Tasks<S> {
    fn default() -> Self {
        Self { running: Vec::new(), started: 0 }
    }
}

impl<S> Tasks<S> {
    /// Starts a task with the next update.
    pub fn run(&mut self, task: Task<S>) -> TaskId {
        self.started += 1;
        self.running.push((TaskId(self.started), task));
        TaskId(self.started)
    }

    /// True until a task ends or is stopped.
    pub fn is_alive(&self, id: TaskId) -> bool {
        self.running.iter().any(|(running, _)| *running == id)
    }

    /// Takes a task back to its start. False if it is not alive.
    pub fn reset(&mut self, id: TaskId) -> bool {
        let found = self.running.iter_mut().find(|(running, _)| *running == id);
        let Some((_, task)) = found else { return false };
        task.current = 0;
        task.elapsed_s = 0.0;
        true
    }

    /// Ends a task where it is. False if it was not alive.
    pub fn stop(&mut self, id: TaskId) -> bool {
        self.running.extract_if(.., |(running, _)| *running == id).count() > 0
    }

    /// Ends every task.
    pub fn stop_all(&mut self) {
        self.running.clear();
    }

    /// Advances every task, in the order in which they were run.
    pub fn update(&mut self, state: &mut S, step_s: f64) {
        self.running.retain_mut(|(_, task)| task.advance(state, step_s));
    }
}
