//! Times contenders in turns, so that a noisy machine slows them alike, and prints Markdown.

use std::time::{Duration, Instant};

use crate::Result;

const ROUNDS: usize = 10;
/// In each round a contender is called for this long, and at least once.
const TURN: Duration = Duration::from_millis(150);

/// Does the work once, and returns what it printed.
pub(crate) type Call<'a> = Box<dyn FnMut() -> Result<String> + 'a>;

/// A peer's name, and its call if it is installed.
pub(crate) type Peer<'a> = (String, Option<Call<'a>>);

pub(crate) struct Table {
    filter: String,
}

impl Table {
    pub(crate) fn new(filter: String) -> Self {
        println!("| Work | Guildhall | Against | The peer | Guildhall is |\n|---|---|---|---|---|");
        Self { filter: filter.to_lowercase() }
    }

    pub(crate) fn wants(&self, work: &str) -> bool {
        work.to_lowercase().contains(&self.filter)
    }

    /// Prints a row for each peer. Every call must print `expected`, among whatever else.
    pub(crate) fn compare(
        &self,
        work: &str,
        expected: &str,
        own: Call<'_>,
        peers: Vec<Peer<'_>>,
    ) -> Result<()> {
        let (mut names, mut calls) = (Vec::new(), vec![own]);
        for (name, call) in peers {
            match call {
                Some(call) => {
                    names.push(name);
                    calls.push(call);
                }
                None => println!("| {work} | | {name} | skipped: not installed | |"),
            }
        }
        let medians = medians(&mut calls, expected).map_err(|error| format!("{work}: {error}"))?;
        for (name, peer) in names.iter().zip(&medians[1..]) {
            let (own, ratio) = (medians[0], peer.div_duration_f64(medians[0]));
            let (ratio, way) =
                if ratio < 1.0 { (1.0 / ratio, "slower") } else { (ratio, "faster") };
            println!("| {work} | {own:.2?} | {name} | {peer:.2?} | {ratio:.2}x {way} |");
        }
        Ok(())
    }

    pub(crate) fn alone(&self, work: &str, result: &str) {
        println!("| {work} | {result} | | | |");
    }
}

fn medians(calls: &mut [Call<'_>], expected: &str) -> Result<Vec<Duration>> {
    // A first call may compile something.
    calls.iter_mut().try_for_each(|call| time(call, expected).map(drop))?;
    let mut times = vec![Vec::new(); calls.len()];
    for _ in 0..ROUNDS {
        for (call, times) in calls.iter_mut().zip(&mut times) {
            let end = Instant::now() + TURN;
            times.push(time(call, expected)?);
            while Instant::now() < end {
                times.push(time(call, expected)?);
            }
        }
    }
    Ok(times.into_iter().map(median).collect())
}

pub(crate) fn median<T: Ord>(mut all: Vec<T>) -> T {
    all.sort();
    all.swap_remove(all.len() / 2)
}

fn time(call: &mut Call<'_>, expected: &str) -> Result<Duration> {
    let start = Instant::now();
    let output = call()?;
    let elapsed = start.elapsed();
    if !output.contains(expected) {
        return Err(format!("expected {expected:?}, and got {output:?}").into());
    }
    Ok(elapsed)
}
