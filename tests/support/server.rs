//! An HTTP server on loopback that can also misbehave in exact ways.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query, or the whole URL that a proxy is asked for.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub arrived: Instant,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(&**value))
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Its JSON, or its form as an object. A file's name stands under `filename`.
    pub fn arguments(&self) -> Value {
        let kind = self.header("content-type").unwrap_or_default();
        let Some((_, boundary)) = kind.split_once("boundary=") else {
            let form = || url::form_urlencoded::parse(self.body.as_bytes()).collect();
            return if kind.contains("json") { self.json() } else { form() };
        };
        let mut fields = serde_json::json!({});
        for (head, value) in self.body.split(&format!("--{boundary}")).filter_map(|part| part.split_once("\r\n\r\n")) {
            let names: Vec<&str> = head.split('"').collect();
            fields[names[1]] = value.strip_suffix("\r\n").unwrap().into();
            if let Some(&name) = names.get(3) {
                fields["filename"] = name.into();
            }
        }
        fields
    }
}

#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// The pieces of the body, each of which is sent by itself.
    pub chunks: Vec<Vec<u8>>,
    /// After the chunks, the connection stays open and silent.
    pub hangs: bool,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, chunks: vec![body.into()], ..Self::default() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, "").header("location", location)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The same body, in pieces of `size` bytes.
    pub fn split(self, size: usize) -> Self {
        Self { chunks: self.chunks.concat().chunks(size).map(Vec::from).collect(), ..self }
    }

    pub fn hanging(self) -> Self {
        Self { hangs: true, ..self }
    }
}

type Handler = dyn Fn(&Request) -> Response + Send + Sync;

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn new(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::start(Arc::new(handler), None)
    }

    /// A server on HTTPS, and the certificate that a client must trust.
    pub fn with_tls(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> (Self, String) {
        let (tls, certificate) = tls();
        (Self::start(Arc::new(handler), Some(tls)), certificate)
    }

    pub fn start(handler: Arc<Handler>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let handler = handler.clone();
                let tls = tls.clone();
                let log = log.clone();
                socket.set_nodelay(true).unwrap();
                std::thread::spawn(move || match tls {
                    Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket), &*handler, &log),
                    None => serve(socket, &*handler, &log),
                });
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn requests_since(&self, time: Instant) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|request| request.arrived > time).cloned().collect()
    }
}

/// What a server needs for TLS, and the certificate that a client must trust.
pub fn tls() -> (Arc<ServerConfig>, String) {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::try_from(issued.signing_key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "ring is the only provider in this build")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![issued.cert.der().clone()], key);
    (Arc::new(config.unwrap()), issued.cert.pem())
}

/// An address at which nothing listens, for as long as the socket is kept.
pub fn closed_port() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

fn serve(socket: impl Read + Write, handler: &Handler, log: &Mutex<Vec<Request>>) -> io::Result<()> {
    let mut socket = BufReader::new(socket);
    loop {
        let request = read_request(&mut socket)?;
        log.lock().unwrap().push(request.clone());
        let response = handler(&request);
        let headers: String = response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut pending =
            format!("HTTP/1.1 {} -\r\n{headers}transfer-encoding: chunked\r\n\r\n", response.status).into_bytes();
        for (index, chunk) in response.chunks.iter().filter(|chunk| !chunk.is_empty()).enumerate() {
            if index > 0 {
                socket.get_mut().write_all(&std::mem::take(&mut pending))?;
                std::thread::sleep(Duration::from_millis(1));
            }
            pending.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        if !response.hangs {
            pending.extend(b"0\r\n\r\n");
        }
        socket.get_mut().write_all(&pending)?;
        socket.get_mut().flush()?;
    }
}

fn read_request(socket: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if socket.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let mut request = Request {
        method: parsed.method.unwrap().into(),
        target: parsed.path.unwrap().into(),
        headers: parsed.headers.iter().map(|h| (h.name.into(), String::from_utf8_lossy(h.value).into())).collect(),
        body: String::new(),
        arrived: Instant::now(),
    };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    let mut body = Vec::new();
    socket.take(length).read_to_end(&mut body)?;
    request.body = String::from_utf8_lossy(&body).into();
    request.arrived = Instant::now();
    Ok(request)
}
