//! Simple points: voxels that can join or leave a region without changing its topology.
//!
//! Picture the voxel's neighbourhood as an octahedron: its 6 side neighbours are the vertices, its
//! 12 edge neighbours the edges, and its 8 corner neighbours the faces. The region's *figure* has
//! the vertices that belong to the region, the edges that do and whose two vertices are in the
//! figure, and the faces that do and whose three edges are. The voxel is simple exactly when the
//! figure is contractible: it is connected, and its faces fill all its cycles.
//!
//! A pixel is tested as a voxel between two empty planes.

use crate::labels::Lattice;

/// The nine framed rows around a voxel, in reading order. Its own row has index 4.
pub type RowsAround<'a> = [&'a [u32]; 9];

pub fn rows_around(lattice: &Lattice, y: usize) -> RowsAround<'_> {
    lattice.grid().rows_around(y).map(|framed| lattice.framed_row(framed))
}

/// A voxel's neighbours with its own label and those with the label `to`, if it may move there.
#[inline]
pub fn simple_move(lattice: &Lattice, x: usize, y: usize, to: u32) -> Option<[Cube; 2]> {
    let rows = rows_around(lattice, y);
    let simple = |label: u32| Some(Cube::of(&rows, x, label)).filter(|cube| cube.is_simple());
    simple(to).and_then(|joined| Some([simple(rows[4][x + 1])?, joined]))
}

/// The *kind* of a place in a cube: a bit for each of (x, y, z) in which it differs from the centre.
pub const fn kind_of(place: usize) -> usize {
    (place % 3 != 1) as usize
        | ((place / 3 % 3 != 1) as usize) << 1
        | ((place / 9 != 1) as usize) << 2
}

/// The places of each kind.
const KINDS: [u32; 8] = {
    let (mut kinds, mut place) = ([0; 8], 0);
    while place < 27 {
        kinds[kind_of(place)] |= 1 << place;
        place += 1;
    }
    kinds
};

/// Which of the 3 x 3 x 3 voxels around one belong to a region: a bit for each, in reading order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cube(pub u32);

impl Cube {
    pub fn of(rows_around: &RowsAround, x: usize, label: u32) -> Self {
        let three = |row: &[u32]| {
            let [a, b, c] = *row[x..].first_chunk().expect("a framed row");
            u32::from(a == label) | u32::from(b == label) << 1 | u32::from(c == label) << 2
        };
        Self(rows_around.iter().rev().fold(0, |bits, row| bits << 3 | three(row)))
    }

    #[inline]
    pub fn agreement(self, weights: &[u8; 8]) -> i32 {
        let kinds = KINDS.iter().zip(weights);
        kinds
            .map(|(places, &weight)| (self.0 & places).count_ones() as i32 * i32::from(weight))
            .sum()
    }

    #[inline]
    fn parts(self) -> u32 {
        let part = |plane: usize| PARTS[plane][self.0 as usize >> (9 * plane) & 511];
        part(0) | part(1) | part(2)
    }

    #[inline(always)]
    pub fn is_simple(self) -> bool {
        let parts = self.parts();
        let vertices = parts & 63;
        let edges = parts >> 6 & u32::from(EDGES_AMONG[vertices as usize]);
        let [faces_among, rank] = FIGURES[edges as usize & 4095].map(u32::from);
        let faces = parts >> 18 & faces_among;
        (vertices.count_ones() == rank + 1) & (edges.count_ones() == rank + faces.count_ones())
    }
}

/// The vertices of the octahedron that a place in the cube lies towards: two bits for each axis.
const fn vertices_of(place: usize) -> usize {
    const BITS: [usize; 3] = [1, 0, 2];
    BITS[place % 3] | BITS[place / 3 % 3] << 2 | BITS[place / 9] << 4
}

