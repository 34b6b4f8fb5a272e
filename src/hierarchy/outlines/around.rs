//! The borders around each region, as lists that share one allocation.

use crate::Result;
use crate::exec::{Executor, prefetch};
use crate::regions::{Buckets, collect};

#[derive(Clone, Copy)]
struct List {
    start: usize,
    len: u32,
    room: u32,
}

pub struct Around {
    lists: Vec<List>,
    borders: Vec<u32>,
}

impl Around {
    pub fn new(exec: &Executor, regions: usize, ends: &[[u32; 2]]) -> Result<Self> {
        let entries = |border: usize| ends[border].map(|end| (end, border as u32));
        let Buckets { starts, items } = Buckets::new(exec, regions, ends.len(), entries)?;
        let lists = starts.windows(2).map(|ends| {
            let len = (ends[1] - ends[0]) as u32;
            List { start: ends[0], len, room: len }
        });
        Ok(Self { lists: collect(exec, lists)?, borders: items })
    }

    #[inline]
    pub fn of(&self, region: usize) -> &[u32] {
        let List { start, len, .. } = self.lists[region];
        &self.borders[start..][..len as usize]
    }

    /// Asks for where a region's list is.
    #[inline]
    pub fn fetch(&self, region: usize) {
        prefetch(&self.lists[region..][..1]);
    }

    /// A full list moves to the end, with twice the room.
    #[inline]
    pub fn push(&mut self, region: usize, border: u32) -> Result<()> {
        let list = &mut self.lists[region];
        let len = list.len as usize;
        if list.len == list.room {
            let (start, room) = (self.borders.len(), 2 * len + 1);
            self.borders.try_reserve(room)?;
            self.borders.extend_from_within(list.start..list.start + len);
            self.borders.resize(start + room, 0);
            (list.start, list.room) = (start, room as u32);
        }
        self.borders[list.start + len] = border;
        list.len += 1;
        Ok(())
    }

    #[inline]
    pub fn retain(&mut self, region: usize, keeps: impl Fn(u32) -> bool) {
        let list = &mut self.lists[region];
        let (borders, mut kept) = (&mut self.borders[list.start..][..list.len as usize], 0);
        for index in 0..borders.len() {
            borders[kept] = borders[index];
            kept += usize::from(keeps(borders[index]));
        }
        list.len = kept as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Dice;

    #[test]
    fn the_lists_behave_as_vectors_do() {
        let (mut dice, exec) = (Dice::new(7), Executor::new(Some(1)));
        let mut around = Around::new(&exec, 4, &[[0, 1], [1, 2]]).unwrap();
        let mut lists = [vec![0], vec![0, 1], vec![1], vec![]];
        for border in 2..2000 {
            let (region, step) = (dice.below(4), 2 + dice.below(200) as u32);
            around.push(region, border).unwrap();
            around.retain(region, |it| it % step > 0);
            lists[region].push(border);
            lists[region].retain(|it| it % step > 0);
            assert!((0..4).all(|region| around.of(region) == lists[region]));
        }
    }
}
