//! Calls one of the core's entry points on each input, and panics if a promise is broken.

#![no_main]

mod arrays;
mod input;
mod promises;
mod regions;
mod superpixels;
mod surface;

use input::Input;

const ENTRY_POINTS: [fn(&mut Input); 11] = [
    superpixels::fit,
    superpixels::refine,
    superpixels::sample,
    superpixels::track,
    superpixels::slic,
    regions::hierarchy,
    arrays::scale,
    surface::segment,
    surface::slic,
    surface::hierarchy,
    surface::propagate,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut input = Input::new(bytes);
    input.one_of(&ENTRY_POINTS)(&mut input);
});