/// The octahedron's 6 vertices, 12 edges and 8 faces, in that order, each as a mask of vertices.
const OCTAHEDRON: [usize; 26] = {
    let (mut parts, mut len, mut step) = ([0; 26], 0, 0);
    while step < 3 * 64 {
        let (corners, set) = (step / 64 + 1, step % 64);
        if usize::count_ones(set) as usize == corners && set & set >> 1 & 0b01_0101 == 0 {
            (parts[len], len) = (set, len + 1);
        }
        step += 1;
    }
    parts
};

/// For each plane of a cube, a table from its nine bits to a mask over `OCTAHEDRON`.
static PARTS: [[u32; 512]; 3] = {
    let (mut table, mut place) = ([[0; 512]; 3], 0);
    while place < 27 {
        let mut part = 0;
        while part < 26 && OCTAHEDRON[part] != vertices_of(place) {
            part += 1;
        }
        let mut bits = 0;
        while bits < 512 && part < 26 {
            table[place / 9][bits] |= (bits as u32 >> (place % 9) & 1) << part;
            bits += 1;
        }
        place += 1;
    }
    table
};

/// For each set of vertices, the edges between them.
static EDGES_AMONG: [u16; 64] = {
    let (mut table, mut step) = ([0; 64], 0);
    while step < 64 * 12 {
        let (vertices, edge) = (step / 12, step % 12);
        table[vertices] |= ((OCTAHEDRON[6 + edge] & !vertices == 0) as u16) << edge;
        step += 1;
    }
    table
};

