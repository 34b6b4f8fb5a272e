//! The places in which two rows of labels differ, found without a branch.

use crate::exec::Vectors;
use crate::{Result, memory};

/// For each byte, the places of its bits that are set.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte: usize = 1;
    while byte < 256 {
        let highest = byte.ilog2();
        table[byte] = table[byte - (1 << highest)];
        table[byte][byte.count_ones() as usize - 1] = highest;
        byte += 1;
    }
    table
};
/// Multiplying by this gathers the lowest bits of eight bytes in the top one.
const GATHER: u64 = 0x0102_0408_1020_4080;

pub struct Changes {
    vectors: Vectors,
    flags: Vec<[u8; 8]>,
    places: Vec<u32>,
}

impl Changes {
    pub fn new(vectors: Vectors, width: usize) -> Result<Self> {
        let (flags, places) = (memory::zeroed(width.div_ceil(8))?, memory::zeroed(width + 8)?);
        Ok(Self { vectors, flags, places })
    }

    /// The places where `row` differs from `other`, or lies beyond its end.
    pub fn between<L: Copy + PartialEq>(&mut self, row: &[L], other: &[L]) -> &[u32] {
        let (flags, places) = (&mut self.flags[..], &mut self.places[..]);
        flags.as_flattened_mut()[other.len()..row.len()].fill(1);
        let count = self.vectors.run(
            #[inline(always)]
            || {
                let pairs = flags.as_flattened_mut().iter_mut().zip(row.iter().zip(other));
                pairs.for_each(|(flag, (a, b))| *flag = u8::from(a != b));
                let mut count = 0;
                for (first, &flags) in (0..).map(|group: u32| 8 * group).zip(&*flags) {
                    let bits = (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as usize;
                    let found = places[count..].first_chunk_mut::<8>().expect("room for eight");
                    *found = std::array::from_fn(|lane| first + SET_BITS[bits][lane]);
                    count += bits.count_ones() as usize;
                }
                count
            },
        );
        &self.places[..count]
    }
}
