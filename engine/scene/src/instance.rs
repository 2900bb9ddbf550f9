//! Instance records, as they lie in memory and on the GPU.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat3, DQuat, DVec3, DVec4, Vec3};

use crate::Bytes;

/// Where one object stands, relative to its block's origin: 32 bytes.
///
/// The compact form is a rotation and one scale, which is negative for a mirrored object. A transform that it cannot
/// hold closely enough is stored in full, as a matrix further on in the same block.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// Of the model's origin.
    pub position: [f32; 3],
    /// In the full form, the length of the longest axis. In both it is negative if the object is mirrored.
    pub scale: f32,
    /// A 64-bit number, low word first.
    ///
    /// Compact, with bits 62 and 63 clear: bits 60 and 61 say which of a quaternion's x, y, z and w is largest. That one is
    /// positive and left out. The other three follow in order from bit 0, each in 20 bits, as `n` for
    /// `(n - 524287) / 524287 / √2`.
    ///
    /// A [box](Self::upright_box), with only bit 62 of those set: from bit 0, a byte each for the yaw in 256ths of a quarter
    /// turn, and for the two edges after the longest in 255ths of it. The walls' and the roof's colours follow, each as
    /// three square roots in 6 bits. Bits 60 and 61 say which edge is the longest.
    ///
    /// Full, with bit 63 set: the low word says how many records further on the matrix lies. It fills two records: the
    /// three columns, each padded to four floats, and four floats of padding.
    pub rotation: [u32; 2],
    /// Low word first.
    pub guid: [u32; 2],
}

const FULL: u32 = 1 << 31;
const STEPS: f64 = 524_287.0;

/// What is left of the promised 2 mm once the position and the GPU's own arithmetic have been rounded.
const TOLERANCE_M: f64 = 0.001;

/// The most that packing changes a matrix of scale 1, as the root of the sum of its entries' squared changes.
const PACKING_ERROR: f64 = 1e-5;

/// The rotation of a matrix that is one, times `scale`. It takes one square root, since a compile does this for every row.
#[inline]
fn rotation_of(DMat3 { x_axis: x, y_axis: y, z_axis: z }: DMat3, scale: f64) -> DQuat {
    // Row n is the quaternion times four times its own nth part. The one with the largest diagonal is the most exact.
    let rows = [
        DVec4::new(scale + x.x - y.y - z.z, x.y + y.x, x.z + z.x, y.z - z.y),
        DVec4::new(x.y + y.x, scale - x.x + y.y - z.z, y.z + z.y, z.x - x.z),
        DVec4::new(x.z + z.x, y.z + z.y, scale - x.x - y.y + z.z, x.y - y.x),
        DVec4::new(y.z - z.y, z.x - x.z, x.y - y.x, scale + x.x + y.y + z.z),
    ];
    let largest = DVec4::new(rows[0].x, rows[1].y, rows[2].z, rows[3].w).max_position();
    DQuat::from_vec4(rows[largest].normalize_or(DVec4::W))
}

/// The record of what most objects are: evenly scaled, turned about Z alone, and too small for packing to show.
#[inline]
fn upright(guid: u64, transform: &DAffine3, model_radius_m: f64) -> Option<Instance> {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = transform.matrix3;
    let (scale, squared) = (z.z, z.z * z.z);
    let askew = DVec4::new(x.z, y.z, z.x, z.y).length_squared() + (x.x - y.y).powi(2) + (x.y + y.x).powi(2);
    let is_even = askew <= 1e-13 * squared && (x.length_squared() - squared).abs() <= 1e-6 * squared;
    if !(is_even && scale > 1e-30 && scale * model_radius_m * PACKING_ERROR <= TOLERANCE_M) {
        return None;
    }
    // The smaller of the quaternion's z and w, with the larger taken as positive, and times √2.
    let smaller = x.y / (scale * (scale + x.x.abs())).sqrt();
    let (zero, largest) = (STEPS as u64, 2 + u64::from(x.x >= 0.0));
    let bits = largest << 60 | u64::from(to_steps(smaller)) << 40 | zero << 20 | zero;
    let [rotation, guid] = [bits, guid].map(|number| [number as u32, (number >> 32) as u32]);
    Some(Instance { position: transform.translation.as_vec3().into(), scale: scale as f32, rotation, guid })
}

