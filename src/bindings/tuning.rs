//! What `benches/outlines.py` and `benches/strokes_model.py` need to fit their models.

use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::canvas::PyCanvas;
use super::exec::run;
use super::graph::table;
use super::image::PyImage;
use super::maps::{PyCells, PyEdges, slice};
use crate::api::align;
use crate::api::{Marked, maps};
use crate::hierarchy::outlines::{Merger, Network};
use crate::hierarchy::{Embeddings, Options, Scene};
use crate::memory;
use crate::propagate::{Candidates, Link, Model, traits};
use crate::regions::Window;

/// Merges with other weights: the network's rows, and then those of edges and features. Returns the
/// children and the log odds of each merge, and the nodes and the cues of every pair that it priced.
#[pyfunction]
fn try_outlines<'py>(
    image: PyImage,
    leaves: PyCells,
    edges: PyEdges,
    features: PyReadonlyArray2<'py, f32>,
    weights: Vec<f32>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, source, mut leaves) = (features.py(), image.source(None)?, leaves.numbered(None)?);
    let [ref rows @ .., edge, distance] = weights[..] else { panic!("too few weights") };
    let rows = bytemuck::pod_read_unaligned(bytemuck::cast_slice(rows));
    let network = Network { rows, edge, distance, ..Network::FITTED };
    let embeddings =
        Embeddings { rows: features.as_slice()?.to_vec(), columns: features.as_array().ncols() };
    let options = Options { edges: slice(&edges)?, ..Options::default() };
    let (mut nodes, mut cues) = (Vec::new(), Vec::<f32>::new());
    let joins = run(py, Some(1), |exec| {
        let mut features = align(exec, source, &mut leaves.dense, options)?;
        let lattice = maps::lattice(exec, features.grid, &leaves.dense)?;
        let window = Window::whole(&lattice, leaves.ids.len());
        let sums = Scene { features: &mut features, window }.leaves(exec, options, None)?;
        let tables = sums.tables(exec, embeddings)?;
        Merger::new(exec, tables)?.run(exec, &network, u64::MAX, |pairs, found| {
            for (index, pair) in pairs.enumerate() {
                nodes.extend(pair);
                cues.extend(found.cues(index));
            }
        })
    })?;
    let children = table(py, joins.iter().flat_map(|join| join.children).collect(), 2);
    let odds: Bound<PyArrayDyn<f32>> =
        ndarray::Array::from_iter(joins.iter().map(|join| join.log_odds))
            .into_dyn()
            .into_pyarray(py);
    let columns = network.rows.len() - 2;
    Ok((children, odds, table(py, nodes, 2), table(py, cues, columns))
        .into_pyobject(py)?
        .into_any())
}

/// What the model of strokes reads: each pixel's region and each class's value; each region's
/// candidates and their cues; each class's traits; and for each link its two regions, and then its log
/// odds and its share of the first region's perimeter.
#[pyfunction]
fn stroke_cues<'py>(
    canvas: &PyCanvas,
    marks: PyReadonlyArrayDyn<'py, i32>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, mut canvas, marks) = (marks.py(), canvas.lock(), marks.as_slice()?);
    let canvas = &mut *canvas;
    let (Marked { regions, graph, values, .. }, candidates, traits) = run(py, Some(1), |exec| {
        let marked = canvas.mark(exec, marks)?;
        let candidates = Candidates::of_all(exec, marked.graph, &marked.strokes)?;
        let traits = traits(exec, marked.graph, &marked.strokes, &candidates)?;
        Ok((marked, candidates, traits))
    })?;
    let links =
        (0..graph.regions()).flat_map(|at| graph.links.of(at).iter().map(move |it| (at, it)));
    let share = |link: &Link| link.bond / Model::of(graph.is_volume).bond(link.odds);
    let found = (
        memory::copy(&regions)?.into_pyarray(py),
        values.into_pyarray(py),
        table(py, candidates.iter().flat_map(|it| it.classes).collect(), 4),
        table(py, candidates.iter().flat_map(|it| it.cues).flatten().collect(), 4),
        table(py, traits.concat(), traits[0].len()),
        table(py, links.clone().flat_map(|(at, link)| [at as u32, link.other]).collect(), 2),
        table(py, links.flat_map(|(_, link)| [link.odds, share(link)]).collect(), 2),
    );
    Ok(found.into_pyobject(py)?.into_any())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(stroke_cues, module)?)?;
    module.add_function(wrap_pyfunction!(try_outlines, module)?)
}
