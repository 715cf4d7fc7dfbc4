//! The commands that author, list and install packages.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, bail};
use guildhall_app::{Environment, Fault, Found, Host, Language, MY_EXPERTS, Shelved, Uninstalled};

use crate::arguments::packages::{Marketplace, Packages, Skill};
use crate::changes::count;
use crate::install::Installer;
use crate::out::Out;
use crate::terminal::Terminal;
use crate::{done, inert, review, tell, with_runtime};

const MOST_FOUND: usize = 20;

pub(crate) fn dispatch(
    command: Packages,
    environment: &Environment,
    terminal: &Terminal,
    host: impl FnOnce() -> Result<Host>,
) -> Result<u8> {
    match command {
        Packages::Review(arguments) => review::review(&host()?, arguments),
        Packages::Install { source, yes, sha256 } => {
            let origin = environment.origin(&source)?;
            let (origins, host) = (origin.clone().packages()?, &host()?);
            let candidates =
                origins.into_iter().map(|origin| host.fetch(origin, None, sha256.as_deref()));
            let status = with_runtime(|runtime| {
                Ok(Installer { host, terminal, runtime, yes }.all(candidates))
            });
            // Last, where the reviews do not bury it.
            origin.passed_over().iter().for_each(warn);
            status
        }
        Packages::Update { names, yes } => {
            let ids: Vec<_> = match names.is_empty() {
                true => environment.installed()?.into_iter().map(|it| it.id).collect(),
                false => names
                    .iter()
                    .map(|name| environment.installed_as(name))
                    .collect::<Result<_, _>>()?,
            };
            let host = &host()?;
            with_runtime(|runtime| {
                Ok(Installer { host, terminal, runtime, yes }
                    .all(ids.iter().map(|id| host.fetch_update(id))))
            })
        }
        Packages::Uninstall { name } => {
            let id = environment.installed_as(&name)?;
            let Uninstalled { had_grants, data_directory } = environment.uninstall(&id)?;
            let grants = if had_grants {
                ", and the `net`, `web`, `secrets`, `mount`, `unprotect` and `env` under its name in policy.toml"
            } else {
                ""
            };
            let mut out = Out::new();
            out.line(format!("Removed {id}{grants}."))?;
            if let Some(directory) = data_directory {
                out.line(format!(
                    "Any data that it kept in /home remains in {}. No package will be given it.",
                    directory.display()
                ))?;
            }
            out.end(true)
        }
        Packages::List { json } => {
            listing(&environment.installed()?, json, |Shelved { id, pin, .. }| {
                format!("{id}  {}  {}", pin.version, inert::glance(&pin.description))
            })
        }
        Packages::Search { query, json } => {
            let (mut found, faults) = environment.search_with_faults(&query.join(" "))?;
            faults.iter().for_each(warn);
            if !json && !query.is_empty() && found.len() > MOST_FOUND {
                tell(&format!("The best {MOST_FOUND} of {}; --json lists them all.", found.len()));
                found.truncate(MOST_FOUND);
            }
            listing(&found, json, |Found { id, description, installed, .. }| {
                format!(
                    "{id}{}  {}",
                    if *installed { " (installed)" } else { "" },
                    inert::glance(description)
                )
            })
        }
        Packages::Marketplace(Marketplace::Add { source, name }) => {
            let (name, offers) = environment.add_market(environment.origin(&source)?, name)?;
            done(&format!("The marketplace {name} has {}.", count(offers, "package")))
        }
        Packages::Marketplace(Marketplace::List { json }) => {
            listing(&environment.markets()?, json, |it| format!("{}  {}", it.name, it.origin))
        }
        Packages::Marketplace(Marketplace::Remove { name }) => {
            environment.remove_market(&name).map(|()| done(&format!("Removed {name}.")))?
        }
        Packages::Init { folder, team, skill } => init(&folder, team, skill),
        Packages::Validate { package, json } => {
            let faults = environment.validate(&package)?;
            let errors = faults.iter().filter(|fault| !fault.is_warning).count();
            listing(&faults, json, describe)?;
            tell(&format!(
                "{}, {}.",
                count(errors, "error"),
                count(faults.len() - errors, "warning")
            ));
            Ok(u8::from(errors > 0))
        }
        Packages::Register { folder } => {
            ensure_valid(environment, Path::new(&folder))?;
            let candidate = host()?.fetch(environment.origin(&folder)?, Some(MY_EXPERTS), None)?;
            done(&format!("Registered {}.", environment.installing().accept(candidate)?))
        }
        Packages::Pack { package, output } => {
            ensure_valid(environment, &package)?;
            done(&environment.pack(&package, output)?.to_string_lossy())
        }
    }
}

pub(crate) fn warn(what: impl Display) {
    tell(&inert::line(&format!("warning: {what}")));
}

fn init(folder: &Path, is_team: bool, skill: Skill) -> Result<u8> {
    let language = match skill {
        Skill::Python => Language::Python,
        Skill::Node => Language::Node,
        Skill::Rust => Language::Rust,
    };
    guildhall_app::init(folder, is_team, language)?;
    if skill == Skill::Rust {
        tell("Build its program, in that folder:");
        tell("  cargo build --release --target wasm32-wasip2 --manifest-path component/Cargo.toml");
        tell("  mkdir -p bin && cp component/target/wasm32-wasip2/release/count-words.wasm bin/");
    }
    done(&format!(
        "Wrote {}. Edit its manifest and its personas, and try it with `guildhall chat`.",
        folder.display()
    ))
}

fn ensure_valid(environment: &Environment, package: &Path) -> Result<()> {
    let faults = environment.validate(package)?;
    faults.iter().for_each(|fault| tell(&inert::line(&describe(fault))));
    if faults.iter().any(|fault| !fault.is_warning) {
        bail!("{} is not fit to publish", package.display());
    }
    Ok(())
}

fn describe(Fault { path, line, is_warning, problem, fix }: &Fault) -> String {
    format!("{path}:{line}: {}: {problem}; {fix}", if *is_warning { "warning" } else { "error" })
}

fn listing<T: serde::Serialize>(
    items: &[T],
    json: bool,
    line: impl Fn(&T) -> String,
) -> Result<u8> {
    let mut out = Out::new();
    if json {
        return out.json(&items, true);
    }
    items.iter().try_for_each(|item| out.line(line(item)))?;
    out.end(true)
}
