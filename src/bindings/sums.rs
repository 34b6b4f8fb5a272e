//! Tables of sums: joining those of several blocks, and turning them into measures.

use bytemuck::{Pod, cast_slice, cast_vec};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::exec::{run, run_pass};
use super::graph::{PyTable, Shapes, shape_tables, table};
use super::maps::PyVector;
use crate::image::Grid;
use crate::regions::{self, Distribution, Ellipse, PowerSums, Products, Shape, Steps, Summary};
use crate::{Result, memory};

/// The bits of some summaries, which Python only stores, sorts and sends.
pub type PySums<'py> = PyTable<'py, u64>;
type Columns<'py> = Vec<PyVector<'py, f64>>;
type Rows<'py> = PyReadonlyArray2<'py, u64>;

/// A row for every `len` summaries.
pub fn to_rows<T: Pod>(py: Python<'_>, sums: Vec<T>, len: usize) -> PySums<'_> {
    table(py, cast_vec(sums), len * size_of::<T>() / size_of::<u64>())
}

/// As NumPy's `reduceat`: one row for the rows from each of the `starts` to the next.
fn join<'py, T: Summary + Pod>(
    rows: Rows<'py>,
    starts: PyReadonlyArray1<isize>,
) -> PyResult<PySums<'py>> {
    let (parts, starts) = (cast_slice::<_, T>(rows.as_slice()?), starts.as_slice()?);
    let len = rows.shape()[1] * size_of::<u64>() / size_of::<T>();
    let joined = run(rows.py(), Some(1), |exec| {
        let mut joined = memory::zeroed::<T>(starts.len() * len)?;
        exec.for_strips(&mut joined, len, |first, strip| {
            for (group, totals) in (first..).zip(strip.chunks_exact_mut(len)) {
                let end = starts.get(group + 1).map_or(parts.len(), |&end| end as usize * len);
                for row in parts[starts[group] as usize * len..end].chunks_exact(len) {
                    totals.iter_mut().zip(row).for_each(|(total, part)| total.merge(part));
                }
            }
        })?;
        Ok(joined)
    })?;
    Ok(to_rows(rows.py(), joined, len))
}

#[pyfunction]
fn join_shapes<'py>(rows: Rows<'py>, starts: PyReadonlyArray1<isize>) -> PyResult<PySums<'py>> {
    join::<Shape>(rows, starts)
}

#[pyfunction]
fn join_products<'py>(rows: Rows<'py>, starts: PyReadonlyArray1<isize>) -> PyResult<PySums<'py>> {
    join::<Products>(rows, starts)
}

#[pyfunction]
fn join_moments<'py>(rows: Rows<'py>, starts: PyReadonlyArray1<isize>) -> PyResult<PySums<'py>> {
    join::<PowerSums>(rows, starts)
}

#[pyfunction]
fn join_distributions<'py>(
    rows: Rows<'py>,
    starts: PyReadonlyArray1<isize>,
) -> PyResult<PySums<'py>> {
    join::<Distribution>(rows, starts)
}

/// Areas, centroids and boxes, in pixels.
#[pyfunction]
fn places(shapes: Rows<'_>, axes: usize, threads: Option<usize>) -> PyResult<Shapes<'_>> {
    let grid = if axes == 3 { Grid::volume(1, 1, 1) } else { Grid::plane(1, 1) };
    shape_tables(shapes.py(), cast_slice(shapes.as_slice()?), &grid, threads)
}

/// Each region's perimeter, compactness, two axis lengths, eccentricity, orientation and extent.
#[pyfunction]
fn forms<'py>(
    shapes: Rows<'py>,
    products: Rows,
    steps: PyReadonlyArray2<i64>,
    spacing: Vec<f64>,
    threads: Option<usize>,
) -> PyResult<Columns<'py>> {
    let (py, shapes) = (shapes.py(), cast_slice::<_, Shape>(shapes.as_slice()?));
    let products: &[Products] = cast_slice(products.as_slice()?);
    let steps: &[Steps] = cast_slice(steps.as_slice()?);
    let form = |region: usize| {
        let (shape, perimeter) = (&shapes[region], regions::perimeter(&steps[region], &spacing));
        let area = shape.area as f64 * spacing.iter().product::<f64>();
        let compactness = regions::compactness(area, perimeter, spacing.len());
        let Ellipse { major, minor, eccentricity, orientation } =
            Ellipse::of(shape, &products[region], &spacing);
        [perimeter, compactness, major, minor, eccentricity, orientation, shape.extent()]
    };
    columns(py, threads, (shapes.len(), 64), form)
}

