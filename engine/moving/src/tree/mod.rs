//! A scene tree, for those who want one.
//!
//! A [`Tree`] is nodes with names, transforms that cascade, and components of any type. A [`SceneTree`] draws one.

mod parser;
mod traverse;

use std::any::Any;

use glam::DAffine3;

pub use parser::SceneTree;
pub use traverse::{Item, Viserator, Visitor};

use crate::{Error, Transform};

/// Names a node. Once that is removed it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId {
    index: u32,
    generation: u32,
}

/// One node.
#[derive(Default)]
#[non_exhaustive]
pub struct Node {
    /// It need not be unique.
    pub name: String,
    /// Within its parent's space.
    pub transform: Transform,
    /// A hidden node is not drawn, and nor is anything beneath it.
    pub is_hidden: bool,
    /// In the order in which traversals meet them.
    pub components: Vec<Box<dyn Any>>,
    parent: Option<NodeId>,
    children: Vec<NodeId>,
}

impl Node {
    /// With no components.
    pub fn new(name: impl Into<String>, transform: Transform) -> Self {
        Self { name: name.into(), transform, ..Self::default() }
    }

    /// The same, with one more component.
    #[must_use]
    pub fn with(mut self, component: impl Any) -> Self {
        self.components.push(Box::new(component));
        self
    }

    /// Its first component of a type.
    pub fn component<T: Any>(&self) -> Option<&T> {
        self.components.iter().find_map(|component| component.downcast_ref())
    }

    /// Its first component of a type.
    pub fn component_mut<T: Any>(&mut self) -> Option<&mut T> {
        self.components.iter_mut().find_map(|component| component.downcast_mut())
    }

    /// `None` for the root.
    pub fn parent(&self) -> Option<NodeId> {
        self.parent
    }

    /// In the order added.
    pub fn children(&self) -> &[NodeId] {
        &self.children
    }
}

/// A hierarchy of nodes under one root. No traversal recurses, so it may be of any depth.
pub struct Tree {
    nodes: Vec<(u32, Option<Node>)>,
    free: Vec<u32>,
}

impl Default for Tree {
    fn default() -> Self {
        Self { nodes: vec![(0, Some(Node::default()))], free: Vec::new() }
    }
}

impl Tree {
    /// The node that every tree has.
    pub const ROOT: NodeId = NodeId { index: 0, generation: 0 };

    /// A node, unless it has been removed.
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.index as usize).filter(|slot| slot.0 == id.generation)?.1.as_ref()
    }

    /// A node, unless it has been removed.
    pub fn get_mut(&mut self, id: NodeId) -> Option<&mut Node> {
        self.nodes.get_mut(id.index as usize).filter(|slot| slot.0 == id.generation)?.1.as_mut()
    }

    /// Adds a node as the last child of another.
    pub fn add(&mut self, parent: NodeId, node: Node) -> Result<NodeId, Error> {
        self.get(parent).ok_or(Error::Removed)?;
        let index = self.free.pop().unwrap_or_else(|| {
            self.nodes.push((0, None));
            self.nodes.len() as u32 - 1
        });
        let slot = &mut self.nodes[index as usize];
        slot.1 = Some(Node { parent: None, children: Vec::new(), ..node });
        let id = NodeId { index, generation: slot.0 };
        self.link(id, Some(parent));
        Ok(id)
    }

    /// Makes a node the last child of another. Its transform stays as it is, so it moves with its new parent's.
    pub fn set_parent(&mut self, id: NodeId, parent: NodeId) -> Result<(), Error> {
        self.get(id).and(self.get(parent)).ok_or(Error::Removed)?;
        if self.ancestors(parent).any(|(above, _)| above == id) {
            return Err(Error::Cycle);
        }
        self.link(id, Some(parent));
        Ok(())
    }

    /// Removes a node and all beneath it. Of the root it removes only what is beneath.
    pub fn remove(&mut self, id: NodeId) {
        let doomed: Vec<_> = self.find(id, |_| true).filter(|&node| node != Self::ROOT).collect();
        self.link(id, None);
        for node in doomed {
            self.nodes[node.index as usize] = (node.generation.wrapping_add(1), None);
            self.free.push(node.index);
        }
        self.get_mut(id).into_iter().for_each(|root| root.children.clear());
    }

    /// From a node's space to the world's.
    pub fn world_transform(&self, id: NodeId) -> Option<DAffine3> {
        self.ancestors(id).map(|(_, node)| node.transform.affine()).reduce(|below, above| above * below)
    }

    /// From the node itself up to the root.
    fn ancestors(&self, id: NodeId) -> impl Iterator<Item = (NodeId, &Node)> {
        let with_node = |id| Some(id).zip(self.get(id));
        std::iter::successors(with_node(id), move |(_, node)| with_node(node.parent?))
    }

    fn link(&mut self, id: NodeId, parent: Option<NodeId>) {
        let old = self.get_mut(id).and_then(|node| std::mem::replace(&mut node.parent, parent));
        old.and_then(|old| self.get_mut(old)).into_iter().for_each(|old| old.children.retain(|&child| child != id));
        parent.and_then(|new| self.get_mut(new)).into_iter().for_each(|new| new.children.push(id));
    }
}
