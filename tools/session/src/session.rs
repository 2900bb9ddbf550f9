//! An open world with its sun, its added objects and its renderer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use timberline::glam::{DAffine3, DVec2, DVec3};
use timberline::moving::{ModelId, MovingManager, ObjectId, Transform};
use timberline::render::{BufferKind, Gpu, LightingParser, Picture, Settings, lighting_parser};
use timberline::{Budget, Composite, Ground, Options, PlacedModel, RayHit, RayScene, World, WorldScene};

use crate::cache;
use crate::camera::Projector;
use crate::error::{Error, Result};
use crate::frame::{Array, Buffer, motion};

struct Stage {
    scene: WorldScene,
    objects: MovingManager,
    models: FxHashMap<String, ModelId>,
    settings: Settings,
    /// Made for the first frame, so that all else works with no Vulkan.
    lighting: Option<LightingParser>,
    /// The last frame's camera and objects.
    last: Option<(Projector, Vec<PlacedModel>)>,
}

/// A world to ask, to change and to draw. Threads may share it: frames take turns, and all else runs beside them.
pub struct Session {
    /// The world.
    pub world: World,
    /// For rays in bulk.
    pub rays: RayScene,
    stage: Mutex<Stage>,
    /// By GUID.
    added: Mutex<BTreeMap<u64, (ObjectId, PlacedModel)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn no_object(guid: u64) -> Error {
    Error::Usage(format!("no object {guid:016x} was added, or it has been removed"))
}

fn finite(transform: &DAffine3) -> Result<Transform> {
    let error = || Error::Usage("an object's position, angles and scale must be finite".into());
    transform.is_finite().then(|| Transform::from_affine(transform)).ok_or_else(error)
}

impl Session {
    /// Opens a compiled world, an address, or what a source compiles to. With it come the compiler's warnings.
    pub fn open(path: &Path, allow: &[PathBuf], budget_bytes: Option<u64>) -> Result<(Self, Vec<String>)> {
        let mut options = Options::default();
        options.budget = budget_bytes.map_or_else(Budget::default, Budget::total);
        options.keeps_unused = true;
        let (folder, warnings) = cache::locate(path, allow, &mut options, &|_| {})?;
        let world = World::open_with(folder, options)?;
        let stage = Stage {
            scene: WorldScene::new(&world),
            objects: MovingManager::new(&world),
            models: FxHashMap::default(),
            settings: Settings::default(),
            lighting: None,
            last: None,
        };
        Ok((Self { rays: RayScene::new(&world), world, stage: Mutex::new(stage), added: Mutex::default() }, warnings))
    }

    /// As `--set KEY=VALUE`.
    pub fn set(&self, key: &str, value: &str) -> Result {
        lock(&self.stage).settings.set(key, value).map_err(|error| Error::Usage(error.to_string()))
    }

    /// Puts the sun at an azimuth and an elevation.
    pub fn set_sun(&self, azimuth_deg: f32, elevation_deg: f32) -> Result {
        if !(azimuth_deg.is_finite() && elevation_deg.is_finite()) {
            return Err(Error::Usage("the sun's angles must be finite".into()));
        }
        lock(&self.stage).scene.environment.lighting.set_sun(azimuth_deg, elevation_deg);
        Ok(())
    }

    /// Puts the true sun over the origin, this many seconds after 1970 began in UTC.
    pub fn set_date(&self, unix_s: f64) -> Result {
        let refusal = "a date needs a world that is on the globe; give it an `origin` under [world]";
        let origin_deg = self.world.index().description.settings.origin_deg.ok_or(Error::Failed(refusal.into()))?;
        lock(&self.stage).scene.environment.lighting.set_date(unix_s, origin_deg);
        Ok(())
    }

    /// Sets the time of the wind and the waves.
    pub fn set_time_s(&self, time_s: f64) {
        lock(&self.stage).scene.set_time_s(time_s);
    }

    /// Adds an object with one of the world's named models, and gives its GUID.
    pub fn add(&self, name: &str, transform: DAffine3) -> Result<u64> {
        let pose = finite(&transform)?;
        let Stage { objects, models, .. } = &mut *lock(&self.stage);
        let model = match models.get(name) {
            Some(&model) => model,
            None => *models.entry(name.into()).or_insert(objects.load_model(name)?),
        };
        let named = self.world.index().description.models.iter().find(|(known, _)| known == name).map(|it| it.1);
        let named = named.ok_or_else(|| Error::Failed(format!("the world no longer has the model {name:?}")))?;
        let object = objects.add(model, pose);
        let guid = objects.guid(object).expect("it was just added");
        lock(&self.added).insert(guid, (object, PlacedModel { guid, model: named, transform }));
        Ok(guid)
    }

