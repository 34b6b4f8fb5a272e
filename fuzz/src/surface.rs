//! The crate's public functions, with usable arguments or with one that is not.

use std::collections::BTreeSet;

use bass_rs::internals::image::Grid;
use bass_rs::internals::testing::assert_valid_within;
use bass_rs::{
    Error, HierarchyOptions, Image, Method, PropagateOptions, Result, SegmentOptions, SlicOptions,
};
use ndarray::{ArrayD, Axis, IxDyn, Slice};

use crate::input::Input;
use crate::promises::renumbered;

const ONE_THREAD: Option<usize> = Some(1);

/// The arrays of one call.
struct Scene {
    grid: Grid,
    values: ArrayD<f32>,
    mask: ArrayD<bool>,
    labels: ArrayD<i32>,
    edges: ArrayD<f32>,
    /// A label map with one more axis, or with one more row.
    misfit: ArrayD<i32>,
}

impl Scene {
    fn new(input: &mut Input) -> Self {
        let (grid, bands) = (input.grid(), input.one_of(&[1, 1, 3, 5]));
        let odd = input.one_of(&[0.0, f32::NAN, f32::INFINITY, f32::MIN]);
        let values = (0..bands).flat_map(|_| input.blocks(grid));
        let values = values.map(|byte| if byte == 7 { odd } else { byte.into() }).collect();
        let mut values =
            ArrayD::from_shape_vec([vec![bands], grid.shape()].concat(), values).unwrap();
        values = values.permuted_axes(Vec::from_iter((1..=grid.axes()).chain([0])));
        values
            .slice_axis_inplace(Axis(grid.axes()), Slice::new(0, None, input.one_of(&[1, -1, 2])));

        let mask = input.mask(grid).unwrap_or(vec![true; grid.pixels()]);
        let edges = input.blocks(grid).into_iter().map(|byte| f32::from(byte) / 255.0).collect();
        let mut misfit = grid.shape();
        if input.flag() {
            misfit.push(1)
        } else {
            misfit[0] += 1
        }
        Self {
            grid,
            values,
            mask: ArrayD::from_shape_vec(grid.shape(), mask).unwrap(),
            labels: input.labels(grid) * input.one_of(&[1, 1 << 23]),
            edges: ArrayD::from_shape_vec(grid.shape(), edges).unwrap(),
            misfit: ArrayD::zeros(misfit),
        }
    }

    fn image(&self) -> Image<'_, IxDyn> {
        let spacing = Vec::from_iter(self.grid.spacing[..self.grid.axes()].iter().rev().copied());
        let image = Image::with_bands(self.values.view()).unwrap();
        image.mask(self.mask.view()).unwrap().spacing(&spacing).unwrap()
    }

    fn has_data(&self) -> impl Iterator<Item = bool> {
        let pixels = self.values.lanes(Axis(self.grid.axes())).into_iter().zip(&self.mask);
        pixels.map(|(bands, &kept)| kept && bands.iter().any(|value| value.is_finite()))
    }

    fn assert_covered(&self, labels: &ArrayD<i32>) {
        assert!(labels.iter().map(|&label| label >= 0).eq(self.has_data()), "the mask is not kept");
    }
}

fn assert_refused<T>(result: Result<T>) {
    assert!(matches!(result, Err(Error::Invalid(_))), "an unusable argument was taken");
}

pub fn segment(input: &mut Input) {
    let (fault, adaptive, scene) = (input.below(32), input.flag(), Scene::new(input));
    let (settings, zones) = (input.settings(adaptive), input.labels(scene.grid) % 3);
    let min_area = input.flag().then(|| input.count() - 1);
    let mut options = SegmentOptions {
        n_segments: input.flag().then_some(settings.n_segments),
        area: None,
        min_area,
        max_area: input.flag().then(|| min_area.unwrap_or(0) + input.count()),
        adaptive,
        regularity: settings.regularity,
        edges: input.flag().then(|| scene.edges.view()),
        within: input.flag().then(|| zones.view()),
        init: input.flag().then(|| scene.labels.view()),
        priors: settings.priors,
        threads: ONE_THREAD,
    };
    let unusable = input.one_of(&[f64::NAN, f64::INFINITY, -1.0, 1e9]);
    match fault {
        0 => options.n_segments = Some(0),
        1 => options.max_area = Some(0),
        2 => options.min_area = Some(usize::MAX),
        3 => options.regularity = unusable,
        4 => options.priors.potts = unusable,
        5 => options.within = Some(scene.misfit.view()),
        6 => options.init = Some(scene.misfit.view()),
        _ => return assert_segments(&scene, &options),
    }
    assert_refused(bass_rs::segment(&scene.image(), &options));
}

