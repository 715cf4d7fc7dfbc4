//! A package as its members use it.

use guildhall_package::{Contents, GENERAL_PURPOSE, Package, PackageError, Persona, Skill};
use guildhall_policy::GuestPath;
use guildhall_sandbox::Command;

use crate::hooks::Hooks;

/// A package at its place in the guests' view. This is all that running a command needs.
pub struct Installed {
    pub package: Package,
    pub root: GuestPath,
    environment: Vec<(String, String)>,
}

impl Installed {
    pub fn new(package: Package, time_zone: &str) -> Self {
        let root = GuestPath::experts().join(package.name());
        let (home, workspace) = (GuestPath::home(), GuestPath::workspace());
        let path =
            format!("{}:{}:{}", root.join("bin"), GuestPath::usr().join("bin"), GuestPath::bin());
        let plain = [
            ("HOME", home.as_str()),
            ("PATH", &path),
            ("PWD", workspace.as_str()),
            ("TZ", time_zone),
            ("LANG", "C.UTF-8"),
        ];
        let mut environment = plain.map(|(name, value)| (name.into(), value.into())).to_vec();
        for product in ["CODEBUDDY", "CLAUDE"] {
            let folders =
                [("PLUGIN_ROOT", &root), ("PROJECT_DIR", &workspace), ("PLUGIN_DATA", &home)];
            environment.extend(
                folders.map(|(name, path)| (format!("{product}_{name}"), path.to_string())),
            );
        }
        Self { package, root, environment }
    }

    /// A command as a member runs it: in the workspace, with an environment built from nothing.
    pub fn command(&self, argv: Vec<String>) -> Command {
        Command::new(argv, GuestPath::workspace(), self.environment.clone())
    }

    pub fn shell(&self, line: &str) -> Command {
        // By its full path, since the package's own `bin/` comes first on PATH.
        self.command(vec![GuestPath::bin().join("bash").to_string(), "-c".into(), line.into()])
    }

    /// Fills in the folders that a package's prose refers to by variable.
    pub(crate) fn expand(&self, text: &str) -> String {
        let folders = self.environment.iter().filter(|(name, _)| name.contains('_'));
        folders.fold(text.into(), |text: String, (name, path)| {
            text.replace(&format!("${{{name}}}"), path)
                .replace(&format!("${name}/"), &format!("{path}/"))
        })
    }
}

/// A package with its personas, skills and hooks.
pub struct Expert {
    pub installed: Installed,
    pub contents: Contents,
    pub(crate) hooks: Hooks,
    /// The packages whose skills, agents and hooks are added to its own.
    attached: Vec<Self>,
}

impl Expert {
    /// `may_read` is asked about each definition's path in the package.
    pub fn load(
        installed: Installed,
        may_read: &dyn Fn(&str) -> bool,
    ) -> Result<Self, PackageError> {
        let contents = installed.package.contents(may_read)?;
        let hooks = Hooks::compile(&contents.hooks, installed.package.dialect())?;
        Ok(Self { installed, contents, hooks, attached: Vec::new() })
    }

    /// The other package's programs come last on `PATH`, and its personas are `PACKAGE:ID`.
    pub fn attach(&mut self, mut other: Self) {
        for (_, path) in self.installed.environment.iter_mut().filter(|(name, _)| name == "PATH") {
            *path = format!("{path}:{}", other.installed.root.join("bin"));
        }
        for persona in &mut other.contents.personas {
            persona.id = format!("{}:{}", other.installed.package.name(), persona.id);
        }
        self.attached.push(other);
    }

    /// Itself, and then what is attached to it.
    pub fn all(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().chain(&self.attached)
    }

    /// The id of the persona that answers the person.
    pub fn lead(&self) -> &str {
        self.persona_id(self.installed.package.lead()).unwrap_or(GENERAL_PURPOSE)
    }

    /// The id for what a person or a model called a persona.
    pub fn persona_id(&self, name: &str) -> Option<&str> {
        let found = self.all().find_map(|expert| {
            let package = format!("{}:", expert.installed.package.name());
            let bare = name.trim().trim_start_matches(&package);
            expert
                .contents
                .persona(bare)
                .or_else(|| expert.contents.persona(&format!("{package}{bare}")))
        });
        let general = name.trim().eq_ignore_ascii_case(GENERAL_PURPOSE).then_some(GENERAL_PURPOSE);
        found.map(|persona| persona.id.as_str()).or(general)
    }

    pub fn persona_ids(&self) -> Vec<&str> {
        let personas = self.all().flat_map(|expert| &expert.contents.personas);
        personas.map(|persona| persona.id.as_str()).chain([GENERAL_PURPOSE]).collect()
    }

    /// The events for which a package has hooks that Guildhall does not run.
    pub fn idle_hooks(&self) -> Vec<String> {
        self.all().flat_map(|expert| expert.hooks.idle.clone()).collect()
    }

    pub fn has_hooks(&self) -> bool {
        self.all().any(|expert| !expert.contents.hooks.is_empty())
    }

    /// Every skill and slash command.
    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.all().flat_map(|expert| expert.contents.skills.iter().chain(&expert.contents.commands))
    }

    /// `PACKAGE:NAME` chooses among namesakes.
    pub(crate) fn skill(&self, name: &str) -> Option<(&Installed, &Skill)> {
        let is_named = |expert: &&Self| {
            name.trim_start_matches('/')
                .starts_with(&format!("{}:", expert.installed.package.name()))
        };
        let mut experts = self.all().filter(is_named).chain(self.all());
        experts.find_map(|expert| Some((&expert.installed, expert.contents.skill(name)?)))
    }

    pub(crate) fn persona(&self, id: &str) -> Option<(&Installed, &Persona)> {
        self.all().find_map(|expert| {
            Some((&expert.installed, expert.contents.personas.iter().find(|it| it.id == id)?))
        })
    }
}
