//! What a scene says about its light, in photometric units. Colours are linear sRGB.

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec2, Vec3};

use crate::Bytes;

/// A lamp: a point, a spot light, or an area light.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Light {
    /// The same from frame to frame, so that the light can keep its shadow map. With 0 it is known by its index.
    pub id: u64,
    /// Where it is.
    pub position: DVec3,
    /// Its colour times its intensity in candela.
    pub intensity_cd: Vec3,
    /// Where its light has faded to nothing.
    pub range_m: f32,
    /// The cone that it shines into, if it is a point.
    pub spot: Option<Spot>,
    /// The surface that its light leaves. Shadows are cast from the middle of that.
    pub shape: LightShape,
}

/// The surface of a lamp, around its position.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum LightShape {
    /// None to speak of.
    #[default]
    Point,
    /// A tube with round ends that shines evenly every way, or with no length a sphere.
    Tube {
        /// From its middle to one end of its axis.
        half_length: Vec3,
        /// Its radius.
        radius_m: f32,
    },
    /// A matt panel that shines towards `half_width × half_height`. The light's intensity is that along this axis.
    Rectangle {
        /// From its middle to one side.
        half_width: Vec3,
        /// From its middle to the next side, at a right angle.
        half_height: Vec3,
    },
}

impl LightShape {
    /// A panel of a width and a height that shines towards `direction`. Its width is level, or runs east.
    pub fn panel(direction: Vec3, [width_m, height_m]: [f32; 2]) -> Self {
        let normal = direction.normalize_or(Vec3::NEG_Z);
        let along = Vec3::Z.cross(normal).normalize_or(Vec3::X);
        Self::Rectangle { half_width: along * width_m * 0.5, half_height: normal.cross(along) * height_m * 0.5 }
    }
}

impl Light {
    /// A light that spreads `lumens` evenly in all directions.
    pub fn point(position: DVec3, color: Vec3, lumens: f32, range_m: f32) -> Self {
        Self::area(position, LightShape::Point, color, lumens, range_m)
    }

    /// A light whose surface gives off `lumens`.
    pub fn area(position: DVec3, shape: LightShape, color: Vec3, lumens: f32, range_m: f32) -> Self {
        let steradians = std::f32::consts::PI * if matches!(shape, LightShape::Rectangle { .. }) { 1.0 } else { 4.0 };
        Self { id: 0, position, intensity_cd: color * lumens / steradians, range_m, spot: None, shape }
    }
}

/// The cone of a spot light. Angles are from its axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spot {
    /// The unit vector that it shines along.
    pub direction: Vec3,
    /// Where it starts to dim.
    pub inner_deg: f32,
    /// Where it is dark.
    pub outer_deg: f32,
}

impl Spot {
    /// A cone around `direction`.
    pub fn new(direction: Vec3, inner_deg: f32, outer_deg: f32) -> Self {
        Self { direction: direction.normalize_or(Vec3::NEG_Z), inner_deg, outer_deg }
    }
}

/// Sun, sky and weather.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GlobalLighting {
    /// The unit vector towards the sun. Below the horizon it is night.
    pub to_sun: Vec3,
    /// The sun's illuminance above the atmosphere.
    pub sun_lux: f32,
    /// Where the rest of the light comes from.
    pub sky: Sky,
    /// How much of the atmosphere's sky has thin, high cloud, from 0 to 1.
    pub cloud_cover: f32,
    /// Heaped clouds, which shade the land.
    pub cumulus: Option<Cumulus>,
    /// Mist near the ground, beside the atmosphere's own haze.
    pub fog: Fog,
    /// What moves trees and water.
    pub wind: Wind,
    /// A sea or lake.
    pub water: Option<Water>,
    /// The radius of the sphere that the ground curves away on, in perspective views. With none it is a plane.
    pub planet_radius_m: Option<f64>,
}

impl GlobalLighting {
    /// Puts the sun at an azimuth, clockwise from north, and an elevation above the horizon.
    pub fn set_sun(&mut self, azimuth_deg: f32, elevation_deg: f32) {
        let (east, north) = azimuth_deg.to_radians().sin_cos();
        let (up, level) = elevation_deg.to_radians().sin_cos();
        self.to_sun = Vec3::new(east * level, north * level, up);
    }

    /// Puts the sun where it truly stands over a longitude and latitude, this many seconds after 1970 began in UTC.
    pub fn set_date(&mut self, unix_s: f64, origin_deg: [f64; 2]) {
        self.to_sun = crate::sun::to_sun(unix_s, origin_deg).as_vec3();
    }
}

/// A layer of heaped clouds that drifts with the wind.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cumulus {
    /// How much of the land lies under them, from 0 to 1.
    pub cover: f32,
    /// The height of their flat bases.
    pub base_m: f32,
    /// How tall the tallest are.
    pub thickness_m: f32,
}

