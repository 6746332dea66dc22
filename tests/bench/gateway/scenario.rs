//! The steps that both sides go through, and the figures that they yield.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::process::Command;
use tokio::time::sleep;

use crate::process::Running;
use crate::stage::{Person, Stage};

const RESTARTS: usize = 3;
const PACED_MESSAGES: usize = 15;
const MESSAGES_PER_CHAT: usize = 10;
/// Lets a new home get the work done that its first start put off.
const WARM_UP: Duration = Duration::from_secs(60);
/// The gateway goes on handing memory back for over two minutes after its last message.
const REST: Duration = Duration::from_secs(180);
/// Lets a side finish its bookkeeping before it is stopped.
const SETTLE: Duration = Duration::from_secs(5);
/// Just over the plugin's limit of one send a second to each chat.
const PACE: Duration = Duration::from_millis(1100);

pub struct Figures {
    pub idle_megabytes: f64,
    pub loaded_megabytes: f64,
    pub restart: Duration,
    pub reply: Duration,
    pub messages_a_second: f64,
    pub processor_per_message: Duration,
    pub greeting_bytes: usize,
}

pub async fn run(stage: &Stage, start: &mut Command) -> Result<Figures> {
    let mut people = stage.people();
    let first = &mut people[0];

    let (mut running, cold) = start_and_answer(start, first).await?;
    eprintln!("  first start, not counted: {cold:.2?}");
    sleep(WARM_UP).await;
    let mut restarts = Vec::new();
    for _ in 0..RESTARTS {
        running.stop().await?;
        let (restarted, took) = start_and_answer(start, first).await?;
        eprintln!("  restart: {took:.2?}");
        running = restarted;
        restarts.push(took);
        sleep(SETTLE).await;
    }

    sleep(REST - SETTLE).await;
    let idle = running.usage()?;
    eprintln!("  idle: {:.0} MB in {} processes", idle.megabytes, idle.processes);

    let mut replies = Vec::new();
    for _ in 0..PACED_MESSAGES {
        replies.push(first.round_trip().await?);
        sleep(PACE).await;
    }

    // The first message of a chat sets up its session, which is not the steady cost.
    converse(&mut people, 1).await?;
    sleep(SETTLE).await;
    let (before, began) = (running.usage()?, Instant::now());
    converse(&mut people, MESSAGES_PER_CHAT).await?;
    let (took, after) = (began.elapsed(), running.usage()?);
    let messages = (people.len() * MESSAGES_PER_CHAT) as f64;
    let greeting_bytes = stage.greeting_bytes().await?;
    running.stop().await?;

    Ok(Figures {
        greeting_bytes,
        idle_megabytes: idle.megabytes,
        loaded_megabytes: after.megabytes,
        restart: median(restarts),
        reply: median(replies),
        messages_a_second: messages / took.as_secs_f64(),
        processor_per_message: after.processor.saturating_sub(before.processor).div_f64(messages),
    })
}

/// Starts a side with a message waiting, and times the answer.
async fn start_and_answer(start: &mut Command, person: &mut Person) -> Result<(Running, Duration)> {
    person.ping();
    let began = Instant::now();
    let mut running = Running::spawn(start)?;
    let answered = tokio::select! {
        answered = person.pong() => answered?,
        exit = running.unexpected_exit() => return Err(exit),
    };
    Ok((running, answered - began))
}

/// All write at once. Each waits for an answer before the next message, so none are merged.
async fn converse(people: &mut [Person], messages_each: usize) -> Result<()> {
    let talk = async |person: &mut Person| {
        for _ in 0..messages_each {
            person.round_trip().await?;
        }
        anyhow::Ok(())
    };
    try_join_all(people.iter_mut().map(talk)).await?;
    Ok(())
}

fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}
