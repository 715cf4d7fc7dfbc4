//! The one form of a URL that is both judged and dialled.

use std::fmt;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::{Host, Position};

use crate::fold;

/// An `http` or `https` URL with no user, fragment, dot segments, default port or trailing dot. Its
/// host is in lower case and punycode, or is an address in its shortest form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Url(url::Url);

impl Url {
    pub fn parse(text: &str) -> Result<Self, String> {
        let invalid = |why: &dyn fmt::Display| format!("`{text}` is not a URL: {why}");
        let mut url = url::Url::parse(text).map_err(|error| invalid(&error))?;
        let host = match url.host().filter(|_| ["http", "https"].contains(&url.scheme())) {
            Some(Host::Domain(name)) => name.trim_end_matches('.').to_owned(),
            Some(Host::Ipv6(address)) if address.to_ipv4_mapped().is_some() => {
                address.to_canonical().to_string()
            }
            Some(address) => address.to_string(),
            None => return Err(invalid(&"it must begin with http:// or https://")),
        };
        url.set_host(Some(&host)).map_err(|error| invalid(&error))?;
        url.set_fragment(None);
        url.set_username("")
            .and(url.set_password(None))
            .map_err(|()| invalid(&"it has no host"))?;
        Ok(Self(url))
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// The host, where it is an address and not a name.
    pub fn address(&self) -> Option<IpAddr> {
        self.host().trim_matches(['[', ']']).parse().ok()
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or_default()
    }

    /// The host, with the port unless that is the scheme's own.
    pub fn authority(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    pub fn path(&self) -> &str {
        self.0.path()
    }

    pub fn query(&self) -> Option<&str> {
        self.0.query()
    }

    /// The path and the query.
    pub fn target(&self) -> &str {
        &self.0[Position::BeforePath..]
    }

    /// Where a link on this page leads.
    pub fn join(&self, link: &str) -> Result<Self, String> {
        Self::parse(
            self.0.join(link).map_err(|error| format!("`{link}` is not a URL: {error}"))?.as_str(),
        )
    }

    #[must_use]
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        self.0.query_pairs_mut().append_pair(name, value);
        self
    }

    #[must_use]
    pub fn without_query(&self) -> Self {
        let mut url = self.0.clone();
        url.set_query(None);
        Self(url)
    }

    /// The scheme, host and port.
    pub(crate) fn origin(&self) -> &str {
        &self.0[..Position::AfterPort]
    }
}

/// The names in a URL's path as the most lenient server would read them: decoded again and again,
/// in any letter case, split at backslashes too, and without `;parameters`.
///
/// There are none if such a server would find a `..`, since the path could then lead anywhere.
pub(crate) fn lenient_names(path: &str) -> Option<Vec<String>> {
    const MOST_DECODINGS: usize = 4;
    let decode = |path: &String| Some(percent_decode_str(path).decode_utf8_lossy().into_owned());
    let forms: Vec<_> =
        std::iter::successors(Some(path.to_owned()), decode).take(MOST_DECODINGS + 1).collect();
    let decoded = fold(&forms[MOST_DECODINGS]);
    let names = decoded.split(['/', '\\', '／']).filter_map(|name| name.split([';', '\0']).next());
    let names: Vec<_> = names.map(str::trim).filter(|name| !["", "."].contains(name)).collect();
    (forms[MOST_DECODINGS - 1] == forms[MOST_DECODINGS] && !names.contains(&".."))
        .then(|| names.into_iter().map(String::from).collect())
}

impl TryFrom<String> for Url {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
    }
}

impl From<Url> for String {
    fn from(url: Url) -> Self {
        url.0.into()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