/// For each set of edges: a mask of the faces that they surround, and the number of edges in a
/// spanning forest.
static FIGURES: [[u8; 2]; 4096] = {
    let (mut table, mut edges) = ([[0; 2]; 4096], 0);
    while edges < 4096 {
        let (mut trees, mut edge) = ([1, 2, 4, 8, 16, 32], 0);
        while edge < 12 {
            let ends = OCTAHEDRON[6 + edge];
            let (a, b) = (trees[ends.trailing_zeros() as usize], trees[ends.ilog2() as usize]);
            if edges >> edge & 1 == 1 && a != b {
                table[edges][1] += 1;
                let mut left: usize = a | b;
                while left != 0 {
                    trees[left.trailing_zeros() as usize] = a | b;
                    left &= left - 1;
                }
            }
            edge += 1;
        }
        let mut face = 0;
        while face < 8 {
            let rim = EDGES_AMONG[OCTAHEDRON[18 + face]] as usize;
            table[edges][0] |= ((rim & !edges == 0) as u8) << face;
            face += 1;
        }
        edges += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::testing::{Dice, count_components};

    /// The region's pieces, those of its complement with a margin around, and its Euler number.
    /// Together they give its tunnels too.
    fn topology(bits: u32) -> (usize, usize, i32) {
        let has =
            |[x, y, z]: [usize; 3]| x.max(y).max(z) < 3 && bits >> (9 * z + 3 * y + x) & 1 == 1;
        let place = |at: usize| [at % 5, at / 5 % 5, at / 25].map(|i| i.wrapping_sub(1));
        let inside: [bool; 125] = std::array::from_fn(|at| has(place(at)));
        let mut euler = 0;
        for (at, extent) in (0..27).flat_map(|at| (0..8usize).map(move |extent| (at, extent))) {
            let corner = |c: usize| [at % 3 + c % 2, at / 3 % 3 + c / 2 % 2, at / 9 + c / 4];
            let is_whole = (0..8).all(|c| has(corner(c & extent)));
            euler += i32::from(is_whole) * [1, -1][extent.count_ones() as usize % 2];
        }
        let grid = Grid::volume(5, 5, 5);
        let outside = count_components(&inside.map(|is| !is), grid, true);
        (count_components(&inside, grid, false), outside, euler)
    }

    /// Bertrand's definition: the side neighbours form one piece within the 18-neighbourhood, and
    /// the complement forms one within the 26-neighbourhood.
    fn is_simple_by_definition(bits: u32) -> bool {
        let (grid, far) = (Grid::volume(3, 3, 3), |at: usize| vertices_of(at).count_ones());
        let has = |at: usize| at != 13 && bits >> at & 1 == 1;
        let near: [bool; 27] = std::array::from_fn(|at| has(at) && far(at) < 3);
        let pieces = crate::testing::components(&near, grid, false);
        let mut touching: Vec<_> = (0..27).filter(|&at| near[at] && far(at) == 1).collect();
        touching.sort_by_key(|&at| pieces[at]);
        touching.dedup_by_key(|at| pieces[*at]);
        let outside: [bool; 27] = std::array::from_fn(|at| at != 13 && !has(at));
        touching.len() == 1 && count_components(&outside, grid, true) == 1
    }

    #[test]
    fn simple_points_are_those_of_the_definition_and_change_no_topology() {
        let (mut dice, mut simple) = (Dice::new(21), 0);
        for case in 0..30_000 {
            let bits = (0..27).fold(0, |bits, _| bits << 1 | u32::from(dice.below(10) <= case % 9));
            assert_eq!(Cube(bits).is_simple(), is_simple_by_definition(bits), "{bits:027b}");
            if Cube(bits).is_simple() && case % 7 == 0 {
                assert_eq!(topology(bits | 1 << 13), topology(bits & !(1 << 13)), "{bits:027b}");
                simple += 1;
            }
        }
        assert!(simple > 500);
    }

    #[test]
    fn in_an_image_a_simple_point_changes_no_count_of_pieces() {
        let topology = |bits: u32| {
            let has = |[x, y]: [usize; 2]| x.max(y) < 3 && bits >> (3 * y + x) & 1 == 1;
            let inside: [bool; 25] =
                std::array::from_fn(|at| has([at % 5, at / 5].map(|it| it.wrapping_sub(1))));
            let grid = Grid::plane(5, 5);
            [
                count_components(&inside, grid, false),
                count_components(&inside.map(|is| !is), grid, true),
            ]
        };
        let rings = (0..512).filter(|bits| bits & 16 == 0);
        for ring in rings.clone() {
            assert_eq!(
                Cube(ring << 9).is_simple(),
                topology(ring) == topology(ring | 16),
                "{ring:09b}"
            );
        }
        assert_eq!(rings.filter(|ring| Cube(ring << 9).is_simple()).count(), 116);
    }

    /// The same definition as above, on words, for all the 2^26 neighbourhoods.
    #[test]
    fn every_neighbourhood_agrees_with_a_flood() {
        let those = |is: &dyn Fn(usize) -> bool| {
            (0..27).filter(|&at| is(at)).fold(0u32, |bits, at| bits | 1 << at)
        };
        let ends = [1, 3, 9].map(|step| [0, 2].map(|end| those(&|at| at / step % 3 != end)));
        let spread = |bits: u32, axis: usize| {
            let step = [1, 3, 9][axis];
            bits | (bits & ends[axis][0]) >> step | (bits & ends[axis][1]) << step
        };
        let is_one_piece = |wanted: u32, within: u32, diagonal: bool| {
            let (mut reached, mut before) = (wanted & wanted.wrapping_neg(), 0);
            while reached != before {
                before = reached;
                reached = within
                    & match diagonal {
                        true => spread(spread(spread(before, 0), 1), 2),
                        false => spread(before, 0) | spread(before, 1) | spread(before, 2),
                    };
            }
            wanted != 0 && wanted & !reached == 0
        };
        let [sides, near, all] =
            [1, 2, 3].map(|most| those(&|at| (1..=most).contains(&vertices_of(at).count_ones())));
        for bits in (0..1u32 << 26).map(|bits| bits >> 13 << 14 | bits & 0x1FFF) {
            let expected = is_one_piece(bits & sides, bits & near, false)
                && is_one_piece(all & !bits, all & !bits, true);
            assert_eq!(Cube(bits).is_simple(), expected, "{bits:027b}");
        }
    }
}
