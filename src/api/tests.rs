use ndarray::{Array, Array2, Array3, ArrayD, Axis, Dimension, Ix2, IxDyn, arr0, s};

use crate::testing::Dice;
use crate::{
    Error, HierarchyOptions, Image, Priors, Result, SegmentOptions, SlicOptions, hierarchy,
    segment, slic,
};

fn noise<D: Dimension>(shape: D) -> Array<u16, D> {
    let mut dice = Dice::new(5);
    Array::from_shape_simple_fn(shape, || dice.below(1000) as u16)
}

fn twelve<D: Dimension>(image: Result<Image<D>>) -> Array<i32, D> {
    segment(&image.unwrap(), &SegmentOptions { n_segments: Some(12), ..Default::default() })
        .unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, name: &str) {
    match result {
        Err(Error::Invalid(text)) => assert!(text.contains(name), "{text}"),
        _ => panic!("{name} was not refused"),
    }
}

#[test]
fn the_layout_of_a_view_does_not_matter() {
    let values = noise(ndarray::Ix4(4, 14, 18, 2));
    let flat = values.slice(s![..1, .., .., ..]);
    for view in [
        values.view().permuted_axes([2, 0, 1, 3]),
        values.slice(s![..;-1, .., ..;-1, ..;-1]),
        values.slice(s![.., ..;2, 3.., ..]),
        values.slice(s![.., .., 5..6, ..1]),
        values.slice(s![2..3, ..;-1, .., ..]),
        flat.broadcast((3, 14, 18, 2)).unwrap(),
    ] {
        let plain = Array::from_shape_vec(view.dim(), view.iter().copied().collect()).unwrap();
        assert_eq!(twelve(Image::with_bands(view)), twelve(Image::with_bands(plain.view())));
        let [plane, expected] = [view, plain.view()].map(|it| it.index_axis_move(Axis(0), 0));
        assert_eq!(twelve(Image::with_bands(plane)), twelve(Image::with_bands(expected)));
    }
}

#[test]
fn every_type_is_read_as_its_own() {
    let values = noise(Ix2(16, 20)).mapv(|value| (value % 200) as i16 - 100);
    macro_rules! assert_alike {
        ($offset:expr, $($type:ty),*) => {
            let expected = twelve(Image::grey(values.mapv(|it| f64::from(it + $offset)).view()));
            $(assert_eq!(twelve(Image::grey(values.mapv(|it| (it + $offset) as $type).view())), expected);)*
        };
    }
    assert_alike!(0, i8, i16, i32, i64, f32);
    assert_alike!(400, u16, u32, u64);
}

#[test]
fn missing_values_are_left_out_like_masked_ones() {
    let mut values = noise(Ix2(16, 20)).mapv(f32::from);
    let mut mask = values.mapv(|value| value > 100.0);
    let given = mask.clone();
    mask.row_mut(3).fill(false);
    let expected = twelve(Image::grey(values.view()).unwrap().mask(mask.view()));
    assert_eq!(expected.mapv(|label| label >= 0), mask);
    values.row_mut(3).fill(f32::NAN);
    assert_eq!(twelve(Image::grey(values.view()).unwrap().mask(given.view())), expected);
}

#[test]
fn an_image_without_data_has_no_regions() {
    let values = Array3::from_elem((2, 3, 4), f64::NAN);
    let (image, none) = (Image::grey(values.view()).unwrap(), Array3::from_elem((2, 3, 4), -1));
    let options = SegmentOptions { init: Some(none.view()), ..Default::default() };
    assert_eq!(segment(&image, &options).unwrap(), none);
    assert_eq!(slic(&image, &Default::default()).unwrap(), none);
    let options = HierarchyOptions { min_area: Some(3), ..Default::default() };
    assert_eq!(hierarchy(&image, none.view(), &options).unwrap().cut(0).unwrap(), none);
}

#[test]
fn init_gives_the_count_and_is_cut_along_the_zones() {
    let values = Array2::<u8>::zeros((20, 20));
    let init = Array2::from_shape_fn((20, 20), |(y, _)| [i32::MAX, -5, 0, 9, 70][y / 4]);
    let within = Array2::from_shape_fn((20, 20), |(_, x)| if x < 9 { i32::MIN } else { -1 });
    let (init, within) = (Some(init.view()), Some(within.view()));
    let options = SegmentOptions { init, within, ..Default::default() };
    let labels = segment(&Image::grey(values.view()).unwrap(), &options).unwrap();
    assert_eq!((labels.iter().min(), labels.iter().max()), (Some(&0), Some(&3)));
    let (left, right) = labels.view().split_at(Axis(1), 9);
    assert!(left.iter().all(|label| !right.iter().any(|other| other == label)));
}

