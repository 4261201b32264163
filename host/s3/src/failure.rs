//! Tells a failure that may pass from one that will not, retries the first kind, and puts both in plain words.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use object_store::RetryError;
use object_store::client::HttpError;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::credentials::NoCredentials;

/// The waits double from the first to the longest, and add up to about 15 seconds.
const RETRIES: u32 = 10;
const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// The longest that a call takes with all its retries, unless it carries a file's data or completes an upload.
pub const BRIEF: Duration = Duration::from_secs(30);
/// The longest that a call takes with all its retries, if it carries a file's data or completes an upload.
pub(crate) const LENGTHY: Duration = Duration::from_secs(900);

pub(crate) const KEY_RULE: &str = "a key may hold no `//`, `.`, `..` or control character";

/// The body of a refusal. Its other fields may repeat the request, with its token, so they are never read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Refusal {
    code: String,
    message: String,
}

/// A failure of one try. Its kind is `TimedOut` if another may succeed.
pub(crate) struct Failure(pub io::Error);

impl Failure {
    pub fn passing(why: impl Into<String>) -> Self {
        Self(io::Error::new(ErrorKind::TimedOut, why.into()))
    }

    fn of_connection(error: &HttpError) -> Self {
        let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
        Self::passing(format!("the connection to the server failed ({cause})"))
    }

    pub fn of_response(status: u16, body: &str) -> Self {
        let Refusal { code, message } = quick_xml::de::from_str(body).unwrap_or_default();
        let said = if code.is_empty() {
            format!("status {status}")
        } else {
            without_controls(&format!("{code}: {message}"))
        };
        let (kind, why) = match (status, &*code) {
            (_, "NoSuchBucket") => (ErrorKind::Other, "the bucket does not exist".into()),
            (404, _) => (ErrorKind::NotFound, "it does not exist".into()),
            (412, _) => (ErrorKind::AlreadyExists, "another program has changed it".into()),
            (401 | 403, _) | (_, "ExpiredToken" | "InvalidToken") => (
                ErrorKind::PermissionDenied,
                format!("access is denied ({said}); check the credentials and what they may do"),
            ),
            (_, "AuthorizationHeaderMalformed" | "PermanentRedirect") => {
                (ErrorKind::Other, format!("{said}; set AWS_REGION to the bucket's"))
            }
            (200 | 408 | 409 | 429 | 500 | 502.., _) | (_, "RequestTimeout" | "IncompleteBody") => {
                (ErrorKind::TimedOut, format!("the server is not able ({said})"))
            }
            _ => (ErrorKind::Other, format!("the server refuses ({said})")),
        };
        Self(io::Error::new(kind, why))
    }
}

/// A failure that no retry would mend.
#[derive(Debug)]
struct Lasting(String);

impl std::fmt::Display for Lasting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Lasting {}

pub(crate) fn lasting(kind: ErrorKind, why: impl ToString) -> io::Error {
    io::Error::new(kind, Lasting(why.to_string()))
}

/// Whether this is the failure of a request that would fail again, however long one waited.
pub fn is_lasting(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Lasting>())
}

/// Reads the XML of a response.
pub(crate) fn parsed<T: DeserializeOwned>(body: &str) -> Result<T, Failure> {
    quick_xml::de::from_str(body).map_err(|_| Failure::passing("a response was cut short"))
}

/// What a server says may end up on a terminal.
pub(crate) fn without_controls(text: &str) -> String {
    let escaped = |letter: char| {
        if letter.is_control() { letter.escape_default().collect() } else { String::from(letter) }
    };
    text.chars().map(escaped).collect()
}

pub(crate) fn causes<'e>(
    error: &'e (dyn Error + 'static),
) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        Self::of_connection(&error)
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let request = causes(&error).find_map(|cause| cause.downcast_ref::<RetryError>());
        if let Some(none) = causes(&error).find_map(|cause| cause.downcast_ref::<NoCredentials>()) {
            // Their source may be back in a moment.
            Self::passing(none.to_string())
        } else if let Some((request, status)) = request.and_then(|request| Some((request, request.status()?)))
        {
            Self::of_response(status.as_u16(), request.body().unwrap_or_default())
        } else if let Some(connection) = causes(&error).find_map(|cause| cause.downcast_ref::<HttpError>()) {
            Self::of_connection(connection)
        } else if request.is_some() {
            Self(io::Error::other("the bucket is in another region; set AWS_REGION to that"))
        } else if let object_store::Error::InvalidPath { source } = error {
            let key = without_controls(&source.to_string());
            Self(io::Error::other(format!("{KEY_RULE}, but one here does ({key})")))
        } else {
            Self(io::Error::other(without_controls(&error.to_string())))
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(error)
    }
}

/// Makes a request until it succeeds, fails for good, has been tried often enough, or has taken `limit`.
pub(crate) async fn retrying<T, F: Future<Output = Result<T, Failure>>>(
    limit: Duration,
    mut request: impl FnMut() -> F,
) -> io::Result<T> {
    // This clock also runs while the machine sleeps, so no try starts late after that.
    let started = SystemTime::now();
    let time_left = || limit.saturating_sub(started.elapsed().unwrap_or_default());
    let mut retries = 0;
    loop {
        // One dead connection must not use up all the time.
        let allowed = if retries == 0 { limit / 3 } else { time_left() };
        let silent = |_| Err(Failure::passing("the server does not answer"));
        let error = match tokio::time::timeout(allowed, request()).await.unwrap_or_else(silent) {
            Err(Failure(error)) if error.kind() == ErrorKind::TimedOut => error,
            ended => return ended.map_err(|Failure(error)| lasting(error.kind(), error)),
        };
        let spent = if retries == RETRIES {
            format!("{RETRIES} retries")
        } else {
            log::debug!("trying S3 again, since {error}");
            let wait = (FIRST_WAIT * (1 << retries)).min(LONGEST_WAIT).mul_f64(0.5 + fastrand::f64() / 2.0);
            tokio::time::sleep(wait.min(time_left())).await;
            if !time_left().is_zero() {
                retries += 1;
                continue;
            }
            format!("{} s", limit.as_secs())
        };
        return Err(io::Error::new(ErrorKind::TimedOut, format!("after {spent}, {error}")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_try_starts_or_lasts_past_the_limit() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (limit, mut tries) = (Duration::from_millis(30), 0);
        let silent = runtime.block_on(retrying(limit, std::future::pending::<Result<(), Failure>>));
        assert!(silent.unwrap_err().to_string().ends_with("the server does not answer"));
        let stalled = runtime.block_on(retrying(limit, || {
            tries += 1;
            std::thread::sleep(limit);
            std::future::ready(Err::<(), _>(Failure::passing("busy")))
        }));
        assert_eq!((stalled.unwrap_err().kind(), tries), (ErrorKind::TimedOut, 1));
    }

    #[test]
    fn a_refusal_does_not_repeat_the_request() {
        let body = "<Error><Code>SignatureDoesNotMatch</Code><Message>No.</Message><CanonicalRequest>token</CanonicalRequest></Error>";
        let Failure(error) = Failure::of_response(403, body);
        assert!(
            error.to_string().contains("(SignatureDoesNotMatch: No.)")
                && !error.to_string().contains("token")
        );
        assert_eq!(Failure::of_response(503, "<html>").0.kind(), ErrorKind::TimedOut);
    }
}
