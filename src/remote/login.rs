//! Which server is asked, and as whom: from the flags, variables and file that the `argocd` command reads.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{CommandFactory, Parser};
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use tiphys_object::yaml;
use tiphys_spec::{Credentials, Trust};

/// Reads a variable of the environment, unless it is empty.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The flags that `argocd` has for reaching a server.
#[derive(Parser, Default)]
#[command(no_binary_name = true, args_override_self = true, about = None, long_about = None)]
#[command(next_help_heading = "Reaching the server (also read from ARGOCD_OPTS)")]
pub struct Connection {
    /// The server's address [default: ARGOCD_SERVER, or that of the last `argocd login`].
    #[arg(long, value_name = "HOST[:PORT]")]
    server: Option<String>,
    /// The token [default: ARGOCD_AUTH_TOKEN, or what `argocd login` stored for that server].
    #[arg(long, value_name = "TOKEN")]
    auth_token: Option<String>,
    /// Speak HTTP without TLS.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    plaintext: Option<bool>,
    /// Do not check the server's certificate.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    insecure: Option<bool>,
    /// The server's certificate or its authority's, in PEM.
    #[arg(long, value_name = "FILE")]
    server_crt: Option<PathBuf>,
    /// A client certificate, in PEM.
    #[arg(long, value_name = "FILE")]
    client_crt: Option<PathBuf>,
    /// Its key.
    #[arg(long, value_name = "FILE")]
    client_crt_key: Option<PathBuf>,
    /// The path under which the server is served.
    #[arg(long, visible_alias = "root-path", value_name = "PATH")]
    grpc_web_root_path: Option<String>,
    /// A header for a proxy in front of the server.
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_delimiter = ',')]
    header: Vec<String>,
    /// Which stored login to use [default: the current one].
    #[arg(long, value_name = "NAME")]
    argocd_context: Option<String>,
    /// The file of stored logins [default: ~/.config/argocd/config].
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// REST passes every proxy, so this changes nothing.
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    grpc_web: Option<bool>,
}

