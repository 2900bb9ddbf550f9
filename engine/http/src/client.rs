//! Requests for the files under one address.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use timberline_format::read_stream;
use timberline_scene::Bytes;
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

/// The requests that are made at once.
pub(crate) const CONNECTIONS: usize = 8;

const MOST_REDIRECTS: usize = 5;
const SLOWEST_BYTES_PER_S: f64 = 50_000.0;

/// What users type in an address, and a request cannot hold.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

pub(crate) struct Client {
    agent: Agent,
    /// The scheme and the host as they are asked for, and the same with no password.
    origin: String,
    shown_origin: String,
    /// The path of the world's folder, with a slash at each end.
    folder: String,
    /// Empty, or with its question mark.
    query: String,
    timeout: Duration,
}

impl Client {
    pub fn new(address: &str, timeout: Duration) -> io::Result<Self> {
        let uri = utf8_percent_encode(address, ESCAPED).to_string().parse::<Uri>().ok();
        let parts = uri
            .as_ref()
            .filter(|_| crate::is_address(address))
            .and_then(|it| Some((it, it.scheme()?, it.authority()?)));
        let Some((uri, scheme, authority)) = parts else {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not an http:// or https:// address"));
        };
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("timberline/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections_per_host(CONNECTIONS)
            .timeout_resolve(Some(timeout))
            .timeout_connect(Some(timeout))
            .timeout_recv_response(Some(timeout));
        Ok(Self {
            agent: config.build().into(),
            origin: format!("{scheme}://{authority}"),
            shown_origin: format!("{scheme}://{}", authority.as_str().rsplit('@').next().unwrap_or_default()),
            folder: uri.path().strip_suffix("/world.index").unwrap_or(uri.path()).trim_end_matches('/').to_owned()
                + "/",
            query: uri.query().map_or(String::new(), |query| format!("?{query}")),
            timeout,
        })
    }

    /// The address for messages: with no password, and no query, which may be a token.
    pub fn shown(&self) -> String {
        self.shown_origin.clone() + self.folder.trim_end_matches('/')
    }

    /// The start of the file at a path under the address: all of it, if it has at most `most_bytes`. `is_fresh` asks caches
    /// on the way not to answer from what they hold.
    pub fn get(&self, path: &str, most_bytes: u64, is_fresh: bool) -> io::Result<Bytes> {
        let mut relative = format!("{path}{}", self.query);
        let patience = self.timeout + Duration::from_secs_f64(most_bytes as f64 / SLOWEST_BYTES_PER_S);
        for _ in 0..=MOST_REDIRECTS {
            let address = format!("{}{}{relative}", self.origin, self.folder);
            let mut request = self.agent.get(address).config().timeout_recv_body(Some(patience)).build();
            if is_fresh {
                request = request.header("Cache-Control", "no-cache");
            }
            let response = request.call().map_err(io::Error::other)?;
            let status = response.status();
            let answer = format!("the server answered {status}");
            if status.is_success() {
                return read_stream(response.into_body().into_reader().take(most_bytes + 1));
            } else if !status.is_redirection() {
                return Err(io::Error::new(kind_of(status.as_u16()), answer));
            }
            let location = response.headers().get("Location").and_then(|it| it.to_str().ok()).unwrap_or_default();
            let Some(inside) = self.relative(location) else {
                let shown = location.split('?').next().unwrap_or_default();
                let cause = format!("{answer}, to {shown:?}, which is not under the world's address");
                return Err(io::Error::new(ErrorKind::PermissionDenied, cause));
            };
            relative = inside.to_owned();
        }
        Err(io::Error::new(ErrorKind::PermissionDenied, "the server redirects in a loop"))
    }

    /// What follows the world's folder in a location, if that is plainly under it.
    fn relative<'a>(&self, location: &'a str) -> Option<&'a str> {
        let relative = location.strip_prefix(&self.shown_origin).unwrap_or(location).strip_prefix(&self.folder)?;
        let path = relative.split('?').next()?;
        let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
        (is_plain && !path.starts_with('/') && !path.contains("..")).then_some(relative)
    }
}

fn kind_of(status: u16) -> ErrorKind {
    match status {
        404 | 410 => ErrorKind::NotFound,
        401 | 403 => ErrorKind::PermissionDenied,
        _ => ErrorKind::Other,
    }
}
