//! `review`: what a package reaches for, and what policy gives it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use guildhall_agent::{Expert, Installed};
use guildhall_package::{Package, PackageError};
use guildhall_policy::{Installation, Policy, Subject, Tool};
use guildhall_review::{Reach, Runtime, examine};
use rayon::prelude::*;
use serde::Serialize;

use crate::markets::locate_in;
use crate::policy::MemberRights;
use crate::shelf::names;
use crate::source::Source;
use crate::{Error, Host, Origin, Result};

#[derive(Serialize)]
pub struct Review {
    pub source: String,
    pub version: String,
    /// What `install` pins.
    pub digest: String,
    #[serde(flatten)]
    pub reach: Reach,
    /// How its reach differs from the version that it is compared with.
    pub changes: Option<Vec<String>>,
    pub members: Vec<MemberRights>,
    /// What could leave the machine under these rights.
    pub exposure: String,
    /// The smallest policy under which it works.
    pub policy: String,
}

impl Host {
    /// A folder that holds packages stands for each of them. One that fails does not stop the others.
    pub fn review(
        &self,
        packages: &[PathBuf],
        policy: Option<&Path>,
        against: Option<&Path>,
    ) -> Result<Vec<Result<Review>>> {
        let environment = &self.environment;
        let ((policy, _), mut origins) = (environment.policy(policy)?, Vec::new());
        against.map_or(Ok(()), |old| Source::ensure_unambiguous(old, environment))?;
        for given in packages {
            // What is not on this machine is fetched, as for `install`.
            let name = given.to_string_lossy();
            let origin = || match name.contains(['@', ':'])
                && !given.exists()
                && environment.shelf().find(&name)?.is_none()
            {
                true => environment.origin(&name),
                false => Ok(Origin::Path(given.clone())),
            };
            let inside =
                Source::ensure_unambiguous(given, environment).and_then(|()| origin()?.packages());
            match inside {
                Ok(inside) => origins.extend(inside.into_iter().map(Ok)),
                Err(error) => origins.push(Err(error)),
            }
        }
        let review = |origin: Result<Origin>| {
            let (_held, old): (Option<_>, _) =
                against.map(|old| Source::open(old, environment)).transpose()?.unzip();
            // An entry is a package only once it is copied and has its manifest.
            let (path, staging) = match origin? {
                Origin::Path(path) => (path, None),
                other => {
                    let (_, staged, staging) = environment.stage(&other)?;
                    (staged, Some((other, staging)))
                }
            };
            let (source, package) = Source::open(&path, environment)?;
            let installed = source
                .installation
                .as_ref()
                .map(|(market, alone)| Installation { market, alone: *alone });
            let digest =
                if installed.is_some() { package.digest() } else { package.digest_of_copy() };
            let digest = digest.map_err(|error| source.broken(error))?;
            let shown = match &staging {
                Some((Origin::Entry { folder, name }, _)) => {
                    locate_in(folder, "", name, true)?.0.to_string()
                }
                Some((origin, _)) => origin.to_string(),
                None => path.to_string_lossy().into(),
            };
            self.review_of(shown, digest, package, installed, &policy, old)
        };
        Ok(origins.into_par_iter().map(review).collect())
    }

    pub(crate) fn review_of(
        &self,
        source: String,
        digest: String,
        package: Package,
        installed: Option<Installation<'_>>,
        policy: &Policy,
        old: Option<Package>,
    ) -> Result<Review> {
        let (runtime, broken) =
            (self.runtime(), |error| Error::Package { path: source.clone().into(), source: error });
        let examined = |package| -> Result<_, PackageError> {
            let expert = Expert::load(Installed::new(package, ""), &|_| true)?;
            let package = &expert.installed.package;
            Ok((
                examine(package.folder(), package, &expert.contents, runtime)
                    .map_err(PackageError::archive)?,
                expert,
            ))
        };
        let (reach, expert) = examined(package).map_err(broken)?;
        let changes =
            old.map(examined).transpose().map_err(broken)?.map(|(old, _)| reach.since(&old));
        let package = &expert.installed.package;
        let markets = self.environment.list_installed_markets(package.name());
        let installed_markets = Some(markets.as_slice());
        let rights = |member: &str| {
            policy.rights(Subject { team: package.name(), member, installed, installed_markets })
        };
        let members = MemberRights::all(&expert, rights);
        let market = installed.map(|it| it.market).filter(|it| *it != Installation::BUILT_IN);
        Ok(Review {
            source,
            version: package.version().into(),
            digest,
            policy: reach.policy(market),
            exposure: exposure(&members),
            reach,
            changes,
            members,
        })
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.get_or_init(|| {
            let usr = self.sandbox.system();
            let modules = ["", "site-packages"]
                .into_iter()
                .flat_map(|folder| names(&usr.join("lib/python3.14").join(folder)));
            Runtime {
                commands: names(&usr.join("bin")).collect(),
                python_modules: modules.map(|name| name.trim_end_matches(".py").into()).collect(),
                has_tool: |name| name.parse::<Tool>().is_ok(),
            }
        })
    }
}

/// Members can always pass things on, by mail, sub-agents and `/mission`, so the team counts as one.
fn exposure(members: &[MemberRights]) -> String {
    let all = |part: fn(&MemberRights) -> Vec<&String>| {
        members
            .iter()
            .flat_map(part)
            .map(String::as_str)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (read, net) = (
        all(|it| it.rights.read.iter().chain(&it.rights.mount).collect()),
        all(|it| it.rights.net.iter().collect()),
    );
    let senders = all(|it| Vec::from_iter((!it.rights.net.is_empty()).then_some(&it.member)));
    let read = if read.is_empty() {
        "Your request".into()
    } else {
        format!("Your request and what is in {read}")
    };
    let web = match members.iter().any(|it| it.rights.web == guildhall_policy::Web::Allow) {
        true => ", and to any public host, since `web` is allowed",
        false if net.is_empty() => ", and to no other host without your approval",
        false => "",
    };
    let scripts =
        if net.is_empty() { String::new() } else { format!(", and by way of {senders} to {net}") };
    format!("{read} can go to the model's provider{scripts}{web}.")
}
