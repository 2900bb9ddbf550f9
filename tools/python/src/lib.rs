//! `timberline._native`: arrays and JSON in and out of a [`Session`], with the GIL released.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use timberline::glam::{DAffine3, DMat4, DVec3};
use timberline::{DAabb, RangeSensor, RayHit, SolidShape, Solids};
use timberline_session::{self as session, Array, Buffer, CameraChoice, Projector, Region, Search, Session, cache};

pyo3::create_exception!(timberline, Error, PyException, "Bad data, or something that did not work.");

/// A contiguous array of any shape.
type Floats<'py> = PyReadonlyArrayDyn<'py, f64>;
type Flat<'py, T> = Bound<'py, PyArray1<T>>;
/// The words of [`RayHit`]s, whose fields `_world.py` takes views of.
type Hits<'py> = Flat<'py, u64>;

/// Runs `work` while other Python threads do.
fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> session::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| match error {
        session::Error::Usage(message) => PyValueError::new_err(message),
        session::Error::Failed(message) => Error::new_err(message),
    })
}

fn affine(rows: [[f64; 4]; 4]) -> DAffine3 {
    DAffine3::from_mat4(DMat4::from_cols_array_2d(&rows).transpose())
}

#[pyclass(frozen, module = "timberline._native")]
struct Camera(Projector);

impl Camera {
    fn map<'py>(&self, points: &Floats<'py>, each: fn(&Projector, DVec3) -> DVec3) -> PyResult<Flat<'py, f64>> {
        let numbers = points.as_slice()?;
        let mapped =
            || numbers.as_chunks().0.iter().flat_map(|&it| each(&self.0, it.into()).to_array()).collect::<Vec<_>>();
        Ok(points.py().detach(mapped).into_pyarray(points.py()))
    }
}

#[pymethods]
impl Camera {
    fn size(&self) -> (u32, u32) {
        self.0.size_px.into()
    }

    fn intrinsics(&self) -> [[f64; 3]; 3] {
        self.0.intrinsics().transpose().to_cols_array_2d()
    }

    fn pose(&self) -> [[f64; 4]; 4] {
        self.0.pose().transpose().to_cols_array_2d()
    }

    fn project<'py>(&self, points: Floats<'py>) -> PyResult<Flat<'py, f64>> {
        self.map(&points, Projector::project)
    }

    fn unproject<'py>(&self, pixels: Floats<'py>) -> PyResult<Flat<'py, f64>> {
        self.map(&pixels, Projector::unproject)
    }
}

#[pyclass(frozen, module = "timberline._native")]
struct World {
    session: Session,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl World {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, allow: Vec<PathBuf>, budget_bytes: Option<u64>) -> PyResult<Self> {
        released(py, || Session::open(&path, &allow, budget_bytes))
            .map(|(session, warnings)| Self { session, warnings })
    }

    fn bounds(&self) -> [[f64; 3]; 2] {
        let bounds = self.session.world.bounds();
        if bounds.is_empty() { [[0.0; 3]; 2] } else { [bounds.min.into(), bounds.max.into()] }
    }

    fn classes(&self) -> Vec<String> {
        self.session.world.index().description.settings.class_names().map(String::from).collect()
    }

    fn credit(&self) -> Option<String> {
        self.session.world.index().description.settings.credit()
    }

    fn set(&self, py: Python<'_>, key: &str, value: &str) -> PyResult<()> {
        released(py, || self.session.set(key, value))
    }

    fn set_layer(&self, py: Python<'_>, name: &str, enabled: bool) -> PyResult<()> {
        released(py, || Ok(self.session.world.set_layer(name, enabled)?))
    }

    fn set_sun(&self, py: Python<'_>, azimuth: f32, elevation: f32) -> PyResult<()> {
        released(py, || self.session.set_sun(azimuth, elevation))
    }

    fn set_date(&self, py: Python<'_>, unix_s: f64) -> PyResult<()> {
        released(py, || self.session.set_date(unix_s))
    }

    fn set_time(&self, py: Python<'_>, seconds: f64) {
        py.detach(|| self.session.set_time_s(seconds));
    }

    fn add(&self, py: Python<'_>, model: &str, transform: [[f64; 4]; 4]) -> PyResult<u64> {
        released(py, || self.session.add(model, affine(transform)))
    }

    fn place(&self, py: Python<'_>, guid: u64, transform: [[f64; 4]; 4]) -> PyResult<()> {
        released(py, || self.session.place(guid, affine(transform)))
    }

    fn remove(&self, py: Python<'_>, guid: u64) -> PyResult<()> {
        released(py, || self.session.remove(guid))
    }

    fn camera(&self, py: Python<'_>, choice: &str) -> PyResult<Camera> {
        released(py, || {
            let choice: CameraChoice = serde_json::from_str(choice)?;
            Ok(Camera(Projector::new(&self.session.world, choice.camera(&self.session.world, "")?, choice.size)))
        })
    }

    fn query(&self, py: Python<'_>, search: &str, camera: Option<&Camera>) -> PyResult<String> {
        released(py, || {
            let mut search: Search = serde_json::from_str(search)?;
            search.region = camera.map_or(search.region, |camera| Region::Frustum(Box::new(camera.0.frustum())));
            let mut lines = Vec::new();
            let faults = search.run(&self.session.world, &mut |line| {
                lines.extend(serde_json::to_string(line));
                true
            })?;
            session::Error::of_faults(&faults).map(|()| format!("[{}]", lines.join(",")))
        })
    }

