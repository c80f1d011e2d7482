//! A connection to a mail server, made under the address rules, that reads and writes lines.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::rustls::CertificateError;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::{TlsConnector, rustls};
use toolkeep_net::{Net, Reach};
use url::Host;

use crate::error::{Error, Result};
use crate::server::Server;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(25);

/// A server, and the way to it.
pub struct Endpoint {
    /// The server.
    pub server: Server,
    /// Which addresses it may have.
    pub reach: Reach,
    /// Holds the address rules and the trusted certificates.
    pub net: Arc<Net>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    is_encrypted: bool,
}

impl Endpoint {
    /// Connects, and starts TLS if the server does so at once.
    pub(crate) async fn connect(&self) -> Result<Connection> {
        let socket = self.socket().await?;
        socket.set_nodelay(true)?;
        let connection = Connection { stream: BufReader::new(Box::new(socket)), is_encrypted: false };
        if self.server.starts_with_tls { connection.start_tls(self).await } else { Ok(connection) }
    }

    /// Runs `login`, which must not take long.
    pub(crate) async fn in_time<T>(&self, login: impl Future<Output = Result<T>>) -> Result<T> {
        let silent = || Error::Failed(format!("{} does not answer. Check its scheme and its port", self.server));
        tokio::time::timeout(LOGIN_TIMEOUT, login).await.map_err(|_| silent())?
    }

    /// Connects by `greet`, which is told whether to use STARTTLS. A server on this machine often has a certificate that
    /// nobody signed, and needs none, so it is then greeted again without.
    pub(crate) async fn with_best_security<T, F>(&self, greet: impl Fn(bool) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        match greet(true).await {
            Err(Error::Tls(_)) if self.server.allows_plain_text() => greet(false).await,
            greeted => greeted,
        }
    }

    async fn socket(&self) -> Result<TcpStream> {
        let server = &self.server;
        // Neither a proxy nor a name server may have a say in where plain text goes.
        if server.is_loopback() {
            let connected = match server.host {
                Host::Ipv4(address) => TcpStream::connect((address, server.port)).await,
                Host::Ipv6(address) => TcpStream::connect((address, server.port)).await,
                Host::Domain(_) => TcpStream::connect((Ipv4Addr::LOCALHOST, server.port)).await,
            };
            return connected.map_err(|error| Error::Failed(format!("cannot reach {server}: {error}")));
        }
        self.net.connect(&server.web_address, self.reach).await.map_err(|error| match error {
            toolkeep_net::Error::Refused(origin) | toolkeep_net::Error::Private(origin) => Error::Private(origin),
            toolkeep_net::Error::Failed(why) => {
                Error::Failed(why.replace(&server.origin().in_full(), &server.to_string()))
            }
        })
    }
}

impl Connection {
    pub(crate) fn is_encrypted(&self) -> bool {
        self.is_encrypted
    }

    /// Fails unless a credential may be sent here.
    pub(crate) fn check_is_safe(&self, server: &Server) -> Result<()> {
        if self.is_encrypted || server.allows_plain_text() {
            return Ok(());
        }
        Err(Error::Tls(format!("{server} offers no STARTTLS, and only a server on this machine may go without TLS")))
    }

    /// Whatever has been received before the handshake is dropped, since anyone could have written it.
    pub(crate) async fn start_tls(self, Endpoint { server, net, .. }: &Endpoint) -> Result<Self> {
        let config = net.tls_config().map_err(|error| Error::Failed(format!("{error:#}")))?;
        let name = match &server.host {
            Host::Ipv4(address) => ServerName::from(*address),
            Host::Ipv6(address) => ServerName::from(*address),
            Host::Domain(name) => {
                ServerName::try_from(name.clone()).map_err(|error| Error::Failed(error.to_string()))?
            }
        };
        let handshake = TlsConnector::from(Arc::new(config)).connect(name, self.stream.into_inner()).await;
        let stream = handshake.map_err(|error| Error::Tls(format!("TLS with {server} failed: {}", explain(&error))))?;
        Ok(Self { stream: BufReader::new(Box::new(stream)), is_encrypted: true })
    }

    /// Reads a line of at most `max_bytes`, and returns it without its end.
    pub(crate) async fn read_line(&mut self, max_bytes: u64) -> Result<String> {
        let mut line = Vec::new();
        (&mut self.stream).take(max_bytes).read_until(b'\n', &mut line).await?;
        if !line.ends_with(b"\n") {
            return Err(if line.len() as u64 == max_bytes { Error::TooLarge } else { closed() });
        }
        Ok(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned())
    }

    pub(crate) async fn read_exactly(&mut self, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.stream).take(length).read_to_end(&mut bytes).await?;
        if (bytes.len() as u64) < length { Err(closed()) } else { Ok(bytes) }
    }

    pub(crate) async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream.write_all(bytes).await?;
        Ok(self.stream.flush().await?)
    }

    pub(crate) async fn write_line(&mut self, line: &str) -> Result<()> {
        self.write(format!("{line}\r\n").as_bytes()).await
    }
}

fn closed() -> Error {
    Error::Failed("the mail server closed the connection".into())
}

fn explain(error: &io::Error) -> String {
    match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
        // This error lists the certificate's names, which a stranger wrote.
        Some(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {
            "its certificate is not valid for that name".into()
        }
        Some(rustls::Error::InvalidCertificate(_)) => {
            format!("{error}. To trust its issuer, add that PEM file to network.trusted_certs")
        }
        Some(rustls::Error::InvalidMessage(_)) => {
            "that port does not start with TLS. For STARTTLS, leave the final s off the scheme".into()
        }
        _ => error.to_string(),
    }
}
