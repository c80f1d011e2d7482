//! How a request to a chat service fails, and when it is tried again.

use std::fmt;
use std::time::Duration;

use tokio::time::sleep;

const MAX_BACKOFF_SECS: u64 = 60;
const MAX_TRIES: u32 = 4;

/// Why a service did not do something.
#[derive(Debug)]
pub enum ChannelError {
    /// The service wants no request for this long.
    RateLimited(Duration),
    /// The request may work later, or once the owner has fixed something.
    Temporary(String),
    /// The service does not accept the message's formatting.
    BadFormat(String),
    /// The request will never work.
    Refused(String),
    /// The chat has this id now.
    Moved(String),
}

impl fmt::Display for ChannelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RateLimited(time) => write!(f, "the service asks to wait for {} s", time.as_secs()),
            Self::Temporary(reason) | Self::BadFormat(reason) | Self::Refused(reason) => f.write_str(reason),
            Self::Moved(chat) => write!(f, "the chat has moved to {chat}"),
        }
    }
}

impl std::error::Error for ChannelError {}

impl From<anyhow::Error> for ChannelError {
    fn from(error: anyhow::Error) -> Self {
        Self::Temporary(format!("{error:#}"))
    }
}

/// How long to wait after this many `failures` in a row. The wait doubles from a second up to a minute.
pub fn backoff(failures: u32) -> Duration {
    let seconds = 2u64.saturating_pow(failures.saturating_sub(1));
    Duration::from_secs(seconds.min(MAX_BACKOFF_SECS))
}

/// Makes a `request` that a person is waiting for, and repeats it a few times if it may yet work.
pub async fn with_retries<T, F>(request: impl Fn() -> F) -> Result<T, ChannelError>
where
    F: Future<Output = Result<T, ChannelError>>,
{
    for failures in 1..MAX_TRIES {
        match request().await {
            Err(ChannelError::RateLimited(time)) => sleep(time).await,
            Err(ChannelError::Temporary(_)) => sleep(backoff(failures)).await,
            result => return result,
        }
    }
    request().await
}
