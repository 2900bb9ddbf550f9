//! Tests of the contract's plain data.

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec2, Vec3, Vec4};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use timberline_scene::*;
use timberline_spatial::DAabb;

fn vector(reach: f64) -> impl Strategy<Value = DVec3> {
    prop::array::uniform3(-reach..reach).prop_map(DVec3::from)
}

fn transform() -> impl Strategy<Value = DAffine3> {
    let stretch = prop_oneof![Just(DVec3::ONE), Just(DVec3::new(-1.0, 1.0, 1.0)), vector(3.0)];
    let shear = prop_oneof![4 => Just(0.0), 1 => -1.0..1.0];
    (vector(256.0), vector(4.0), 0.01..20.0, stretch, shear).prop_map(|(position, turn, scale, stretch, shear)| {
        let sheared = DMat3::from_cols(DVec3::X, DVec3::new(shear, 1.0, 0.0), DVec3::Z);
        let matrix = DMat3::from_quat(DQuat::from_scaled_axis(turn)) * DMat3::from_diagonal(stretch * scale) * sheared;
        DAffine3::from_mat3_translation(matrix, position)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_corner_of_an_instance_moves_by_two_millimetres(all in prop::collection::vec((transform(), 0.1..100.0), 1..20)) {
        let mut builder = InstancesBuilder::default();
        (1..).zip(&all).for_each(|(guid, (transform, half))| builder.push(guid, transform, half * 3f64.sqrt()));
        let block = builder.finish();
        for (index, (transform, half)) in (0..).zip(&all) {
            let record = block.records()[index as usize];
            prop_assert_eq!((record.guid(), record.is_mirrored()), (u64::from(index) + 1, transform.matrix3.determinant() < 0.0));
            for corner in DAabb::new(DVec3::splat(-half), DVec3::splat(*half)).corners() {
                prop_assert!(block.transform(index).transform_point3(corner).distance(transform.transform_point3(corner)) < 0.002);
            }
        }
    }

    #[test]
    fn a_packed_vertex_keeps_its_directions_and_its_handedness(normal in vector(1.0), tangent in vector(1.0), flipped: bool) {
        let mut vertex = Vertex::new(Vec3::new(1.0, 2.0, 3.0), normal.normalize().as_vec3());
        vertex.tangent = tangent.normalize().as_vec3().extend(if flipped { -1.0 } else { 1.0 });
        (vertex.uv, vertex.color) = ([Vec2::new(-3.0, 0.25); 2], Vec4::new(0.01, 0.5, 1.0, 0.3));
        let mesh = Mesh::new(&[vertex, Vertex::new(Vec3::ZERO, Vec3::Z)], vec![]);
        let back = mesh.vertex(0);
        prop_assert_eq!(back.position, vertex.position);
        prop_assert!(back.normal.abs_diff_eq(vertex.normal, 2e-4) && back.tangent.abs_diff_eq(vertex.tangent, 3e-4));
        prop_assert!(back.uv[0].abs_diff_eq(vertex.uv[0], 1e-4) && back.color.abs_diff_eq(vertex.color, 4e-3));
    }

    #[test]
    fn a_framing_camera_sees_every_corner(min in vector(1e4), size in vector(1e3), aspect in 0.3..3.0) {
        let bounds = DAabb::new(min, min + size.abs() + 1e-3);
        let frustum = Camera::framing(&bounds, bounds.center(), 60.0, aspect).frustum(aspect);
        prop_assert!(bounds.corners().iter().all(|&corner| frustum.touches_sphere(corner, 0.1)));
    }
}

#[test]
fn a_rotation_and_an_even_scale_take_one_record_even_when_mirrored() {
    let mut builder = InstancesBuilder::default();
    for scale in [DVec3::splat(3.0), DVec3::new(-3.0, 3.0, 3.0), DVec3::new(1.0, 3.0, 1.0)] {
        builder.push(1, &DAffine3::from_scale_rotation_translation(scale, DQuat::from_rotation_z(1.0), DVec3::X), 10.0);
    }
    let block = builder.finish();
    assert_eq!((block.len(), block.records().len()), (3, 5));
    assert!(Instances::from_records(block.records()[..4].to_vec().into(), 3).is_none(), "its matrix is cut off");
}

#[test]
fn looking_straight_down_north_is_up() {
    let camera = Camera::look_at(DVec3::Z * 10.0, DVec3::ZERO);
    assert_eq!((camera.up, camera.right()), (DVec3::Y, DVec3::X));
}

#[test]
fn a_list_resolves_its_instances_across_blocks() {
    let (mut list, ids) = (DrawList::default(), [InstancesId::unique(), InstancesId::unique()]);
    let bases = ids.map(|id| list.use_block(id, DVec3::ZERO, 300).unwrap());
    let faded = bases[1].instance(299).faded(Fade::vanishing(0.25));
    assert_eq!(list.resolve(faded).map(|(block, index)| (block.id, index)), Some((ids[1], 299)));
    assert_eq!(faded.fade().coverage() + Fade::appearing(0.25).coverage(), 1.0);
    assert!(list.resolve(bases[0].instance(300)).is_none());
    assert!(list.use_block(ids[0], DVec3::ZERO, 1 << 26).is_none());
}

#[test]
fn a_withdrawn_offer_never_reaches_the_renderer() {
    let mut resources = Resources::default();
    let [kept, dropped] = [Mesh::cube(), Mesh::cube()].map(|mesh| resources.add_mesh(mesh));
    resources.withdraw(dropped);
    resources.accept_all();
    assert!(resources.is_resident(kept) && !resources.is_resident(dropped));
    assert_eq!((resources.usage().resident_bytes, resources.usage().pending_bytes), (24 * 28 + 36 * 2, 0));
    resources.withdraw(kept);
    assert!(matches!(resources.next_change(), Some(Change::Withdraw(id)) if id == kept.into()));
    assert_eq!(resources.usage().resident_bytes, 0);
}

#[test]
fn a_composite_has_the_first_camera_and_all_the_lights() {
    struct Lamps(u64, usize);
    impl ISceneParser for Lamps {
        fn camera(&self) -> Camera {
            Camera::look_at(DVec3::X * self.0 as f64, DVec3::ZERO)
        }
        fn light_count(&self) -> usize {
            self.1
        }
        fn light(&self, index: usize) -> Light {
            let mut light = Light::default();
            light.id = self.0 + index as u64;
            light
        }
        fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
            list.push_records(&[self.0 as u32]);
        }
    }
    let (mut a, mut b, mut c, mut list) = (Lamps(10, 2), Lamps(20, 0), Lamps(30, 1), DrawList::default());
    let mut all = Composite::new([&mut a, &mut b, &mut c]);
    all.execute_scene(&SceneParseSettings::new(BatchFilter::Opaque, 0), &mut list);
    assert_eq!((all.camera().eye.x, list.words()), (10.0, &[10, 20, 30][..]));
    assert_eq!((0..all.light_count()).map(|index| all.light(index).id).collect::<Vec<_>>(), [10, 11, 30]);
}

#[test]
fn a_mesh_stores_only_the_streams_that_it_uses_and_short_indices_where_they_fit() {
    for (count, index_bytes) in [(65_535, 2), (65_536, 4)] {
        let vertex = |index: u32| {
            let mut vertex = Vertex::new(Vec3::new(index as f32 * 0.37, 1e-7, 4e6), Vec3::X);
            vertex.tangent = Vec4::ZERO;
            vertex.uv[1] = Vec2::splat(0.25);
            vertex
        };
        let mesh = Mesh::new(&(0..count).map(vertex).collect::<Vec<_>>(), vec![0, 1, count - 1]);
        let bytes: usize = VertexStream::ALL.iter().map(|&stream| mesh.stream(stream).len()).sum();
        assert_eq!((bytes, mesh.packed_indices().len()), (16 * count as usize, 3 * index_bytes));
        assert_eq!(mesh.triangles(mesh.whole()).unwrap().collect::<Vec<_>>(), [[0, 1, count - 1]]);
        assert!(mesh.triangles(MeshPart { first_index: 1, index_count: 3 }).is_none());
        let last = mesh.vertex(count - 1);
        assert_eq!((last.position, last.uv, last.color), (vertex(count - 1).position, vertex(0).uv, Vec4::ONE));
    }
}
