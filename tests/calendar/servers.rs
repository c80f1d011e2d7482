//! Two CalDAV servers with the same account: a small fake, and Radicale.

use std::collections::BTreeMap;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::PASSWORD;
use crate::support::server::{Request, closed_port};
use crate::support::{Home, Response, Server, eventually};

const CALENDAR: &str = "/ann/personal/";

/// What another of the owner's programs does with the calendar.
pub trait Account {
    fn url(&self) -> &str;
    fn put(&self, name: &str, text: &str);
    /// All of its objects, unfolded.
    fn stored(&self) -> String;
}

#[derive(Default)]
pub struct State {
    /// Each object with its version.
    objects: BTreeMap<String, (u32, String)>,
    /// Whether someone else saves an object each time just before a write to it arrives.
    pub is_raced: bool,
    /// Whether the account also lists a calendar whose events it may not read.
    pub has_closed_calendar: bool,
}

pub struct Fake {
    pub server: Server,
    pub state: Arc<Mutex<State>>,
}

impl Fake {
    pub fn new() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { server: Server::new(move |request| shared.lock().unwrap().answer(request)), state }
    }

    /// The same on HTTPS, with its certificate.
    pub fn with_tls() -> (Self, String) {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let (server, certificate) = Server::with_tls(move |request| shared.lock().unwrap().answer(request));
        (Self { server, state }, certificate)
    }

    pub fn writes(&self) -> usize {
        self.server.requests().iter().filter(|request| ["PUT", "DELETE"].contains(&&*request.method)).count()
    }
}

impl Account for Fake {
    fn url(&self) -> &str {
        &self.server.url
    }

    fn put(&self, name: &str, text: &str) {
        self.state.lock().unwrap().save(&format!("{CALENDAR}{name}"), text);
    }

    fn stored(&self) -> String {
        self.state.lock().unwrap().objects.values().map(|(_, text)| text.replace("\r\n ", "")).collect()
    }
}

impl State {
    fn save(&mut self, path: &str, text: &str) {
        let object = self.objects.entry(path.into()).or_default();
        *object = (object.0 + 1, text.into());
    }

    fn answer(&mut self, request: &Request) -> Response {
        if request.target == "/.well-known/caldav" {
            return Response::redirect(301, "/dav/");
        }
        let is_accepted = match request.header("authorization").and_then(|login| login.split_once(' ')) {
            Some(("Basic", pair)) => BASE64_STANDARD.decode(pair).unwrap().ends_with(format!(":{PASSWORD}").as_bytes()),
            Some((scheme, _)) => scheme == "Bearer",
            None => false,
        };
        if !is_accepted {
            return Response::new(401, "");
        }
        let path = request.target.as_str();
        let collection = |href: &str, name: &str, kind: &str| {
            let kinds = format!(
                "<c:supported-calendar-component-set><c:comp name='{kind}'/></c:supported-calendar-component-set>"
            );
            resource(
                href,
                &format!(
                    "<resourcetype><collection/><c:calendar/></resourcetype><displayname>{name}</displayname>{kinds}"
                ),
            )
        };
        match (request.method.as_str(), path) {
            ("PROPFIND", "/dav/") => {
                listing(resource(path, "<current-user-principal><href>/me/</href></current-user-principal>"))
            }
            ("PROPFIND", "/me/") => listing(resource(
                path,
                "<c:calendar-home-set><href>https://inner.invalid/ann/</href></c:calendar-home-set>",
            )),
            ("PROPFIND", "/ann/") if self.has_closed_calendar => {
                listing(collection("/ann/boss/", "Boss", "VEVENT") + &collection(CALENDAR, "Personal", "VEVENT"))
            }
            ("REPORT", "/ann/boss/") => Response::new(403, ""),
            ("PROPFIND", "/ann/") => {
                listing(collection("/ann/a/", "Chores", "VTODO") + &collection(CALENDAR, "Personal", "VEVENT"))
            }
            ("REPORT", CALENDAR) => listing(
                self.objects
                    .iter()
                    .map(|(href, (version, text))| {
                        let data = text.replace('&', "&amp;").replace('<', "&lt;").replace('\r', "&#13;");
                        resource(
                            href,
                            &format!(
                                "<getetag>&quot;{version}&quot;</getetag><c:calendar-data>{data}</c:calendar-data>"
                            ),
                        )
                    })
                    .collect(),
            ),
            ("PUT" | "DELETE", _) => self.write(request),
            _ => Response::new(404, ""),
        }
    }

    fn write(&mut self, request: &Request) -> Response {
        let path = &request.target;
        let tag = self.objects.get(path).map(|(version, _)| format!("\"{}\"", version + u32::from(self.is_raced)));
        if tag.as_deref() != request.header("if-match") {
            return Response::new(412, "");
        }
        if request.method == "PUT" {
            self.save(path, &request.body);
        } else {
            self.objects.remove(path);
        }
        Response::new(201, "")
    }
}

fn resource(href: &str, properties: &str) -> String {
    format!("<response><href>{href}</href><propstat><prop>{properties}</prop></propstat></response>")
}

fn listing(resources: String) -> Response {
    Response::new(
        207,
        format!("<multistatus xmlns='DAV:' xmlns:c='urn:ietf:params:xml:ns:caldav'>{resources}</multistatus>"),
    )
}

pub struct Radicale {
    child: Child,
    url: String,
    home: Home,
}

impl Radicale {
    pub fn start(has_tls: bool) -> Self {
        let home = Home::cold().with_toolchains();
        let host = closed_port().0.replace("http://", "");
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        home.write("certificate.pem", issued.cert.pem());
        home.write("key.pem", issued.signing_key.serialize_pem());
        home.write("users", format!("ann@example.com:{PASSWORD}"));
        home.write(
            "config",
            format!(
                "[server]\nhosts = {host}\nssl = {has_tls}\ncertificate = certificate.pem\nkey = key.pem\n\
                 [auth]\ntype = htpasswd\nhtpasswd_filename = users\nhtpasswd_encryption = plain\ndelay = 0\n\
                 [storage]\nfilesystem_folder = data\n"
            ),
        );
        let mut command = home.program("radicale");
        let child = command.args(["--config", "config"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let radicale = Self { child, url: format!("{}://{host}", if has_tls { "https" } else { "http" }), home };
        eventually("Radicale", || std::net::TcpStream::connect(&host).is_ok());
        radicale.curl("-X MKCALENDAR", "");
        radicale
    }

    pub fn certificate(&self) -> String {
        self.home.read("certificate.pem")
    }

    fn curl(&self, options: &str, name: &str) -> String {
        let login = format!("--cacert certificate.pem -u ann@example.com:{PASSWORD}");
        self.home.shell(&format!("curl -fsS {login} {options} {}/ann@example.com/personal/{name}", self.url))
    }
}

impl Account for Radicale {
    fn url(&self) -> &str {
        &self.url
    }

    fn put(&self, name: &str, text: &str) {
        self.home.write("upload.ics", text);
        self.curl("-T upload.ics", name);
    }

    fn stored(&self) -> String {
        self.curl("", "").replace("\r\n ", "")
    }
}

impl Drop for Radicale {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
