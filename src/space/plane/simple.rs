//! Simple points: pixels that can join or leave a region without changing its topology.

/// The (column, row) within a 3x3 window of ring positions 0 to 7: clockwise from the east, so
/// the even ones share a side with the centre.
pub const RING: [(usize, usize); 8] =
    [(2, 1), (2, 2), (1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0)];

static SIMPLE: [bool; 256] = {
    let mut table = [false; 256];
    let mut ring = 0;
    while ring < 256 {
        // A side neighbour ends an arc of the region unless the next two positions continue it.
        let twice = ring | ring << 8;
        let arc_ends: usize = ring & !(twice >> 1 & twice >> 2) & 0x55;
        table[ring] = arc_ends.count_ones() == 1;
        ring += 1;
    }
    table
};

/// Whether the centre is a simple point of a region. Bit `i` of `ring` says whether position `i`
/// belongs to that region. All other labels count as its complement.
#[inline(always)]
pub fn is_simple(ring: u8) -> bool {
    SIMPLE[usize::from(ring)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::testing::count_components;

    /// The pieces of the region and of its complement, with a margin of complement around.
    fn topology(ring: u8, centre: bool) -> (usize, usize) {
        let mut inside = [false; 25];
        inside[12] = centre;
        for (bit, (x, y)) in RING.into_iter().enumerate() {
            inside[(y + 1) * 5 + x + 1] = ring >> bit & 1 == 1;
        }
        let grid = Grid::plane(5, 5);
        (
            count_components(&inside, grid, false),
            count_components(&inside.map(|is| !is), grid, true),
        )
    }

    #[test]
    fn the_table_agrees_with_brute_force() {
        for ring in 0..=255 {
            assert_eq!(
                is_simple(ring),
                topology(ring, true) == topology(ring, false),
                "{ring:08b}"
            );
        }
        assert_eq!((0..=255).filter(|&ring| is_simple(ring)).count(), 116);
    }
}
