//! Label updates: a pixel takes a side neighbour's label if that is cheaper and topology allows it.
//!
//! In a fit, each pixel tries one other label in a sweep. The sampler tries each in turn, with Gumbel
//! noise on the costs. The cheapest label is then a draw from the pixel's conditional.

use bytemuck::Zeroable;

use super::costs::Costs;
use super::noise::Noise;
use crate::bass::model::Potts;
use crate::bass::tuned::tuned;
use crate::exec::{Executor, Vectors, prefetch, vectorised};
use crate::image::{Features, Grid};
use crate::kernels::candidates::{Candidates, Increments, Subset, Turn};
use crate::kernels::gumbel::add_noise;
use crate::kernels::indices::{Indices, SPAN};
use crate::kernels::pixels::{Layout, PixelRow};
use crate::kernels::prices::{Gains, saving};
use crate::kernels::records::total;
use crate::kernels::sheet::{self, Dealt, Lane, Sheet};
use crate::labels::Lattice;
use crate::space;
use crate::stats::Move;
use crate::{Result, memory};

tuned! {
    /// Of several sweeps in a row, all but the last have this share of the Potts reward. It holds a
    /// straight border in place, and so would keep those of the coarser layer.
    EARLY_POTTS = 0.1, 1.0;
}

/// The share of the Potts reward in each of so many sweeps in a row.
pub fn potts_shares(times: usize, grid: Grid) -> impl Iterator<Item = f32> {
    (1..=times).map(move |time| if time < times { EARLY_POTTS.on(&grid) as f32 } else { 1.0 })
}

/// The zone of each of so many `regions`, if the image has zones.
pub fn zones_of_regions(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    regions: usize,
) -> Result<Option<Vec<u32>>> {
    let Some(of_pixels) = &features.zones else { return Ok(None) };
    // One more entry stands for the left-out pixels.
    let mut zones = memory::zeroed(regions + 1)?;
    for (y, of_pixels) in of_pixels.chunks_exact(lattice.width()).enumerate() {
        exec.checkpoint_at(y << 8)?;
        for (&label, &zone) in lattice.row(y).iter().zip(of_pixels) {
            zones[regions.min(label as usize)] = zone;
        }
    }
    Ok(Some(zones))
}

pub struct Sweep<'a> {
    pub features: &'a Features,
    pub costs: &'a Costs,
    pub potts: &'a Potts,
    pub potts_share: f32,
    /// See `zones_of_regions`.
    pub zones: Option<&'a [u32]>,
}

/// Which labels a pixel tries.
#[derive(Clone, Copy)]
pub enum Trial {
    /// The next one above its own, or the next one below.
    One {
        is_downwards: bool,
    },
    Draw(Noise),
}

impl Trial {
    /// The trial of a fit's sweep with this number.
    pub fn nth(sweep: usize) -> Self {
        Self::One { is_downwards: sweep % 2 == 1 }
    }
}

/// What one task of a sweep did.
pub struct Moved {
    pub count: usize,
    /// Empty unless it was asked for.
    pub list: Vec<Move>,
}

/// What moving one pixel to another label would gain.
pub struct Offer {
    /// The cost saved, in nats, apart from the Potts reward for `agreement`.
    pub saving: f32,
    /// The gain in agreement with its neighbours. One side neighbour in an image counts as 1.
    pub agreement: f32,
}

