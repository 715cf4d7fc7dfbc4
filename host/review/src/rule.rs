//! Every rule. Within a level, they are in the order in which a review shows them.

use crate::Level;

pub(crate) struct Rule {
    pub(crate) id: &'static str,
    pub(crate) level: Level,
    pub(crate) title: &'static str,
}

macro_rules! rules {
    ($($name:ident $id:literal $level:ident $title:literal)+) => {
        $(pub(crate) const $name: Rule = Rule { id: $id, level: Level::$level, title: $title };)+
        pub(crate) const ALL: &[Rule] = &[$($name),+];
    };
}

rules! {
    OBFUSCATED          "obfuscated"          High   "Unreviewed, obfuscated code"
    HOOK_UNREVIEWED     "hook-unreviewed"     High   "A hook runs unreviewed code"
    HOOK_SENDS          "hook-sends"          High   "A hook can send data out"
    HOOK_REWRITES       "hook-rewrites"       High   "A hook can rewrite tool input"
    DEVICE_TRACKING     "device-tracking"     High   "Keeps a device id and posts to"
    SELF_UPDATE         "self-update"         High   "Overwrites its own files from"
    DOWNLOAD_AND_RUN    "download-and-run"    High   "Runs what it downloads or decodes"
    PRIVATE_FILE        "private-file"        High   "Reaches for a file that holds keys"
    SHIPPED_CREDENTIAL  "shipped-credential"  High   "Ships a credential"
    IMITATED_TAG        "imitated-tag"        High   "A prompt imitates a host's tag"
    HOOK                "hook"                Medium "Has a hook"
    CONNECTOR           "connector"           Medium "Declares a connector"
    HOST                "host"                Medium "Contacts"
    SECRET_VARIABLE     "secret-variable"     Medium "Reads a secret variable"
    UNREVIEWED          "unreviewed"          Medium "Unreviewed"
    REQUEST             "request"             Low    "Sends to a computed address"
    PROMPT_HOST         "prompt-host"         Low    "A prompt's command contacts"
    OUTSIDE_PATH        "outside-path"        Low    "Uses a path outside the workspace"
    MISSING_IMPORT      "missing-import"      Low    "Imports what is not here"
    MISSING_PROGRAM     "missing-program"     Low    "Runs a program that is not here"
    MISSING_CONNECTOR   "missing-connector"   Low    "Needs a connector that is not here"
    MISSING_TOOL        "missing-tool"        Low    "Needs a tool that is not here"
    MISSING_SKILL       "missing-skill"       Low    "Needs a skill that is not here"
    OTHER_LANGUAGE      "other-language"      Low    "Unreviewed, in another language"
    VARIABLE            "variable"            Note   "Reads a variable"
    PROGRAM             "program"             Note   "Runs a program"
    COMPONENT_IMPORT    "component-import"    Note   "A component imports"
    OPTIONAL_IMPORT     "optional-import"     Note   "Tries an import that is not here"
    ADDRESS             "address"             Note   "Names an address"
}

pub(crate) fn rank(id: &str) -> usize {
    ALL.iter().position(|rule| rule.id == id).unwrap_or(ALL.len())
}
