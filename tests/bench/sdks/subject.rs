//! One module, and the measurements that are made of it.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use futures_util::{StreamExt, stream};
use kite_harness::Kite;
use kite_protocol::ModuleId;
use kite_protocol::launcher::GetLauncherStatus;
use kite_sdk::{Client, Link, Router};
use kite_standins::Log;
use serde_json::{Value, json};

pub const AT_ONCE: usize = 32;
const STARTS: usize = 9;
/// How much is sent to a listener before it must answer, so that its queue never overflows.
const WINDOW_BYTES: usize = 8 << 20;

pub struct Subject {
    id: String,
    client: Client,
    /// How many `bench.out` have arrived.
    published: Arc<AtomicUsize>,
    /// The module's other events, and the launcher's about modules, with the time of each.
    events: Log<(String, Instant)>,
    _link: Link,
}

impl Subject {
    /// Stops every module under test, so that only the one that is measured runs.
    pub async fn new(kite: &Kite, id: &str) -> Self {
        let (published, events) = (Arc::new(AtomicUsize::new(0)), Log::new("the events"));
        let (count, log) = (published.clone(), events.clone());
        let router = ["bench.out", "bench.heard", "module.starting", "module.ready"]
            .into_iter()
            .fold(Router::new(), Router::subscribe)
            .any_event(move |delivery| match &*delivery.event {
                "bench.out" => drop(count.fetch_add(1, Relaxed)),
                name => log.push((name.to_owned(), Instant::now())),
            });
        for sdk in crate::SDKS {
            kite.call("launcher.stop", json!({ "module": sdk.to_lowercase() })).await;
        }
        let (client, _link) = kite.connect(router).await;
        Self { id: id.into(), client, published, events, _link }
    }

    async fn ask(&self, method: &str, params: &Value) -> Value {
        self.client.call_method(method, params).await.unwrap()
    }

    async fn time_of(&self, event: &str) -> Instant {
        self.events.next_where(|(name, _)| name == event).await.1
    }

    /// The median, in seconds. It leaves the module running.
    pub async fn start_time(&self) -> f64 {
        let mut times = Vec::new();
        for _ in 0..STARTS {
            self.ask("launcher.restart", &json!({ "module": self.id })).await;
            let began = self.time_of("module.starting").await;
            times.push((self.time_of("module.ready").await - began).as_secs_f64());
        }
        median(times)
    }

    /// Resident memory.
    pub async fn megabytes(&self) -> f64 {
        let status = self.client.call_module(&ModuleId::launcher(), &GetLauncherStatus {}).await;
        let module = status.unwrap().modules.into_iter().find(|it| it.id.as_str() == self.id);
        let status = fs::read_to_string(format!("/proc/{}/status", module.unwrap().pid.unwrap()));
        let status = status.unwrap();
        let kibibytes = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
        kibibytes.parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    pub async fn call(&self, text: &str) {
        let answer = self.ask(&format!("{}.echo", self.id), &json!({ "text": text })).await;
        assert_eq!(answer["text"], text);
    }

    pub async fn call_tool(&self, text: &str) {
        let params =
            json!({ "args": { "text": text }, "context": { "peer_identity": "operator" } });
        assert_eq!(self.ask(&format!("{}.mirror", self.id), &params).await["text"], text);
    }

    /// A listener hears in order, so its answer to one event shows that it has heard the earlier.
    pub async fn events_in(&self, count: usize, text: &str) -> f64 {
        let event =
            |answer| json!({ "event": "bench.in", "data": { "text": text, "answer": answer } });
        let (plain, last) = (event(false), event(true));
        let window = (WINDOW_BYTES / text.len()).min(count / 10);
        let began = Instant::now();
        for _ in 0..count / window {
            rate_of(window - 1, &async || drop(self.ask("event.publish", &plain).await)).await;
            self.ask("event.publish", &last).await;
            self.time_of("bench.heard").await;
        }
        (count / window * window) as f64 / began.elapsed().as_secs_f64()
    }

    pub async fn events_out(&self, count: usize, text: &str) -> f64 {
        let burst = json!({ "count": count, "at_once": AT_ONCE, "data": { "text": text } });
        let began = Instant::now();
        self.ask(&format!("{}.burst", self.id), &burst).await;
        // The answer came on the connection that the events came on, and after them.
        assert_eq!(self.published.swap(0, Relaxed), count);
        count as f64 / began.elapsed().as_secs_f64()
    }
}

/// The median time in seconds, and the steps in a second.
pub async fn one_at_a_time(count: usize, step: &impl AsyncFn()) -> (f64, f64) {
    let mut times = Vec::new();
    for _ in 0..count {
        let began = Instant::now();
        step().await;
        times.push(began.elapsed().as_secs_f64());
    }
    let rate = count as f64 / times.iter().sum::<f64>();
    (median(times), rate)
}

/// Steps in a second, with [`AT_ONCE`] in flight.
pub async fn rate_of(count: usize, step: &impl AsyncFn()) -> f64 {
    let began = Instant::now();
    stream::iter(0..count).for_each_concurrent(AT_ONCE, |_| step()).await;
    count as f64 / began.elapsed().as_secs_f64()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
