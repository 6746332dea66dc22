//! `kite logs`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use kite_home::Home;
use kite_protocol::ModuleId;

use crate::output::say;

const FOLLOW_PERIOD: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Arguments {
    module: Option<ModuleId>,
    /// Go on printing lines as they come
    #[arg(short, long)]
    follow: bool,
    /// Begin with only the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<usize>,
}

pub async fn run(home: &Home, Arguments { module, follow, mut lines }: Arguments) -> Result<()> {
    let known = logged_modules(home);
    if let Some(id) = module.as_ref().filter(|id| !known.contains(id)) {
        let known = known.iter().map(ModuleId::as_str).collect::<Vec<_>>().join(", ");
        bail!("there is no log of `{id}`; a module has one once it has run. These have: {known}");
    }
    let mut tails = BTreeMap::<ModuleId, Tail>::new();
    loop {
        let mut fresh = Vec::new();
        for id in module.clone().map_or_else(|| logged_modules(home), |id| vec![id]) {
            let text = tails.entry(id.clone()).or_default().read(&home.log_file(&id));
            let label = if module.is_some() { String::new() } else { format!("[{id}] ") };
            let stamped = text.lines().filter_map(|line| line.split_once(' '));
            fresh.extend(stamped.map(|(time, rest)| (time.to_owned(), format!("{label}{rest}"))));
        }
        fresh.sort_by(|a, b| a.0.cmp(&b.0));
        let skipped = lines.take().map_or(0, |wanted| fresh.len().saturating_sub(wanted));
        fresh.iter().skip(skipped).for_each(|(time, rest)| say(format_args!("{time} {rest}")));
        if !follow {
            return Ok(());
        }
        tokio::time::sleep(FOLLOW_PERIOD).await;
    }
}

fn logged_modules(home: &Home) -> Vec<ModuleId> {
    let entries = fs::read_dir(home.logs()).into_iter().flatten().flatten();
    let id = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".log")?.parse().ok();
    let mut ids: Vec<_> = entries.filter_map(id).collect();
    ids.sort();
    ids
}

/// The open files of one log, by inode, so that a rotation neither repeats nor loses a line.
#[derive(Default)]
struct Tail(BTreeMap<u64, File>);

impl Tail {
    /// What has been written since the last call.
    fn read(&mut self, log: &Path) -> String {
        let (mut earlier, mut bytes) = (std::mem::take(&mut self.0), Vec::new());
        for file in kite_launcher::rotated_files(log).iter().flat_map(File::open) {
            let Ok(inode) = file.metadata().map(|it| it.ino()) else { continue };
            let file = self.0.entry(inode).or_insert(earlier.remove(&inode).unwrap_or(file));
            let _ = file.read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