/// `Distribution::statistics` for each region and band.
#[pyfunction]
fn statistics(rows: Rows<'_>, threads: Option<usize>) -> PyResult<Columns<'_>> {
    let sums: &[Distribution] = cast_slice(rows.as_slice()?);
    columns(rows.py(), threads, (sums.len(), 4), |index| sums[index].statistics())
}

/// `PowerSums::moments` for each region and band.
#[pyfunction]
fn moments(rows: Rows<'_>, threads: Option<usize>) -> PyResult<Columns<'_>> {
    let sums: &[PowerSums] = cast_slice(rows.as_slice()?);
    columns(rows.py(), threads, (sums.len(), 2), |index| sums[index].moments())
}

/// How many values there are behind each of the `moments`.
#[pyfunction]
fn counts(rows: Rows<'_>, threads: Option<usize>) -> PyResult<Columns<'_>> {
    let sums: &[PowerSums] = cast_slice(rows.as_slice()?);
    columns(rows.py(), threads, (sums.len(), 1), |index| [sums[index].count()])
}

/// `regions::texture` for each region and band.
#[pyfunction]
fn textures(
    sums: PyReadonlyArray2<'_, f64>,
    levels: usize,
    threads: Option<usize>,
) -> PyResult<Columns<'_>> {
    let (all, len) = (sums.as_slice()?, regions::texture_len(levels));
    columns(sums.py(), threads, (all.len() / len, len), |index| {
        regions::texture(&all[index * len..][..len])
    })
}

#[pyfunction]
fn neighbour_differences<'py>(
    pairs: PyReadonlyArray2<'py, i64>,
    lengths: PyReadonlyArray1<f64>,
    means: PyReadonlyArray2<f64>,
) -> PyResult<PyTable<'py, f64>> {
    let borders = (cast_slice(pairs.as_slice()?), lengths.as_slice()?);
    let (means, bands) = (means.as_slice()?, means.shape()[1]);
    let found = run(pairs.py(), Some(1), |exec| {
        regions::neighbour_differences(exec, borders, means, bands)
    })?;
    Ok(table(pairs.py(), found, bands))
}

/// Makes `count` rows, each as much `work` as so many pixels, and returns their columns.
fn columns<const N: usize>(
    py: Python<'_>,
    threads: Option<usize>,
    (count, work): (usize, usize),
    row: impl Fn(usize) -> [f64; N] + Sync,
) -> PyResult<Columns<'_>> {
    let columns = run_pass(py, threads, count * work, |exec| {
        let mut columns = (0..N).map(|_| memory::zeroed(count)).collect::<Result<Vec<_>>>()?;
        let mut rests =
            columns.first_chunk_mut::<N>().expect("N columns").each_mut().map(|it| &mut it[..]);
        let parts = exec.ranges(count, work).map(|range| {
            let parts = rests.each_mut().map(|rest| rest.split_off_mut(..range.len()));
            (range, parts.map(|part| part.expect("a value for each row")))
        });
        exec.map(parts, |(range, mut parts)| {
            for (at, index) in range.enumerate() {
                parts.iter_mut().zip(row(index)).for_each(|(part, value)| part[at] = value);
            }
        })?;
        Ok(columns)
    })?;
    Ok(columns.into_iter().map(|column| column.into_pyarray(py)).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(join_shapes, module)?)?;
    module.add_function(wrap_pyfunction!(join_products, module)?)?;
    module.add_function(wrap_pyfunction!(join_moments, module)?)?;
    module.add_function(wrap_pyfunction!(join_distributions, module)?)?;
    module.add_function(wrap_pyfunction!(places, module)?)?;
    module.add_function(wrap_pyfunction!(forms, module)?)?;
    module.add_function(wrap_pyfunction!(statistics, module)?)?;
    module.add_function(wrap_pyfunction!(moments, module)?)?;
    module.add_function(wrap_pyfunction!(counts, module)?)?;
    module.add_function(wrap_pyfunction!(textures, module)?)?;
    module.add_function(wrap_pyfunction!(neighbour_differences, module)?)
}
