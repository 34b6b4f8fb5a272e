//! Where a call's time went.

use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// Wall time of each named stage, in the order of first use.
    pub stages: Vec<(&'static str, Duration)>,
    /// Wall time of the steps that were cut into several tasks. The rest is serial.
    pub parallel: Duration,
}

impl Profile {
    pub(super) fn add(&mut self, name: &'static str, time: Duration) {
        match self.stages.iter_mut().find(|(known, _)| *known == name) {
            Some((_, total)) => *total += time,
            None => self.stages.push((name, time)),
        }
    }
}