#[inline]
fn to_steps(part: f64) -> u32 {
    (part.clamp(-1.0, 1.0) * STEPS + STEPS + 0.5) as u32
}

fn pack_rotation(rotation: DQuat) -> [u32; 2] {
    let q = DVec4::from(rotation);
    let largest = q.abs().max_position();
    let q = q * q[largest].signum() * std::f64::consts::SQRT_2;
    let steps = q.to_array().map(to_steps);
    let packed = |slot: usize| u64::from(steps[slot + usize::from(slot >= largest)]) << (20 * slot);
    let bits = (largest as u64) << 60 | packed(0) | packed(1) | packed(2);
    [bits as u32, (bits >> 32) as u32]
}

#[inline]
fn unpack_rotation([low, high]: [u32; 2]) -> DQuat {
    let bits = u64::from(high) << 32 | u64::from(low);
    let [a, b, c] = [0, 20, 40]
        .map(|shift| ((bits >> shift & 0xf_ffff) as f64 - STEPS) * (std::f64::consts::FRAC_1_SQRT_2 / STEPS));
    let d = (1.0 - a * a - b * b - c * c).max(0.0).sqrt();
    DQuat::from_array([[d, a, b, c], [a, d, b, c], [a, b, d, c], [a, b, c, d]][(bits >> 60 & 3) as usize])
}

impl Instance {
    /// A compact record. `rotation` is a unit quaternion.
    #[inline]
    pub fn new(guid: u64, position: Vec3, rotation: DQuat, scale: f32) -> Self {
        let guid = [guid as u32, (guid >> 32) as u32];
        Self { position: position.into(), scale, rotation: pack_rotation(rotation), guid }
    }

    /// The object's identity.
    #[inline]
    pub fn guid(&self) -> u64 {
        u64::from(self.guid[1]) << 32 | u64::from(self.guid[0])
    }

    /// True if the transform turns the model inside out, so that its front faces wind clockwise.
    #[inline]
    pub fn is_mirrored(&self) -> bool {
        self.scale < 0.0
    }

    /// True if the record alone holds the transform, as a rotation and one scale.
    #[inline]
    pub fn is_compact(&self) -> bool {
        self.rotation[1] >> 30 == 0
    }

    #[inline]
    fn matrix_offset(&self) -> Option<usize> {
        (self.rotation[1] & FULL != 0).then_some(self.rotation[0] as usize)
    }
}

/// A block of instances that reaches the GPU once, as it is: the instances, then the matrices of the full ones.
#[derive(Clone, Debug)]
pub struct Instances {
    records: Bytes,
    len: u32,
    table: Bytes,
}

impl Instances {
    /// Takes [`Instance`] records, of which the first `len` are instances. `None` if a matrix lies outside the rest.
    pub fn from_records(records: Bytes, len: u32) -> Option<Self> {
        let all = records.cast::<Instance>()?;
        let matrices = len as usize..all.len().saturating_sub(1);
        let sound = all.get(..len as usize)?.iter().enumerate().all(|(index, instance)| {
            instance.matrix_offset().is_none_or(|offset| matrices.contains(&index.saturating_add(offset)))
        });
        sound.then_some(Self { records, len, table: Bytes::default() })
    }

    /// The same, with what a [range](crate::ranges) needs to know of them. On the GPU it follows the records.
    #[must_use]
    pub fn with_table(self, table: Bytes) -> Self {
        Self { table, ..self }
    }

    /// That table.
    pub fn table(&self) -> &[u8] {
        &self.table
    }

