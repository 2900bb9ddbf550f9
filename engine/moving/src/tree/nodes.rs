//! The nodes, and their links.

use std::any::Any;

use glam::DAffine3;
use slotmap::{DefaultKey, SlotMap};

use crate::error::Error;
use crate::transform::Transform;

/// Names a node. Once that is removed it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(Option<DefaultKey>);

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
#[derive(Default)]
pub struct Tree {
    root: Node,
    nodes: SlotMap<DefaultKey, Node>,
}

impl Tree {
    /// The node that every tree has.
    pub const ROOT: NodeId = NodeId(None);

    /// A node, unless it has been removed.
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        id.0.map_or(Some(&self.root), |key| self.nodes.get(key))
    }

    /// A node, unless it has been removed.
    pub fn get_mut(&mut self, id: NodeId) -> Option<&mut Node> {
        id.0.map_or(Some(&mut self.root), |key| self.nodes.get_mut(key))
    }

    /// Adds a node as the last child of another.
    pub fn add(&mut self, parent: NodeId, node: Node) -> Result<NodeId, Error> {
        self.get(parent).ok_or(Error::Removed)?;
        let id = NodeId(Some(self.nodes.insert(Node { parent: None, children: Vec::new(), ..node })));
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
        self.link(id, None);
        let mut doomed = vec![id];
        while let Some(NodeId(key)) = doomed.pop() {
            match key {
                Some(key) => doomed.extend(self.nodes.remove(key).into_iter().flat_map(|node| node.children)),
                None => doomed.append(&mut self.root.children),
            }
        }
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
