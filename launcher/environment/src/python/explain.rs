//! From what `venv` and pip print to a cause and a fix.

use crate::Failure;
use crate::failure::line_with;

const NETWORK: &str = "check the network, PIP_INDEX_URL and HTTPS_PROXY";

pub fn venv(output: &str) -> Failure {
    match line_with(output, &["ensurepip", "No module named venv"]) {
        Some(_) => Failure::lasting(
            "this Python lacks venv or ensurepip",
            "on Debian and Ubuntu run: sudo apt install python3-venv",
        ),
        None => Failure::unknown(output, None),
    }
}

/// `log` is pip's own, which has more than it prints.
pub fn pip(output: &str, log: &str) -> Failure {
    let said = |parts| line_with(output, parts).map(|line| line.trim_start_matches("ERROR: "));
    // An index need not have every package.
    let mut unfetched = log.lines().filter_map(|line| line.split_once("Could not fetch URL "));
    let unfetched = unfetched.find(|(_, rest)| !rest.contains("404 Client Error"));

    if let Some(line) = said(&["Invalid requirement", "Could not open requirements file"]) {
        Failure::lasting(line, "write one requirement on each line, as in requests>=2")
    } else if let Some(line) = said(&["requires a different Python"]) {
        Failure::lasting(line, "put a python3 that fits first on PATH")
    } else if let Some((_, why)) = unfetched {
        let (address, why) =
            why.trim_end_matches(" - skipping").split_once(": ").unwrap_or_default();
        // What comes before a `>` is an object's place in memory, which differs at each attempt.
        let why = why.rsplit('>').next().unwrap_or(why).trim_matches([':', ',', ' ', '\'', ')']);
        let why = format!("pip could not fetch {address}: {why}");
        match line_with(&why, &["401 Client Error", "403 Client Error"]) {
            Some(_) => Failure::lasting(&why, "check the index's credentials"),
            None => Failure::passing(&why, NETWORK),
        }
    } else if let Some(line) = said(&BROKEN_DOWNLOAD) {
        Failure::passing(line, NETWORK)
    } else if let Some((_, rest)) = output.split_once("The conflict is caused by:\n") {
        let sides: Vec<_> = rest.lines().map(str::trim).take_while(|it| !it.is_empty()).collect();
        Failure::lasting(&format!("these conflict: {}", sides.join(", ")), "loosen one of them")
    } else if let Some(line) = said(&["has requirement"]) {
        Failure::lasting(line, "pin a version that fits")
    } else if let Some(line) = said(&["No matching distribution"]) {
        Failure::lasting(line, "check its name and version, and that it supports this Python")
    } else if said(&["subprocess-exited-with-error"]).is_some() {
        let last = |parts: &[&str]| output.lines().rev().find_map(|it| line_with(it, parts));
        let package = last(&["Failed to build", "Collecting", "Processing", "Obtaining"]);
        let package = package.and_then(|line| line.split(" (").next()?.split(' ').next_back());
        Failure::lasting(
            &format!("{} has to be built, and that failed", package.unwrap_or("a package")),
            "install the compiler or library that it needs, or choose a version that has a wheel",
        )
    } else {
        Failure::unknown(output, said(&["ERROR: ", "error: "]))
    }
}

const BROKEN_DOWNLOAD: [&str; 8] = [
    "Max retries exceeded",
    "Read timed out",
    "Connection broken",
    "incomplete-download",
    "HTTP error 5",
    "HTTP error 429",
    "Could not resolve host",
    "Failed to connect to",
];

#[cfg(test)]
mod tests {
    use super::*;

    const NOT_FOUND: &str = "ERROR: No matching distribution found for six";

    fn unfetched(why: &str) -> Failure {
        pip(NOT_FOUND, &format!("12:00 Could not fetch URL http://index/six/: {why} - skipping"))
    }

    #[test]
    fn only_an_index_that_is_down_is_worth_another_attempt() {
        let refused = unfetched("(Caused by Error('<Connection at 0x7f>: Connection refused'))");
        assert!(refused.may_pass);
        assert!(refused.to_string().contains("fetch http://index/six/: Connection refused; check"));
        assert!(unfetched("too many 503 error responses").may_pass);
        for (why, fix) in [
            ("404 Client Error: Not Found", "for six; check its name and version"),
            ("401 Client Error: Unauthorized", "check the index's credentials"),
        ] {
            let failure = unfetched(why);
            assert!(!failure.may_pass && failure.to_string().contains(fix), "{failure}");
        }
    }
}
