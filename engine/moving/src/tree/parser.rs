//! A tree as a scene parser.

use std::collections::BTreeMap;

use glam::DAffine3;
use timberline_scene::{Camera, DrawList, Frame, ISceneParser, Light, SceneParseSettings, View};
use timberline_world::World;

use super::{Item, NodeId, Tree};
use crate::{ModelId, MovingManager, ObjectId, Transform};

/// Draws a tree's [`ModelId`] and [`Light`] components. It walks the whole tree in every frame.
#[non_exhaustive]
pub struct SceneTree {
    /// The nodes.
    pub tree: Tree,
    /// It has the models and the camera, and an object for each of those components.
    pub objects: MovingManager,
    /// By node and by model, or none for a light, with a number to tell equal ones apart. Each has the last frame that
    /// met it.
    shown: BTreeMap<(NodeId, Option<ModelId>, u32), (ObjectId, u64)>,
    frame: u64,
}

impl SceneTree {
    /// With nothing but the root.
    pub fn new(world: &World) -> Self {
        Self { tree: Tree::default(), objects: MovingManager::new(world), shown: BTreeMap::new(), frame: 0 }
    }

    /// The object of a node's first model, for its animator. It exists from the first frame after the model was added.
    pub fn object(&self, node: NodeId) -> Option<ObjectId> {
        let model = self.tree.get(node)?.component::<ModelId>()?;
        self.shown.get(&(node, Some(*model), 0)).map(|shown| shown.0)
    }

    fn flatten(&mut self) {
        self.frame += 1;
        let drawable =
            self.tree.viserate(Tree::ROOT, (DAffine3::IDENTITY, false), |(transform, is_hidden), item| match item {
                Item::Node(_, node) => {
                    *transform *= node.transform.affine();
                    *is_hidden |= node.is_hidden;
                    None
                }
                Item::Component(id, component) => {
                    let (model, light) = (component.downcast_ref::<ModelId>(), component.downcast_ref::<Light>());
                    (model.is_some() || light.is_some())
                        .then(|| (id, model, light, Transform::from_affine(transform), *is_hidden))
                }
            });
        for (node, model, light, transform, is_hidden) in drawable {
            let mut key = (node, model.copied(), 0);
            while self.shown.get(&key).is_some_and(|shown| shown.1 == self.frame) {
                key.2 += 1;
            }
            let (object, frame) = self.shown.entry(key).or_insert_with(|| match model {
                Some(&model) => (self.objects.add(model, transform), 0),
                None => (self.objects.add_light(Light::default(), transform), 0),
            });
            *frame = self.frame;
            self.objects.set_transform(*object, transform);
            self.objects.set_hidden(*object, is_hidden);
            self.objects.light_mut(*object).zip(light).into_iter().for_each(|(own, light)| *own = *light);
        }
        self.shown.retain(|_, (object, frame)| {
            if *frame != self.frame {
                self.objects.remove(*object);
            }
            *frame == self.frame
        });
    }
}

impl ISceneParser for SceneTree {
    fn camera(&self) -> Camera {
        self.objects.camera()
    }

    fn light_count(&self) -> usize {
        self.objects.light_count()
    }

    fn light(&self, index: usize) -> Light {
        self.objects.light(index)
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.objects.advance(0.0);
        self.flatten();
        self.objects.prepare_scene(frame);
    }

    fn is_settled(&self) -> bool {
        self.objects.is_settled()
    }

    fn has_content(&self, settings: &SceneParseSettings) -> bool {
        self.objects.has_content(settings)
    }

    fn execute_scene(&mut self, settings: &SceneParseSettings, list: &mut DrawList) {
        self.objects.execute_scene(settings, list);
    }

    fn shadow_version(&self, view: &View) -> Option<u64> {
        self.objects.shadow_version(view)
    }
}
