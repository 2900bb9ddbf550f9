//! Objects that live in the space of another object, or of one of its bones.

use glam::{Affine3A, DAffine3};

use crate::error::{Error, find};
use crate::ids::ObjectId;
use crate::manager::MovingManager;
use crate::pose::Poser;
use crate::transform::Transform;

impl MovingManager {
    /// From now on `child`'s transform is within the space of `parent`, or of its bone with this name. It inherits only
    /// that space: each is culled by its own bounds.
    pub fn attach(&mut self, child: ObjectId, parent: ObjectId, bone: Option<&str>) -> Result<(), Error> {
        if !(self.contains(child) && self.contains(parent)) {
            return Err(Error::Removed);
        } else if std::iter::successors(Some(parent), |&above| self.parent(above)).any(|above| above == child) {
            return Err(Error::Cycle);
        }
        let bones = self.skeletons.get(&parent.index).map_or(&[][..], |skeleton| &skeleton.animator.rig.bones);
        let bone = bone.map(|name| find("bone", name, bones.iter().map(|bone| &bone.name))).transpose()?;
        self.unlink(child);
        self.attachments.entry(child.index).or_default().parent = Some((parent, bone));
        self.attachments.entry(parent.index).or_default().children.push(child);
        self.slots[child.index as usize].is_derived = true;
        Ok(())
    }

    /// Puts an object back in the world's space, where it now stands.
    pub fn detach(&mut self, child: ObjectId) {
        if let Some(transform) = self.parent(child).and_then(|_| self.world_transform(child)) {
            self.unlink(child);
            self.slots[child.index as usize].is_derived = self.skeletons.contains_key(&child.index);
            self.teleport(child, Transform::from_affine(&transform));
        }
    }

    /// What an object is attached to.
    pub fn parent(&self, child: ObjectId) -> Option<ObjectId> {
        self.slot(child)?;
        self.attachments.get(&child.index)?.parent.map(|(parent, _)| parent)
    }

    /// From an object's space to the world's, as of the last step.
    pub fn world_transform(&self, id: ObjectId) -> Option<DAffine3> {
        self.slot(id).map(|_| self.resolve(id.index, 1.0, |index, bone| self.stepped_bone(index, bone)))
    }

    /// From a bone's space to the world's, as of the last step.
    pub fn bone_transform(&self, id: ObjectId, bone: &str) -> Result<DAffine3, Error> {
        let transform = self.world_transform(id).ok_or(Error::Removed)?;
        let bones = self.skeletons.get(&id.index).map_or(&[][..], |skeleton| &skeleton.animator.rig.bones);
        let bone = find("bone", bone, bones.iter().map(|bone| &bone.name))?;
        Ok(transform * self.stepped_bone(id.index, bone).as_daffine3())
    }

    /// It does not depend on what has been drawn.
    fn stepped_bone(&self, index: u32, bone: usize) -> Affine3A {
        let mut bones = Vec::new();
        Poser::default().pose(&self.skeletons[&index].animator, 1.0, &mut bones);
        bones[bone]
    }

    /// Where an object is drawn in this frame, once the skeletons are posed.
    #[inline]
    pub(crate) fn drawn(&self, index: u32) -> Transform {
        if !self.slots[index as usize].is_derived || self.attachments.get(&index).is_none_or(|it| it.parent.is_none()) {
            return self.local(index, self.blend);
        }
        let posed = |index, bone| self.bones[0][self.skeletons[&index].first_bone[0].unwrap_or(0) + bone];
        Transform::from_affine(&self.resolve(index, self.blend, posed))
    }

    fn resolve(&self, mut index: u32, blend: f32, bone_of: impl Fn(u32, usize) -> Affine3A) -> DAffine3 {
        let mut transform = self.local(index, blend).affine();
        while let Some((parent, bone)) = self.attachments.get(&index).and_then(|attachment| attachment.parent) {
            index = parent.index;
            let within = bone.map_or(transform, |bone| bone_of(index, bone).as_daffine3() * transform);
            transform = self.local(index, blend).affine() * within;
        }
        transform
    }

    fn unlink(&mut self, child: ObjectId) {
        let parent = self.attachments.get_mut(&child.index).and_then(|attachment| attachment.parent.take());
        let siblings =
            parent.and_then(|(parent, _)| self.attachments.get_mut(&parent.index)).map(|it| &mut it.children);
        if let Some((position, siblings)) =
            siblings.and_then(|all| Some((all.iter().rposition(|&it| it == child)?, all)))
        {
            siblings.swap_remove(position);
        }
    }

    /// Before an object is removed.
    pub(crate) fn release_attachments(&mut self, id: ObjectId) {
        while let Some(&child) = self.attachments.get(&id.index).and_then(|attachment| attachment.children.last()) {
            self.detach(child);
        }
        self.unlink(id);
        self.attachments.remove(&id.index);
    }
}
