//! Which models of a set the held cells use, and how finely.

use smallvec::{SmallVec, smallvec};
use timberline_spatial::DAabb;

use super::cells::{HeldCell, ModelUse};
use crate::managers::models::StreamedSet;
use crate::stream::{Focus, Priority, Stream};

/// In flight, what a cell asks of its models holds until the viewpoints have gone this share of its distance, and
/// at least the second.
const LEAD: f32 = 0.12;
const LEAST_LEAD_M: f32 = 16.0;

/// What the cells have asked of one set since it was last [reset](Self::reset). It only rises in between.
#[derive(Default)]
pub(super) struct Demand {
    pub priority: Option<Priority>,
    /// Whether the set has anything to choose by distance.
    pub refines: bool,
    /// For each model, the most pixels to a unit, and up to how many the last want holds. Both are negative if no cell
    /// uses it.
    px_per_m: SmallVec<[[f32; 2]; 2]>,
    /// A model that a cell names and the set lacks.
    stray: Option<u32>,
    /// For each of its meshes and then its materials, whether an introduced model has it.
    introduced: Vec<bool>,
    /// Whether it has outgrown the last want.
    pub has_risen: bool,
}

impl Demand {
    /// Follows the set's arrival.
    pub fn fit(&mut self, streamed: &StreamedSet) {
        let Some(set) = streamed.set() else { return };
        self.px_per_m = smallvec![[-1.0; 2]; set.models.len()];
        self.introduced = vec![false; set.meshes.len() + set.materials.len()];
        self.refines = set.textures.iter().any(|chain| chain.levels.len() > 1)
            || set.models.iter().any(|model| model.lods.len() > 1);
    }

    pub fn reset(&mut self) {
        self.priority = None;
        if self.refines {
            self.px_per_m.fill([-1.0; 2]);
        }
    }

    /// Adds a cell's uses of the set. `px_per_m` is how many pixels a metre of a use covers.
    #[inline]
    pub fn add(
        &mut self,
        streamed: &StreamedSet,
        held: &HeldCell,
        uses: &[ModelUse],
        px_per_m: impl Fn(&ModelUse) -> f32,
    ) {
        self.has_risen |= self.priority.is_none_or(|before| held.priority.needed && !before.needed);
        self.priority = self.priority.max(Some(held.priority));
        if self.refines {
            uses.iter().for_each(|used| self.raise(streamed, used.model, used.scale * px_per_m(used)));
        } else if !held.binding.is_known {
            uses.iter().for_each(|used| self.introduce(streamed, used.model));
        }
    }

    /// Wants the set and what is asked of it.
    pub fn want(&mut self, stream: &mut Stream<'_>, streamed: &mut StreamedSet) {
        let Some(priority) = self.priority else { return };
        let used = (0..).zip(&self.px_per_m).map(|(model, it)| (model, it[0])).filter(|it| it.1 >= 0.0);
        streamed.want(stream, priority.below(), used.chain(self.stray.map(|model| (model, 0.0))));
        for [asked, limit] in &mut self.px_per_m {
            *limit = *asked * streamed.headroom();
        }
        self.has_risen = false;
    }

    #[inline]
    fn raise(&mut self, streamed: &StreamedSet, model: u32, px_per_m: f32) {
        match self.px_per_m.get_mut(model as usize) {
            Some([asked, limit]) => {
                *asked = asked.max(px_per_m);
                self.has_risen |= px_per_m > *limit;
            }
            None if streamed.set().is_some() => self.has_risen |= self.stray.replace(model).is_none(),
            None => {}
        }
    }

    /// For a set with nothing to refine. A town's thousands of buildings share a mesh and a few materials, so asking
    /// for the few models that bring something new is asking for all.
    fn introduce(&mut self, streamed: &StreamedSet, model: u32) {
        let Some(set) = streamed.set() else { return };
        let is_new = set.models.get(model as usize).is_none_or(|model| {
            let materials = model.lods[0].parts.iter().map(|part| set.meshes.len() + part.material as usize);
            let needs = materials.chain([model.lods[0].mesh as usize]);
            needs.filter(|&need| !std::mem::replace(&mut self.introduced[need], true)).count() > 0
        });
        if is_new {
            self.raise(streamed, model, 0.0);
        }
    }
}

/// How large a cell's models look.
pub(super) struct Scale<'a> {
    focus: &'a Focus,
    held: &'a HeldCell,
    /// The pixels that a metre covers anywhere in the cell, or `None` if a viewpoint is so near that its models differ.
    from_afar: Option<f32>,
    /// What its models' boxes are grown by, and their sizes multiplied by, to allow for the flight.
    grown_m: f64,
    factor: f32,
    /// How far the viewpoints may go before that is too little.
    pub holds_for_m: f32,
}

impl<'a> Scale<'a> {
    pub fn new(held: &'a HeldCell, focus: &'a Focus, leads: bool) -> Self {
        let reach = held.record.reach.get();
        let distances_m = focus.viewpoints.iter().map(|viewpoint| viewpoint.distances(&reach).needed_m);
        let distance_m = distances_m.fold(f32::MAX, f32::min);
        let is_far = f64::from(distance_m).powi(2) >= reach.size().length_squared();
        let holds_for_m = if leads { (distance_m * LEAD).max(LEAST_LEAD_M) } else { 0.0 };
        let grown_m = if leads && distance_m * LEAD < LEAST_LEAD_M { LEAST_LEAD_M.into() } else { 0.0 };
        let factor = if leads && grown_m == 0.0 { 1.0 / (1.0 - LEAD) } else { 1.0 };
        // A cell that is only prefetched asks for no more than the coarsest.
        let from_afar =
            if held.priority.needed { is_far.then(|| focus.px_per_m(&reach.grown(grown_m))) } else { Some(0.0) };
        Self { focus, held, from_afar, grown_m, factor, holds_for_m }
    }

    #[inline]
    pub fn px_per_m(&self, used: &ModelUse) -> f32 {
        let bounds = || DAabb::from(used.bounds).translated(self.held.loaded.cell.origin()).grown(self.grown_m);
        self.from_afar.unwrap_or_else(|| self.focus.px_per_m(&bounds())) * self.factor
    }
}
