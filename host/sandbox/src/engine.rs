//! The wasmtime engines, and components that are compiled, linked and ready to instantiate.

use std::collections::HashMap;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use guildhall_policy::Limit;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::component::{InstancePre, Linker};
use wasmtime::{Config, Engine};

use crate::cache::{Cache, CachedComponent, CodeFile, SystemDirectory};
use crate::compiler::Compiler;
use crate::digests::{self, Digests};
use crate::fresh::{Fresh, Seat};
use crate::pool::{self, SLOTS};
use crate::program::Code;
use crate::tree::Tree;
use crate::{Failure, HostError, Runtimes, Settings, wasi};

/// How often a busy guest yields its thread, and so how late its deadline can be noticed.
const TICK: Duration = Duration::from_millis(10);

/// Enough that Python notices deep recursion itself, and raises, before this runs out and traps.
const WASM_STACK: usize = 32 << 20;
const HOST_STACK: usize = 2 << 20;

pub(crate) const TABLE_ELEMENTS: usize = 100_000;
/// The most unused instances of each runtime that wait in the pool.
const SPARES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Allocation {
    /// Keeps memory ready between guests, for a host that will run many.
    Pooled,
    /// Reserves nothing, for a host that runs one command.
    OnDemand,
}

pub(crate) struct Engines {
    pub(crate) cache: Cache,
    pub(crate) system: SystemDirectory,
    pub(crate) digests: Digests,
    pub(crate) runtimes: Runtimes,
    pub(crate) threads: tokio::runtime::Handle,
    /// The bytes of memory that all guests hold.
    pub(crate) memory: AtomicU64,
    on_compile: Box<dyn Fn(&str) + Send + Sync>,
    compiler: Compiler,
    allocation: Allocation,
    pooled: OnceLock<Option<Linked>>,
    slots: Arc<Semaphore>,
    /// Instances that have run nothing yet, by their runtime's digest.
    spares: Mutex<HashMap<&'static str, Vec<PreparedInstance>>>,
    on_demand: OnceLock<Linked>,
}

/// An engine, and what has been made ready for it.
struct Linked {
    linker: Linker<Seat>,
    ready: Mutex<HashMap<String, LinkedComponent>>,
}

#[derive(Clone)]
struct LinkedComponent {
    pre: InstancePre<Seat>,
    code_file: Arc<CodeFile>,
}

/// An instance, and the cache file that its code is mapped from.
pub(crate) struct PreparedInstance {
    fresh: Fresh,
    code_file: Arc<CodeFile>,
}

impl Engines {
    pub(crate) fn new(
        settings: Settings,
        threads: tokio::runtime::Handle,
    ) -> Result<Self, HostError> {
        let cache = Cache::open(settings.cache)?;
        Ok(Self {
            system: SystemDirectory::open(cache.clone(), settings.runtimes.system)?,
            cache,
            digests: Digests::default(),
            runtimes: settings.runtimes,
            threads,
            memory: AtomicU64::new(0),
            on_compile: settings.on_compile,
            compiler: Compiler::new(settings.compiler),
            allocation: settings.allocation,
            pooled: OnceLock::new(),
            slots: Arc::new(Semaphore::new(SLOTS as usize)),
            spares: Mutex::default(),
            on_demand: OnceLock::new(),
        })
    }

    /// Never waits for a slot: the holders of all of them may be waiting for this child.
    pub(crate) async fn fresh(
        self: &Arc<Self>,
        code: Code,
        tree: &Tree,
    ) -> Result<PreparedInstance, Failure> {
        if let Some(spare) = code.runtime().and_then(|runtime| self.take_spare(runtime)) {
            return Ok(spare);
        }
        let digest = code.digest().to_owned();
        let pooled = self.get_pooled().zip(self.slots.clone().try_acquire_owned().ok());
        let (linked, slot) = match pooled {
            Some((pooled, slot)) => (pooled, Some(slot)),
            None => (self.on_demand()?, None),
        };
        if let Some(component) = linked.load(&self.cache, &digest)? {
            return Ok(component.prepare_instance(slot));
        }
        let compiled = self.compile(code, tree).await?;
        Ok(match linked.load(&self.cache, &digest)? {
            Some(component) => component.prepare_instance(slot),
            // The pool's engine does not load a component that is too large for a slot.
            None => self.on_demand()?.link(compiled, &digest)?.prepare_instance(None),
        })
    }

    fn take_spare(&self, runtime: &str) -> Option<PreparedInstance> {
        loop {
            let spare = lock(&self.spares).get_mut(runtime)?.pop()?;
            if let Some(spare) = spare.keep_if_intact() {
                return Some(spare);
            }
        }
    }

    /// Drops a used instance in the background. A `runtime` gets a spare in its place.
    pub(crate) fn retire(self: &Arc<Self>, used: PreparedInstance, runtime: Option<&'static str>) {
        let engines = self.clone();
        self.threads.spawn(async move {
            let PreparedInstance { fresh, code_file } = used.keep_if_intact()?;
            let (fresh, runtime) = fresh.succeed().zip(runtime)?;
            let mut spare = PreparedInstance { fresh, code_file };
            spare.instantiate().await.ok()?;
            let mut spares = lock(&engines.spares);
            let spares = spares.entry(runtime).or_default();
            (spares.len() < SPARES).then(|| spares.push(spare))
        });
    }

