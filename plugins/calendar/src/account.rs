//! Finds what the setting `url` leads to, and reads the calendars there.

use std::ops::Range;

use ical::Calendar;
use ical::jiff::Timestamp;
use markup::one_line;
use markup::xml::Element;
use toolkeep_sdk::{Result, http, setting};

use crate::dav::{self, Listing, resolve};
use crate::times::{days, shifted};

const OF_A_COLLECTION: &str =
    "<d:resourcetype/><d:displayname/><c:supported-calendar-component-set/><d:current-user-privilege-set/>";
const OF_A_PRINCIPAL: &str = "<c:calendar-home-set/><c:calendar-user-address-set/>";
const MAX_CALENDARS: usize = 40;
const MAX_FILE_MIB: usize = 20;
/// A server may place whole days and floating times in another zone than the owner's, so it is asked for more.
const MARGIN_DAYS: i64 = 2;

pub(crate) enum Account {
    /// An `.ics` file, which can only be read.
    File(Object),
    Server(Server),
}

pub(crate) struct Server {
    /// There is at least one.
    pub(crate) calendars: Vec<Collection>,
    /// The address of the owner's own resource.
    principal: Option<String>,
}

pub(crate) struct Collection {
    pub(crate) url: String,
    pub(crate) name: String,
    is_writable: bool,
}

/// What an account has within a range of time.
pub(crate) struct Contents {
    pub(crate) objects: Vec<Object>,
    /// A line for each calendar that the server would not show.
    pub(crate) refusals: Vec<String>,
}

/// One file: on a server, that is one event with its changed occurrences.
pub(crate) struct Object {
    pub(crate) calendar: Calendar,
    /// Its address and entity tag, which are empty unless it is on a server.
    pub(crate) url: String,
    pub(crate) tag: String,
    /// The name of its calendar, where the account has several.
    pub(crate) within: Option<String>,
    /// What the reader must be told of its encoding.
    pub(crate) note: Option<&'static str>,
}

/// `typed` with HTTPS in place of `webcal`.
pub(crate) fn web_address(typed: &str) -> String {
    match typed.split_once("://") {
        Some((scheme, _)) if scheme.to_ascii_lowercase().starts_with("http") => typed.into(),
        Some((_, rest)) => format!("https://{rest}"),
        None => format!("https://{typed}"),
    }
}

pub(crate) fn names_a_file(url: &str) -> bool {
    url.starts_with("webcal") || url.split('?').next().unwrap_or(url).to_ascii_lowercase().ends_with(".ics")
}

impl Account {
    pub(crate) fn open() -> Result<Self> {
        let written = setting("url").ok_or("no calendar is set up yet")?;
        let url = web_address(&written);
        let is_public_file = names_a_file(&written) && setting("user").is_none();
        if !is_public_file {
            match Server::at(&url) {
                Ok(Some(server)) => return Ok(Self::Server(server)),
                Err(error) if !names_a_file(&written) => return Err(error),
                // Some servers name their calendars as files, and a plain web server may do anything about WebDAV.
                Ok(None) | Err(_) => {}
            }
        }

        let response = http::get(&url).send()?;
        if response.body.len() > MAX_FILE_MIB << 20 {
            return Err(format!("the calendar is larger than the limit of {MAX_FILE_MIB} MiB").into());
        }
        let is_success = (200..300).contains(&response.status);
        let (text, note) = encodings::decode_leniently(&ical::unfold(&response.body), response.header("content-type"));
        if is_success && let Some(calendar) = Calendar::parse(&text) {
            return Ok(Self::File(Object { calendar, url: String::new(), tag: String::new(), within: None, note }));
        }

        if !is_public_file {
            for path in ["/.well-known/caldav", "remote.php/dav/"] {
                if let Some(server) = Server::at(&resolve(&format!("{}/", url.trim_end_matches('/')), path))? {
                    return Ok(Self::Server(server));
                }
            }
        }
        let why = if is_success { "it answered with something else".into() } else { dav::status_in_words(&response) };
        Err(format!("the setting `url` leads to no CalDAV server and no .ics file: {why}").into())
    }

    /// The objects that may have an event within `range`.
    pub(crate) fn contents(self, range: &Range<Timestamp>) -> Result<Contents> {
        match self {
            Self::File(object) => Ok(Contents { objects: vec![object], refusals: Vec::new() }),
            Self::Server(server) => server.contents(range),
        }
    }

    pub(crate) fn for_changing() -> Result<Server> {
        match Self::open()? {
            Self::Server(server) => Ok(server),
            Self::File(_) => Err("this calendar is an .ics address, which can only be read. Changing it takes a \
                CalDAV account, in the setting `url`"
                .into()),
        }
    }
}

