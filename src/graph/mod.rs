//! The regions of any label map: their numbers, shapes, borders and statistics.
//!
//! Everything here works on images and volumes alike. "Pixel" stands for a voxel too.

mod borders;
mod buckets;
mod loops;
mod moments;
mod numbering;
mod pairs;
mod pool;
mod ranking;
mod shape;
mod sorted;
mod totals;

pub use borders::{Border, FULL_STRENGTH, borders, borders_on_map, overlaps};
pub use buckets::Buckets;
pub use loops::{collect, for_each, map_each};
pub use moments::{Pixels, ValueSums, measure, shapes};
pub use numbering::{Numbering, number_labels};
pub use pairs::Pair;
pub use pool::{Labels, Statistic, ValueMap, Values, pool};
pub use ranking::{ascending, largest};
pub use shape::Shape;
pub use sorted::{Keyed, sort, sort_key};
pub use totals::{Summary, Totals, strip_height, sum_by_region};
