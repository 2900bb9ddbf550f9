//! The skinned copy of an animated model, with its bones and clips.

use glam::DAffine3;
use timberline_format::{FileRef, PaletteModel, Rig};
use timberline_import::model::{Document, Rigged, bounds};

use super::levels::levels;
use super::pack::{Shape, pack_tagged};
use crate::error::bail;
use crate::output::Store;
use crate::{Error, Result};

/// Stores the rig of a file that has skins or animations. A fault in those is a warning, since the model can still be
/// placed.
pub(super) fn bake_rig(store: &Store, document: &Document, name: &str, to_model: &DAffine3) -> Result<Option<FileRef>> {
    let Rigged { surfaces, influences, bones, joints, clips } = match document.rigged(to_model).and_then(check) {
        Ok(rigged) => rigged,
        Err(error) => return Ok(refuse(document, &error)),
    };
    let shape = Shape {
        name: format!("{name} (rigged)"),
        levels: levels(store, &[surfaces], false, &Default::default())?,
        dense: None,
    };
    let (packed, tags) = pack_tagged(store, &shape)?;
    let of_mesh = |tags: &Vec<f32>| tags.iter().map(|&tag| bytemuck::cast(influences[tag as usize])).collect();
    let model = PaletteModel::from(packed).model;
    let influences = tags.iter().map(of_mesh).collect();
    Ok(Some(store.put(&Rig { model, bones, joints, influences, clips }.encode())?))
}

fn check(rigged: Rigged) -> Result<Rigged> {
    let poses = rigged.bones.iter().flat_map(|bone| bone.translation.iter().chain(&bone.scale).chain(&bone.rotation));
    if !poses.chain(rigged.joints.iter().flat_map(|joint| &joint.inverse_bind)).all(|number| number.is_finite()) {
        bail!("a node's transform or an inverse bind matrix is out of range");
    } else if bounds(&rigged.surfaces).is_empty() {
        bail!("in its bind pose, the model has no triangles");
    }
    Ok(rigged)
}

fn refuse(document: &Document, error: &Error) -> Option<FileRef> {
    let location = error.place().map_or_else(String::new, |it| format!("{it}: "));
    document.warn(format!("{location}{}; the model can be placed, but not animated", error.cause()));
    None
}