/// What `argocd login` writes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Config {
    current_context: Option<String>,
    contexts: Option<Vec<Context>>,
    servers: Option<Vec<Server>>,
    users: Option<Vec<User>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    name: String,
    server: String,
    user: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Server {
    server: String,
    insecure: bool,
    plain_text: bool,
    core: bool,
    grpc_web_root_path: Option<String>,
    certificate_authority_data: Option<String>,
    client_certificate_data: Option<String>,
    client_certificate_key_data: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct User {
    name: String,
    auth_token: Option<String>,
}

/// A server, and all that a request to it needs.
pub struct Login {
    /// With the root path.
    pub url: Url,
    pub tls: Credentials,
    pub headers: HeaderMap,
    is_stored: bool,
}

impl Login {
    /// A flag wins over `ARGOCD_OPTS`, that over the other variables, and those over the stored login.
    pub fn find(flags: Connection, variables: Variables) -> Result<Self> {
        let flags = flags.or(Connection::of_options(&variables("ARGOCD_OPTS").unwrap_or_default())?);
        let config = Config::read(flags.config.as_deref(), variables)?;
        let asked = flags.server.or_else(|| variables("ARGOCD_SERVER"));
        let context = config.context(flags.argocd_context.as_deref(), asked.as_deref())?;
        let stored = context.and_then(|it| config.servers.iter().flatten().find(|known| known.server == it.server));
        let stored = stored.cloned().unwrap_or_default();
        let Some(address) = asked.as_deref().or(context.map(|it| &*it.server)) else {
            bail!("not logged in; run argocd login SERVER, or set ARGOCD_SERVER and ARGOCD_AUTH_TOKEN");
        };
        ensure!(
            !stored.core && address != "port-forward",
            "the stored login goes through Kubernetes; forward the server's port with kubectl, and run argocd login on it"
        );
        let mut url = parse_address(address, flags.plaintext.unwrap_or(stored.plain_text))?;
        let root = flags.grpc_web_root_path.or(stored.grpc_web_root_path.filter(|_| url.path() == "/"));
        root.iter().for_each(|root| url.set_path(root.trim_matches('/')));

        let pem = |file: Option<PathBuf>, stored: Option<String>| -> Result<Option<String>> {
            let read = file.map(|file| crate::input::read(&file).map(|(_, bytes)| bytes));
            let decode = |text| BASE64_STANDARD.decode(text).context("a stored certificate is not in base64");
            let bytes = read.or_else(|| stored.filter(|text| !text.is_empty()).map(decode)).transpose()?;
            Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
        };
        let authority = pem(flags.server_crt, stored.certificate_authority_data)?;
        ensure!(authority.as_ref().is_none_or(|pem| pem.contains("BEGIN CERTIFICATE")), "--server-crt is not in PEM");
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let tls = Credentials {
            // Somebody who names a certificate wants it checked.
            insecure: flags.insecure.unwrap_or(stored.insecure && authority.is_none()),
            trust: Trust { authorities: authority.map(|pem| (host, pem)).into_iter().collect(), ..Trust::default() }
                .into(),
            client_certificate: pem(flags.client_crt, stored.client_certificate_data)?.unwrap_or_default(),
            client_key: pem(flags.client_crt_key, stored.client_certificate_key_data)?.map(Into::into),
            ..Credentials::default()
        };

        let given = flags.auth_token.or_else(|| variables("ARGOCD_AUTH_TOKEN"));
        let user = context.and_then(|it| config.users.iter().flatten().find(|user| user.name == it.user));
        let token = given.as_ref().or(user.and_then(|user| user.auth_token.as_ref())).map(|token| token.trim());
        let headers = headers(&flags.header, token.filter(|token| !token.is_empty()))?;
        Ok(Self { url, tls, headers, is_stored: given.is_none() })
    }

    /// What messages call the server.
    pub fn name(&self) -> &str {
        self.url.authority()
    }

    pub fn url_of(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().into_iter().for_each(|mut parts| _ = parts.pop_if_empty().extend(path));
        url
    }

    /// What to do when the server says that it does not know the caller.
    pub fn refusal(&self, message: &str) -> String {
        let server = self.name();
        match (self.headers.contains_key(AUTHORIZATION), self.is_stored) {
            (false, _) => format!("not logged in to {server}; run argocd login {server}, or set ARGOCD_AUTH_TOKEN"),
            (_, true) => format!("the login to {server} has expired or was ended; run argocd relogin ({message})"),
            _ => format!(
                "{server} refuses the token that was given; make one with argocd account generate-token ({message})"
            ),
        }
    }
}

fn headers(given: &[String], token: Option<&str>) -> Result<HeaderMap> {
    let hidden = |text: &str| {
        let mut value = HeaderValue::from_str(text.trim()).ok()?;
        value.set_sensitive(true);
        Some(value)
    };
    let read = |header: &String| {
        let (name, value) = header.split_once(':')?;
        Some((name.trim().parse::<HeaderName>().ok()?, hidden(value)?))
    };
    let mut headers: HeaderMap =
        given.iter().map(read).collect::<Option<_>>().context("write --header as NAME: VALUE")?;
    if let Some(token) = token {
        let value = hidden(&format!("Bearer {token}")).context("the token holds a line break; copy it again")?;
        headers.insert(AUTHORIZATION, value);
    }
    Ok(headers)
}

fn parse_address(address: &str, plaintext: bool) -> Result<Url> {
    let (address, scheme) = (address.trim(), if plaintext { "http" } else { "https" });
    let url = if address.contains("://") { address.parse() } else { format!("{scheme}://{address}").parse() };
    let is_usable = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
    url.ok().filter(is_usable).context("the server's address is not valid; write it as HOST or HOST:PORT")
}

impl Connection {
    /// The flags that only `argocd` has are passed over, with their values.
    fn of_options(text: &str) -> Result<Self> {
        let words = shlex::split(text).context("ARGOCD_OPTS has a quote that is not closed")?;
        let command = Self::command();
        let is_known = |flag: &str| {
            let name = flag.split('=').next().and_then(|flag| flag.strip_prefix("--"));
            flag.starts_with("-H") || command.get_arguments().any(|known| name.is_some() && known.get_long() == name)
        };
        let known = words.chunk_by(|_, next| !next.starts_with('-')).filter(|flag| is_known(&flag[0]));
        // There, unlike on a command line, a switch may have its value as the next word.
        let joined = known.map(|flag| flag.join("="));
        // The parser's own message may quote a token.
        Self::try_parse_from(joined).map_err(|error| anyhow!("ARGOCD_OPTS cannot be read: {}", error.kind()))
    }

    fn or(self, other: Self) -> Self {
        Self {
            server: self.server.or(other.server),
            auth_token: self.auth_token.or(other.auth_token),
            plaintext: self.plaintext.or(other.plaintext),
            insecure: self.insecure.or(other.insecure),
            server_crt: self.server_crt.or(other.server_crt),
            client_crt: self.client_crt.or(other.client_crt),
            client_crt_key: self.client_crt_key.or(other.client_crt_key),
            grpc_web_root_path: self.grpc_web_root_path.or(other.grpc_web_root_path),
            header: if self.header.is_empty() { other.header } else { self.header },
            argocd_context: self.argocd_context.or(other.argocd_context),
            config: self.config.or(other.config),
            grpc_web: None,
        }
    }
}

impl Config {
    fn read(named: Option<&Path>, variables: Variables) -> Result<Self> {
        let (folder, home) = (|name| variables(name).map(PathBuf::from), variables("HOME").map(PathBuf::from));
        let usual = folder("ARGOCD_CONFIG_DIR")
            .or_else(|| Some(home.as_ref()?.join(".argocd")).filter(|legacy| legacy.exists()))
            .or_else(|| Some(folder("XDG_CONFIG_HOME").or(Some(home.as_ref()?.join(".config")))?.join("argocd")));
        let usual = usual.map(|folder| folder.join("config")).filter(|file| file.exists());
        let Some(file) = named.or(usual.as_deref()) else { return Ok(Self::default()) };
        let (file, bytes) = crate::input::read(file)?;
        // Only places are named, since a parser's message may quote a token.
        let damaged = |place: String| anyhow!("{file} cannot be read at {place}; mend it, or run argocd login anew");
        let value = yaml::decode(&bytes).and_then(|text| yaml::parse_one(&text));
        let value = value.map_err(|error| damaged(format!("line {}", error.line)))?;
        let config: Result<Option<Self>, _> = serde_path_to_error::deserialize(value);
        Ok(config.map_err(|error| damaged(format!("the field {}", error.path())))?.unwrap_or_default())
    }

    /// The stored login to use. With a `server`, only one for that server will do.
    fn context(&self, name: Option<&str>, server: Option<&str>) -> Result<Option<&Context>> {
        let all = || self.contexts.iter().flatten();
        let chosen = all().find(|context| Some(&*context.name) == name.or(self.current_context.as_deref()));
        let place = |address: &str| parse_address(address, false).ok().map(|url| url.authority().to_owned());
        let fits = |context: &&Context| server.is_none_or(|server| place(server) == place(&context.server));
        match (name, chosen) {
            (Some(name), None) => bail!("there is no stored login {name}; argocd context lists them"),
            (None, None) if server.is_none() && all().next().is_some() => {
                bail!("current-context names none of the stored logins; choose one with argocd context NAME")
            }
            (Some(name), Some(context)) if !fits(&context) => bail!(
                "the stored login {name} is for {}, and --server or ARGOCD_SERVER names another server",
                context.server
            ),
            _ => Ok(chosen.filter(fits).or_else(|| all().filter(|_| server.is_some()).find(fits))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = "current-context: one
contexts: [{name: one, server: one.test, user: one}, {name: two, server: 'two.test:8080', user: two}]
servers:
- {server: one.test, insecure: true, grpc-web-root-path: ''}
- {server: 'two.test:8080', plain-text: true, grpc-web-root-path: /cd}
users: [{name: one, auth-token: first}, {name: two, auth-token: second}]";

    /// The address and the token that would be used.
    fn find(stored: &str, flags: &str, variables: &[(&str, &str)]) -> String {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join(".config/argocd")).unwrap();
        std::fs::write(home.path().join(".config/argocd/config"), stored).unwrap();
        let variables = |name: &str| match name {
            "HOME" => Some(home.path().display().to_string()),
            _ => variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string()),
        };
        let described = Login::find(Connection::parse_from(flags.split_whitespace()), &variables).map(|login| {
            let token = login.headers.get(AUTHORIZATION).map_or("-", |value| &value.to_str().unwrap()[7..]);
            format!("{} {token}{}", login.url_of(&["a/b"]), if login.tls.insecure { " insecure" } else { "" })
        });
        described.unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn a_stored_token_goes_only_to_its_own_server() {
        for (flags, expected) in [
            ("", "https://one.test/a%2Fb first insecure"),
            ("--insecure=false --server ONE.test:443", "https://one.test/a%2Fb first"),
            ("--argocd-context two", "http://two.test:8080/cd/a%2Fb second"),
            ("--server two.test:8080", "http://two.test:8080/cd/a%2Fb second"),
            ("--server one.test:8443", "https://one.test:8443/a%2Fb -"),
            ("--server https://other.test/cd/", "https://other.test/cd/a%2Fb -"),
        ] {
            assert_eq!(find(STORED, flags, &[]), expected, "{flags}");
        }
        assert_eq!(find(STORED, "", &[("ARGOCD_SERVER", "other.test")]), "https://other.test/a%2Fb -");
        assert!(find(STORED, "--server other.test --argocd-context one", &[]).contains("is for one.test"));
        assert!(find(STORED, "--server one.test@other.test", &[]).contains("not valid"));
    }

    #[test]
    fn flags_win_over_options_and_those_over_variables() {
        let options =
            "--grpc-web --loglevel debug --server=b.test --plaintext true -H 'A: b' --grpc-web-root-path 'x y'";
        let variables = [("ARGOCD_SERVER", "c.test"), ("ARGOCD_AUTH_TOKEN", "given\n"), ("ARGOCD_OPTS", options)];
        assert_eq!(find("", "", &variables), "http://b.test/x%20y/a%2Fb given");
        assert_eq!(
            find("", "--server a.test --plaintext=false --auth-token t", &variables),
            "https://a.test/x%20y/a%2Fb t"
        );
    }

    #[test]
    fn errors_say_what_to_do_and_quote_no_token() {
        assert!(find("contexts: null", "", &[]).contains("run argocd login"));
        assert!(find(STORED, "--argocd-context three", &[]).contains("argocd context lists"));
        for said in [find("users: [hunter2]", "", &[]), find("", "", &[("ARGOCD_OPTS", "--insecure hunter2")])] {
            assert!(said.contains("cannot be read") && !said.contains("hunter2"), "{said}");
        }
    }
}
