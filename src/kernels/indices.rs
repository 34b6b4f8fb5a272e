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
    /// Lists the set bits among the first `len` of `masks`, each of which has a bit for so many
    /// `lanes`.
    #[inline(always)]
    pub fn fill(&mut self, lanes: usize, masks: &mut [u64], len: usize) {
        let (masks, mut count) = (&mut masks[..len.div_ceil(lanes)], 0);
        if let Some(last) = masks.last_mut() {
            *last &= u64::MAX >> (63 - (len - 1) % lanes);
        }
        let mut offsets = 0u64;
        for mask in masks {
            for byte in 0..lanes.div_ceil(8) {
                let bits = (*mask >> (8 * byte)) as u8;
                let places = PLACES[usize::from(bits)].wrapping_add(offsets);
                self.places[count % (2 * SPAN)..][..8].copy_from_slice(&places.to_le_bytes());
                count += bits.count_ones() as usize;
                offsets = offsets.wrapping_add(lanes.min(8) as u64 * 0x0101_0101_0101_0101);
            }
        }
        self.len = count;
    }

    /// As `fill`, with `mask(i)` for the `i`-th eight places.
    #[inline(always)]
    pub fn fill_by_eights(&mut self, len: usize, mut mask: impl FnMut(usize) -> u8) {
        let mut count = 0;
        for eight in 0..len.div_ceil(8) {
            let bits = mask(eight) & u8::MAX >> (8 * eight + 8).saturating_sub(len);
            let places = PLACES[usize::from(bits)] + eight as u64 * 0x0808_0808_0808_0808;
            self.places[count % (2 * SPAN)..][..8].copy_from_slice(&places.to_le_bytes());
            count += bits.count_ones() as usize;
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