    /// How many instances there are.
    pub fn len(&self) -> u32 {
        self.len
    }

    /// True if there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The instances and, after them, the matrices.
    #[inline]
    pub fn records(&self) -> &[Instance] {
        self.records.cast().expect("checked when the block was made")
    }

    /// From an instance's model space to the block's space.
    #[inline]
    pub fn transform(&self, index: u32) -> DAffine3 {
        let records = &self.records()[index as usize..];
        let instance = &records[0];
        let matrix = match instance.matrix_offset() {
            None if instance.is_box() => instance.box_matrix(),
            None => DMat3::from_quat(unpack_rotation(instance.rotation)) * f64::from(instance.scale),
            Some(offset) => {
                let columns: &[[f32; 4]] = bytemuck::cast_slice(&records[offset..offset + 2]);
                let [x, y, z] = [0, 1, 2].map(|column| Vec3::from_slice(&columns[column]).as_dvec3());
                DMat3::from_cols(x, y, z)
            }
        };
        DAffine3::from_mat3_translation(matrix, Vec3::from(instance.position).as_dvec3())
    }
}

/// Makes [`Instances`] from any transforms, each in the smallest form that keeps its model within 2 mm.
#[derive(Debug, Default)]
pub struct InstancesBuilder {
    instances: Vec<Instance>,
    matrices: Vec<Instance>,
}

impl InstancesBuilder {
    /// Adds an object whose model reaches `model_radius_m` from its own origin. `transform` leads to the block's space.
    pub fn push(&mut self, guid: u64, transform: &DAffine3, model_radius_m: f64) {
        let matrix = transform.matrix3;
        if let Some(instance) = upright(guid, transform, model_radius_m) {
            return self.instances.push(instance);
        }
        let longest = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(DVec3::length_squared).into_iter();
        let scale = longest.fold(0.0, f64::max).sqrt().copysign(matrix.determinant());
        let rotation = rotation_of(matrix * scale.signum(), scale.abs());
        let mut instance = Instance::new(guid, transform.translation.as_vec3(), rotation, scale as f32);

        // The second limit keeps the shape, and so the normals, of a model that is itself only millimetres wide.
        let allowed = (TOLERANCE_M / model_radius_m).min(1e-3 * scale.abs());
        let is_within = |rotation: DQuat, scale: f64, allowed: f64| {
            let DMat3 { x_axis, y_axis, z_axis } = DMat3::from_quat(rotation) * scale - matrix;
            x_axis.length_squared() + y_axis.length_squared() + z_axis.length_squared() <= allowed * allowed.abs()
        };
        // Most transforms are within the tolerance even with the worst packing error, which saves unpacking them.
        if !is_within(rotation, scale, allowed - PACKING_ERROR * scale.abs())
            && !is_within(unpack_rotation(instance.rotation), instance.scale.into(), allowed)
        {
            instance.rotation = [self.matrices.len() as u32, FULL];
            let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis, DVec3::ZERO];
            let columns = columns.map(|column| column.as_vec3().extend(0.0).to_array());
            self.matrices.extend_from_slice(bytemuck::cast_slice(&columns));
        }
        self.instances.push(instance);
    }

    /// Adds a record made by [`Instance::new`] or [`Instance::upright_box`].
    pub fn push_compact(&mut self, instance: Instance) {
        assert!(instance.matrix_offset().is_none(), "a full record means nothing outside its block");
        self.instances.push(instance);
    }

    /// The block, with its instances in the order given.
    pub fn finish(mut self) -> Instances {
        let len = self.instances.len() as u32;
        for (index, instance) in (0..).zip(&mut self.instances) {
            if instance.matrix_offset().is_some() {
                instance.rotation[0] += len - index;
            }
        }
        self.instances.append(&mut self.matrices);
        self.instances.shrink_to_fit();
        Instances { records: self.instances.into(), len, table: Bytes::default() }
    }
}
