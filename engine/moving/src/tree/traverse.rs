//! The three ways through a tree. Each meets a node, then its components, then its children.

use std::any::Any;

use super::{Node, NodeId, Tree};

/// What a traversal meets.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// A node.
    Node(NodeId, &'a Node),
    /// A component of this node.
    Component(NodeId, &'a dyn Any),
}

/// Acts on each node and component, with a state that is passed down the tree.
pub trait Visitor {
    /// A node starts with a copy of what its parent and that one's components left, so it never affects its siblings.
    type State: Clone;

    /// Meets a node.
    fn node(&mut self, _state: &mut Self::State, _id: NodeId, _node: &Node) {}

    /// Meets one of its components.
    fn component(&mut self, _state: &mut Self::State, _id: NodeId, _component: &dyn Any) {}
}

/// A lazy traversal that keeps a state as a [`Visitor`] does, and yields what is made of it.
pub struct Viserator<'a, S, F> {
    tree: &'a Tree,
    /// The node to start from, until it has been met.
    start: Option<(NodeId, S)>,
    /// The nodes that are open, each with how many of its components and children have been met.
    path: Vec<(NodeId, &'a Node, usize, S)>,
    visit: F,
}

impl<'a, S: Clone, T, F: FnMut(&mut S, Item<'a>) -> Option<T>> Iterator for Viserator<'a, S, F> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        loop {
            let result = if let Some((id, mut state)) = self.start.take() {
                let node = self.tree.get(id)?;
                let result = (self.visit)(&mut state, Item::Node(id, node));
                self.path.push((id, node, 0, state));
                result
            } else {
                let (id, node, met, state) = self.path.last_mut()?;
                let (node, position) = (*node, std::mem::replace(met, *met + 1));
                match position.checked_sub(node.components.len()).map(|child| node.children().get(child)) {
                    None => (self.visit)(state, Item::Component(*id, &*node.components[position])),
                    Some(Some(&child)) => self.start.replace((child, state.clone())).and(None),
                    Some(None) => self.path.pop().and(None),
                }
            };
            if result.is_some() {
                return result;
            }
        }
    }
}

impl Tree {
    /// Goes from a node down, and yields whatever `visit` gives. It does no more work than the results taken need.
    pub fn viserate<'a, S: Clone, T, F: FnMut(&mut S, Item<'a>) -> Option<T>>(
        &'a self,
        from: NodeId,
        state: S,
        visit: F,
    ) -> Viserator<'a, S, F> {
        Viserator { tree: self, start: Some((from, state)), path: Vec::new(), visit }
    }

    /// The nodes, from one down, that a predicate accepts.
    pub fn find(&self, from: NodeId, mut accepts: impl FnMut(&Node) -> bool) -> impl Iterator<Item = NodeId> {
        self.viserate(from, (), move |(), item| match item {
            Item::Node(id, node) => accepts(node).then_some(id),
            Item::Component(..) => None,
        })
    }

    /// The components of one type, from a node down, that a predicate accepts.
    pub fn find_components<T: Any>(
        &self,
        from: NodeId,
        mut accepts: impl FnMut(&T) -> bool,
    ) -> impl Iterator<Item = (NodeId, &T)> {
        self.viserate(from, (), move |(), item| match item {
            Item::Component(id, component) => Some(id).zip(component.downcast_ref().filter(|it| accepts(it))),
            Item::Node(..) => None,
        })
    }

    /// Takes a visitor from a node down.
    pub fn visit<V: Visitor>(&self, from: NodeId, state: V::State, visitor: &mut V) {
        let visit = |state: &mut V::State, item| {
            match item {
                Item::Node(id, node) => visitor.node(state, id, node),
                Item::Component(id, component) => visitor.component(state, id, component),
            }
            None::<()>
        };
        self.viserate(from, state, visit).for_each(drop);
    }
}
