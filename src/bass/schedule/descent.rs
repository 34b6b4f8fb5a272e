//! From the coarsest layer to the finished superpixels at full resolution.

use super::{Fit, Plan};
use crate::Result;
use crate::bass::layers::{Crumbs, LabelMap, Layer, Lineage, Partition};
use crate::bass::moves::{Engine, Goal, Round};
use crate::bass::tuned::tuned;

tuned! {
    /// Splits by tone are repeated while they remove this share of the scatter that they free.
    TONE_GAIN = 0.1;
    /// The share of the regions that a pass merges after those splits. Parts differ so much in worth
    /// that a larger pass runs out of cheap merges, and erases a whole stroke.
    TONE_PASS = 0.06;
    /// See `merge_slivers`.
    SLIVER_PRICE = 0.5;
    /// The sweeps on each layer but the coarsest.
    FINE_SWEEPS = 2.0, 3.0;
    /// How often sweeps may alternate with balancing. In an image they would only undo it.
    SMOOTHING_ROUNDS = 0.0, 5.0;
}
const MOST_TONE_ROUNDS: usize = 3;
/// A region that the edge of a mask or a zone cuts off is a *sliver* if it has less than this share
/// of the mean area.
const SLIVER_SHARE: f64 = 0.06;
/// Sweeps alternate with balancing while that removes breaches of this share of the pixels.
const FAR_FROM_LIMITS: f64 = 0.01;
/// How many times to merge and split the regions that balancing cannot bring within the limits.
const MOST_LIMIT_ROUNDS: usize = 4;
/// How many such rounds follow in which the count may change.
const MOST_FREE_ROUNDS: usize = 3;

impl<'a> Plan<'a> {
    /// Carries the superpixels through the `finer` layers, the last of them first, and finishes them.
    pub fn descend(mut self, mut engine: Engine<'a>, mut finer: Vec<Layer<'a>>) -> Result<Fit> {
        let (sweeps, slack) = (FINE_SWEEPS.on(&self.grid) as usize, self.settings.slack);
        let has_gaps = finer.first().unwrap_or(&engine.layer).gaps.is_some();
        let is_whole = !finer.first().unwrap_or(&engine.layer).features.has_pieces();
        let is_plain = is_whole && !self.settings.limits.are_set();
        let crumbs = Crumbs::new(self.model.area, self.settings.limits.least);
        if finer.is_empty() {
            self.sharpen(&mut engine)?;
        }
        while let Some(fine) = finer.pop() {
            let (model, has_zones) = (self.model(&fine)?, fine.features.zones.is_some());
            engine.reopen_gaps()?;
            if has_gaps && !has_zones && crumbs.are_absorbed() {
                // That may have cut regions, and merges cost less here than on a finer layer.
                engine.merge(Goal { slack: slack / 2, ..Goal::exactly(self.target) })?;
            }
            let mut draft = engine.enlarge(fine, model);
            while let Some(fine) = finer.pop_if(|_| is_whole) {
                let model = self.model(&fine)?;
                draft = draft.sweep(sweeps)?.enlarge(fine, model)?;
            }
            let is_last = finer.is_empty();
            // Regions that are cut on this layer must be cut before the sweeps bend them.
            if has_zones || (is_last && draft.has_two_tones()?) {
                engine = draft.counted()?;
                if has_zones {
                    merge_slivers(&mut engine, SLIVER_SHARE, Goal::exactly(self.target))?;
                }
                if is_last {
                    self.sharpen(&mut engine)?;
                }
                engine.sweep(sweeps)?;
            } else {
                let swept = draft.sweep(sweeps)?;
                if is_last && is_plain && swept.lineage.0.len() == self.target {
                    return Ok(self.into_fit(
                        swept.round,
                        LabelMap::Swept(swept.sheet),
                        swept.lineage,
                    ));
                }
                let reopened = swept.reopened()?;
                if is_last && reopened.meets(self.target, slack)? {
                    let Partition { lattice, lineage } = reopened.partition;
                    return Ok(self.into_fit(reopened.round, LabelMap::Framed(lattice), lineage));
                }
                engine = reopened.counted()?;
            }
        }
        if has_gaps {
            engine.reopen_gaps()?;
            merge_slivers(&mut engine, SLIVER_SHARE, Goal::exactly(1))?;
        }
        self.meet_count(&mut engine, 1)?;
        self.meet_limits(&mut engine)?;
        let (round, (Partition { lattice, lineage }, _)) = (engine.round, engine.into_parts());
        Ok(self.into_fit(round, LabelMap::Framed(lattice), lineage))
    }

