//! A block of a label map in, the sums of its regions out.

use bytemuck::Pod;
use numpy::{IntoPyArray, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::exec::run;
use super::graph::{PyTable, table};
use super::maps::{PyEdges, PyMask, PyVector, grid_of, slice, with_type};
use super::sums::{PySums, to_rows};
use crate::api::maps;
use crate::labels::Lattice;
use crate::regions::{
    self, BorderColumns, Distribution, FULL_STRENGTH, OfValues, Pixels, PowerSums, Products, Shape,
    Window, map_each,
};

/// Each method returns a row for each region, or for each pair. `spacing` is in the order of the
/// array's axes.
#[pyclass(name = "Window", module = "bass_rs._core", frozen)]
pub struct PyWindow {
    lattice: Lattice,
    regions: usize,
    core: [std::ops::Range<usize>; 3],
    origin: [usize; 3],
    threads: Option<usize>,
}

impl PyWindow {
    fn window(&self) -> Window<'_> {
        let (regions, origin) = (self.regions, self.origin);
        Window { lattice: &self.lattice, regions, core: self.core.clone(), origin }
    }

    fn values<'py, S: OfValues + Pod>(
        &self,
        pixels: &Bound<'py, PyAny>,
        mask: PyMask,
    ) -> PyResult<PySums<'py>> {
        let (py, mask, window) = (pixels.py(), slice(&mask)?, self.window());
        with_type!(pixels as PyReadonlyArrayDyn<u8, u16, i16, i32, f32, f64>, {
            let channels = pixels.shape()[self.lattice.grid().axes()];
            let pixels = Pixels { values: pixels.as_slice()?, channels, mask };
            let sums = run(py, self.threads, |exec| regions::value_sums(exec, &window, pixels))?;
            Ok(to_rows::<S>(py, sums, channels))
        })
    }
}

/// The entries for (x, y, z), of some that are in the order of an array's axes.
pub fn reversed<T: Copy>(entries: &[T], missing: T) -> [T; 3] {
    [0, 1, 2].map(|axis| *entries.iter().nth_back(axis).unwrap_or(&missing))
}

/// Where a block starts in the map, and where its core starts and stops.
pub type PyPlace = [Vec<usize>; 3];

pub fn placed<'a>(lattice: &'a Lattice, regions: usize, block: Option<&PyPlace>) -> Window<'a> {
    match block {
        Some([origin, start, stop]) => {
            let (origin, start, stop) =
                (reversed(origin, 0), reversed(start, 0), reversed(stop, 1));
            let core = [0, 1, 2].map(|axis| start[axis] - origin[axis]..stop[axis] - origin[axis]);
            Window { lattice, regions, core, origin }
        }
        None => Window::whole(lattice, regions),
    }
}

/// The pairs that touch. For each, its border's size and the integral of any edge map along it.
type PyBorders<'py> = (PyTable<'py, i64>, PyVector<'py, f64>, Option<PyVector<'py, f64>>);

#[pymethods]
impl PyWindow {
    /// `dense` is as `number_labels` gives it.
    #[new]
    fn new(
        dense: PyReadonlyArrayDyn<i32>,
        regions: usize,
        block: Option<PyPlace>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let (cells, grid) = (dense.as_slice()?, grid_of(&dense)?);
        let lattice = run(dense.py(), threads, |exec| maps::lattice(exec, grid, cells))?;
        let Window { core, origin, .. } = placed(&lattice, regions, block.as_ref());
        Ok(Self { lattice, regions, core, origin, threads })
    }

    fn shapes<'py>(&self, py: Python<'py>) -> PyResult<PySums<'py>> {
        Ok(to_rows(py, run(py, self.threads, |exec| self.window().geometry::<Shape>(exec))?, 1))
    }

    fn products<'py>(&self, py: Python<'py>) -> PyResult<PySums<'py>> {
        Ok(to_rows(py, run(py, self.threads, |exec| self.window().geometry::<Products>(exec))?, 1))
    }

    fn steps<'py>(&self, py: Python<'py>) -> PyResult<PyTable<'py, i64>> {
        let steps = run(py, self.threads, |exec| regions::outline_steps(exec, &self.window()))?;
        Ok(table(py, steps.into_flattened(), 4))
    }

    fn moments<'py>(&self, pixels: &Bound<'py, PyAny>, mask: PyMask) -> PyResult<PySums<'py>> {
        self.values::<PowerSums>(pixels, mask)
    }

    fn distributions<'py>(
        &self,
        pixels: &Bound<'py, PyAny>,
        mask: PyMask,
    ) -> PyResult<PySums<'py>> {
        self.values::<Distribution>(pixels, mask)
    }

    fn textures<'py>(
        &self,
        pixels: &Bound<'py, PyAny>,
        mask: PyMask,
        levels: usize,
        limits: Vec<[f64; 2]>,
        spacing: Vec<f64>,
    ) -> PyResult<PyTable<'py, f64>> {
        let (py, mask, window) = (pixels.py(), slice(&mask)?, self.window());
        let (channels, spacing) = (limits.len(), reversed(&spacing, 1.0));
        let sums = with_type!(pixels as PyReadonlyArrayDyn<u8, u16, i16, i32, f32, f64>, {
            let pixels = Pixels { values: pixels.as_slice()?, channels, mask };
            run(py, self.threads, |exec| {
                regions::texture_sums(exec, &window, pixels, (levels, &limits), spacing)
            })?
        });
        Ok(table(py, sums, channels * regions::texture_len(levels)))
    }

    fn borders<'py>(
        &self,
        py: Python<'py>,
        spacing: Vec<f64>,
        edges: PyEdges,
    ) -> PyResult<PyBorders<'py>> {
        let (edges, spacing, window) = (slice(&edges)?, reversed(&spacing, 1.0), self.window());
        let (pairs, lengths, integrals) = run(py, self.threads, |exec| {
            let BorderColumns { regions, lengths, weights } = match edges {
                Some(edges) => window.borders(exec, spacing, regions::strength_on_map(edges))?,
                None => window.bare_borders(exec, spacing)?,
            };
            let integrals = edges.map(|_| map_each(exec, &weights, |it| it / FULL_STRENGTH as f64));
            Ok((map_each(exec, &regions, |it| it.map(i64::from))?, lengths, integrals.transpose()?))
        })?;
        let integrals = integrals.map(|it| it.into_pyarray(py));
        Ok((table(py, pairs.into_flattened(), 2), lengths.into_pyarray(py), integrals))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyWindow>()
}
