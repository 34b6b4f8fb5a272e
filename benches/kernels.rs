//! The kernels and whole runs, on one thread and at every vector width.
//!
//! Run them with `cargo bench --features internals`.

use std::hint::black_box;

use bass_rs::internals::bass::{self, Sampler, Settings};
use bass_rs::internals::exec::{Executor, Vectors};
use bass_rs::internals::image::{Features, Grid};
use bass_rs::internals::kernels::lab::srgb_to_lab;
use bass_rs::internals::regions::Pairs;
use bass_rs::internals::slic::slic;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

const HEIGHT: usize = 320;
const WIDTH: usize = 480;
const COUNT: usize = 500;

/// Wavy patches of colour, with a little noise.
fn scene() -> Vec<[u8; 3]> {
    let pixel = |at: usize| {
        let (x, y) = ((at % WIDTH) as f32, (at / WIDTH) as f32);
        let column = (x / 41.0 + (y / 17.0).sin() + 1.0) as usize;
        let row = (y / 29.0 + (x / 23.0).cos() + 1.0) as usize;
        let noise = (at.wrapping_mul(at).wrapping_mul(2_654_435_761) >> 16) % 24;
        [53, 97, 151].map(|step| ((column * step + row * 71) % 230 + noise) as u8)
    };
    (0..HEIGHT * WIDTH).map(pixel).collect()
}

fn kernels(criterion: &mut Criterion) {
    let (rgb, mut features) = (scene(), Features::zeroed(Grid::plane(HEIGHT, WIDTH), 3).unwrap());
    let settings = Settings::new(COUNT);
    for (name, vectors) in Vectors::available() {
        let exec = &Executor::new(Some(1)).with_vectors(vectors);
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(rgb.len() as u64));

        let mut lab = features.values.clone();
        group.bench_function("CIELAB", |b| {
            b.iter(|| srgb_to_lab(vectors, black_box(&rgb), &mut lab))
        });
        srgb_to_lab(vectors, &rgb, &mut features.values);
        let fit = bass::fit(exec, &mut features, settings).unwrap();
        group.bench_function("statistics", |b| b.iter(|| fit.statistics(exec, &features)));
        let lattice = fit.labels.lattice(exec).unwrap().into_owned();
        group.bench_function("pairs", |b| b.iter(|| Pairs::touching(exec, &lattice, COUNT, None)));
        let mut sampler = Sampler::new(exec, &features, fit, 0).unwrap();
        group.bench_function("Gibbs sweep", |b| b.iter(|| sampler.advance(exec, &features, 1)));
        group.bench_function("BASS", |b| b.iter(|| bass::fit(exec, &mut features, settings)));
        group.bench_function("SLIC", |b| b.iter(|| slic(exec, &features, COUNT, 10.0, 0)));
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
