//! The regions of any label map: their numbers, shapes, borders and statistics.
//!
//! Everything here works on images and volumes alike. "Pixel" stands for a voxel too.

mod borders;
mod buckets;
mod ellipse;
mod loops;
mod neighbours;
mod numbering;
mod overlaps;
mod pairs;
mod perimeter;
mod pieces;
mod pool;
mod powers;
mod quotas;
mod ranking;
mod shape;
mod sorted;
mod texture;
mod totals;
mod values;
mod window;

pub use crate::kernels::bounds::Bounds;
pub use crate::kernels::runs::RunFinder;
pub use borders::{Border, BorderColumns, FULL_STRENGTH, strength_on_map};
pub use buckets::{Buckets, ascending_pairs};
pub use ellipse::{Ellipse, Products};
pub use loops::{collect, for_each, map_each};
pub use neighbours::neighbour_differences;
pub use numbering::{Numbering, number_labels};
pub use overlaps::overlaps;
pub use pairs::{BorderSums, Pairs, Sides, Sums, sorted_pairs};
pub use perimeter::{Steps, compactness, outline_steps, perimeter};
pub use pieces::{Piece, Pieces};
pub use pool::{Crop, Labels, Statistic, ValueMap, Values, pool};
pub use powers::PowerSums;
pub use quotas::{Quotas, least_labels};
pub use ranking::{ascending, largest};
pub use shape::Shape;
pub use sorted::{Keyed, from_sort_key, sort, sort_key};
pub use texture::{texture, texture_len, texture_sums};
pub use totals::{Geometry, Summary, Totals, strip_height, sum_by_region};
pub use values::{Distribution, OfValues, Pixels, value_sums};
pub use window::Window;
