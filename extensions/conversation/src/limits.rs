//! Whether someone who is not an owner may have another turn.

use kite_home::{Allowance, Limits};
use kite_protocol::Timestamp;

pub const MINUTE: Timestamp = 60_000;
pub const DAY: Timestamp = 24 * 60 * MINUTE;

/// What one person, or everyone together, has used.
#[derive(Debug, Default)]
pub struct Used {
    /// When the admitted messages within a minute of this one arrived, in order.
    pub arrivals: Vec<Timestamp>,
    pub tokens: u64,
    /// Set aside for the turns that are under way.
    pub reserved: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Admit,
    /// The turns under way may use up what is left. Their real cost decides.
    Wait,
    Refuse(Refusal),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refusal {
    pub limit: Limit,
    pub scope: Scope,
    pub until: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Rate,
    Tokens,
    /// An allowance is zero, so waiting does not help.
    Closed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Each,
    Total,
}

pub fn day_of(time: Timestamp) -> i64 {
    time.div_euclid(DAY)
}

/// Judges by when the message `arrived`, so that the time it spent in a queue changes nothing.
pub fn judge(limits: &Limits, own: &Used, all: &Used, arrived: Timestamp) -> Verdict {
    let accounts = [(Scope::Total, limits.total, all), (Scope::Each, limits.each, own)];
    let refusals = accounts.iter().filter_map(|&(scope, allowance, used)| {
        exceeded(allowance, used, arrived).map(|(limit, until)| Refusal { limit, scope, until })
    });
    let is_spoken_for = |(_, allowance, used): &(Scope, Allowance, &Used)| {
        used.tokens.saturating_add(used.reserved) >= allowance.tokens_per_day
    };
    match refusals.max_by_key(|refusal| refusal.until) {
        Some(refusal) => Verdict::Refuse(refusal),
        None if accounts.iter().any(is_spoken_for) => Verdict::Wait,
        None => Verdict::Admit,
    }
}

fn exceeded(allowance: Allowance, used: &Used, arrived: Timestamp) -> Option<(Limit, Timestamp)> {
    let midnight = (day_of(arrived) + 1) * DAY;
    if allowance.messages_per_minute == 0 || allowance.tokens_per_day == 0 {
        return Some((Limit::Closed, midnight));
    }
    if used.tokens >= allowance.tokens_per_day {
        return Some((Limit::Tokens, midnight));
    }
    // Sessions run side by side, so a message may be judged after some that arrived later.
    let full_minutes = used.arrivals.windows(allowance.messages_per_minute as usize);
    let mut spans = full_minutes.map(|run| (run[0], run[run.len() - 1]));
    let (first, _) =
        spans.rfind(|&(first, last)| last.max(arrived) - first.min(arrived) < MINUTE)?;
    Some((Limit::Rate, first + MINUTE))
}

impl Refusal {
    /// A steady flood is refused again every few seconds, and should not hear of it each time.
    pub fn quiet_until(&self, arrived: Timestamp) -> Timestamp {
        self.until.max(arrived + MINUTE)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const LIMITS: Limits = Limits {
        each: Allowance { messages_per_minute: 3, tokens_per_day: 100 },
        total: Allowance { messages_per_minute: 5, tokens_per_day: 1_000 },
    };

    fn tokens(tokens: u64, reserved: u64) -> Used {
        Used { tokens, reserved, ..Used::default() }
    }

    #[test]
    fn only_tokens_that_were_really_used_refuse() {
        let judge = |own, all| judge(&LIMITS, &own, &all, DAY + 5);
        assert_eq!(judge(tokens(99, 0), tokens(99, 900)), Verdict::Admit);
        assert_eq!(judge(tokens(0, 0), tokens(99, 901)), Verdict::Wait);
        let refusal = Refusal { limit: Limit::Tokens, scope: Scope::Total, until: 2 * DAY };
        assert_eq!(judge(tokens(0, 0), tokens(1_000, 0)), Verdict::Refuse(refusal));
    }

    #[test]
    fn the_time_that_is_given_is_the_first_that_works() {
        let own = Used { arrivals: vec![0, 10_000, 20_000], ..Used::default() };
        let judge = |arrived| judge(&LIMITS, &own, &Used::default(), arrived);
        let refusal = Refusal { limit: Limit::Rate, scope: Scope::Each, until: MINUTE };
        assert_eq!(judge(MINUTE - 1), Verdict::Refuse(refusal));
        assert_eq!(judge(MINUTE), Verdict::Admit);
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn no_minute_is_overfilled_in_any_order(times in prop::collection::vec(0..5 * MINUTE, 1..60)) {
            let mut own = Used::default();
            for time in times {
                if judge(&LIMITS, &own, &Used::default(), time) == Verdict::Admit {
                    own.arrivals.push(time);
                    own.arrivals.sort_unstable();
                }
            }
            prop_assert!(!own.arrivals.is_empty());
            prop_assert!(own.arrivals.windows(4).all(|four| four[3] - four[0] >= MINUTE));
        }
    }
}
