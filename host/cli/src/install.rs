//! Showing a package's review, and asking whether to install it and what to grant it.

use anyhow::{Result, bail};
use guildhall_app::{Candidate, Host, Installing, PackageId};
use tokio::runtime::Runtime;

use crate::out::Out;
use crate::signals::wait_for_termination;
use crate::terminal::Terminal;
use crate::{inert, review, tell};

pub(crate) struct Installer<'a> {
    pub(crate) host: &'a Host,
    pub(crate) terminal: &'a Terminal,
    pub(crate) runtime: &'a Runtime,
    /// The person has accepted beforehand, and so is offered no grants.
    pub(crate) yes: bool,
}

impl Installer<'_> {
    /// Goes on past one that fails, and gives the exit status.
    pub(crate) fn all(
        &self,
        candidates: impl Iterator<Item = guildhall_app::Result<Candidate>>,
    ) -> u8 {
        let installing = self.host.environment().installing();
        let failed = candidates.filter_map(|candidate| {
            candidate.map_err(Into::into).and_then(|it| self.offer(it, &installing)).err()
        });
        u8::from(failed.map(|error| tell(&inert::line(&format!("error: {error}")))).count() > 0)
    }

    pub(crate) fn one(&self, candidate: Candidate) -> Result<PackageId> {
        self.offer(candidate, &self.host.environment().installing())
    }

    fn offer(&self, candidate: Candidate, installing: &Installing<'_>) -> Result<PackageId> {
        let (mut out, id, environment) =
            (Out::new(), candidate.id.clone(), self.host.environment());
        if candidate.is_current {
            out.line(format!("{id} is installed, and is the same as its source."))?;
            return out.end(true).map(|_| id);
        }
        review::print(&mut out, &candidate.review)?;
        if let Some(entry) = &candidate.listed_as {
            out.line(format!("{entry} calls itself {}, so its name here is {id}.", id.name))?;
        }
        out.end(true)?;
        let (mut hosts, mut secrets, reach) = (Vec::new(), Vec::new(), &candidate.review.reach);
        if !self.yes {
            if !self.confirm(&format!("Install {id}?"))? {
                bail!("{id} is not installed, as you chose. Any earlier version stays");
            }
            for host in &reach.hosts {
                let suspect = if reach.suspect_hosts.contains(host) {
                    " Only a serious finding uses it."
                } else {
                    ""
                };
                hosts.extend(
                    self.confirm(&format!(
                        "Let it reach {host}? It could send there whatever it reads.{suspect}"
                    ))?
                    .then(|| host.clone()),
                );
            }
            for secret in &reach.secrets {
                let to: Vec<_> =
                    secret.to.iter().filter(|host| hosts.contains(host)).cloned().collect();
                let (name, places) = (&secret.name, to.join(" and "));
                let question = match environment.defined_secret(name)? {
                    None => format!("Let it send your ${name} to {places}?"),
                    Some(defined) => format!(
                        "Your policy already has {defined}. Give it that same ${name}, and let \
                         every package that holds it send it to {places} as well?"
                    ),
                };
                if !to.is_empty() && self.confirm(&question)? {
                    secrets.push((secret.name.clone(), to));
                }
            }
        }
        let (id, mut out) = (installing.accept(candidate)?, Out::new());
        out.line(format!("Installed {id}."))?;
        if !hosts.is_empty() {
            environment.grant(&id, &hosts, &secrets)?;
            out.line(format!(
                "Your grants are in {}.",
                environment.home.join("policy.toml").display()
            ))?;
        }
        out.end(true).map(|_| id)
    }

    fn confirm(&self, question: &str) -> Result<bool> {
        self.runtime.block_on(async {
            tokio::select! {
                answer = self.terminal.confirm(question) => match answer {
                    Some(answer) => Ok(answer),
                    None => bail!("there is no terminal to ask at. Give --yes to accept the package, which grants it nothing"),
                },
                () = wait_for_termination() => std::process::exit(130),
            }
        })
    }
}
