//! The one buffer that holds every material's constants. A material keeps its row for as long as it is resident.

use std::collections::BTreeSet;

use glam::{Affine2, Vec3};
use half::f16;
use rustc_hash::FxHashMap;
use timberline_gpu::{Access, Buffer, BufferSlice, Encoder, Error, Heap, Memory, Result};
use timberline_scene::{AlphaMode, Class, CustomMaterial, Map, Material};

use crate::uniforms::{MaterialRow, MaterialUniform};

/// The constants of a custom material or a standard one, and after a standard one's their packed copy. A row is bound as
/// a uniform block too, so its size is a multiple of that alignment.
pub(super) const ROW_BYTES: usize = 2 * CustomMaterial::MAX_CONSTANT_BYTES;
const FEWEST_ROWS: u32 = 16;

pub(super) type Row = [u8; ROW_BYTES];

/// A standard material's row. `layers` are where its maps lie in their arrays.
pub(super) fn row_of(material: &Material, layers: [u32; 5]) -> Row {
    let constants = constants_of(material, layers);
    let [red, green, blue, _] = constants.base_color;
    let byte = |share: f32| (share.clamp(0.0, 1.0) * 255.0).round() as u8;
    let finish =
        [byte(material.roughness), byte(material.metallic), byte(material.translucency), constants.flags as u8];
    let [base_layer, other_layers @ ..] = layers;
    bytemuck::cast(MaterialRow {
        material: constants,
        packed: [
            halves(red, green),
            halves(blue, material.color_variation),
            u32::from_le_bytes(finish),
            pack_emissive(material.emissive),
        ],
        base_layer,
        other_layers: u32::from_le_bytes(other_layers.map(|layer| layer as u8)),
        strengths: halves(constants.normal_scale, constants.occlusion_strength),
        _padding: [[0; 19]; 3],
    })
}

/// As `pack2x16float`.
fn halves(low: f32, high: f32) -> u32 {
    let [low, high] = [low, high].map(|value| u32::from(f16::from_f32(value).to_bits()));
    low | high << 16
}

/// As `pack_emissive` in `surface.wgsl`: three mantissas and a shared exponent.
fn pack_emissive(color: Vec3) -> u32 {
    let exponent = color.max_element().max(1e-6).log2().ceil().clamp(-15.0, 16.0);
    let mantissas = ((color * (-exponent).exp2()).clamp(Vec3::ZERO, Vec3::ONE) * 511.0 + 0.5).as_uvec3();
    mantissas.x | mantissas.y << 9 | mantissas.z << 18 | ((exponent + 15.0) as u32) << 27
}

fn constants_of(material: &Material, layers: [u32; 5]) -> MaterialUniform {
    let imposter = material.imposter.as_ref();
    let blending = match material.alpha {
        AlphaMode::Premultiplied => 2,
        AlphaMode::Additive => 4,
        _ => 0,
    };
    let moves_uvs = |map: &Map| (map.uv_set, map.uv_transform) != (0, Affine2::IDENTITY);
    let has_own_uvs = material.maps().into_iter().flatten().any(moves_uvs);
    MaterialUniform {
        base_color: material.base_color.into(),
        emissive: material.emissive.into(),
        cutoff: match material.alpha {
            AlphaMode::Mask(cutoff) => cutoff,
            // Where a blended surface is wholly clear, depth and ids show what lies behind it.
            AlphaMode::Blend => 0.5 / 255.0,
            _ => -1.0,
        },
        metallic: material.metallic,
        roughness: material.roughness,
        normal_scale: if material.normal_map.is_some() { material.normal_scale } else { 0.0 },
        occlusion_strength: material.occlusion_strength,
        sway: material.sway.map_or([0.0; 3], |sway| [sway.height_m, sway.lean_m, sway.flutter_m]),
        translucency: material.translucency,
        imposter_center: imposter.map_or([0.0; 3], |imposter| imposter.center.into()),
        imposter_frames: imposter.map_or(0.0, |imposter| imposter.frames as f32),
        imposter_half_height_m: imposter.map_or(0.0, |imposter| imposter.half_height_m),
        imposter_radius_m: imposter.map_or(0.0, |imposter| imposter.radius_m),
        color_variation: material.color_variation,
        flags: u32::from(material.unlit)
            | blending
            | u32::from(has_own_uvs) << 3
            | u32::from(material.emits_at_night) << 4
            | u32::from(material.class == Class::WATER) << 5
            | u32::from(material.double_sided) << 6
            | u32::from(material.class.0) << 16,
        maps: std::array::from_fn(|index| {
            let map = material.maps()[index];
            let (transform, set) = map.map_or((Affine2::IDENTITY, 0), |map| (map.uv_transform, map.uv_set));
            let [a, b, c, d, x, y] = transform.to_cols_array();
            [a, c, x, set as f32, b, d, y, layers[index] as f32]
        }),
    }
}

