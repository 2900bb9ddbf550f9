//! Which clips an object plays, and how strongly.

use std::sync::Arc;

use timberline_format::Rig;

use crate::error::{Error, find};

/// One clip that is playing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layer {
    pub clip: usize,
    /// Before the last step and after it. It is not wrapped.
    pub time_s: [f64; 2],
    pub weight: [f32; 2],
    pub repeats: bool,
    speed: f32,
    goal: f32,
    weight_per_s: f32,
}

/// Plays and blends the clips of one object. Where the weights add up to less than 1, the rest is the model at rest.
#[derive(Clone, Debug)]
pub struct Animator {
    pub(crate) rig: Arc<Rig>,
    pub(crate) layers: Vec<Layer>,
}

impl Animator {
    /// For a rig. It goes on with the clips of `before` that the rig has too.
    pub(crate) fn continuing(rig: Arc<Rig>, before: Option<Self>) -> Self {
        let carry_over = |before: &Self, layer: &Layer| {
            let name = &before.rig.clips[layer.clip].name;
            Some(Layer { clip: rig.clips.iter().position(|clip| clip.name == *name)?, ..*layer })
        };
        let layers =
            before.iter().flat_map(|before| before.layers.iter().filter_map(|it| carry_over(before, it))).collect();
        Self { rig, layers }
    }

    /// The name and the length of each clip that the model has.
    pub fn clips(&self) -> impl Iterator<Item = (&str, f32)> {
        self.rig.clips.iter().map(|clip| (clip.name.as_str(), clip.duration_s()))
    }

    /// The names of the model's bones.
    pub fn bones(&self) -> impl Iterator<Item = &str> {
        self.rig.bones.iter().map(|bone| bone.name.as_str())
    }

    /// Fades to one clip alone, over and over. If it is playing already, it goes on from where it is.
    pub fn play(&mut self, clip: &str, fade_s: f32) -> Result<(), Error> {
        let layer = self.layer(clip)?;
        layer.repeats = true;
        let clip = layer.clip;
        self.fade_to(clip, fade_s);
        Ok(())
    }

    /// Fades to one clip alone, from its start, and holds its last pose.
    pub fn play_once(&mut self, clip: &str, fade_s: f32) -> Result<(), Error> {
        let layer = self.layer(clip)?;
        layer.repeats = false;
        layer.time_s = [0.0; 2];
        let clip = layer.clip;
        self.fade_to(clip, fade_s);
        Ok(())
    }

    fn fade_to(&mut self, clip: usize, fade_s: f32) {
        self.layers.iter_mut().for_each(|layer| layer.fade(f32::from(layer.clip == clip), fade_s));
    }

    /// Fades every clip out.
    pub fn stop(&mut self, fade_s: f32) {
        self.layers.iter_mut().for_each(|layer| layer.fade(0.0, fade_s));
    }

    /// Sets one clip's share of the blend, and leaves the others as they are.
    pub fn set_weight(&mut self, clip: &str, weight: f32) -> Result<(), Error> {
        self.layer(clip).map(|layer| layer.fade(weight.max(0.0), 0.0))
    }

    /// Sets how fast a clip plays. A negative speed plays it backwards.
    pub fn set_speed(&mut self, clip: &str, speed: f32) -> Result<(), Error> {
        self.layer(clip).map(|layer| layer.speed = speed)
    }

    /// Jumps to a time in a clip.
    pub fn seek(&mut self, clip: &str, time_s: f64) -> Result<(), Error> {
        self.layer(clip).map(|layer| layer.time_s = [time_s; 2])
    }

    /// True while a clip has any weight, and has not ended.
    pub fn is_playing(&self, clip: &str) -> bool {
        self.layers.iter().any(|layer| {
            let own = &self.rig.clips[layer.clip];
            own.name == clip
                && layer.weight[1].max(layer.goal) > 0.0
                && (layer.repeats || layer.time_s[1] < own.duration_s().into())
        })
    }

    fn layer(&mut self, name: &str) -> Result<&mut Layer, Error> {
        let clip = find("clip", name, self.rig.clips.iter().map(|clip| &clip.name))?;
        let index = self.layers.iter().position(|layer| layer.clip == clip).unwrap_or(self.layers.len());
        if index == self.layers.len() {
            self.layers.push(Layer {
                clip,
                time_s: [0.0; 2],
                weight: [0.0; 2],
                repeats: true,
                speed: 1.0,
                goal: 0.0,
                weight_per_s: 0.0,
            });
        }
        Ok(&mut self.layers[index])
    }

    pub(crate) fn advance(&mut self, step_s: f64) {
        for layer in &mut self.layers {
            let (most, [_, weight], [_, time_s]) = (layer.weight_per_s * step_s as f32, layer.weight, layer.time_s);
            layer.weight = [weight, weight + (layer.goal - weight).min(most).max(-most)];
            layer.time_s =
                [time_s, time_s + if layer.weight == [0.0; 2] { 0.0 } else { step_s * f64::from(layer.speed) }];
        }
    }
}

impl Layer {
    fn fade(&mut self, goal: f32, fade_s: f32) {
        self.goal = goal;
        if fade_s > 0.0 {
            self.weight_per_s = 1.0 / fade_s;
        } else {
            self.weight = [goal; 2];
        }
    }
}
