//! What a stand-in has seen, in order.

use std::fmt::Debug;
use std::sync::Arc;

use futures_util::{Stream, stream};

use crate::observed::Observed;

const ENTRIES_SHOWN: usize = 20;
const CHARS_SHOWN: usize = 600;

/// A growing list that tests can wait on. Clones share the entries and the place of [`Log::next`].
#[derive(Clone)]
pub struct Log<T>(Arc<Observed<Entries<T>>>);

struct Entries<T> {
    name: String,
    all: Vec<T>,
    taken: usize,
}

impl<T: Clone + Debug> Log<T> {
    pub fn new(name: impl Into<String>) -> Self {
        Self(Arc::new(Observed::new(Entries { name: name.into(), all: Vec::new(), taken: 0 })))
    }

    pub fn push(&self, entry: T) {
        self.0.update(|entries| entries.all.push(entry));
    }

    pub fn all(&self) -> Vec<T> {
        self.0.read(|entries| entries.all.clone())
    }

    pub fn len(&self) -> usize {
        self.0.read(|entries| entries.all.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The last entries, for a failure's message.
    pub fn latest(&self) -> String {
        self.0.read(Entries::latest)
    }

    /// Waits for the entry after the one that was last taken, and takes it.
    pub async fn next(&self) -> T {
        self.next_where(|_| true).await
    }

    /// Takes entries until one is `wanted`.
    pub async fn next_where(&self, wanted: impl Fn(&T) -> bool) -> T {
        let take = |entries: &mut Entries<T>| scan(&entries.all, &mut entries.taken, &wanted);
        self.0.expect(take, |entries| entries.lacks("the next entry")).await
    }

    /// Waits for the first entry that is `wanted`, whether or not it was taken.
    pub async fn find(&self, wanted: impl Fn(&T) -> bool) -> T {
        let mut seen = 0;
        let find = |entries: &mut Entries<T>| scan(&entries.all, &mut seen, &wanted);
        self.0.expect(find, |entries| entries.lacks("a matching entry")).await
    }

    /// Waits for `count` entries, and returns all that there are.
    pub async fn at_least(&self, count: usize) -> Vec<T> {
        let enough =
            |entries: &mut Entries<T>| (entries.all.len() >= count).then(|| entries.all.clone());
        self.0.expect(enough, |entries| entries.lacks(&format!("{count} entries"))).await
    }

    /// Every entry, past and future, with no deadline.
    pub fn follow(&self) -> impl Stream<Item = T> + use<T> {
        stream::unfold((self.clone(), 0), |(log, index)| async move {
            let entry = log.0.when(|entries| entries.all.get(index).cloned()).await;
            Some((entry, (log, index + 1)))
        })
    }
}

/// Moves `place` past the next wanted entry, so that a wait looks at each entry once.
fn scan<T: Clone>(all: &[T], place: &mut usize, wanted: impl Fn(&T) -> bool) -> Option<T> {
    all[*place..].iter().inspect(|_| *place += 1).find(|entry| wanted(entry)).cloned()
}

impl<T: Debug> Entries<T> {
    fn lacks(&self, awaited: &str) -> String {
        format!("still waiting for {awaited}, with {} taken; {}", self.taken, self.latest())
    }

    fn latest(&self) -> String {
        let Self { name, all, .. } = self;
        let heading = format!("{name} ({} in all):", all.len());
        let latest = all.iter().enumerate().skip(all.len().saturating_sub(ENTRIES_SHOWN));
        let lines = latest
            .map(|(index, entry)| format!("\n  {index}: {:.CHARS_SHOWN$}", format!("{entry:?}")));
        lines.fold(heading, |text, line| text + &line)
    }
}
