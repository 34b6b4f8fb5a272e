//! The regions of any label map: their numbers, shapes, borders and statistics.

mod borders;
mod buckets;
mod loops;
mod moments;
mod numbering;
mod pairs;
mod pool;
mod ranking;
mod sorted;
mod tally;

pub use borders::{FULL_STRENGTH, borders, borders_on_map, overlaps};
pub use buckets::Buckets;
pub use loops::{collect, for_each};
pub use moments::{Moments, Pixels, measure, shapes};
pub use numbering::{Numbering, number_labels};
pub use pairs::Pair;
pub use pool::{Grid, Labels, Real, Statistic, Values, pool};
pub use ranking::{ascending, largest};
pub use sorted::{Keyed, sort, sort_key};
pub use tally::{Ledger, Shape, Summary, Totals, band_height, tally};
