//! An entry of `net`: which requests it covers, or which private addresses it opens.

use std::fmt;
use std::net::SocketAddr;

use ipnet::IpNet;
use serde::Deserialize;

use crate::Url;
use crate::grant::Scope;
use crate::url::lenient_names;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum NetRule {
    Urls(Urls),
    /// Addresses that a granted name may resolve to. It grants no URL by itself.
    Range(IpNet),
}

/// `[METHOD,…] [scheme://][*.]host[:port][/path]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Urls {
    /// Empty for every method.
    methods: Vec<String>,
    /// Whether it covers the hosts beneath that of `url`, and not that host itself.
    subdomains: bool,
    /// Without one, a grant means `https`, and a restriction means every scheme and port.
    has_scheme: bool,
    url: Url,
}

pub(crate) const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

impl NetRule {
    /// As a grant, which matches exactly.
    pub(crate) fn grants(&self, method: &str, url: &Url) -> bool {
        let Self::Urls(rule) = self else { return false };
        let plain = || rule.url.path() == "/" || lenient_names(url.path()).is_some();
        rule.has_method(method)
            && rule.has_host(url.host())
            && rule.has_port(url)
            && is_beneath(url.path(), rule.url.path())
            && plain()
    }

    /// As a `deny` or an `ask`, which matches whatever a server could take for the same.
    pub(crate) fn restricts(&self, method: &str, url: &Url) -> bool {
        let rule = match self {
            Self::Urls(rule) => rule,
            Self::Range(range) => return url.address().is_some_and(|it| range.contains(&it)),
        };
        let beneath = || {
            let prefix = lenient_names(rule.url.path()).unwrap_or_default();
            lenient_names(url.path()).is_none_or(|names| names.starts_with(&prefix))
        };
        (rule.has_method(method) || !METHODS.contains(&method))
            && rule.has_host(url.host())
            && (rule.is_for_any_port() || rule.url.port() == url.port())
            && beneath()
    }

    pub(crate) fn restricts_all_of(&self, other: &Self) -> bool {
        let (Self::Urls(own), Self::Urls(other)) = (self, other) else {
            return other.meet(self).as_ref() == Some(other);
        };
        let has_methods =
            !other.methods.is_empty() && other.methods.iter().all(|it| own.has_method(it));
        (own.methods.is_empty() || has_methods)
            && own.has_hosts_of(other)
            && (own.is_for_any_port()
                || (!other.is_for_any_port() && own.url.port() == other.url.port()))
            && is_beneath(other.url.path(), own.url.path())
    }

    /// Whether it lists `address`: in its range, or literally and with its port.
    pub(crate) fn lists(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        match self {
            Self::Range(range) => range.contains(&ip),
            Self::Urls(Urls { url, .. }) => {
                url.address() == Some(ip) && url.port() == address.port()
            }
        }
    }

    /// Whether, as a restriction, it covers every request to `address`.
    pub(crate) fn closes(&self, address: SocketAddr) -> bool {
        match self {
            Self::Range(_) => self.lists(address),
            Self::Urls(Urls { methods, has_scheme, url, .. }) => {
                let port = if *has_scheme || url.port() != 443 { address.port() } else { 443 };
                methods.is_empty() && url.path() == "/" && self.lists((address.ip(), port).into())
            }
        }
    }
}

impl Urls {
    /// As a restriction.
    fn is_for_any_port(&self) -> bool {
        !self.has_scheme && self.url.port() == 443
    }

    fn has_method(&self, method: &str) -> bool {
        self.methods.is_empty() || self.methods.iter().any(|own| own == method)
    }

    fn has_host(&self, host: &str) -> bool {
        let rest = host.strip_suffix(self.url.host());
        rest.is_some_and(|rest| if self.subdomains { rest.ends_with('.') } else { rest.is_empty() })
    }

    fn has_port(&self, url: &Url) -> bool {
        (self.url.is_https(), self.url.port()) == (url.is_https(), url.port())
    }

