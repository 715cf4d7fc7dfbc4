//! What lasts for as long as the process: the sandbox, and Guildhall's own folders.

use std::sync::{Arc, OnceLock};

use guildhall_access::{Internet, Network, ambient};
use guildhall_sandbox::{Allocation, Embedded, Runtimes, Sandbox, Settings};
use guildhall_store::Store;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;

use crate::{Environment, Error, Observer, Person, Progress, Result};

/// The tools' commands that run at once, over all runs. More wait their turn.
const COMMANDS: usize = 32;

/// Everything that the binary embeds.
pub struct Guests {
    pub runtimes: Runtimes,
    /// An archive of the example team, its workspace and its recording.
    pub demo: Embedded,
}

#[derive(Clone)]
pub struct Host {
    pub(crate) environment: Environment,
    pub(crate) guests: &'static Guests,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) observer: Observer,
    pub(crate) person: Option<Arc<dyn Person>>,
    pub(crate) network: Arc<dyn Network>,
    pub(crate) commands: Arc<Semaphore>,
    store: Arc<OnceLock<Arc<Store>>>,
    /// What a review holds a package against.
    pub(crate) runtime: Arc<OnceLock<guildhall_review::Runtime>>,
}

impl Host {
    pub fn new(
        environment: Environment,
        guests: &'static Guests,
        allocation: Allocation,
        observer: Observer,
    ) -> Result<Self> {
        // Each file that a guest holds open is one of ours, and the usual soft limit is 256 or 1024.
        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most.or(Some(10_240)), maximum: most }).ok();
        ambient::create_private(&environment.home)
            .map_err(Error::file("create", &environment.home))?;
        let told = observer.clone();
        let sandbox = Sandbox::new(Settings {
            cache: environment.cache.clone(),
            runtimes: guests.runtimes,
            allocation,
            compiler: environment.program.clone(),
            on_compile: Box::new(move |runtime| told(Progress::Compiling { runtime })),
        })?;
        let (sandbox, network) = (Arc::new(sandbox), Arc::new(Internet));
        Ok(Self {
            environment,
            guests,
            sandbox,
            observer,
            person: None,
            network,
            commands: Arc::new(Semaphore::new(COMMANDS)),
            store: Arc::default(),
            runtime: Arc::default(),
        })
    }

    /// Without one, and with no console open, whatever needs approval is denied, and a question gets no answer.
    #[must_use]
    pub fn with_person(self, person: Arc<impl Person + 'static>) -> Self {
        Self { person: Some(person), ..self }
    }

    /// The same host, for work whose progress goes elsewhere.
    #[must_use]
    pub fn observed_by(&self, observer: Observer) -> Self {
        Self { observer, ..self.clone() }
    }

    /// The person's language, such as `en` or `zh`.
    pub fn language(&self) -> &str {
        &self.environment.language
    }

    /// One connection serves all of the process's runs.
    pub(crate) fn store(&self) -> Result<Arc<Store>> {
        let store = self.store.get().cloned().map_or_else(|| self.environment.store(), Ok)?;
        Ok(self.store.get_or_init(|| store).clone())
    }

    /// Replaces the machine's resolver and sockets, for the members' requests.
    #[must_use]
    pub fn with_network(self, network: Arc<dyn Network>) -> Self {
        Self { network, ..self }
    }
}