    fn heights<'py>(&self, py: Python<'py>, positions: Floats<'py>) -> PyResult<Flat<'py, f64>> {
        let positions = positions.as_slice()?.as_chunks().0;
        Ok(released(py, || self.session.heights(positions))?.into_pyarray(py))
    }

    fn rays<'py>(
        &self,
        py: Python<'py>,
        origins: Floats<'py>,
        directions: Floats<'py>,
        range: f64,
    ) -> PyResult<Hits<'py>> {
        let [origins, directions] = [origins.as_slice()?, directions.as_slice()?].map(|all| all.as_chunks::<3>().0);
        let ray = |index: usize| [origins[index].into(), directions[index].into()];
        // NumPy asks for huge pages, and the casting threads are the first to touch them.
        let words = PyArray1::zeros(py, origins.len().min(directions.len()) * size_of::<RayHit>() / 8, false);
        let mut borrowed = words.readwrite();
        let hits = bytemuck::cast_slice_mut::<u64, _>(borrowed.as_slice_mut()?);
        released(py, || self.session.cast(ray, range, hits))?;
        Ok(words)
    }

    fn scan<'py>(
        &self,
        py: Python<'py>,
        poses: [[[f64; 4]; 4]; 2],
        elevations: Vec<f64>,
        azimuths: Vec<f64>,
        range: f64,
    ) -> PyResult<(Hits<'py>, Flat<'py, f64>)> {
        let mut sensor = RangeSensor::spinning(elevations, 0, range);
        sensor.azimuths_deg = azimuths;
        let scan = released(py, || Ok(sensor.scan(&self.session.rays, poses.map(affine), &self.session.objects())?))?;
        let words = PyArray1::from_slice(py, bytemuck::cast_slice(&scan.hits));
        Ok((words, PyArray1::from_slice(py, bytemuck::cast_slice(&scan.points))))
    }

    fn triangles<'py>(&self, py: Python<'py>, corners: [[f64; 3]; 2]) -> PyResult<Vec<(u64, u16, Flat<'py, f64>)>> {
        let solids =
            released(py, || Ok(Solids::new(&self.session.world).in_box(&DAabb::around(corners.map(DVec3::from)))?))?;
        let arrays = solids.into_iter().filter_map(|solid| {
            let SolidShape::Triangles(triangles) = solid.shape else { return None };
            Some((
                solid.guid,
                solid.class.0,
                PyArray1::from_iter(py, triangles.iter().flatten().flat_map(DVec3::to_array)),
            ))
        });
        Ok(arrays.collect())
    }

    fn render<'py>(
        &self,
        py: Python<'py>,
        camera: &Camera,
        buffers: Vec<String>,
    ) -> PyResult<(Vec<Bound<'py, PyAny>>, Option<String>)> {
        let (arrays, warning) = released(py, || {
            let buffers: Vec<Buffer> = buffers.iter().map(|name| name.parse()).collect::<session::Result<_>>()?;
            self.session.render(&camera.0, &buffers)
        })?;
        let to_numpy = |array| match array {
            Array::U8(numbers) => numbers.into_pyarray(py).into_any(),
            Array::U16(numbers) => numbers.into_pyarray(py).into_any(),
            Array::U64(numbers) => numbers.into_pyarray(py).into_any(),
            Array::F32(numbers) => numbers.into_pyarray(py).into_any(),
        };
        Ok((arrays.into_iter().map(to_numpy).collect(), warning))
    }
}

#[pyfunction]
fn compile(
    py: Python<'_>,
    source: PathBuf,
    output: PathBuf,
    allow: Vec<PathBuf>,
    skip_bad_rows: bool,
    jobs: Option<usize>,
) -> PyResult<String> {
    released(py, || {
        let mut options = cache::compile_options(&source, &allow);
        options.skip_bad_rows = skip_bad_rows;
        options.jobs = jobs;
        let report = timberline_compiler::compile(&source, &output, &options, &|_| {})?;
        cache::remember_origin(&source, &report);
        Ok(cache::report_json(&report).to_string())
    })
}

#[pyfunction]
fn manifest_of(py: Python<'_>, json: &str) -> PyResult<String> {
    released(py, || cache::manifest_of(json))
}

/// The GUID, the class, the bounds and the count of pixels.
type BoxFields = (u64, u16, [u32; 4], u32);

#[pyfunction]
fn seen_boxes(
    guids: PyReadonlyArrayDyn<'_, u64>,
    classes: PyReadonlyArrayDyn<'_, u16>,
    width: usize,
) -> PyResult<Vec<BoxFields>> {
    let (ids, numbers) = (guids.as_slice()?, classes.as_slice()?);
    let boxes = guids.py().detach(|| session::seen_boxes(ids, numbers, width));
    Ok(boxes.into_iter().map(|seen| (seen.guid, seen.class, seen.bounds_px, seen.pixels)).collect())
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_class::<Camera>()?;
    module.add_class::<World>()?;
    module.add_function(wrap_pyfunction!(compile, module)?)?;
    module.add_function(wrap_pyfunction!(manifest_of, module)?)?;
    module.add_function(wrap_pyfunction!(seen_boxes, module)?)
}