impl Server {
    /// `url` may be a calendar, a folder of calendars, a principal, or any place that names the principal.
    fn at(url: &str) -> Result<Option<Self>> {
        let wanted = format!("{OF_A_COLLECTION}{OF_A_PRINCIPAL}<d:current-user-principal/>");
        let Some(own) = dav::properties(url, 0, &wanted)? else { return Ok(None) };
        let principal = own.hrefs_in("current-user-principal").first().map(|href| own.address(href));
        let mut calendars = calendars_in(&own);
        if calendars.is_empty() {
            let mut homes = own.hrefs_in("calendar-home-set");
            if homes.is_empty() {
                homes = hrefs_of(principal.as_deref(), "calendar-home-set")?;
            }
            if homes.is_empty() {
                homes.push(url.into());
            }
            for home in homes {
                let members = dav::properties(&own.address(&home), 1, OF_A_COLLECTION)?;
                calendars.extend(members.iter().flat_map(calendars_in));
            }
        }

        if calendars.is_empty() {
            return Err(
                "the account has no calendar for events yet; create one on the server or in a calendar app".into()
            );
        }
        if calendars.len() > MAX_CALENDARS {
            return Err(format!("the account has over {MAX_CALENDARS} calendars; set `url` to one of them").into());
        }
        calendars.sort_by(|a, b| a.url.cmp(&b.url));
        Ok(Some(Self { calendars, principal }))
    }

    pub(crate) fn objects(&self, range: &Range<Timestamp>) -> Result<Vec<Object>> {
        Ok(self.contents(range)?.objects)
    }

    /// An account may list a calendar that it cannot read, such as a colleague's that shows only when they are busy.
    fn contents(&self, range: &Range<Timestamp>) -> Result<Contents> {
        let wider = shifted(range.start, days(-MARGIN_DAYS))..shifted(range.end, days(MARGIN_DAYS));
        let mut objects = Vec::new();
        let mut refusals = Vec::new();
        for collection in &self.calendars {
            let name = &collection.name;
            let Some(listing) = dav::events(&collection.url, &wider).map_err(|why| format!("{name}: {why}"))? else {
                refusals.push(format!("[The server refuses to show the calendar {name}, so its events are missing.]"));
                continue;
            };
            for (url, resource) in listing.resources() {
                let text_of = |name: &str| resource.find(name).map(Element::text).unwrap_or_default();
                let Some(calendar) = Calendar::parse(&text_of("calendar-data")) else { continue };
                let within = (self.calendars.len() > 1).then(|| collection.name.clone());
                objects.push(Object { calendar, url, tag: text_of("getetag"), within, note: None });
            }
        }
        if refusals.len() == self.calendars.len() {
            return Err("the server refuses to show the events of any of the account's calendars".into());
        }
        Ok(Contents { objects, refusals })
    }

    /// The calendar that is called `name` or, with none, the one that is most likely the owner's own.
    pub(crate) fn calendar_to_write(&self, name: Option<&str>) -> Result<&Collection> {
        let writable: Vec<&Collection> = self.calendars.iter().filter(|one| one.is_writable).collect();
        let found = match name {
            Some(name) => writable.iter().find(|one| one.name.to_lowercase() == name.to_lowercase()),
            None => writable.iter().find(|one| one.is_default()).or(writable.first()),
        };
        let names: Vec<&str> = writable.iter().map(|one| one.name.as_str()).collect();
        match found {
            Some(calendar) => Ok(calendar),
            None if names.is_empty() => Err("the account may not write to any of its calendars".into()),
            None => Err(format!("`calendar` must be one of: {}", names.join(", ")).into()),
        }
    }

    /// The mail address from which the owner invites people.
    pub(crate) fn own_address(&self) -> Result<String> {
        let user = setting("user").filter(|user| user.contains('@'));
        let listed = hrefs_of(self.principal.as_deref(), "calendar-user-address-set")?;
        let addresses: Vec<&str> = listed.iter().filter_map(|href| href.strip_prefix("mailto:")).collect();
        match (user, addresses.first()) {
            (Some(user), _) if addresses.contains(&user.as_str()) => Ok(user),
            (_, Some(first)) => Ok((*first).into()),
            (Some(user), None) => Ok(user),
            (None, None) => Ok(String::new()),
        }
    }
}

impl Collection {
    /// Nextcloud, iCloud, Fastmail and Google each give a new account's calendar one of these names.
    fn is_default(&self) -> bool {
        let is_own = !self.url.contains("calendar.google.com");
        is_own && ["personal", "home", "default", "events"].contains(&last_segment(&self.url).to_lowercase().as_str())
    }
}

fn last_segment(url: &str) -> &str {
    url.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

fn hrefs_of(principal: Option<&str>, property: &str) -> Result<Vec<String>> {
    let Some(principal) = principal else { return Ok(Vec::new()) };
    Ok(dav::properties(principal, 0, OF_A_PRINCIPAL)?.map(|own| own.hrefs_in(property)).unwrap_or_default())
}

/// The calendars for events among the resources of `listing`.
fn calendars_in(listing: &Listing) -> Vec<Collection> {
    let mut found = Vec::new();
    for (url, resource) in listing.resources() {
        let is_calendar = resource.find("resourcetype").is_some_and(|types| types.find("calendar").is_some());
        let kinds = resource.find_all("comp");
        if !is_calendar || !(kinds.is_empty() || kinds.iter().any(|kind| kind.attribute("name") == Some("VEVENT"))) {
            continue;
        }
        let privileges = resource.find_all("privilege");
        let lets_write =
            |privilege: &&Element| ["all", "write", "bind"].iter().any(|name| privilege.find(name).is_some());
        let stated = resource.find("displayname").map(Element::text).filter(|name| !name.is_empty());
        found.push(Collection {
            name: one_line(stated.as_deref().unwrap_or(last_segment(&url)), 80),
            is_writable: privileges.is_empty() || privileges.iter().any(lets_write),
            url: format!("{}/", url.trim_end_matches('/')),
        });
    }
    found
}
