//! What a member holds of the disk, and how many files it has made and has open.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use guildhall_policy::Limit;
use rustix::process::{Resource, getrlimit};

use crate::Identity;

/// Guests' descriptors are the process's own, and the other half is kept for the host.
static DESCRIPTORS: LazyLock<(Counter, u64)> = LazyLock::new(|| {
    (Counter::default(), getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 2)
});

/// The use that a member shares with every agent that it starts, so that starting one gains nothing.
#[derive(Default)]
pub struct Usage {
    counters: [Counter; Limit::ALL.len()],
    /// The files and folders that are charged for. Removing one gives its charge back, once nothing
    /// holds it open.
    pub(crate) accounts: Mutex<HashMap<Identity, Arc<Mutex<Account>>>>,
}

type Counter = Arc<AtomicU64>;

/// An amount that is counted until this is dropped.
#[derive(Debug)]
pub(crate) struct Held {
    counter: Counter,
    amount: u64,
}

#[derive(Debug)]
pub(crate) struct Account {
    /// One of `limits.files`, if the member made it.
    pub(crate) name: Option<Held>,
    /// What the member has added to its length. A hole counts, since it can be filled at any time.
    pub(crate) bytes: Held,
    pub(crate) length: u64,
}

impl Usage {
    pub(crate) fn nothing(&self, limit: Limit) -> Held {
        Held { counter: self.counters[limit as usize].clone(), amount: 0 }
    }
}

impl Held {
    /// One of the descriptors that all guests share.
    pub(crate) fn descriptor() -> Option<Self> {
        let mut held = Self { counter: DESCRIPTORS.0.clone(), amount: 0 };
        held.grow(1, DESCRIPTORS.1).then_some(held)
    }

    /// Counts `more`, unless that would bring the counter above `most`.
    pub(crate) fn grow(&mut self, more: u64, most: u64) -> bool {
        let fits = |now: u64| now.checked_add(more).filter(|sum| *sum <= most || more == 0);
        let grown = self.counter.try_update(Relaxed, Relaxed, fits).is_ok();
        self.amount += if grown { more } else { 0 };
        grown
    }

    pub(crate) fn shrink(&mut self, less: u64) {
        let less = less.min(self.amount);
        self.counter.fetch_sub(less, Relaxed);
        self.amount -= less;
    }

    /// Takes over the amount of `other`, which counts against the same limit.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.amount += other.amount;
        other.spend();
    }

    /// Never gives it back.
    pub(crate) fn spend(mut self) {
        self.amount = 0;
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.shrink(self.amount);
    }
}
