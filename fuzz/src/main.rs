//! Calls one of the core's entry points on each input, and panics if a promise is broken.

#![no_main]

mod arrays;
mod input;
mod promises;
mod regions;
mod superpixels;
#[allow(dead_code)]
#[path = "../../src/testing.rs"]
mod testing;

// `testing` looks for these at the crate's root.
use bass_rs::{exec, image, labels, stats};

use input::Input;

const ENTRY_POINTS: [fn(&mut Input); 7] = [
    superpixels::fit,
    superpixels::refine,
    superpixels::sample,
    superpixels::track,
    superpixels::slic,
    regions::hierarchy,
    arrays::scale,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut input = Input::new(bytes);
    input.one_of(&ENTRY_POINTS)(&mut input);
});
