//! Skin weights, as the engine stores them.

use rustc_hash::FxHashMap;
use timberline_format::{Joint, Rig};
use timberline_scene::Vertex;
use timberline_scene::motion::Influences;

use crate::error::{Result, bail};

/// Gathers the joints and influences that vertices use.
#[derive(Default)]
pub(super) struct Binder {
    /// For each joint of the current node's skin, its bone and its inverse bind matrix.
    pub skin: Vec<(u16, [f32; 12])>,
    /// For each of those, its index in `joints` once a vertex has used it.
    pub slots: Vec<Option<u16>>,
    pub joints: Vec<Joint>,
    pub influences: Vec<Influences>,
    known: FxHashMap<Influences, u32>,
}

impl Binder {
    /// Tags a vertex with the joints of the current skin that move it, and their weights. With none it follows the first.
    pub fn bind(&mut self, vertex: &mut Vertex, weights: &mut Vec<(usize, f32)>) -> Result<()> {
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        weights.truncate(8);
        weights.extend(weights.is_empty().then_some((0, 1.0)));
        let total: f64 = weights.iter().map(|&(_, weight)| f64::from(weight)).sum();
        let mut influences = Influences::default();
        let mut bend = 0.0;
        for (slot, &(joint, weight)) in weights.iter().enumerate() {
            let (bone, inverse_bind) = self.skin[joint];
            if self.slots[joint].is_none() {
                if self.joints.len() == Rig::MAX_BONES {
                    bail!("the model has more than the limit of {} joints", Rig::MAX_BONES);
                }
                self.slots[joint] = Some(self.joints.len() as u16);
                self.joints.push(Joint { bone, inverse_bind, bounds: [[0.0; 3]; 2] });
            }
            let share = f64::from(weight) / total;
            influences.joints[slot] = self.slots[joint].unwrap_or_default();
            influences.weights[slot] = (share * 65_535.0).round() as u16;
            // Neighbouring bones get very different values, so that simplification keeps the edge loops at a joint.
            bend += share * (f64::from(bone) * 0.618_034).fract();
        }
        let index = *self.known.entry(influences).or_insert_with(|| {
            self.influences.push(influences);
            self.influences.len() as u32 - 1
        });
        if index >= 1 << f32::MANTISSA_DIGITS {
            bail!("the model has more than the limit of {} different skin weights", 1 << f32::MANTISSA_DIGITS);
        }
        vertex.tags = [index as f32, bend as f32];
        Ok(())
    }
}
