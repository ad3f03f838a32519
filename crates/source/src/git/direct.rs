//! Listing refs by an HTTP request of our own, for a small part of the CPU that starting Git takes.
//!
//! This is only a short cut. It is taken where Git's last listing worked, and any trouble goes back
//! to Git, which follows redirects and explains failures.

use std::{
    io::Read,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tiphys_credentials::Credentials;

use super::{
    message::{Fault, rate_limit},
    program::MAX_OUTPUT,
    transport::Authorization,
    url::{Scheme, Url},
};
use crate::{
    Options,
    http::{Client, Failure, Request},
    process,
};

/// Where Git got the refs and we did not.
const PAUSE: Duration = Duration::from_secs(600);
/// Only Git reads these.
const PROXY_VARIABLES: [&str; 2] = ["ALL_PROXY", "all_proxy"];
const TLS_VARIABLES: [&str; 2] = ["GIT_SSL_CAINFO", "GIT_SSL_CAPATH"];
/// Some servers speak the protocol only to clients whose name begins so.
const USER_AGENT: &str = concat!("git/tiphys-", env!("CARGO_PKG_VERSION"));

#[derive(Default)]
pub(super) struct Direct(Mutex<State>);

#[derive(Default)]
struct State {
    /// Where the last listing worked. The client keeps the connection.
    way: Option<(Url, Client)>,
    paused_until: Option<Instant>,
}

impl Direct {
    /// The client to try at this URL, if any. It has to be given back by [`Self::worked`].
    pub fn take(&self, url: &Url, credentials: &Arc<Credentials>) -> Option<Client> {
        let mut state = self.0.lock();
        let (known, client) = state.way.take()?;
        let is_paused = state.paused_until > Some(Instant::now());
        (!is_paused && known == *url && client.credentials().act_like(credentials))
            .then_some(client)
    }

    pub fn worked(&self, url: &Url, client: Client) {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let needs_git = PROXY_VARIABLES.into_iter().any(is_set)
            || (url.address.starts_with("https:") && TLS_VARIABLES.into_iter().any(is_set));
        if matches!(url.scheme, Scheme::Http(_)) && !needs_git {
            self.0.lock().way = Some((url.clone(), client));
        }
    }

    pub fn pause(&self) {
        self.0.lock().paused_until = Some(Instant::now() + PAUSE);
    }
}

/// What `git ls-remote --symref` would print, or `None` if Git should be asked.
pub(super) async fn list(
    client: &Client,
    url: &Url,
    authorization: Option<Authorization>,
    options: &Options,
) -> Result<Option<Vec<u8>>, Fault> {
    let ask = async {
        let request = request(url, authorization).ok()?;
        let response = client.send_once(&request).await.ok()?;
        let status = response.status().as_u16();
        if let Some(pause) = rate_limit(status, |name| response.header(name)) {
            return Some(Err(Fault::RateLimited(pause)));
        }
        let is_compressed = response.header("content-encoding") == Some("gzip");
        let body = response.success().ok()?.bytes(MAX_OUTPUT).await.ok()?;
        let read = move || match is_compressed {
            true => listing(&inflated(&body)?),
            false => listing(&body),
        };
        tokio::task::spawn_blocking(read).await.ok()?.map(Ok)
    };
    match tokio::time::timeout(options.list_timeout, ask).await {
        Ok(answer) => answer.transpose(),
        Err(_) => {
            let failure = process::Failure::Timeout(options.list_timeout);
            Err(Fault::Unfinished(format!("git {failure}")))
        }
    }
}

fn request(url: &Url, authorization: Option<Authorization>) -> Result<Request, Failure> {
    let address = url.address.trim_end_matches('/');
    let request = Request::get(&format!("{address}/info/refs?service=git-upload-pack"))?
        .header("User-Agent", USER_AGENT)?
        .header("Accept-Encoding", "gzip")?
        .header("Pragma", "no-cache")?;
    match authorization {
        Some(authorization) => request.header("Authorization", authorization.header.expose()),
        None => Ok(request),
    }
}

fn inflated(body: &[u8]) -> Option<Vec<u8>> {
    let (mut plain, decoder) = (Vec::new(), flate2::bufread::GzDecoder::new(body));
    decoder.take(MAX_OUTPUT).read_to_end(&mut plain).ok()?;
    Some(plain)
}

/// Reads version 0 of the answer, as gitprotocol-http(5) has it. `None` unless it is whole.
fn listing(mut body: &[u8]) -> Option<Vec<u8>> {
    let rest = &mut body;
    if packet(rest)? != Some(b"# service=git-upload-pack") || packet(rest)?.is_some() {
        return None;
    }
    let mut lines = String::new();
    while let Some(line) = packet(rest)? {
        let line = str::from_utf8(line).ok()?;
        let (line, capabilities) = line.split_once('\0').unwrap_or((line, ""));
        for capability in capabilities.split(' ') {
            if let Some(target) = capability.strip_prefix("symref=HEAD:") {
                lines += &format!("ref: {target}\tHEAD\n");
            }
        }
        match line.split_once(' ')? {
            ("shallow", _) | (_, "capabilities^{}") => {}
            (id, name) if id.len() == 40 && !name.contains(char::is_control) => {
                lines += &format!("{id}\t{name}\n");
            }
            _ => return None,
        }
    }
    rest.is_empty().then(|| lines.into_bytes())
}

/// The next line, or `Some(None)` for the packet that ends a list.
fn packet<'a>(rest: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let size = usize::from_str_radix(str::from_utf8(rest.split_off(..4)?).ok()?, 16).ok()?;
    if size == 0 {
        return Some(None);
    }
    let line = rest.split_off(..size.checked_sub(4)?)?;
    Some(Some(line.strip_suffix(b"\n").unwrap_or(line)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ID: &str = "0123456789abcdef0123456789abcdef01234567";

    fn answer(lines: &[String]) -> Vec<u8> {
        let packets = (lines.iter()).map(|line| format!("{:04x}{line}\n", line.len() + 5));
        let packets = String::from_iter(packets);
        format!("001e# service=git-upload-pack\n0000{packets}0000").into_bytes()
    }

    #[test]
    fn reads_the_default_branch_and_an_empty_repository() {
        let first = format!("{ID} HEAD\0thin-pack symref=HEAD:refs/heads/main agent=git/2");
        let read = listing(&answer(&[first, format!("shallow {ID}")])).unwrap();
        let expected = format!("ref: refs/heads/main\tHEAD\n{ID}\tHEAD\n");
        assert_eq!(String::from_utf8(read).unwrap(), expected);
        let none = format!("{} capabilities^{{}}\0thin-pack", "0".repeat(40));
        assert_eq!(listing(&answer(&[none])), Some(Vec::new()));
    }

    #[test]
    fn what_is_no_list_is_left_to_git() {
        for line in ["ERR no access", "version 2", "x"] {
            assert_eq!(listing(&answer(&[line.into()])), None, "{line}");
        }
        for body in ["", "<html>", "0000", "0002", &format!("{ID}\tHEAD\n")] {
            assert_eq!(listing(body.as_bytes()), None, "{body}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn only_a_whole_answer_is_a_list(names in prop::collection::vec("[a-zé0/]{1,20}", 0..5)) {
            let whole = answer(&Vec::from_iter(names.iter().map(|name| format!("{ID} {name}"))));
            let expected = String::from_iter(names.iter().map(|name| format!("{ID}\t{name}\n")));
            prop_assert_eq!(listing(&whole), Some(expected.into_bytes()));
            for end in 0..whole.len() {
                prop_assert_eq!(listing(&whole[..end]), None);
            }
        }
    }
}
