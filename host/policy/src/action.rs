//! What a member can try to do, in the words that denials, tests and `policy explain` share.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::{GuestPath, Url};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Read(GuestPath),
    Write(GuestPath),
    Request {
        method: String,
        url: Url,
    },
    /// WebFetch's GET of a page.
    Fetch(Url),
    /// WebSearch's query, to the operator's provider.
    Search(String),
    /// Dialling the address that a request's host has resolved to.
    Connect(SocketAddr),
    /// Opening a socket or looking up a name, around the broker.
    Socket,
    /// Holding a secret, or having its value sent in a request to a URL.
    Secret {
        name: String,
        to: Option<Url>,
    },
    /// `input` is the call's arguments, for a person who is asked about it.
    Tool {
        name: Tool,
        input: String,
    },
    /// Having the package's hooks run.
    Hooks,
    /// Sending mail to this member, who is not the lead.
    Mail(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tool {
    Read,
    Write,
    Edit,
    Glob,
    Grep,
    Bash,
    Skill,
    #[serde(alias = "web_fetch")]
    WebFetch,
    #[serde(alias = "web_search")]
    WebSearch,
    #[serde(
        rename = "present_files",
        alias = "deliver_attachments",
        alias = "open_result_view",
        alias = "preview_url"
    )]
    PresentFiles,
    TeamCreate,
    #[serde(alias = "Task")]
    Agent,
    SendMessage,
    TeamDelete,
    TaskCreate,
    TaskUpdate,
    TaskGet,
    TaskList,
    TaskOutput,
    TaskStop,
    AskUserQuestion,
    ExitPlanMode,
    CreateMissionPlan,
    AssignTask,
    CancelTask,
    MarkMissionDone,
    ReportProgress,
    PublishArtifact,
    MarkTaskDone,
    ListTeamMembers,
    ReadMissionState,
    ReadMemberStatus,
    #[serde(rename = "search_plugins")]
    SearchPlugins,
    #[serde(rename = "suggest_plugin_install")]
    SuggestPluginInstall,
}

impl Action {
    /// For a use of the web, whom it goes to: a host, or with no name the search provider.
    pub fn site(&self) -> Option<&str> {
        match self {
            Self::Fetch(url) => Some(url.host()),
            Self::Search(_) => Some(""),
            _ => None,
        }
    }
}

impl Tool {
    pub const ALL: [Self; 34] = [
        Self::Read,
        Self::Write,
        Self::Edit,
        Self::Glob,
        Self::Grep,
        Self::Bash,
        Self::Skill,
        Self::WebFetch,
        Self::WebSearch,
        Self::PresentFiles,
        Self::TeamCreate,
        Self::Agent,
        Self::SendMessage,
        Self::TeamDelete,
        Self::TaskCreate,
        Self::TaskUpdate,
        Self::TaskGet,
        Self::TaskList,
        Self::TaskOutput,
        Self::TaskStop,
        Self::AskUserQuestion,
        Self::ExitPlanMode,
        Self::CreateMissionPlan,
        Self::AssignTask,
        Self::CancelTask,
        Self::MarkMissionDone,
        Self::ReportProgress,
        Self::PublishArtifact,
        Self::MarkTaskDone,
        Self::ListTeamMembers,
        Self::ReadMissionState,
        Self::ReadMemberStatus,
        Self::SearchPlugins,
        Self::SuggestPluginInstall,
    ];
}

impl FromStr for Tool {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

const FORMS: &str = "read PATH, write PATH, GET URL (or another method), connect ADDRESS:PORT, \
                     fetch URL, search QUERY, secret NAME [URL], tool NAME, mail MEMBER, hooks";

impl FromStr for Action {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (verb, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let (path, rest) = (GuestPath::workspace().join(rest.trim()), rest.trim());
        let request = |method: &str, url| {
            Url::parse(url).map(|url| Self::Request { method: method.to_ascii_uppercase(), url })
        };
        match (verb.to_ascii_lowercase().as_str(), rest) {
            ("hooks", "") => Ok(Self::Hooks),
            (_, "") if verb.contains("://") => request("GET", verb),
            (_, "") => Err(format!("`{text}` is not an action. Write one of: {FORMS}")),
            ("read", _) => Ok(Self::Read(path)),
            ("write", _) => Ok(Self::Write(path)),
            ("fetch", _) => Url::parse(rest).map(Self::Fetch),
            ("search", _) => Ok(Self::Search(rest.into())),
            ("net", _) => rest.parse(),
            ("mail", _) => Ok(Self::Mail(rest.into())),
            ("tool", _) => match rest.parse() {
                Ok(name) => Ok(Self::Tool { name, input: String::new() }),
                Err(error) => Err(format!("`{rest}` is not a tool: {error}")),
            },
            ("connect", _) => {
                let bare = |_| rest.parse::<IpAddr>().map(|ip| SocketAddr::new(ip, 443));
                let address = rest.parse().or_else(bare);
                address.map(Self::Connect).map_err(|_| format!("`{rest}` is not an address"))
            }
            ("secret", _) => {
                let (name, to) = rest.split_once(' ').map_or((rest, None), |(a, b)| (a, Some(b)));
                Ok(Self::Secret { name: name.into(), to: to.map(Url::parse).transpose()? })
            }
            _ if rest.contains("://") && verb.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
                request(verb, rest)
            }
            _ => Err(format!("`{text}` is not an action. Write one of: {FORMS}")),
        }
    }
}

/// Reads after "may" or "may not".
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(path) => write!(f, "read {path}"),
            Self::Write(path) => write!(f, "write {path}"),
            Self::Request { method, url } => write!(f, "{method} {url}"),
            Self::Fetch(url) => write!(f, "fetch {url}"),
            Self::Search(query) => write!(f, "search the web for {query:?}"),
            Self::Connect(address) => write!(f, "connect to {address}"),
            Self::Socket => f.write_str("open a socket"),
            Self::Secret { name, to: None } => write!(f, "use the secret {name}"),
            Self::Secret { name, to: Some(url) } => write!(f, "send the secret {name} to {url}"),
            Self::Tool { name, input } if input.is_empty() => write!(f, "call {name}"),
            Self::Tool { name, input } => write!(f, "call {name} with {input}"),
            Self::Hooks => f.write_str("run the package's hooks"),
            Self::Mail(recipient) => write!(f, "mail {recipient}"),
        }
    }
}