    /// Loads what has been compiled before. Its first use reports any failure.
    pub(crate) fn preload(&self, code: &Code) {
        if let Ok(linked) = self.get_pooled().map_or_else(|| self.on_demand(), Ok) {
            drop(linked.load(&self.cache, code.digest()));
        }
    }

    async fn compile(
        self: &Arc<Self>,
        code: Code,
        tree: &Tree,
    ) -> Result<CachedComponent, Failure> {
        // Compiling one of our own runtimes is not the guest's doing, and not on its time.
        let _pause = matches!(code, Code::Runtime { .. }).then(|| tree.view.stopwatch().pause());
        let (engines, engine) = (self.clone(), self.on_demand()?.engine().clone());
        let digest = code.digest().to_owned();
        let claim = self.cache.claim(&engine, &digest).await?;
        if let Some(component) = self.cache.find(&engine, &digest) {
            return Ok(component);
        }
        let compiled = match &code {
            Code::Component { file, .. } => {
                let wasm = digests::read(file.file(), &digest);
                let wasm = wasm.map_err(|error| Failure::Refused(error.to_string()))?;
                self.compiler.compile(&wasm, tree.limits.get(Limit::Memory)).await?
            }
            Code::Runtime { .. } => Vec::new(),
        };
        let published = self.threads.spawn_blocking(move || -> Result<_, HostError> {
            let _claim = claim;
            let compiled = match code {
                Code::Component { .. } => compiled,
                Code::Runtime { name, embedded } => {
                    (engines.on_compile)(name);
                    engine.precompile_component(&zstd::decode_all(embedded.zstd)?)?
                }
            };
            engines.cache.publish(&engine, &digest, &compiled)
        });
        Ok(published.await.map_err(|error| Failure::Host(error.to_string()))??)
    }

    /// Where the pool cannot be reserved, as under `ulimit -v`, every guest allocates on demand.
    fn get_pooled(&self) -> Option<&Linked> {
        let create = || match self.allocation {
            Allocation::Pooled => Linked::new(pool::create_engine(config()).ok()?).ok(),
            Allocation::OnDemand => None,
        };
        self.pooled.get_or_init(create).as_ref()
    }

    fn on_demand(&self) -> Result<&Linked, HostError> {
        if let Some(linked) = self.on_demand.get() {
            return Ok(linked);
        }
        let linked = Linked::new(Engine::new(&config())?)?;
        Ok(self.on_demand.get_or_init(|| linked))
    }
}

impl Linked {
    fn new(engine: Engine) -> Result<Self, HostError> {
        let weak = engine.weak();
        thread::Builder::new().name("epoch".into()).spawn(move || {
            while weak.upgrade().inspect(Engine::increment_epoch).is_some() {
                thread::sleep(TICK);
            }
        })?;
        Ok(Self { linker: wasi::linker(&engine)?, ready: Mutex::default() })
    }

    fn engine(&self) -> &Engine {
        self.linker.engine()
    }

    /// The component with this digest, if it has been compiled and its code is intact.
    fn load(&self, cache: &Cache, digest: &str) -> Result<Option<LinkedComponent>, Failure> {
        let loaded = lock(&self.ready).get(digest).cloned();
        if let Some(component) = loaded.filter(|component| component.code_file.is_unchanged()) {
            return Ok(Some(component));
        }
        cache.find(self.engine(), digest).map(|found| self.link(found, digest)).transpose()
    }

    fn link(&self, cached: CachedComponent, digest: &str) -> Result<LinkedComponent, Failure> {
        let pre = self.linker.instantiate_pre(&cached.component).map_err(|error| {
            Failure::Refused(format!("it needs more than WASI 0.2 and guildhall:expert: {error}"))
        })?;
        let component = LinkedComponent { pre, code_file: Arc::new(cached.code_file) };
        lock(&self.ready).insert(digest.into(), component.clone());
        Ok(component)
    }
}

impl LinkedComponent {
    fn prepare_instance(self, slot: Option<OwnedSemaphorePermit>) -> PreparedInstance {
        PreparedInstance { fresh: Fresh::new(self.pre, slot), code_file: self.code_file }
    }
}

impl PreparedInstance {
    /// Leaks an instance whose code file has changed. Dropping it would reset its memory from that
    /// file's mapping, which raises SIGBUS if the file is truncated.
    fn keep_if_intact(self) -> Option<Self> {
        if self.code_file.is_unchanged() {
            return Some(self);
        }
        mem::forget(self);
        None
    }
}

impl Deref for PreparedInstance {
    type Target = Fresh;

    fn deref(&self) -> &Fresh {
        &self.fresh
    }
}

impl DerefMut for PreparedInstance {
    fn deref_mut(&mut self) -> &mut Fresh {
        &mut self.fresh
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(WASM_STACK);
    config.async_stack_size(WASM_STACK + HOST_STACK);
    // A fault is reported by its cause alone, and these tables would slow every start.
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    // An interpreter's snapshot is mapped, not copied, however sparse it is.
    config.memory_guaranteed_dense_image_size(128 << 20);
    config
}
