//! The regions of any label map: their numbers, shapes, borders and statistics.
//!
//! Everything here works on images and volumes alike. "Pixel" stands for a voxel too.

mod borders;
mod buckets;
mod loops;
mod numbering;
mod overlaps;
mod pairs;
mod pieces;
mod pool;
mod quotas;
mod ranking;
mod repeats;
mod shape;
mod sorted;
mod totals;
mod values;

pub use crate::kernels::bounds::Bounds;
pub use crate::kernels::runs::RunFinder;
pub use borders::{Border, FULL_STRENGTH, borders, borders_on_map};
pub use buckets::Buckets;
pub use loops::{collect, for_each, map_each};
pub use numbering::{Numbering, number_labels};
pub use overlaps::overlaps;
pub use pairs::{BorderSums, Pairs, Sides, Sums};
pub use pieces::{Piece, Pieces};
pub use pool::{Labels, Statistic, ValueMap, Values, pool};
pub use quotas::{Quotas, least_labels};
pub use ranking::{ascending, largest};
pub use shape::Shape;
pub use sorted::{Keyed, sort, sort_key};
pub use totals::{Geometry, Summary, Totals, strip_height, sum_by_region};
pub use values::{Pixels, ValueSums, measure, shapes};
