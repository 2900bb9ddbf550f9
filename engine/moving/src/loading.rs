//! Adding and removing models, and keeping them up with recompiles.

use std::sync::Arc;

use timberline_scene::{Frame, Material, Mesh};

use crate::animator::Animator;
use crate::compiled::{CompiledFiles, CompiledModel};
use crate::error::Error;
use crate::ids::{ModelId, next_serial};
use crate::manager::{MovingManager, sphere};
use crate::models::Model;
use crate::state::Skeleton;

/// Models are asked for at less detail, or let go, every so many frames.
const PLAN_FRAMES: u64 = 64;

impl MovingManager {
    /// A model that `world.toml` names, with its skin and clips. The first call for a name reads two small files. Meshes
    /// and textures stream while some object has the model, and a recompile replaces it under its objects.
    pub fn load_model(&mut self, name: &str) -> Result<ModelId, Error> {
        let named = |(index, model): (usize, &Model)| {
            model.as_compiled().filter(|(known, _)| *known == name).map(|(_, it)| (index, model.serial, it.files))
        };
        let Some((index, serial, known_files)) = self.models.iter().find_map(named) else {
            let files = CompiledFiles::find(&self.world().refresh_index(), name)?;
            let model = CompiledModel::read(self.world().files(), files)?;
            return Ok(self.insert_model(Model::compiled(name, model, next_serial())));
        };
        let files = CompiledFiles::find(&self.world().index(), name).unwrap_or(known_files);
        if files != known_files {
            self.replace_model(index, CompiledModel::read(self.world().files(), files)?);
        }
        Ok(ModelId { index: index as u32, serial })
    }

    /// A model of your own. Offer the material's textures to the renderer yourself.
    pub fn add_model(&mut self, mesh: Mesh, material: Material) -> ModelId {
        self.insert_model(Model::own(mesh, material, next_serial()))
    }

    /// Frees a model that no object has any more. Its id then names nothing.
    pub fn remove_model(&mut self, id: ModelId) -> Result<(), Error> {
        match self.model(id).ok_or(Error::Removed)?.users {
            0 => drop(self.models.remove(id.index as usize)),
            objects => return Err(Error::InUse { objects }),
        }
        self.models_changed = true;
        Ok(())
    }

    fn insert_model(&mut self, model: Model) -> ModelId {
        let (serial, sphere) = (model.serial, sphere(model.bounds, model.margin_m));
        let index = self.models.insert(model);
        self.spheres.resize(self.spheres.len().max(index + 1), sphere);
        self.spheres[index] = sphere;
        ModelId { index: index as u32, serial }
    }

    /// Clips that are playing, and bones that have things attached, carry over by name.
    fn replace_model(&mut self, model: usize, latest: CompiledModel) {
        let (rig, bounds) = (latest.rig.clone(), latest.bounds);
        self.spheres[model] = sphere(bounds, latest.margin_m);
        self.models[model].replace(latest);
        self.models_changed = true;
        let users = self.slots.iter().filter(|(_, slot)| slot.model as usize == model).map(|(index, _)| index as u32);
        for index in users.collect::<Vec<_>>() {
            let old = self.skeletons.remove(&index).map(|skeleton| skeleton.animator);
            for child in self.attachments.get(&index).map(|it| it.children.clone()).unwrap_or_default() {
                let Some((_, bone)) = self.attachments.get_mut(&child.index).and_then(|it| it.parent.as_mut()) else {
                    continue;
                };
                let name = bone.zip(old.as_ref()).map(|(bone, old)| &old.rig.bones[bone].name);
                *bone = rig.as_ref().and_then(|rig| rig.bones.iter().position(|new| Some(&new.name) == name));
            }
            if let Some(rig) = &rig {
                let animator = Animator::continuing(rig.clone(), old);
                self.skeletons.insert(index, Skeleton { animator, first_bone: [None; 2], bounds });
            }
            let is_attached = self.attachments.get(&index).is_some_and(|it| it.parent.is_some());
            self.slots[index as usize].is_derived = rig.is_some() || is_attached;
            self.fit_to_step(index);
        }
    }

    /// Wants what the models need. True if a recompile has replaced one, which is then yet to be wanted.
    pub(crate) fn plan(&mut self, frame: &mut Frame<'_>) -> bool {
        let was_settled = self.client.is_settled();
        let mut stream = self.client.stream(frame);
        let is_due = self.drawing.frame.is_multiple_of(PLAN_FRAMES) && was_settled && !self.models.is_empty();
        if !(self.models_changed || self.drawing.is_outgrown || is_due || !stream.has_only_moved()) {
            return false;
        }
        stream.replan();
        if !Arc::ptr_eq(&self.index, stream.index()) {
            self.index = stream.index().clone();
            self.models.iter_mut().for_each(|(_, model)| model.follow(&self.index));
        }
        let mut replacements = Vec::new();
        for (index, model) in &mut self.models {
            replacements.extend(model.want_replacement(&mut stream).map(|latest| (index, latest)));
            model.plan(&mut stream, is_due);
        }
        drop(stream);
        self.models_changed = false;
        self.drawing.is_outgrown = false;
        self.drawing.has_blended = self.models.iter().any(|(_, model)| model.users > 0 && model.has_blended());
        replacements.into_iter().map(|(index, latest)| self.replace_model(index, latest)).count() > 0
    }
}
