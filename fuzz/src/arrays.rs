//! From raw bytes of any type and storage to features.

use bass_rs::internals::scaling::Number::{
    Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64,
};
use bass_rs::internals::scaling::{Raster, Scaling, Storage, without_data};

use crate::input::Input;
use crate::promises::presence;

/// Axes in any order, each forwards or backwards, packed, spaced out or broadcast.
fn storage(input: &mut Input) -> (Storage, usize) {
    let number = input.one_of(&[Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64]);
    let (grid, bands) = (input.grid(), input.one_of(&[1, 2, 3, 3, 4, 5, 9, 40]));
    let shape = [grid.depth, grid.height, grid.width, bands];
    let (mut strides, mut len) = ([0; 4], number.size());
    for axis in input.one_of(&[[3, 2, 1, 0], [0, 1, 2, 3], [2, 1, 0, 3], [2, 3, 0, 1]]) {
        let step: isize = input.one_of(&[1, 1, 1, 1, -1, 2, 0]);
        strides[axis] = step * len as isize;
        len *= (step.unsigned_abs() * shape[axis]).max(1);
    }
    (Storage { number, big_endian: input.flag(), grid, bands, strides }, len)
}

pub fn scale(input: &mut Input) {
    let (execs, (storage, len)) = ([input.executor(), input.executor()], storage(input));
    let mut mask = input.mask(storage.grid);
    let bytes: Vec<_> = (0..len).map(|_| input.byte()).collect();
    let raster = Raster::new(&bytes, storage).unwrap();
    if let Some(missing) = without_data(&execs[0], &raster).unwrap() {
        let mask = mask.get_or_insert(vec![true; storage.grid.pixels()]);
        mask.iter_mut().zip(missing).for_each(|(present, missing)| *present &= !missing);
    }

    let [features, again] = execs.map(|exec| {
        let scaling = Scaling::estimate(&exec, &raster, mask.as_deref()).unwrap();
        scaling.apply(&exec, &raster, mask.as_deref()).unwrap()
    });
    assert_eq!(features.values, again.values, "vector widths differ");
    assert_eq!((features.grid, &features.mask), (storage.grid, &mask));
    let pixels = features.values.as_flattened().chunks(features.lanes);
    for (pixel, present) in pixels.zip(presence(&features)) {
        let used = if present { features.channels } else { 0 };
        assert!(pixel[used..].iter().all(|&value| value == 0));
    }
}
