//! The lights that a model carries wherever it is placed.

use glam::{DAffine3, DQuat, Vec3};
use timberline_scene::{Light, LightShape, Spot};

use crate::Guids;
use crate::light::StoredLight;

/// One model's lights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lamps {
    pub(crate) unscaled: Option<StoredLight>,
    pub(crate) scaled: Vec<StoredLight>,
}

impl Lamps {
    /// `unscaled` turns with a placement and keeps its distance from the pivot. The others lie in model space.
    pub fn new(unscaled: Option<Light>, scaled: &[Light]) -> Self {
        Self { unscaled: unscaled.as_ref().map(Into::into), scaled: scaled.iter().map(Into::into).collect() }
    }

    /// How many there are.
    #[inline]
    pub fn count(&self) -> u32 {
        u32::from(self.unscaled.is_some()) + self.scaled.len() as u32
    }

    /// The id of a placement's light with this number. The first has the placement's GUID.
    pub fn light_id(guid: u64, number: u32) -> u64 {
        if number == 0 { guid } else { Guids::repeated(guid, !number) }
    }

    /// Those of one placement, in world space. `rotation` is that of its transform.
    pub fn placed(&self, guid: u64, transform: DAffine3, rotation: DQuat) -> impl Iterator<Item = Light> + '_ {
        let turned = DAffine3::from_rotation_translation(rotation, transform.translation);
        let all =
            self.unscaled.iter().map(move |it| (it, turned)).chain(self.scaled.iter().map(move |it| (it, transform)));
        all.zip(0..).map(move |((stored, transform), number)| {
            let mut light = moved_light(&stored.into(), &transform);
            light.id = Self::light_id(guid, number);
            light
        })
    }
}

/// The light in another space. Its strength, size and range are physical, so they are not scaled; a range of 0 becomes the
/// distance at which it has faded to moonlight.
pub fn moved_light(light: &Light, transform: &DAffine3) -> Light {
    const MOONLIGHT_LUX: f32 = 0.25;
    let mut moved = *light;
    moved.position = transform.transform_point3(light.position);
    let turned = |it: Vec3| transform.transform_vector3(it.as_dvec3()).normalize_or_zero().as_vec3() * it.length();
    moved.spot = light.spot.map(|spot| Spot::new(turned(spot.direction), spot.inner_deg, spot.outer_deg));
    match &mut moved.shape {
        LightShape::Tube { half_length, .. } => *half_length = turned(*half_length),
        LightShape::Rectangle { half_width, half_height } => {
            *half_width = turned(*half_width) * transform.matrix3.determinant().signum() as f32;
            *half_height = turned(*half_height);
        }
        _ => {}
    }
    if moved.range_m == 0.0 {
        moved.range_m = (light.intensity_cd.max_element() / MOONLIGHT_LUX).sqrt().clamp(5.0, 1000.0);
    }
    moved
}
