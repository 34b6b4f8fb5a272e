//! The hierarchy over any label map.

use bass_rs::internals::hierarchy::{self, Embeddings, Method, Options, Ranks, Scene};
use bass_rs::internals::regions::Window;

use crate::input::Input;
use crate::promises::{presence, renumbered};

pub fn hierarchy(input: &mut Input) {
    let (exec, connected, with_edges) = (input.executor(), input.flag(), input.flag());
    let (threshold, mut features) = (input.real(1.0, 0.0, 1e6), input.image());
    let mut labels = input.labels(features.grid);
    for (label, present) in labels.iter_mut().zip(presence(&features)) {
        *label = if present { *label } else { -1 };
    }
    let (lattice, leaves) = renumbered(&labels);
    let edges: Vec<_> = labels.iter().map(|_| f32::from(input.byte()) / 255.0).collect();
    let method = input.one_of(&[Method::Outlines, Method::PageRank]);
    let options = Options { method, connected, edges: with_edges.then_some(&edges) };
    features.mask = Some(labels.iter().map(|&label| label >= 0).collect());
    let mut scene = Scene { features: &mut features, window: Window::whole(&lattice, leaves) };
    let sums = scene.leaves(&exec, options, None).unwrap();
    let found = sums.merge(&exec, options, Embeddings::default()).unwrap();

    let parents = &found.tree.merges.parents;
    assert_eq!(parents.len(), (2 * leaves).saturating_sub(1));
    let Some(root) = parents.len().checked_sub(1) else { return };
    let mut children = vec![0; parents.len()];
    for (node, &parent) in parents[..root].iter().enumerate() {
        assert!(parent as usize > node);
        children[parent as usize] += 1;
    }
    assert_eq!(children, [vec![0; leaves], vec![2; leaves - 1]].concat());
    if let Some(heights) = &found.heights {
        let mut nodes = heights.iter().zip(parents);
        assert!(nodes.all(|(own, &parent)| (0.0..=heights[parent as usize]).contains(own)));
    }
    assert!(found.tree.level_sizes.is_sorted_by(|before, after| before > after));
    let ranks = match found.ranks {
        Ranks::Found(ranks) => ranks,
        Ranks::Pending(ties) => hierarchy::ranks(&exec, leaves, &found.borders, &ties).unwrap(),
    };
    assert!((ranks.iter().sum::<f64>() - 1.0).abs() < 1e-4, "ranks {ranks:?}");

    let vectors = found.tree.appearances.vectors(&exec).unwrap();
    assert!(vectors.iter().all(|value| value.is_finite()));
    let vectors: Vec<_> =
        vectors.chunks(found.tree.appearances.dimensions()).take(leaves).collect();
    let borders = found.borders;
    let spans = found.tree.merges.spans().unwrap();
    let parents: Vec<_> = parents.iter().map(|&parent| parent.into()).collect();
    let nodes = hierarchy::select(&exec, &parents, &spans, &borders, &vectors, threshold);
    let chosen = nodes.unwrap().into_iter().map(|node| spans[node]);
    let mut covered: Vec<_> = chosen.flat_map(|[start, end]| start..end).collect();
    covered.sort_unstable();
    assert!(covered.into_iter().eq(0..leaves as u32), "the selection is not a partition");
}