impl Sweep<'_> {
    /// Visits every pixel once.
    pub fn run(
        &self,
        exec: &Executor,
        sheet: &mut Sheet,
        trial: Trial,
        lists_moves: bool,
    ) -> Result<Vec<Moved>> {
        match sheet {
            Sheet::Narrow(dealt) => self.run_on(exec, dealt, trial, lists_moves),
            Sheet::Wide(dealt) => self.run_on(exec, dealt, trial, lists_moves),
        }
    }

    /// The move of one labelled pixel to another label, if topology allows it.
    pub fn offer(&self, lattice: &Lattice, x: usize, y: usize, to: u32) -> Option<Offer> {
        let (labels, potts) = ([lattice.row(y)[x], to], self.potts);
        let [left, joined] = space::simple_move(lattice, x, y, to)?;
        let agreement = (joined.agreement(&potts.weights) - left.agreement(&potts.weights)) as f32;
        let bonded =
            potts.bonds_around(y).map(|bonds| potts.bonded_agreement(&bonds, x, [left, joined]));
        let pixels = PixelRow::new(self.features, Layout::of(self.features), y);
        let saving = total(saving(&self.costs.terms, &pixels, x, labels));
        Some(Offer {
            saving: saving + potts.step * (bonded.unwrap_or(agreement) - agreement),
            agreement: agreement / potts.side(),
        })
    }

    fn run_on<L: Lane>(
        &self,
        exec: &Executor,
        dealt: &mut Dealt<L>,
        trial: Trial,
        lists_moves: bool,
    ) -> Result<Vec<Moved>> {
        let (vectors, grid, half, lanes) =
            (exec.vectors(), dealt.grid, dealt.half, self.features.lanes);
        let (first_turn, noise) = match trial {
            Trial::One { is_downwards } => (Turn::Next { is_downwards }, None),
            Trial::Draw(noise) => (Turn::Each { is_first: true }, Some(noise)),
        };
        let starts =
            (0..grid.width).step_by(2 * SPAN).flat_map(|start| start..grid.width.min(start + 2));
        let starts = Vec::from_iter(starts);
        let increments = Increments::new(grid.is_volume, &self.potts.weights);
        space::sweep(exec, grid, (&mut dealt.cells, 2 * half), |rows| {
            let (mut candidates, mut gains) = (Candidates::new(&increments), Gains::zeroed());
            let room = if lists_moves { rows.size_hint().0 * grid.width / 8 } else { 0 };
            let mut moved = Moved { count: 0, list: memory::with_capacity(room)? };
            for (y, around, row) in rows {
                let noise = noise.map(|noise| noise.branch(y as u64));
                let pixels = &PixelRow::new(self.features, Layout::of(self.features), y);
                let (mut step, mut turn) = (0, first_turn);
                while let Some(&first) = starts.get(step) {
                    let mut subset = Subset {
                        rows_around: around,
                        first,
                        len: SPAN.min((grid.width - first).div_ceil(2)),
                    };
                    subset.rows_around[4] = row;
                    if first % 2 == 0 && lanes <= 4 && turn == first_turn {
                        prefetch(
                            &self.features.flat_row(y)[first * lanes..]
                                [..(2 * subset.len - 1) * lanes],
                        );
                    }
                    candidates.find(vectors, &subset, turn);
                    (step, turn) = match candidates.has_tried {
                        true => (step, Turn::Each { is_first: false }),
                        false => (step + 1, first_turn),
                    };
                    if let Some(zones) = self.zones {
                        candidates.keep_within(zones);
                    }
                    self.choose(vectors, (pixels, y, first), noise, &candidates, &mut gains);
                    let winners = gains
                        .winners
                        .places()
                        .iter()
                        .map(|&it| candidates.found.places()[usize::from(it)]);
                    let own = &mut row[sheet::index(half, first + 1)..];
                    winners.clone().for_each(|place| {
                        own[usize::from(place)] = L::of(candidates.labels(place)[1])
                    });
                    moved.count += winners.len();
                    if lists_moves {
                        moved.list.try_reserve(winners.len())?;
                        moved.list.extend(winners.map(|place| {
                            let [from, to] = candidates.labels(place);
                            Move { x: first as u32 + 2 * u32::from(place), row: y as u32, from, to }
                        }));
                    }
                }
            }
            Ok(moved)
        })
    }

    /// Makes winners of the candidates that gain and may move. They are in row `y`, from column `first`.
    #[inline]
    fn choose<L: Lane>(
        &self,
        vectors: Vectors,
        (pixels, y, first): (&PixelRow, usize, usize),
        noise: Option<Noise>,
        candidates: &Candidates<L>,
        gains: &mut Gains,
    ) {
        let (Self { features, costs, potts, .. }, places) = (self, candidates.found.places());
        let (step, column) =
            (potts.step * self.potts_share, |place: u8| first + 2 * usize::from(place));
        gains.price(vectors, &costs.terms, (pixels, first), candidates, step);
        if let Some(bonds) = potts.bonds_around(y) {
            for (reward, &place) in gains.rewards.iter_mut().zip(places) {
                *reward =
                    step * potts.bonded_agreement(&bonds, column(place), candidates.cubes(place));
            }
        }
        if let Some(noise) = noise {
            add_noise(vectors, noise.0, first, candidates, &mut gains.rewards);
        }
        gains.judge(vectors, places.len());
        // In a volume the test for a simple point is slow, so it is left until few moves remain.
        if features.grid.is_volume {
            keep_simple(vectors, &mut gains.winners, candidates);
        }
    }
}

vectorised!(
    fn keep_simple<S: Simd, L: Lane>(_: S, winners: &mut Indices, candidates: &Candidates<L>) {
        winners.retain(
            #[inline(always)]
            |winner| {
                let [left, joined] = candidates.cubes(candidates.found.places()[winner]);
                left.is_simple() & joined.is_simple()
            },
        );
    }
);
