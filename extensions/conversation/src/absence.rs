//! Tells a module that is restarting from one that stays away.

use std::time::Duration;

use tokio::time::Instant;

/// Longer than a restart takes.
const PATIENCE: Duration = Duration::from_secs(30);
/// Misses further apart than this say nothing of the time between them.
const MEMORY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Absence {
    first_and_last_miss: Option<(Instant, Instant)>,
}

impl Absence {
    /// Notes a call that did not reach the module, and says whether a later one still might.
    pub fn may_be_brief(&mut self, now: Instant) -> bool {
        let ongoing = self.first_and_last_miss.filter(|&(_, last)| now - last < MEMORY);
        let first = ongoing.map_or(now, |(first, _)| first);
        self.first_and_last_miss = Some((first, now));
        now - first < PATIENCE
    }

    pub fn end(&mut self) {
        self.first_and_last_miss = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_miss_is_forgotten() {
        let (mut absence, start) = (Absence::default(), Instant::now());
        assert!(absence.may_be_brief(start));
        assert!(!absence.may_be_brief(start + PATIENCE));
        assert!(absence.may_be_brief(start + PATIENCE + MEMORY));
    }
}
