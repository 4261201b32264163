//! Tells a failure that may pass from one that will not, retries the first kind, and puts both in plain words.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;

use object_store::RetryError;
use object_store::client::HttpError;
use serde::Deserialize;

/// The waits double from the first to the longest, and add up to about 15 seconds.
const RETRIES: u32 = 10;
const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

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

    pub fn of_response(status: u16, body: &str) -> Self {
        let Refusal { code, message } = quick_xml::de::from_str(body).unwrap_or_default();
        let said = if code.is_empty() { format!("status {status}") } else { format!("{code}: {message}") };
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

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        Self::of_connection(&error)
    }
}

impl Failure {
    fn of_connection(error: &HttpError) -> Self {
        let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
        Self::passing(format!("the connection to the server failed ({cause})"))
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        let request = causes(&error).find_map(|cause| cause.downcast_ref::<RetryError>());
        if let Some((request, status)) = request.and_then(|request| Some((request, request.status()?))) {
            Self::of_response(status.as_u16(), request.body().unwrap_or_default())
        } else if let Some(connection) = causes(&error).find_map(|cause| cause.downcast_ref::<HttpError>()) {
            Self::of_connection(connection)
        } else if request.is_some() {
            Self(io::Error::other("the bucket is in another region; set AWS_REGION to that"))
        } else {
            Self(io::Error::other(error.to_string()))
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self(error)
    }
}

/// Makes a request until it succeeds, fails for good, or has been tried often enough.
pub(crate) async fn retrying<T, F: Future<Output = Result<T, Failure>>>(
    mut request: impl FnMut() -> F,
) -> io::Result<T> {
    for retries in 0.. {
        match request().await {
            Err(Failure(error)) if error.kind() == ErrorKind::TimedOut && retries < RETRIES => {
                log::debug!("trying S3 again, since {error}");
                let wait = (FIRST_WAIT * (1 << retries)).min(LONGEST_WAIT);
                tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            }
            Err(Failure(error)) if error.kind() == ErrorKind::TimedOut => {
                return Err(io::Error::new(ErrorKind::TimedOut, format!("after {RETRIES} retries, {error}")));
            }
            ended => return ended.map_err(|failure| failure.0),
        }
    }
    unreachable!("the retries are counted")
}

#[cfg(test)]
mod tests {
    use super::*;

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
