//! What `benches/outlines.py` needs to fit the network that judges borders.

use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArray2};
use pyo3::prelude::*;

use super::exec::run;
use super::graph::table;
use super::image::PyImage;
use super::maps::{PyCells, PyEdges, slice};
use crate::api::maps::lattice;
use crate::hierarchy::outlines::{Merger, Network};
use crate::hierarchy::{Embeddings, Options, Scene};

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
    let (py, source, leaves) = (features.py(), image.source(None)?, leaves.numbered(None)?);
    let [ref rows @ .., edge, distance] = weights[..] else { panic!("too few weights") };
    let network =
        Network { rows: bytemuck::pod_read_unaligned(bytemuck::cast_slice(rows)), edge, distance };
    let embeddings =
        Embeddings { rows: features.as_slice()?.to_vec(), columns: features.as_array().ncols() };
    let options = Options { edges: slice(&edges)?, ..Options::default() };
    let (mut nodes, mut cues) = (Vec::new(), Vec::new());
    let joins = run(py, Some(1), |exec| {
        let (features, count) = (&mut source.features(exec)?, leaves.ids.len());
        let lattice = &lattice(exec, source.grid(), &leaves.dense)?;
        let mut scene = Scene { features, lattice, count, embeddings };
        let tables = scene.tables(exec, &scene.leaves(exec, options)?, options)?;
        Merger::new(exec, tables)?.run(exec, |pair| {
            nodes.extend(pair.nodes());
            cues.extend(pair.cues());
            Some(network.log_odds(pair))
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(try_outlines, module)?)
}
