//! Why an installer failed, in one line.

const LONGEST_CAUSE: usize = 600;

/// An installer's failure. All that it printed has been logged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {fix}")]
pub struct Failure {
    cause: String,
    fix: &'static str,
    /// The same attempt may succeed later.
    pub may_pass: bool,
}

impl Failure {
    pub(crate) fn lasting(cause: &str, fix: &'static str) -> Self {
        let cause = cause.trim().trim_end_matches('.').chars().take(LONGEST_CAUSE).collect();
        Self { cause, fix, may_pass: false }
    }

    pub(crate) fn passing(cause: &str, fix: &'static str) -> Self {
        Self { may_pass: true, ..Self::lasting(cause, fix) }
    }

    /// For output that tells nothing known: `cause`, or else the last line.
    pub(crate) fn unknown(output: &str, cause: Option<&str>) -> Self {
        if let Some(line) = line_with(output, &["No space left on device", "ENOSPC"]) {
            return Self::passing(line, "free some space on the disk");
        }
        let last = output.lines().rfind(|line| !line.trim().is_empty());
        Self::lasting(cause.or(last).unwrap_or("it printed nothing"), "mend that")
    }
}

/// The first line that holds one of `parts`.
pub fn line_with<'a>(output: &'a str, parts: &[&str]) -> Option<&'a str> {
    output.lines().find(|line| parts.iter().any(|part| line.contains(part))).map(str::trim)
}
