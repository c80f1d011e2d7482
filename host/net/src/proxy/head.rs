//! Reads what a program asks of the proxy, up to the end of its request's head.

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use url::{Position, Url};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
/// These speak to the proxy, or are written anew.
const DROPPED_HEADERS: [&str; 5] = ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

pub(super) struct Head {
    /// The addresses that it may mean. A tunnel names no scheme, so it has two, with the likelier first.
    pub(super) targets: Vec<Url>,
    pub(super) is_tunnel: bool,
    /// What has been read so far, as the server is to get it.
    pub(super) for_server: Vec<u8>,
}

pub(super) async fn read(client: &mut TcpStream) -> Result<Head> {
    let mut bytes = Vec::new();
    loop {
        ensure!(client.read_buf(&mut bytes).await? > 0, "the request ends early");
        if let Some(head) = parse(&bytes)? {
            return Ok(head);
        }
        ensure!(bytes.len() <= MAX_HEAD_BYTES, "a request's head holds at most {} KiB", MAX_HEAD_BYTES >> 10);
    }
}

/// Returns `None` if the head is not whole yet.
fn parse(bytes: &[u8]) -> Result<Option<Head>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = request.parse(bytes).context("this is not HTTP")? else { return Ok(None) };
    let method = request.method.unwrap_or_default();
    let target = request.path.unwrap_or_default();
    let rest = &bytes[length..];

    if method == "CONNECT" {
        let schemes = if target.ends_with(":80") { ["http", "https"] } else { ["https", "http"] };
        let targets =
            schemes.iter().map(|scheme| Url::parse(&format!("{scheme}://{target}"))).collect::<Result<_, _>>();
        return Ok(Some(Head {
            targets: targets.context("that is not a host")?,
            is_tunnel: true,
            for_server: rest.into(),
        }));
    }

    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http");
    let url = url.context("a request needs a whole http:// address, and HTTPS needs CONNECT")?;
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let host = &url[Position::BeforeHost..Position::AfterPort];
    // A later request on this connection would reach the same server whatever it names, so the connection is closed.
    let is_upgrade = request.headers.iter().any(|header| header.name.eq_ignore_ascii_case("upgrade"));
    let connection = if is_upgrade { "upgrade, close" } else { "close" };
    // A client of HTTP/1.0 cannot read the chunks in which a server may answer HTTP/1.1.
    let version = request.version.unwrap_or(1);
    let mut for_server =
        format!("{method} {path} HTTP/1.{version}\r\nHost: {host}\r\nConnection: {connection}\r\n").into_bytes();
    for header in request.headers.iter() {
        if !DROPPED_HEADERS.iter().any(|dropped| header.name.eq_ignore_ascii_case(dropped)) {
            for_server.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    for_server.extend([b"\r\n", rest].concat());
    Ok(Some(Head { targets: vec![url], is_tunnel: false, for_server }))
}
