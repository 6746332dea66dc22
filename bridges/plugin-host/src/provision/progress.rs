//! What set-up tells the person who waits for it.

use std::fmt;

use super::node;
use crate::Dialect;

/// The step under way, and how far it has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub step: Step,
    pub amount: Option<Amount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Another process is filling the same cache.
    Waiting,
    FetchingNodeFromConda,
    DownloadingNode,
    UnpackingNode,
    InstallingHost(Dialect),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Bytes { done: u64, total: Option<u64> },
    Packages { done: usize, total: usize },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.amount {
            Some(amount) => write!(f, "{}: {amount}", self.step),
            None => self.step.fmt(f),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let node = node::VERSION;
        match self {
            Self::Waiting => f.write_str("Waiting for another Kite that is filling the cache"),
            Self::FetchingNodeFromConda => write!(f, "Fetching Node {node} from conda-forge"),
            Self::DownloadingNode => write!(f, "Downloading Node {node}"),
            Self::UnpackingNode => write!(f, "Unpacking Node {node}"),
            Self::InstallingHost(host) => write!(f, "Installing {host} {}", host.version()),
        }
    }
}

const MEGABYTE: u64 = 1_000_000;

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bytes { done, total: Some(total) } => {
                write!(f, "{} of {} MB", done / MEGABYTE, total / MEGABYTE)
            }
            Self::Bytes { done, total: None } => write!(f, "{} MB", done / MEGABYTE),
            Self::Packages { done, total } => write!(f, "{done} of {total} packages"),
        }
    }
}

/// Passes on only the progress that reads differently from the last.
pub(super) struct Report<'a> {
    listener: &'a mut (dyn FnMut(Progress) + Send),
    last_line: String,
}

impl<'a> Report<'a> {
    pub fn new(listener: &'a mut (dyn FnMut(Progress) + Send)) -> Self {
        Self { listener, last_line: String::new() }
    }

    pub fn begin(&mut self, step: Step) {
        self.send(Progress { step, amount: None });
    }

    pub fn advance(&mut self, step: Step, amount: Amount) {
        self.send(Progress { step, amount: Some(amount) });
    }

    fn send(&mut self, progress: Progress) {
        let line = progress.to_string();
        if line != self.last_line {
            self.last_line = line;
            (self.listener)(progress);
        }
    }
}
