//! A file's hierarchy, flattened.

use std::sync::Arc;

use glam::DAffine3;
use timberline_format::Attribute;
use timberline_scene::Light;

/// The default scene of a file.
#[derive(Default)]
pub struct Scene {
    /// In the order of the file.
    pub nodes: Vec<MeshNode>,
    /// In the scene's space, with their node's index as `id`. A `range_m` of 0 is none given.
    pub lights: Vec<Light>,
}

/// A node that draws a mesh.
pub struct MeshNode {
    /// Among the file's nodes.
    pub index: usize,
    /// Its own name.
    pub name: Option<String>,
    /// Its mesh's name, or `mesh` and a number.
    pub mesh_name: String,
    /// Its own meshes, then those of each authored coarser level, each with the transform into this node's space.
    pub lods: Vec<Vec<(usize, DAffine3)>>,
    /// Into the scene's space: one for each instance.
    pub transforms: Vec<DAffine3>,
    /// What the file says about it.
    pub attributes: Vec<Attribute<'static>>,
    pub(super) weights: Vec<f32>,
    /// The determinant of its transform is negative, so its front faces wind clockwise.
    pub(super) is_mirrored: bool,
    pub(super) joints: Option<Arc<[DAffine3]>>,
}

impl MeshNode {
    /// One instance of one mesh, with no skin and no morph.
    pub(super) fn plain(
        index: usize,
        name: Option<String>,
        mesh_name: String,
        mesh: usize,
        transform: DAffine3,
    ) -> Self {
        Self {
            index,
            name,
            mesh_name,
            lods: vec![vec![(mesh, DAffine3::IDENTITY)]],
            transforms: vec![transform],
            attributes: Vec::new(),
            weights: Vec::new(),
            is_mirrored: false,
            joints: None,
        }
    }

    /// The same for nodes that draw the same geometry.
    pub fn geometry_key(&self) -> (usize, Vec<u32>, Option<usize>) {
        let own = self.joints.is_some()
            || self.lods.len() > 1
            || self.lods[0].len() > 1
            || self.lods[0][0].1 != DAffine3::IDENTITY;
        (self.lods[0][0].0, self.weights.iter().map(|weight| weight.to_bits()).collect(), own.then_some(self.index))
    }
}
