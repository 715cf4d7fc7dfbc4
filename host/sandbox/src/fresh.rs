//! An instance that serves one process, and the seat in it that the process takes.
//!
//! The two are kept apart so that making an instance and wiping its memory, which together take
//! longer than a small hook, can happen while nobody waits.

use tokio::sync::OwnedSemaphorePermit;
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{ResourceLimiter, Store, UpdateDeadline, ensure};

use crate::engine::TABLE_ELEMENTS;
use crate::wasi::Guest;

pub(crate) struct Fresh {
    pub(crate) store: Store<Seat>,
    instance: Option<Instance>,
    pre: InstancePre<Seat>,
    /// Its place in the pool, if it has one. This outlives the store, which is declared before it.
    slot: Option<OwnedSemaphorePermit>,
}

#[derive(Default)]
pub(crate) struct Seat {
    guest: Option<Guest>,
    /// The memory that was taken before there was a guest to count it against.
    owed: u64,
}

impl Fresh {
    pub(crate) fn new(pre: InstancePre<Seat>, slot: Option<OwnedSemaphorePermit>) -> Self {
        let mut store = Store::new(pre.engine(), Seat::default());
        store.limiter(|seat| seat);
        // tokio's own yield lets its timers fire even when every thread has a busy guest.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Self { store, instance: None, pre, slot }
    }

    /// Instantiates the component for `guest`, unless that was done ahead.
    pub(crate) async fn admit(&mut self, guest: Guest) -> wasmtime::Result<Instance> {
        let seat = self.store.data_mut();
        ensure!(seat.guest.insert(guest).share.take(seat.owed), "it does not fit in memory");
        self.instantiate().await
    }

    /// With no guest, this is only for our own runtimes: they call no import until they are run.
    pub(crate) async fn instantiate(&mut self) -> wasmtime::Result<Instance> {
        self.store.set_epoch_deadline(1);
        match self.instance {
            Some(instance) => Ok(instance),
            None => Ok(*self.instance.insert(self.pre.instantiate_async(&mut self.store).await?)),
        }
    }

    /// Takes away the guest, and with it all that the instance had open.
    pub(crate) fn vacate(&mut self) -> Option<Guest> {
        self.store.data_mut().guest.take()
    }

    /// Drops the instance. If it had a place in the pool, gives that to one that is yet to be made.
    pub(crate) fn succeed(self) -> Option<Self> {
        drop(self.store);
        self.slot.map(|slot| Self::new(self.pre, Some(slot)))
    }
}

impl Seat {
    pub(crate) fn guest(&mut self) -> &mut Guest {
        self.guest.as_mut().expect("only an instance with a guest calls the host")
    }

    fn take(&mut self, bytes: usize) -> bool {
        match &mut self.guest {
            Some(guest) => guest.share.take(bytes as u64),
            None => {
                self.owed += bytes as u64;
                true
            }
        }
    }
}

impl ResourceLimiter for Seat {
    fn memory_growing(
        &mut self,
        now: usize,
        wanted: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(most.is_none_or(|most| wanted <= most) && self.take(wanted - now))
    }

    fn table_growing(
        &mut self,
        now: usize,
        wanted: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(wanted <= TABLE_ELEMENTS && self.take((wanted - now) * size_of::<usize>()))
    }
}
