//! Finds the superpixels of a small scene, groups them into its three objects, and prints both.
//!
//! Run it with `cargo run --example superpixels`.

use bass_rs::ndarray::{Array2, Array3};
use bass_rs::{Image, SegmentOptions, hierarchy, segment};

/// A yellow sun in a blue sky, over a green slope.
fn scene() -> Array3<u8> {
    Array3::from_shape_fn((24, 36, 3), |(row, column, band)| {
        let colour = if row.abs_diff(7).pow(2) + column.abs_diff(24).pow(2) < 34 {
            [250, 220, 60]
        } else if 5 * row > 65 + column {
            [50, 130, 60]
        } else {
            [120, 170, 240]
        };
        colour[band]
    })
}

fn print(title: &str, labels: &Array2<i32>) {
    println!("{title}");
    for row in labels.rows() {
        let letters = row.iter().map(|&label| char::from(b'a' + label as u8));
        println!("{}", letters.flat_map(|letter| [letter, ' ']).collect::<String>());
    }
}

fn main() -> bass_rs::Result<()> {
    let rgb = scene();
    let image = Image::with_bands(rgb.view())?;

    let options = SegmentOptions { n_segments: Some(12), ..Default::default() };
    let superpixels = segment(&image, &options)?;
    print("12 superpixels", &superpixels);

    let tree = hierarchy(&image, superpixels.view(), &Default::default())?;
    print("3 regions", &tree.cut(3)?);
    Ok(())
}
