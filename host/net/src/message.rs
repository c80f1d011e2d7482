//! A guarded request and its response.

use bytes::Bytes;
use futures::stream::BoxStream;
use http::{HeaderMap, Method, StatusCode};
use url::Url;

use crate::error::Error;

/// A request. Its body is held in memory, since a redirect may ask for it again.
pub struct Request {
    /// The HTTP method.
    pub method: Method,
    /// The address of the first hop.
    pub url: Url,
    /// The headers, without credentials.
    pub headers: HeaderMap,
    /// The whole body.
    pub body: Bytes,
}

/// The last hop's response: decompressed, and with the policy's secrets redacted.
pub struct Response {
    /// The address of the last hop.
    pub url: Url,
    /// The HTTP status.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// When the server's certificate expires, in seconds since 1970. Only a [`fresh`](crate::Net::fresh) client sets
    /// it.
    pub valid_until: Option<u64>,
    /// The body. The caller decides how much of it to read.
    pub body: BoxStream<'static, Result<Bytes, Error>>,
}
