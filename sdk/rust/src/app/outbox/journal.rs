//! The outbox's file: a line for each event, and `{"done": id}` for each that the kernel has taken.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_protocol::rpc::Text;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

/// The file is written anew when it is this much over twice the size of what waits.
const SLACK_BYTES: usize = 4 << 20;

pub struct Journal {
    path: PathBuf,
    file: File,
    /// Where the last whole line ends. A write that fails leaves it, so the next covers that up.
    end: usize,
    waiting: BTreeMap<u64, Entry>,
    waiting_bytes: usize,
    next_number: u64,
}

struct Entry {
    id: String,
    params: Arc<RawValue>,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    event_id: Option<Text<'a>>,
    #[serde(borrow)]
    done: Option<Text<'a>>,
}

impl Journal {
    pub fn open(path: &Path) -> io::Result<Self> {
        let waiting = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            bytes => read(&bytes?),
        };
        let (file, end) = write(path, &waiting)?;
        let next_number = waiting.last_key_value().map_or(0, |(last, _)| last + 1);
        Ok(Self { path: path.into(), file, end, waiting, waiting_bytes: end, next_number })
    }

    pub fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    /// Returns the event's number. Numbers rise, and one run never uses one twice.
    pub fn add(&mut self, id: &str, params: Box<RawValue>) -> io::Result<u64> {
        // An author's raw JSON may be spread over lines. Inside a string a newline is escaped.
        let params = match params.get().contains('\n') {
            true => RawValue::from_string(params.get().replace('\n', " "))?,
            false => params,
        };
        let line = [params.get(), "\n"].concat();
        self.append(&line)?;
        self.waiting_bytes += line.len();
        self.waiting.insert(self.next_number, Entry { id: id.into(), params: params.into() });
        self.next_number += 1;
        Ok(self.next_number - 1)
    }

    pub fn first_from(&self, number: u64) -> Option<(u64, Arc<RawValue>)> {
        self.waiting.range(number..).next().map(|(number, entry)| (*number, entry.params.clone()))
    }

    pub fn remove(&mut self, number: u64) -> io::Result<()> {
        let Some(Entry { id, params }) = self.waiting.remove(&number) else { return Ok(()) };
        self.waiting_bytes -= params.get().len() + 1;
        self.append(&format!("{}\n", json!({ "done": id })))?;
        if self.end > 2 * self.waiting_bytes + SLACK_BYTES {
            (self.file, self.end) = write(&self.path, &self.waiting)?;
        }
        Ok(())
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all_at(line.as_bytes(), self.end as u64)?;
        self.end += line.len();
        Ok(())
    }
}

/// Passes over any line that is not whole.
fn read(bytes: &[u8]) -> BTreeMap<u64, Entry> {
    let mut waiting = BTreeMap::new();
    let mut numbers = HashMap::<String, VecDeque<u64>>::new();
    for (number, line) in (0..).zip(bytes.split(|&byte| byte == b'\n')) {
        let Ok(params) = serde_json::from_slice::<&RawValue>(line) else { continue };
        match serde_json::from_str(params.get()) {
            Ok(Line { event_id: Some(id), .. }) => {
                numbers.entry(id.to_string()).or_default().push_back(number);
                waiting
                    .insert(number, Entry { id: id.to_string(), params: params.to_owned().into() });
            }
            Ok(Line { done: Some(id), .. }) => {
                if let Some(number) = numbers.get_mut(&*id).and_then(VecDeque::pop_front) {
                    waiting.remove(&number);
                }
            }
            _ => {}
        }
    }
    waiting
}

/// Replaces the file in one step. Returns the new one, and its size.
fn write(path: &Path, waiting: &BTreeMap<u64, Entry>) -> io::Result<(File, usize)> {
    let draft = path.with_extension("new");
    let (mut file, mut size) = (BufWriter::new(File::create(&draft)?), 0);
    for Entry { params, .. } in waiting.values() {
        writeln!(file, "{}", params.get())?;
        size += params.get().len() + 1;
    }
    let file = file.into_inner()?;
    fs::rename(draft, path)?;
    Ok((file, size))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Debug, Clone)]
    enum Step {
        Add(String),
        Remove(Index),
        /// Reopens the file, after a crash that left this much of another line.
        Crash(usize),
    }

    fn params(id: usize, data: &str) -> Box<RawValue> {
        let event = json!({ "event_id": id.to_string(), "event": "a", "data": data });
        RawValue::from_string(format!("{event:#}")).unwrap()
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let step = prop_oneof![
            "[a\n\"风]{0,4}".prop_map(Step::Add),
            any::<Index>().prop_map(Step::Remove),
            (0..30_usize).prop_map(Step::Crash),
        ];
        prop::collection::vec(step, 0..24)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn what_was_not_removed_waits_in_order_through_any_crash(steps in steps()) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("outbox.jsonl");
            let (mut journal, mut expected) = (Journal::open(&path).unwrap(), Vec::new());
            for (id, step) in steps.into_iter().enumerate() {
                match step {
                    Step::Add(data) => {
                        journal.add(&id.to_string(), params(id, &data)).unwrap();
                        expected.push(params(id, &data).get().replace('\n', " "));
                    }
                    Step::Remove(_) if expected.is_empty() => {}
                    Step::Remove(index) => {
                        let index = index.index(expected.len());
                        journal.remove(*journal.waiting.keys().nth(index).unwrap()).unwrap();
                        expected.remove(index);
                    }
                    Step::Crash(bytes) => {
                        let torn = r#"{"event_id":"torn","event":"a","data":1}"#;
                        journal.append(torn.get(..bytes).unwrap()).unwrap();
                        journal = Journal::open(&path).unwrap();
                    }
                }
                let waiting: Vec<_> = journal.waiting.values().map(|it| it.params.get()).collect();
                prop_assert_eq!(&waiting, &expected);
                let bytes: usize = expected.iter().map(|line| line.len() + 1).sum();
                prop_assert_eq!(journal.waiting_bytes(), bytes);
            }
        }
    }

    #[test]
    fn the_file_stays_small_though_one_event_waits_throughout() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("outbox.jsonl");
        let (mut journal, large) = (Journal::open(&path).unwrap(), params(1, &"x".repeat(1 << 18)));
        journal.add("0", params(0, "first")).unwrap();
        for _ in 0..50 {
            let number = journal.add("1", large.clone()).unwrap();
            journal.remove(number).unwrap();
            assert!(fs::read(&path).unwrap().len() < SLACK_BYTES + 1024);
        }
        let left = Journal::open(&path).unwrap().waiting;
        assert_eq!(Vec::from_iter(left.values().map(|it| &it.id)), ["0"]);
    }
}
