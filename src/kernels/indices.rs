//! The places of the set lanes of vector masks, listed without a branch.

/// The most places that one list covers. A byte can name each, so arrays of this length are read
/// without a check of bounds.
pub const SPAN: usize = 256;

/// For each byte, the places of its set bits.
static PLACES: [u64; 256] = {
    let (mut table, mut step) = ([0; 256], 256 * 8);
    while step > 0 {
        step -= 1;
        if (step / 8) >> (step % 8) & 1 == 1 {
            table[step / 8] = table[step / 8] << 8 | (step % 8) as u64;
        }
    }
    table
};

#[derive(bytemuck::Zeroable)]
pub struct Indices {
    places: [u8; 2 * SPAN + 8],
    len: usize,
}

impl Default for Indices {
    fn default() -> Self {
        Self { places: [0; _], len: 0 }
    }
}

impl Indices {
    /// Lists the set bits among the first `len`. `mask(i)` gives those of the `i`-th so many `lanes`.
    #[inline(always)]
    pub fn fill(&mut self, lanes: usize, len: usize, mut mask: impl FnMut(usize) -> u64) {
        let (mut count, mut offsets) = (0, 0u64);
        for index in 0..len.min(SPAN).div_ceil(lanes) {
            let mask = mask(index) & u64::MAX >> (64 - lanes.min(len - index * lanes));
            for byte in 0..lanes.div_ceil(8) {
                let bits = (mask >> (8 * byte)) as u8;
                let places = PLACES[usize::from(bits)].wrapping_add(offsets);
                self.places[count % (2 * SPAN)..][..8].copy_from_slice(&places.to_le_bytes());
                count += bits.count_ones() as usize;
                offsets = offsets.wrapping_add(lanes.min(8) as u64 * 0x0101_0101_0101_0101);
            }
        }
        self.len = count;
    }

    #[inline(always)]
    pub fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let mut kept = 0;
        for index in 0..self.len.min(SPAN) {
            let place = self.places[index];
            self.places[kept % SPAN] = place;
            kept += usize::from(is_kept(place.into()));
        }
        self.len = kept;
    }

    #[inline]
    pub fn places(&self) -> &[u8] {
        &self.places[..self.len.min(SPAN)]
    }
}