fn assert_segments(scene: &Scene, options: &SegmentOptions<IxDyn>) {
    let labels = match bass_rs::segment(&scene.image(), options) {
        Err(Error::Invalid(text)) if text.contains("contradicts") => return,
        result => result.unwrap(),
    };
    scene.assert_covered(&labels);
    let (lattice, regions) = renumbered(&labels);
    assert!(labels.iter().all(|&label| label < regions as i32), "the labels have gaps");
    let zones = options.within.as_ref().map(|zones| zones.iter().map(|&zone| zone as u32));
    assert_valid_within(&lattice, regions, zones.map(Vec::from_iter).as_deref());
    for region in 0..regions as i32 {
        let area = labels.iter().filter(|&&label| label == region).count();
        assert!(options.max_area.is_none_or(|most| area <= most), "a region has {area} pixels");
    }
}

pub fn slic(input: &mut Input) {
    let (scene, count) = (Scene::new(input), input.count());
    let n_segments = input.one_of(&[count, count, count, 0, usize::MAX]);
    let compactness = input.one_of(&[10.0, 10.0, 0.0, f64::INFINITY, -1.0, f64::NAN]);
    let options = SlicOptions { n_segments, compactness, threads: ONE_THREAD };
    let result = bass_rs::slic(&scene.image(), &options);
    match n_segments > 0 && compactness >= 0.0 {
        true => scene.assert_covered(&result.unwrap()),
        false => assert_refused(result),
    }
}

pub fn hierarchy(input: &mut Input) {
    let scene = Scene::new(input);
    let options = HierarchyOptions {
        method: input.one_of(&[Method::Outlines, Method::PageRank]),
        features: None,
        min_area: input.flag().then(|| input.one_of(&[0, 2, 9, 40, usize::MAX])),
        connected: input.flag(),
        edges: input.flag().then(|| scene.edges.view()),
        threads: ONE_THREAD,
    };
    assert_refused(bass_rs::hierarchy(&scene.image(), scene.misfit.view(), &options));
    let tree = bass_rs::hierarchy(&scene.image(), scene.labels.view(), &options).unwrap();
    assert_refused(tree.cut(tree.ids().len() + 1));

    let count = input.count().min(tree.ids().len());
    let regions = tree.cut(count).unwrap();
    let found = BTreeSet::from_iter(regions.iter().copied().filter(|&region| region >= 0));
    assert!(found.into_iter().eq(0..count as i32), "the cut has another count");
    let labelled = scene.has_data().zip(&scene.labels).map(|(has, &label)| has && label >= 0);
    assert!(regions.iter().map(|&region| region >= 0).eq(labelled));
}

pub fn propagate(input: &mut Input) {
    let (has_labels, scene) = (input.flag(), Scene::new(input));
    let (marks, image) = (input.labels(scene.grid).mapv(|label| label.max(0)), scene.image());
    let options = PropagateOptions {
        labels: has_labels.then(|| scene.labels.view()),
        n_segments: (!has_labels && input.flag()).then(|| input.count()),
        area: None,
        edges: input.flag().then(|| scene.edges.view()),
        threads: ONE_THREAD,
    };
    assert_refused(bass_rs::propagate(&image, scene.misfit.view(), &options));
    let kept =
        scene.has_data().zip(&scene.labels).map(|(has, &it)| has && (it >= 0 || !has_labels));
    let (kept, result) = (Vec::from_iter(kept), bass_rs::propagate(&image, marks.view(), &options));
    if kept.iter().zip(&marks).all(|(&is_kept, &mark)| !is_kept || mark == 0) {
        return assert_refused(result);
    }
    let (classes, confidence) = result.unwrap();
    assert!(classes.iter().map(|&class| class > 0).eq(kept), "the mask is not kept");
    assert!(
        classes.iter().zip(&marks).all(|(&class, &mark)| class == mark || class.min(mark) == 0)
    );
    assert!(confidence.iter().all(|it| (0.0..=1.0).contains(it)));
}