    /// Moves an object that was added.
    pub fn place(&self, guid: u64, transform: DAffine3) -> Result {
        let pose = finite(&transform)?;
        let mut stage = lock(&self.stage);
        let mut added = lock(&self.added);
        let (object, placed) = added.get_mut(&guid).ok_or_else(|| no_object(guid))?;
        stage.objects.teleport(*object, pose);
        placed.transform = transform;
        Ok(())
    }

    /// Removes an object that was added.
    pub fn remove(&self, guid: u64) -> Result {
        let mut stage = lock(&self.stage);
        stage.objects.remove(lock(&self.added).remove(&guid).ok_or_else(|| no_object(guid))?.0);
        Ok(())
    }

    /// The objects that were added.
    pub fn objects(&self) -> Vec<PlacedModel> {
        lock(&self.added).values().map(|(_, placed)| *placed).collect()
    }

    /// The ground's height at each position; NaN where there is none.
    pub fn heights(&self, positions: &[[f64; 2]]) -> Result<Vec<f64>> {
        let mut ground = Ground::open(&self.world)?;
        // Neighbours are asked for together, since they share the tiles that are read.
        let mut order: Vec<_> =
            (0..positions.len()).filter(|&index| DVec2::from(positions[index]).is_finite()).collect();
        order.sort_by_cached_key(|&index| positions[index].map(|it| (it / 128.0).floor() as i64));
        let mut heights = vec![f64::NAN; positions.len()];
        for index in order {
            heights[index] = ground.height(positions[index].into())?.unwrap_or(f64::NAN);
        }
        Ok(heights)
    }

    /// Fills `hits` with what each ray meets within a range, in the world or among the added objects.
    pub fn cast(&self, ray: impl Fn(usize) -> [DVec3; 2] + Sync, range_m: f64, hits: &mut [RayHit]) -> Result {
        Ok(self.rays.cast(ray, range_m, &self.objects(), hits)?)
    }

    /// One array for each buffer, and a warning if detail had to be left out. Motion is from the frame before.
    pub fn render(&self, projector: &Projector, buffers: &[Buffer]) -> Result<(Vec<Array>, Option<String>)> {
        let Stage { scene, objects, settings, lighting, last, .. } = &mut *lock(&self.stage);
        let lighting = match lighting {
            Some(lighting) => lighting,
            none => none.insert(lighting_parser(&Gpu::new(&cache::gpu_options(false))?, settings.clone())?),
        };
        lighting.settings.clone_from(settings);
        scene.set_camera(projector.camera);
        let now = self.objects();
        let (before, were) = last.take().unwrap_or_else(|| (*projector, Vec::new()));
        let step_back = |was: &PlacedModel| {
            let is = &now[now.binary_search_by_key(&was.guid, |it| it.guid).ok()?];
            (is != was).then(|| (is.guid, was.transform * is.transform.inverse()))
        };
        let back: FxHashMap<_, _> = were.iter().filter_map(step_back).collect();
        let mut kinds = Vec::new();
        for buffer in buffers {
            match *buffer {
                Buffer::Drawn(kind) => kinds.push(kind),
                Buffer::Motion if back.is_empty() => kinds.push(BufferKind::Depth),
                Buffer::Motion => kinds.extend([BufferKind::Depth, BufferKind::Id]),
            }
        }
        let mut pictures =
            lighting.stills(&mut Composite::new([scene, objects]), projector.size_px, &kinds)?.into_iter();
        let array = |buffer: &Buffer| {
            let mut next = || pictures.next().expect("there is a picture for each kind");
            let picture = next();
            if *buffer != Buffer::Motion {
                return Array::new(picture.pixels);
            }
            let guids = (!back.is_empty()).then(next);
            let guids = guids.as_ref().and_then(Picture::ids).unwrap_or_default();
            Ok(Array::F32(motion([&before, projector], picture.depths().unwrap_or_default(), guids, &back)))
        };
        let arrays = buffers.iter().map(array).collect::<Result<_>>()?;
        *last = Some((*projector, now));
        Error::of_faults(&self.world.take_faults())?;
        let shed = (self.world.stats().shed > 0).then(|| "the memory budget is full".to_owned());
        let shortage = shed.or(lighting.stats().shortage.map(|shortage| shortage.to_string()));
        Ok((arrays, shortage.map(|cause| format!("{cause}, so detail was left out"))))
    }
}