impl Cumulus {
    /// Fair-weather clouds, 1,500 m above ground that lies at `ground_m`.
    pub fn over(ground_m: f32, cover: f32) -> Self {
        Self { cover, base_m: ground_m + 1500.0, thickness_m: 900.0 }
    }
}

impl Default for GlobalLighting {
    fn default() -> Self {
        let mut lighting = Self {
            to_sun: Vec3::Z,
            sun_lux: 128_000.0,
            sky: Sky::Atmosphere,
            cloud_cover: 0.5,
            cumulus: None,
            fog: Fog::default(),
            wind: Wind::default(),
            water: None,
            planet_radius_m: None,
        };
        lighting.set_sun(225.0, 40.0);
        lighting
    }
}

/// What surrounds the scene.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Sky {
    /// The Earth's atmosphere, lit by the sun, with sea level at z = 0.
    Atmosphere,
    /// A panorama. If it shows a sun, that is the scene's sun, and `to_sun` and `sun_lux` do not count. The lighting
    /// parser prepares it again whenever it is given another `Arc`.
    Image(Arc<SkyImage>),
    /// The same luminance, in cd/m², from every direction, and no air to dim or haze anything.
    Uniform(Vec3),
}

/// An equirectangular panorama with north in the middle, east to the right of it, and the zenith in row 0.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SkyImage {
    /// Width and height.
    pub size_px: [u32; 2],
    /// Red, green and blue as `f32`, for each pixel.
    pub texels: Bytes,
    /// The luminance, in cd/m², of a texel of 1.
    pub luminance_scale: f32,
}

impl SkyImage {
    /// `None` unless `texels` has three aligned floats for each of at least one pixel.
    pub fn new(size_px: [u32; 2], texels: Bytes, luminance_scale: f32) -> Option<Self> {
        let pixels = texels.cast::<[f32; 3]>()?.len() as u64;
        let fits = pixels > 0 && pixels == u64::from(size_px[0]) * u64::from(size_px[1]);
        fits.then_some(Self { size_px, texels, luminance_scale })
    }
}

/// Fog that thins exponentially with height. The default is none.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fog {
    /// Extinction at `base_m`.
    pub density_per_m: f32,
    /// The height at which `density_per_m` holds.
    pub base_m: f32,
    /// The climb over which it thins by a factor of e.
    pub falloff_m: f32,
}

impl Default for Fog {
    fn default() -> Self {
        Self { density_per_m: 0.0, base_m: 0.0, falloff_m: 150.0 }
    }
}

/// The wind.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wind {
    /// The unit vector that it blows along.
    pub direction: Vec2,
    /// From 0 for calm to 1, at which things lean as far as their [`Sway`](crate::Sway) allows.
    pub strength: f32,
}

impl Default for Wind {
    fn default() -> Self {
        Self { direction: Vec2::new(0.8, 0.6), strength: 0.5 }
    }
}

/// A level sheet of water.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Water {
    /// The height of its surface.
    pub level_m: f64,
    /// The south-west and north-east corners of the area that it may cover; with none it reaches the horizon.
    pub extent: Option<[DVec2; 2]>,
    /// Above 0 it is an ocean with swell and foam, whose highest third of waves are this high from trough to crest.
    pub wave_height_m: f32,
}

impl Water {
    /// Water to the horizon.
    pub fn at(level_m: f64) -> Self {
        Self { level_m, extent: None, wave_height_m: 0.0 }
    }
}

/// The reach of the sun's shadows through a lens of 60° or wider. The lighting parser stretches it for a longer lens,
/// and fits its cascades to it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ShadowProjections {
    /// Everything casts shadows up to this distance from the camera.
    pub distance_m: f32,
    /// Beyond that the terrain alone does, up to this distance; 0 if there are no hills.
    pub terrain_distance_m: f32,
}

impl Default for ShadowProjections {
    fn default() -> Self {
        Self { distance_m: 1000.0, terrain_distance_m: 0.0 }
    }
}

/// How light becomes a picture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToneMapping {
    /// How much light is white.
    pub exposure: Exposure,
    /// The curve from scene to display.
    pub operator: ToneOperator,
    /// The share of the light that the lens scatters.
    pub bloom: f32,
}

impl Default for ToneMapping {
    fn default() -> Self {
        Self { exposure: Exposure::Auto, operator: ToneOperator::default(), bloom: 0.03 }
    }
}

/// How much light is white.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Exposure {
    /// Metered from the picture.
    Auto,
    /// Fixed, as an exposure value at ISO 100: about 15 in sunshine and 3 under street lamps.
    Ev100(f32),
}

/// A curve from scene to display.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToneOperator {
    /// Filmic; bright colours pass smoothly to white.
    #[default]
    AgX,
    /// Khronos PBR Neutral; keeps base colours as authored.
    PbrNeutral,
}
