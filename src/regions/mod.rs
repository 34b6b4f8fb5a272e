//! The regions of any label map: their numbers, shapes, borders and statistics.
//!
//! Everything here works on images and volumes alike. "Pixel" stands for a voxel too.

mod borders;
mod bounds;
mod buckets;
mod counter;
mod loops;
mod numbering;
mod pairs;
mod pool;
mod ranking;
mod repeats;
mod shape;
mod sorted;
mod totals;
mod values;

pub use borders::{Border, FULL_STRENGTH, borders, borders_on_map, overlaps};
pub use bounds::Bounds;
pub use buckets::Buckets;
pub use counter::Pair;
pub use loops::{collect, for_each, map_each};
pub use numbering::{Numbering, number_labels};
pub use pairs::{Pairs, Sides, Sums};
pub use pool::{Labels, Statistic, ValueMap, Values, pool};
pub use ranking::{ascending, largest};
pub use shape::Shape;
pub use sorted::{Keyed, sort, sort_key};
pub use totals::{Summary, Totals, strip_height, sum_by_region};
pub use values::{Pixels, ValueSums, measure, shapes};
