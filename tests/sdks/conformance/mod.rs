//! One suite that every SDK passes, against a fixture module in each language.
//!
//! # The fixture's contract
//!
//! `fixtures/<language>/` holds only code. The suite adds `module.md`, which declares the setting
//! `greeting`, and each `tool.md`. To *note* a value is to append it, as a line of JSON in one
//! write, to `notes.jsonl` in the data folder. To *throw* is to fail with an ordinary error, on a
//! line whose comment says `Fails here` if it is in `tools/`.
//!
//! | Part | Does |
//! |---|---|
//! | method `echo` | Described as "Returns its params." Returns `{params, caller}`. |
//! | method `relay {method, params, timeout_ms?}` | Makes that call, and passes on its result, its error and a cancellation. |
//! | method `fill {bytes}` | Returns that many `x`. |
//! | method `publish {event, data, event_id?}` | Publishes, and returns the kernel's answer. |
//! | method `receive` | Passes its params to the channel's `receive`. |
//! | method `settings` | Returns the module's settings. |
//! | `tools/mirror` | Returns `{args, peer, call_id, settings}`. By `args.check`, its check refuses with "not today" (`refuse`), throws "the check broke" (`throw`), or refuses with "owners only" unless `owners` has the peer (`owner`). |
//! | `tools/faulty` | Has no check, and throws "the string snapped". |
//! | tool `add {a, b}`, in code | Described as "Adds.", with two integers. Its check refuses with "closed" if `settings.closed`. |
//! | `hooks/before_message_send` | Adds " for PEER" to `content`, or " for nobody". |
//! | hook `before_llm_call`, in code | Has priority 5. Returns `{model_override: "small"}` if `round` is 1, and else nothing. |
//! | channel `$FIXTURE_CHANNEL` | Has the ability `buttons`, and answers an action with its name. Notes `{send: message}`, and returns the id `sent-1`. The first try for an `id` whose content holds `later`, `after` or `never` fails in that way (after 50 ms), with "the platform said no". |
//! | listeners `one` on `probe.*.one`, `all` on `probe.all.>` | Each notes `{NAME: {event_id, event, source, data}}`. If the data is `"throw"` it throws "the listener broke" instead; if `"call"` it first awaits `tester.hold`. |
//! | settings listener | Notes `{settings: values}`. |
//! | health check | Fails while the data folder has a file `ill`. |
//! | background work | Notes `{life: "started"}`. Then, whenever the data folder has `burst.json` with `{event, count}`, removes it and publishes the numbers below `count`, without waiting for the kernel. It throws if that file is not JSON. |
//! | stop callback | Notes `{life: "stopped"}`. |

mod calls;
mod offers;
mod restarts;
mod rig;
mod scripted;

use rig::{Language, Rig};

macro_rules! suite {
    ($name:ident, $language:expr) => {
        mod $name {
            use super::*;

            #[tokio::test]
            async fn serves_all_that_it_offers() {
                let rig = Rig::start($language, &["fixture"]).await;
                calls::go_both_ways(&rig).await;
                calls::are_cancelled_and_time_out_both_ways(&rig).await;
                calls::over_the_limit_fail_alone(&rig).await;
                calls::events_are_heard_in_order(&rig).await;
                calls::events_are_published_once(&rig).await;
                offers::are_registered(&rig).await;
                offers::tools_are_checked_and_run(&rig).await;
                offers::errors_name_the_file_and_line(&rig).await;
                offers::hooks_change_data(&rig).await;
                offers::a_channel_carries_a_conversation(&rig).await;
                offers::health_follows_the_check(&rig).await;
                offers::settings_change(&rig).await;
                scripted::the_kernel_is_joined_in_order_and_obeyed_alone(&rig).await;
                scripted::a_preferred_port_is_taken_and_failed_work_ends_it(&rig).await;
                scripted::a_start_that_cannot_work_says_why(&rig).await;
            }

            #[tokio::test]
            async fn loses_and_repeats_nothing_across_restarts() {
                let mut rig = Rig::start($language, &["fixture", "twin"]).await;
                restarts::the_kernel_is_killed(&mut rig).await;
                restarts::the_module_is_killed(&rig).await;
                restarts::a_stop_finishes_the_call_in_flight(&rig).await;
                restarts::credentials_come_from_variables(&rig).await;
            }
        }
    };
}

suite!(python, Language::Python);
suite!(node, Language::Node);
suite!(rust, Language::Rust);

/// As a part of this program, the fixture is never stale and needs no build of its own.
#[test]
#[ignore = "it is the Rust fixture's main, which the launcher runs"]
fn rust_fixture() -> std::process::ExitCode {
    kite_conformance_fixture::run()
}
