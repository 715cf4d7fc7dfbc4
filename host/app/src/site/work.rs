//! A site at which this process owns a run, and the views in which its members work.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use guildhall_access::{Broker, Context, HostFolder, View};
use guildhall_agent::{Expert, Installed};
use guildhall_policy::{GuestPath, Installation, Rights};
use guildhall_store::{NewRun, Run, RunKind, Store};

use super::Site;
use crate::asking::Asker;
use crate::live::Live;
use crate::package_data::PackageData;
use crate::paths::Paths;
use crate::scratch::{Scratch, folder_name};
use crate::{Error, Host, PackageId, Result, secrets};

pub(crate) struct Work {
    pub(crate) site: Site,
    pub(crate) store: Arc<Store>,
    pub(crate) run: Run,
    pub(crate) scratch: Scratch,
    pub(crate) asker: Arc<Asker>,
    context: Context,
    homes: PackageData,
    live: Live,
}

impl Site {
    /// `packages` are its own, and then those that are attached.
    pub(crate) fn begin(
        self,
        host: &Host,
        packages: &[&Installed],
        kind: RunKind,
        request: &str,
        settings: &str,
    ) -> Result<Work> {
        let (broker, store) = (self.admit(host, packages)?, host.store()?);
        let [source, workspace] =
            [&self.source.path, self.workspace.path()].map(|path| path.to_string_lossy());
        let policy = self.chosen.as_ref().map(|path| path.to_string_lossy());
        let new = NewRun {
            kind,
            package: &self.name,
            source: &source,
            workspace: &workspace,
            policy: policy.as_deref(),
            request,
            settings,
        };
        let (run, live) = host.environment.gate(false)?.begin(&store, &new, &self.roots())?;
        self.work(host, store, run, live, broker)
    }

    /// Becomes the owner of a run that has none.
    pub(crate) fn take_over(self, host: &Host, expert: &Expert, run: Run) -> Result<Work> {
        let packages: Vec<_> = expert.all().map(|it| &it.installed).collect();
        let (broker, store) = (self.admit(host, &packages)?, host.store()?);
        let live = host.environment.gate(true)?.take_over(&store, &run, &self.roots())?;
        // Should it fail to start, the run can still be resumed.
        self.work(host, store, run, live, broker).inspect(|work| work.scratch.keep(true))
    }

    fn admit(&self, host: &Host, packages: &[&Installed]) -> Result<Broker> {
        for installed in packages.iter().filter(|_| self.policy.pins_packages()) {
            self.policy.admit_package(&self.digest(installed)?).map_err(Error::Ceiling)?;
        }
        host.store()?.add_policy_files(&self.policy_files)?;
        Ok(Broker {
            network: host.network.clone(),
            vault: secrets::vault(&self.policy, &self.all_rights(), self.search_key.clone())?,
        })
    }

    /// The user's folders that a run may change.
    fn roots(&self) -> Vec<&Path> {
        self.folders.values().chain([&self.workspace]).map(HostFolder::path).collect()
    }

    fn work(
        self,
        host: &Host,
        store: Arc<Store>,
        run: Run,
        live: Live,
        broker: Broker,
    ) -> Result<Work> {
        let (home, journal) = (&host.environment.home, Some(live.journal.clone()));
        let market = self.source.installation.as_ref().map(|(market, _)| market.clone());
        let market = market.filter(|it| {
            self.chosen.is_none() && self.attached.is_empty() && it != Installation::BUILT_IN
        });
        let asker = Arc::new(Asker {
            environment: host.environment.clone(),
            store: store.clone(),
            run: run.id,
            person: host.person.clone(),
            observer: host.observer.clone(),
            installed: market.map(|market| PackageId { name: self.name.clone(), market }),
            has_web: AtomicBool::new(false),
        });
        let context = Context {
            journal,
            approver: Some(asker.clone()),
            broker: Arc::new(broker),
            ..Context::default()
        };
        let homes = PackageData::open(&host.environment, &self.source, &store, &run, &self.name)?;
        Ok(Work {
            site: self,
            store,
            scratch: Scratch::open(home, &run)?,
            run,
            asker,
            context,
            homes,
            live,
        })
    }
}

impl Work {
    /// `owner` names whose home it is. An agent shares the quotas of its `starter`.
    pub(crate) fn view(
        &self,
        rights: Rights,
        owner: &[&str],
        starter: Option<&View>,
        has_hooks: bool,
    ) -> Result<View> {
        let places = [&self.site.source.path, self.site.workspace.path()]
            .map(|path| path.as_os_str().as_bytes());
        let key: Vec<_> =
            places.into_iter().chain(owner.iter().map(|name| name.as_bytes())).collect();
        let mut mounts = (self.site.mounts_of(&rights))
            .with(GuestPath::home(), self.homes.open_home(&folder_name(&key))?)
            .with(GuestPath::mission(), self.scratch.mission.clone())
            .with(GuestPath::tmp(), self.scratch.own(rights.member(), "tmp")?);
        if has_hooks {
            mounts =
                mounts.with(GuestPath::session(), self.scratch.own(rights.member(), "session")?);
        }
        let usage = starter.map(|view| view.context().usage.clone()).unwrap_or_default();
        Ok(View::new(rights, mounts, Context { usage, ..self.context.clone() }))
    }

    /// While a run is not at work, `undo` may change its folders.
    pub(crate) fn set_at_work(&self, is_at_work: bool) -> Result<()> {
        let roots = if is_at_work { self.site.roots() } else { Vec::new() };
        self.asker.environment.gate(false)?.set_roots(&self.live, &roots)
    }

    pub(crate) fn read_only(&self) -> &AtomicBool {
        &self.context.read_only
    }

    pub(crate) fn paths(&self) -> Paths {
        let paths = Paths::of_workspace(self.site.workspace.path())
            .with(GuestPath::mission(), self.scratch.mission.path());
        self.site.mounted().into_iter().fold(paths, |paths, (at, host)| paths.with(at, &host))
    }

    /// Shows every member a folder of the run's own.
    pub(crate) fn mount(&mut self, at: GuestPath, folder: HostFolder) {
        self.site.mounts = std::mem::take(&mut self.site.mounts).with(at, folder);
    }
}