#[test]
fn superpixels_follow_the_edges() {
    let values = Array2::<u8>::zeros((20, 40));
    let edges = Array2::from_shape_fn((20, 40), |(_, x)| if x == 15 { 1.0 } else { 0.25 });
    let options =
        SegmentOptions { n_segments: Some(2), edges: Some(edges.view()), ..Default::default() };
    let labels = segment(&Image::grey(values.view()).unwrap(), &options).unwrap();
    assert!(labels.rows().into_iter().all(|row| row[14] != row[16]));
}

#[test]
fn unusable_images_are_refused() {
    let one = arr0(0u8);
    for shape in [&[][..], &[4], &[0, 4], &[2, 2, 2, 2], &[1 << 25, 1], &[1 << 11; 3]] {
        assert_refused(Image::grey(one.broadcast(shape).unwrap()), "spatial axes");
    }
    for (shape, fault) in [(&[][..], "axes"), (&[4, 4, 0], "bands"), (&[4, 4, 5000], "bands")] {
        assert_refused(Image::with_bands(one.broadcast(shape).unwrap()), fault);
    }
    let image = Image::grey(one.broadcast(IxDyn(&[4, 6])).unwrap()).unwrap();
    assert_refused(image.clone().mask(ArrayD::default(vec![1, 4, 6]).view()), "mask");
    assert_refused(image.spacing(&[1.0, f64::NAN]), "spacing");
}

#[test]
fn unusable_options_are_refused_by_name() {
    let values = noise(Ix2(4, 6));
    let image = Image::grey(values.view()).unwrap();
    let (labels, turned) = (Array2::zeros((4, 6)), Array2::zeros((6, 4)));
    let edges =
        [Array2::zeros((4, 5)), Array2::from_elem((4, 6), f32::NAN), values.mapv(f32::from)];
    let usual = SegmentOptions::default;
    let priors = Priors { colour_std: Some(0.0), ..Priors::default() };
    for (options, name) in [
        (SegmentOptions { n_segments: Some(0), ..usual() }, "n_segments"),
        (SegmentOptions { n_segments: Some(9), min_area: Some(3), ..usual() }, "from 1 to 8"),
        (SegmentOptions { n_segments: Some(2), max_area: Some(5), ..usual() }, "from 5 to 24"),
        (SegmentOptions { area: Some(f64::NAN), ..usual() }, "area"),
        (SegmentOptions { area: Some(4.0), n_segments: Some(6), ..usual() }, "either"),
        (SegmentOptions { area: Some(4.0), min_area: Some(5), ..usual() }, "area must be from 5"),
        (SegmentOptions { min_area: Some(usize::MAX), ..usual() }, "min_area"),
        (SegmentOptions { max_area: Some(0), ..usual() }, "max_area"),
        (SegmentOptions { regularity: f64::NAN, ..usual() }, "regularity"),
        (SegmentOptions { init: Some(turned.view()), ..usual() }, "init"),
        (SegmentOptions { within: Some(turned.view()), ..usual() }, "within"),
        (SegmentOptions { priors, ..usual() }, "colour_std"),
        (SegmentOptions { threads: Some(0), ..usual() }, "threads"),
    ] {
        assert_refused(segment(&image, &options), name);
    }
    for edges in edges.iter().map(|edges| Some(edges.view())) {
        assert_refused(segment(&image, &SegmentOptions { edges, ..usual() }), "edges");
        let options = HierarchyOptions { edges, ..Default::default() };
        assert_refused(hierarchy(&image, labels.view(), &options), "edges");
    }
    assert_refused(hierarchy(&image, turned.view(), &Default::default()), "labels");
    let tree = hierarchy(&image, labels.view(), &Default::default()).unwrap();
    [0, 2, usize::MAX].into_iter().for_each(|count| assert_refused(tree.cut(count), "n_regions"));
    [-1.0, f64::NAN].into_iter().for_each(|it| assert_refused(tree.select(Some(it)), "threshold"));
    let usual = SlicOptions::default();
    assert_refused(slic(&image, &SlicOptions { n_segments: 0, ..usual }), "n_segments");
    assert_refused(slic(&image, &SlicOptions { compactness: -1.0, ..usual }), "compactness");
}
