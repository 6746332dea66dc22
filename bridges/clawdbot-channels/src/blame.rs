//! Finds the channel that brings down a shared process.
//!
//! A process that aborts or spins cannot say which plugin did it. So once it has frozen, or died
//! twice, each of its channels runs alone. The one that goes down there stays alone, and the others
//! share a process again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use kite_protocol::ChannelId;

/// How long a death counts against a process, and how long suspects run alone.
const MEMORY: Duration = Duration::from_secs(3600);

/// The end of a process that was not asked to stop.
#[derive(Debug, Clone)]
pub struct Loss {
    pub channels: Vec<ChannelId>,
    pub kind: LossKind,
    pub cause: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LossKind {
    Ended,
    Froze,
    /// Nothing else ran at the time.
    WhileLoading(ChannelId),
}

#[derive(Default)]
pub struct Blame(BTreeMap<ChannelId, Standing>);

enum Standing {
    Warned(Instant),
    Suspect(Instant),
    Culprit(String),
}

impl Blame {
    pub fn record(&mut self, Loss { channels, kind, cause }: Loss, now: Instant) {
        match (channels.as_slice(), kind) {
            ([alone], _) if matches!(self.0.get(alone), Some(Standing::Suspect(_))) => {
                self.0.retain(|_, standing| !matches!(standing, Standing::Suspect(_)));
                self.0.insert(alone.clone(), Standing::Culprit(cause));
            }
            ([] | [_], _) => {}
            (_, LossKind::WhileLoading(channel)) => {
                self.0.insert(channel, Standing::Culprit(cause));
            }
            (_, kind) => {
                let is_repeat = channels.iter().any(|channel| self.0.contains_key(channel));
                let standing = match is_repeat || kind == LossKind::Froze {
                    true => Standing::Suspect,
                    false => Standing::Warned,
                };
                self.0.extend(channels.into_iter().map(|channel| (channel, standing(now))));
            }
        }
    }

    /// Clears those who have long been well. Returns whether there were any.
    pub fn forgive(&mut self, now: Instant) -> bool {
        let before = self.0.len();
        self.0.retain(|_, standing| match standing {
            Standing::Warned(since) | Standing::Suspect(since) => now - *since < MEMORY,
            Standing::Culprit(_) => true,
        });
        self.0.len() != before
    }

    pub fn keeps_apart(&self, channel: &ChannelId) -> bool {
        matches!(self.0.get(channel), Some(Standing::Suspect(_) | Standing::Culprit(_)))
    }

    /// What the operator should know of a channel that is kept apart.
    pub fn note(&self, channel: &ChannelId) -> Option<String> {
        match self.0.get(channel)? {
            Standing::Warned(_) => None,
            Standing::Suspect(_) => Some(
                "It runs alone for now, while Kite finds the channel that keeps failing".into(),
            ),
            Standing::Culprit(cause) => Some(format!(
                "Kite has isolated it, since it brought down the other channels: {cause}. To keep \
                 it so after a restart, give its block \"kite\": {{ \"isolate\": true }}"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn channels(count: usize) -> Vec<ChannelId> {
        (0..count).map(|n| format!("c{n}").parse().unwrap()).collect()
    }

    fn loss(channels: &[ChannelId], kind: LossKind) -> Loss {
        Loss { channels: channels.to_vec(), kind, cause: String::new() }
    }

    fn apart(blame: &Blame, all: &[ChannelId]) -> Vec<ChannelId> {
        all.iter().filter(|channel| blame.keeps_apart(channel)).cloned().collect()
    }

    #[test]
    fn one_death_parts_nobody_and_a_quiet_hour_clears_the_suspects() {
        let (all, mut blame, now) = (channels(2), Blame::default(), Instant::now());
        blame.record(loss(&all, LossKind::Ended), now);
        assert_eq!(apart(&blame, &all), []);
        blame.record(loss(&all, LossKind::Ended), now);
        assert_eq!(apart(&blame, &all), all);
        assert!(!blame.forgive(now + MEMORY / 2) && blame.forgive(now + MEMORY));
        assert_eq!(apart(&blame, &all), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() })]

        #[test]
        fn the_faulty_channels_end_up_alone_and_the_rest_together(
            is_faulty in prop::collection::vec(any::<bool>(), 1..5),
            freezes in prop::collection::vec(any::<bool>(), 16),
        ) {
            let all = channels(is_faulty.len() + 2);
            let faulty: Vec<_> =
                all.iter().zip(is_faulty).filter(|it| it.1).map(|it| it.0.clone()).collect();
            let (mut blame, now) = (Blame::default(), Instant::now());
            for (culprit, froze) in faulty.iter().cycle().zip(freezes.iter().cycle()).take(64) {
                let mut process = all.clone();
                process.retain(|it| {
                    it == culprit || !(blame.keeps_apart(it) || blame.keeps_apart(culprit))
                });
                let kind = if *froze { LossKind::Froze } else { LossKind::Ended };
                blame.record(loss(&process, kind), now);
            }
            prop_assert_eq!(apart(&blame, &all), faulty);
        }
    }
}