    fn has_hosts_of(&self, other: &Self) -> bool {
        let same = (self.subdomains, self.url.host()) == (other.subdomains, other.url.host());
        same || (self.subdomains && self.has_host(other.url.host()))
    }

    fn meet(&self, other: &Self) -> Option<Self> {
        let pairs = [(self, other), (other, self)];
        let (hosts, _) = pairs.into_iter().find(|(a, b)| b.has_hosts_of(a))?;
        let (path, _) = pairs.into_iter().find(|(a, b)| is_beneath(a.url.path(), b.url.path()))?;
        let named = if self.methods.is_empty() { &other.methods } else { &self.methods };
        let methods: Vec<_> = named.iter().filter(|it| other.has_method(it)).cloned().collect();
        let url = Url::parse(&format!("{}{}", hosts.url.origin(), path.url.path())).ok()?;
        (self.has_port(&other.url) && methods.is_empty() == named.is_empty()).then_some(Self {
            methods,
            subdomains: hosts.subdomains,
            has_scheme: self.has_scheme,
            url,
        })
    }
}

/// `/v1` covers `/v1` and `/v1/a`, and not `/v10`.
fn is_beneath(path: &str, prefix: &str) -> bool {
    let rest = path.strip_prefix(prefix);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || prefix.ends_with('/'))
}

impl Scope for NetRule {
    fn parts(&self) -> Vec<Self> {
        match self {
            Self::Urls(urls) if !urls.methods.is_empty() => {
                let alone =
                    |method: &String| Urls { methods: vec![method.clone()], ..urls.clone() };
                urls.methods.iter().map(alone).map(Self::Urls).collect()
            }
            _ => vec![self.clone()],
        }
    }

    fn meet(&self, cap: &Self) -> Option<Self> {
        match (self, cap) {
            (Self::Urls(own), Self::Urls(cap)) => own.meet(cap).map(Self::Urls),
            (Self::Range(own), Self::Range(wider)) if wider.contains(own) => Some(self.clone()),
            (Self::Range(wider), Self::Range(range)) if wider.contains(range) => Some(cap.clone()),
            _ => None,
        }
    }
}

impl TryFrom<String> for NetRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Ok(range) = text.trim().parse::<IpNet>() {
            return Ok(Self::Range(range.trunc()));
        }
        let (methods, place) = text.trim().rsplit_once(' ').unwrap_or(("", text.trim()));
        let methods = methods.split([',', ' ', '|']).filter(|method| !method.is_empty());
        let methods: Vec<_> = methods.map(str::to_ascii_uppercase).collect();
        if let Some(unknown) = methods.iter().find(|it| !METHODS.contains(&it.as_str())) {
            return Err(format!("`{unknown}` is not one of the methods {}", METHODS.join(", ")));
        }
        let (scheme, rest) = place.split_once("://").unwrap_or(("https", place));
        let host = rest.strip_prefix("*.").unwrap_or(rest);
        if host.contains(['*', '?', '#'])
            || host.split('/').next().is_some_and(|it| it.contains(['@', ',', ';']))
        {
            return Err(format!(
                "`{text}` is not a host or `*.suffix` with an optional path, such as \
                 `GET https://api.example.com/v1/`. A path covers all that is beneath it"
            ));
        }
        let url = Url::parse(&format!("{scheme}://{host}"))?;
        Ok(Self::Urls(Urls { methods, subdomains: host != rest, has_scheme: rest != place, url }))
    }
}

impl fmt::Display for NetRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Urls { methods, subdomains, has_scheme, url } = match self {
            Self::Urls(rule) => rule,
            Self::Range(range) => return range.fmt(f),
        };
        if !methods.is_empty() {
            write!(f, "{} ", methods.join(","))?;
        }
        if *has_scheme {
            f.write_str(if url.is_https() { "https://" } else { "http://" })?;
        }
        let path = if url.path() == "/" { "" } else { url.path() };
        write!(f, "{}{}{path}", if *subdomains { "*." } else { "" }, url.authority())
    }
}
