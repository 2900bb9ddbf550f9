//! The scene tree, and its three traversals.

use std::any::Any;

use timberline::glam::{DAffine3, DVec3, Vec3, dvec3};
use timberline::moving::tree::{Item, Node, NodeId, SceneTree, Tree, Visitor};
use timberline::moving::{Error, Transform};
use timberline::{ISceneParser, Light};

use crate::support::*;

struct Paint(&'static str);
struct Shape(&'static str);

/// A red car at x = 10 that is turned to the north, with two wheels of which one is black; and a sign at y = 5.
fn street() -> (Tree, [NodeId; 4]) {
    let mut tree = Tree::default();
    let mut add = |parent, name: &str, transform, components: Vec<Box<dyn Any>>| {
        let mut node = Node::new(name, transform);
        node.components = components;
        tree.add(parent, node).unwrap()
    };
    let car = add(
        Tree::ROOT,
        "car",
        Transform::at(DVec3::X * 10.0).with_yaw(90.0),
        vec![Box::new(Paint("red")), Box::new(Shape("body"))],
    );
    let front = add(
        car,
        "wheel",
        Transform::at(DVec3::X * 2.0),
        vec![Box::new(Shape("hub")), Box::new(Paint("black")), Box::new(Shape("tyre"))],
    );
    let sign = add(Tree::ROOT, "sign", Transform::at(DVec3::Y * 5.0), vec![Box::new(Shape("pole"))]);
    let rear = add(car, "wheel", Transform::at(DVec3::X * -2.0), vec![Box::new(Shape("spare"))]);
    (tree, [car, front, rear, sign])
}

#[test]
fn finding_goes_in_order_through_nodes_or_components() {
    let (tree, [car, front, rear, sign]) = street();
    assert!(tree.find(Tree::ROOT, |_| true).eq([Tree::ROOT, car, front, rear, sign]));
    assert!(tree.find(Tree::ROOT, |node| node.name == "wheel").eq([front, rear]));
    let short = tree.find_components(car, |shape: &Shape| shape.0.len() < 5).map(|(node, shape)| (node, shape.0));
    assert!(short.eq([(car, "body"), (front, "hub"), (front, "tyre")]));
}

#[test]
fn a_visitors_state_goes_down_and_never_across() {
    struct Painter(Vec<String>);
    impl Visitor for Painter {
        type State = (&'static str, usize);
        fn node(&mut self, (_, depth): &mut Self::State, _: NodeId, _: &Node) {
            *depth += 1;
        }
        fn component(&mut self, (color, depth): &mut Self::State, _: NodeId, component: &dyn Any) {
            *color = component.downcast_ref::<Paint>().map_or(*color, |paint| paint.0);
            self.0.extend(component.downcast_ref::<Shape>().map(|shape| format!("{depth} {color} {}", shape.0)));
        }
    }
    let mut painter = Painter(Vec::new());
    street().0.visit(Tree::ROOT, ("bare", 0), &mut painter);
    assert_eq!(painter.0, ["2 red body", "3 red hub", "3 black tyre", "3 red spare", "2 bare pole"]);
}

#[test]
fn a_viserator_yields_accumulated_state_and_is_lazy() {
    let (tree, met) = (street().0, std::cell::Cell::new(0));
    let mut places = tree.viserate(Tree::ROOT, DAffine3::IDENTITY, |transform, item| {
        met.set(met.get() + 1);
        match item {
            Item::Node(_, node) => (*transform *= node.transform.affine(), None).1,
            Item::Component(_, component) => component.is::<Shape>().then(|| transform.translation.round()),
        }
    });
    assert_eq!((places.next(), met.get()), (Some(dvec3(10.0, 0.0, 0.0)), 4));
    assert!(places.eq([dvec3(10.0, 2.0, 0.0), dvec3(10.0, 2.0, 0.0), dvec3(10.0, -2.0, 0.0), dvec3(0.0, 5.0, 0.0)]));
}

#[test]
fn nodes_move_between_parents_and_go_with_them_at_any_depth() {
    let (mut tree, [car, front, rear, sign]) = street();
    assert!(matches!(tree.set_parent(car, front), Err(Error::Cycle)));
    tree.set_parent(rear, sign).unwrap();
    assert_eq!(tree.world_transform(rear).unwrap().translation, dvec3(-2.0, 5.0, 0.0));
    let deepest = (0..100_000).fold(front, |parent, _| tree.add(parent, Node::default()).unwrap());
    tree.remove(car);
    assert!(tree.get(deepest).is_none() && tree.find(Tree::ROOT, |_| true).eq([Tree::ROOT, sign, rear]));
}

#[test]
fn a_tree_is_drawn_where_its_transforms_cascade_to() {
    let (site, mut lighting) = (Site::empty(), renderer(""));
    let mut scene = SceneTree::new(&site.open());
    let block = scene.objects.load_model("block").unwrap();
    let arm = scene.tree.add(Tree::ROOT, Node::new("arm", Transform::at(DVec3::X * 50.0).with_yaw(90.0))).unwrap();
    let hand = Node::new("hand", Transform::at(DVec3::Y * 50.0)).with(block).with(Light::point(
        DVec3::Z * 3.0,
        Vec3::ONE,
        1e3,
        9.0,
    ));
    let hand = scene.tree.add(arm, hand).unwrap();
    scene.objects.set_camera(look([0.0, -5.0, 0.5], [0.0, 0.0, 0.5]));
    let middle = ids(&mut lighting, &mut scene)[75 * 200 + 100];
    assert_eq!((Some(middle), scene.light_count()), (scene.object(hand).and_then(|it| scene.objects.guid(it)), 1));
    scene.tree.get_mut(arm).unwrap().is_hidden = true;
    assert!(seen(&mut lighting, &mut scene).is_empty() && scene.light_count() == 0);
    scene.tree.remove(arm);
    assert!(seen(&mut lighting, &mut scene).is_empty() && scene.objects.is_empty());
}