pub(super) struct MaterialTable {
    buffer: Option<Buffer>,
    max_rows: u32,
    /// One past the last row in use.
    end: u32,
    /// The rows before `end` that are not in use.
    free: BTreeSet<u32>,
    /// What `publish` has yet to write.
    pending: FxHashMap<u32, Row>,
    /// Set when the buffer is replaced or freed. Whoever keeps bind groups clears it.
    pub has_dropped_buffer: bool,
}

fn offset_of(row: u32) -> u64 {
    u64::from(row) * ROW_BYTES as u64
}

impl MaterialTable {
    pub fn new(max_bytes: u64) -> Self {
        Self {
            buffer: None,
            max_rows: (max_bytes / ROW_BYTES as u64) as u32,
            end: 0,
            free: BTreeSet::new(),
            pending: FxHashMap::default(),
            has_dropped_buffer: false,
        }
    }

    fn buffer(&self) -> &Buffer {
        self.buffer.as_ref().expect("a row keeps the table")
    }

    pub fn whole(&self) -> BufferSlice<'_> {
        self.buffer().whole()
    }

    pub fn row(&self, row: u32) -> BufferSlice<'_> {
        self.buffer().slice(offset_of(row)..offset_of(row + 1))
    }

    fn capacity(&self) -> u32 {
        self.buffer.as_ref().map_or(0, |buffer| (buffer.size_bytes() / ROW_BYTES as u64) as u32)
    }

    /// Takes the lowest free row.
    pub fn allocate(&mut self, encoder: &mut Encoder<'_>, heap: &Heap) -> Result<u32> {
        if let Some(row) = self.free.pop_first() {
            return Ok(row);
        }
        if self.end == self.max_rows {
            return Err(Error::OverLimit);
        }
        if self.end == self.capacity() {
            self.resize(encoder, heap, (2 * self.end).max(FEWEST_ROWS).min(self.max_rows))?;
        }
        self.end += 1;
        Ok(self.end - 1)
    }

    fn resize(&mut self, encoder: &mut Encoder<'_>, heap: &Heap, rows: u32) -> Result<()> {
        let buffer = heap.buffer(offset_of(rows), Memory::Device)?;
        if let Some(old) = &self.buffer {
            encoder.copy_buffer(old.slice(0..offset_of(self.end)), &buffer, 0);
        }
        self.buffer = Some(buffer);
        self.has_dropped_buffer = true;
        Ok(())
    }

    pub fn free(&mut self, row: u32) {
        self.pending.remove(&row);
        self.free.insert(row);
        while self.end > 0 && self.free.remove(&(self.end - 1)) {
            self.end -= 1;
        }
        if self.end == 0 {
            self.buffer = None;
            self.has_dropped_buffer = true;
        }
    }

    pub fn is_slack(&self) -> bool {
        self.end.max(FEWEST_ROWS) * 4 <= self.capacity()
    }

    /// Gives back the unused end, if that is most of the table and there is memory for the copy.
    pub fn shrink(&mut self, encoder: &mut Encoder<'_>, heap: &Heap) -> Result<()> {
        match self.is_slack().then(|| self.resize(encoder, heap, self.end.max(FEWEST_ROWS))) {
            None | Some(Err(Error::OverLimit | Error::OutOfMemory)) => Ok(()),
            Some(other) => other,
        }
    }

    pub fn write(&mut self, row: u32, constants: Row) {
        self.pending.insert(row, constants);
    }

    /// How much `publish` will write.
    pub fn pending_bytes(&self) -> u64 {
        offset_of(self.pending.len() as u32)
    }

    /// Writes the rows that have changed, and makes them visible to draws.
    pub fn publish(&mut self, encoder: &mut Encoder<'_>) {
        let Some(buffer) = &self.buffer else { return };
        if !self.pending.is_empty() {
            encoder.update_buffer(buffer, self.pending.iter().map(|(&row, bytes)| (offset_of(row), &bytes[..])));
            self.pending = FxHashMap::default();
        }
        encoder.prepare_buffer(buffer, Access::Read);
    }
}