    fn into_fit(mut self, last: Round, labels: LabelMap, lineage: Lineage) -> Fit {
        self.history.push(Round { count: lineage.0.len(), ..last });
        Fit {
            labels,
            model: self.model,
            history: self.history,
            lineage,
            is_sharpened: self.is_sharpened,
        }
    }

    /// Splits regions by tone and merges back to the count, for as long as that lowers the scatter
    /// enough. It does for small marks and in drawings.
    fn sharpen(&mut self, engine: &mut Engine) -> Result<()> {
        let pass_share = TONE_PASS.get();
        for _ in 0..MOST_TONE_ROUNDS {
            let Some([before, freed]) = engine.split_by_tone()? else { break };
            // A part that still had two tones would fit no neighbour, and merge back.
            engine.split_by_tone()?;
            self.is_sharpened = true;
            engine.sweep(2)?;
            merge_slivers(engine, 1.0, Goal { pass_share, ..Goal::exactly(1) })?;
            engine.merge(Goal { pass_share, ..Goal::exactly(self.target) })?;
            self.meet_count(engine, 1)?;
            if before - engine.scatter()? < freed * TONE_GAIN.get() {
                break;
            }
        }
        Ok(())
    }

    /// Brings every area within the limits: by balancing, and where that gets stuck, by merges and
    /// splits. If several rounds of those fail too, the count changes instead.
    fn meet_limits(&self, engine: &mut Engine) -> Result<()> {
        let limits = self.settings.limits;
        if !limits.are_set() {
            return Ok(());
        }
        // Moving many pixels leaves ragged borders, so sweeps smooth them on the way.
        let mut before: i64 = engine.breaches().iter().sum();
        let mut holds = engine.balance()?;
        for _ in 0..SMOOTHING_ROUNDS.on(&self.grid) as usize {
            let removed = before - engine.breaches().iter().sum::<i64>();
            if removed as f64 <= FAR_FROM_LIMITS * self.pixels as f64 {
                break;
            }
            engine.sweep(2)?;
            before = engine.breaches().iter().sum();
            holds = engine.balance()?;
        }
        for round in 0..MOST_LIMIT_ROUNDS + MOST_FREE_ROUNDS {
            if holds {
                break;
            }
            engine.merge(Goal { undersized: Some(limits.least), ..Goal::exactly(1) })?;
            engine.split_oversized()?;
            if round < MOST_LIMIT_ROUNDS {
                if round > 0 {
                    // The last merges may only have joined the same halves again. These grow first.
                    engine.balance()?;
                }
                // A sweep would undo the balancing of all the other regions.
                self.meet_count(engine, 0)?;
            }
            holds = engine.balance()?;
        }
        Ok(())
    }
}

/// Merges away regions below this `share` of the mean area, as far as `goal` allows. A merge is made
/// only if the model favours it even when a region has no price. The prior on size pays each region
/// for its -ln n, so `SLIVER_PRICE` takes some of that back.
fn merge_slivers(engine: &mut Engine, share: f64, goal: Goal) -> Result<()> {
    let model = &engine.model;
    let least = (share * model.area).ceil() as usize;
    let bonus = model.small_cost * libm::log(least as f64) * SLIVER_PRICE.get();
    let log_alpha = Some(model.vagueness() - bonus);
    if engine.moments().areas.iter().all(|&area| area as usize >= least) {
        return Ok(());
    }
    engine.merge(Goal { log_alpha, undersized: Some(least), ..goal })
}
