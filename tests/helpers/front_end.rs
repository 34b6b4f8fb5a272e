//! Calls the crate as a Rust user would, so that Python's tests can compare the labels.
//!
//! The arguments are a function's name, then `option=value`. An array is the path of a file of its
//! bytes, and a list is numbers with commas. The labels go to standard output.

use std::collections::HashMap;
use std::io::Write;
use std::str::FromStr;

use bass_rs::ndarray::{Array2, ArrayD, IxDyn};
use bass_rs::{HierarchyOptions, Image, Method, Priors, Real, SegmentOptions, SlicOptions};

struct Arguments(HashMap<String, String>);

impl Arguments {
    fn list<T: FromStr>(&self, name: &str) -> Option<Vec<T>> {
        Some(self.0.get(name)?.split(',').map(|text| text.parse().ok().expect(name)).collect())
    }

    fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        self.list(name)?.pop()
    }

    fn array<T: bytemuck::Pod>(&self, name: &str, shape: &[usize]) -> Option<ArrayD<T>> {
        let values = bytemuck::pod_collect_to_vec(&std::fs::read(self.0.get(name)?).expect(name));
        Some(ArrayD::from_shape_vec(shape, values).expect(name))
    }
}

fn call<T: Real + bytemuck::Pod>(
    function: &str,
    given: &Arguments,
) -> bass_rs::Result<ArrayD<i32>> {
    let values = given.array::<T>("image", &given.list("shape").unwrap()).unwrap();
    let mut image = Image::with_bands(values.view())?;
    let shape = image.shape();
    if let Some(mask) = given.array::<u8>("mask", &shape) {
        image = image.mask(mask.mapv(|byte| byte > 0).view())?;
    }
    if let Some(spacing) = given.list("spacing") {
        image = image.spacing(&spacing)?;
    }
    if let Some(weights) = given.list("weights") {
        image = image.weights(&weights)?;
    }
    let [within, init, labels] = ["within", "init", "labels"].map(|name| given.array(name, &shape));
    let edges = given.array("edges", &shape);
    let edges = edges.as_ref().map(|map| map.view());
    let (min_area, threads) = (given.get("min_area"), given.get("threads"));
    match function {
        "segment" => {
            let usual = SegmentOptions::<IxDyn>::default();
            let potts = given.get("potts").unwrap_or(usual.priors.potts);
            let options = SegmentOptions {
                n_segments: given.get("n_segments"),
                area: given.get("area"),
                min_area,
                max_area: given.get("max_area"),
                adaptive: given.get("adaptive").unwrap_or(usual.adaptive),
                regularity: given.get("regularity").unwrap_or(usual.regularity),
                edges,
                within: within.as_ref().map(|map| map.view()),
                init: init.as_ref().map(|map| map.view()),
                priors: Priors { potts, ..usual.priors },
                threads,
            };
            bass_rs::segment(&image, &options)
        }
        "slic" => {
            let usual = SlicOptions::default();
            let n_segments = given.get("n_segments").unwrap_or(usual.n_segments);
            let compactness = given.get("compactness").unwrap_or(usual.compactness);
            bass_rs::slic(&image, &SlicOptions { n_segments, compactness, threads })
        }
        _ => {
            let connected = given.get("connected").unwrap_or_default();
            let by_rank = given.0.get("method").is_some_and(|name| name.contains("pagerank"));
            let method = if by_rank { Method::PageRank } else { Method::Outlines };
            let features = given.0.get("features").map(|path| {
                let values: Vec<f32> = bytemuck::pod_collect_to_vec(&std::fs::read(path).unwrap());
                Array2::from_shape_vec((values.len() / 3, 3), values).expect("three a leaf")
            });
            let features = features.as_ref().map(|rows| rows.view());
            let options =
                HierarchyOptions { method, features, min_area, connected, edges, threads };
            let tree = bass_rs::hierarchy(&image, labels.unwrap().view(), &options)?;
            match (given.get("n_regions"), given.get("scale")) {
                (Some(count), _) => tree.cut(count),
                (_, Some(scale)) => tree.cut_at(scale),
                _ => tree.select(given.get("threshold")),
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut words = std::env::args().skip(1);
    let function = words.next().ok_or("name a function")?;
    let pair = |word: String| word.split_once('=').map(|(a, b)| (a.into(), b.into()));
    let given = Arguments(words.map(pair).collect::<Option<_>>().ok_or("write option=value")?);
    let labels = match given.0["dtype"].as_str() {
        "uint8" => call::<u8>(&function, &given)?,
        _ => call::<f32>(&function, &given)?,
    };
    let labels: Vec<_> = labels.into_iter().collect();
    Ok(std::io::stdout().write_all(bytemuck::cast_slice(&labels))?)
}
