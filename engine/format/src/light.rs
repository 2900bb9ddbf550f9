//! A light as cells and the edit log store it.

use bytemuck::{Pod, Zeroable};
use rkyv::{Archive, Deserialize, Serialize};
use timberline_scene::{Light, Spot};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Archive, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct StoredLight {
    pub id: u64,
    pub position: [f64; 3],
    intensity_cd: [f32; 3],
    pub range_m: f32,
    /// All zeros for a point light.
    direction: [f32; 3],
    cone_deg: [f32; 2],
    padding: u32,
}

impl From<&Light> for StoredLight {
    fn from(light: &Light) -> Self {
        Self {
            id: light.id,
            position: light.position.into(),
            intensity_cd: light.intensity_cd.into(),
            range_m: light.range_m,
            direction: light.spot.map_or([0.0; 3], |spot| spot.direction.into()),
            cone_deg: light.spot.map_or([0.0; 2], |spot| [spot.inner_deg, spot.outer_deg]),
            padding: 0,
        }
    }
}

impl From<&StoredLight> for Light {
    fn from(stored: &StoredLight) -> Self {
        let mut light = Self::default();
        light.id = stored.id;
        light.position = stored.position.into();
        light.intensity_cd = stored.intensity_cd.into();
        light.range_m = stored.range_m;
        let [inner_deg, outer_deg] = stored.cone_deg;
        light.spot = (stored.direction != [0.0; 3]).then(|| Spot::new(stored.direction.into(), inner_deg, outer_deg));
        light
    }
}
