//! Multipart uploads, which no reader sees until they are completed. Any process can complete or abort one.

use std::io::{self, ErrorKind};
use std::ops::Range;

use bytes::Bytes;
use http::Method;
use object_store::multipart::{MultipartStore, PartId};
use object_store::{Attribute, Attributes, GetOptions, ObjectStore};
use serde::{Deserialize, Serialize};

use crate::objects::if_found;
use crate::{Location, Object};

/// S3's limit on the parts of one upload.
pub const MOST_PARTS: u64 = 10_000;
/// S3's limit on the bytes of one part.
pub const LARGEST_PART: u64 = 5 << 30;
/// The metadata by which an object is known to have come from an upload.
const MARK: &str = "partita-upload";

/// An upload that has been started.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Upload {
    /// Where the object will be.
    pub location: Location,
    id: String,
    mark: String,
    /// What the server has answered for each part, in order.
    pub parts: Vec<String>,
}

#[derive(Deserialize)]
struct CopiedPart {
    #[serde(rename = "ETag")]
    etag: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Unfinished {
    #[serde(default)]
    upload: Vec<ListedUpload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedUpload {
    key: String,
    upload_id: String,
}

/// Text for a query or a header, in which S3 does not take a plus sign for a space.
fn percent_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

impl Upload {
    /// Starts one with no parts. `mark` tells it from any other that may be completed at this place.
    pub fn start(location: Location, mark: &str) -> io::Result<Self> {
        let ((bucket, path), marked) =
            (location.reach()?, Attributes::from_iter([(Attribute::Metadata(MARK.into()), mark.to_owned())]));
        let id = bucket
            .call(|| async { Ok(bucket.store.create_multipart_opts(&path, marked.clone().into()).await?) })?;
        Ok(Self { location, id, mark: mark.into(), parts: Vec::new() })
    }

    /// Sends the part with this index, and gives its entry of `parts`.
    pub fn send_part(&self, index: usize, bytes: Vec<u8>) -> io::Result<String> {
        let ((bucket, path), bytes) = (self.location.reach()?, Bytes::from(bytes));
        bucket.lengthy_call(|| async {
            Ok(bucket.store.put_part(&path, &self.id, index, bytes.clone().into()).await?.content_id)
        })
    }

    /// The same for a part that the server copies from an object in the same bucket.
    pub fn copy_part(&self, index: usize, source: &Object, bytes: Range<u64>) -> io::Result<String> {
        let ((bucket, path), (_, source_path)) = (self.location.reach()?, source.location.reach()?);
        let key = Vec::from_iter(source_path.parts().map(|part| percent_encoded(part.as_ref()))).join("/");
        let name = format!("{}/{key}", source.location.bucket);
        let mut headers = vec![("x-amz-copy-source", name)];
        if bytes != (0..source.size) {
            headers.push(("x-amz-copy-source-range", format!("bytes={}-{}", bytes.start, bytes.end - 1)));
        }
        bucket.lengthy_call(|| async {
            let mut url = bucket.url(&path).await?;
            url.query_pairs_mut()
                .append_pair("partNumber", &(index + 1).to_string())
                .append_pair("uploadId", &self.id);
            Ok(bucket.send::<CopiedPart>(Method::PUT, url, &headers).await?.etag)
        })
    }

    /// Makes the object appear, in place of any other with its key. Doing so again does no harm.
    pub fn complete(&self) -> io::Result<()> {
        let (bucket, path) = self.location.reach()?;
        let parts = || self.parts.iter().map(|part| PartId { content_id: part.clone() }).collect();
        let Err(error) = bucket
            .lengthy_call(|| async { Ok(bucket.store.complete_multipart(&path, &self.id, parts()).await?) })
        else {
            return Ok(());
        };
        let head = || async {
            Ok(bucket.store.get_opts(&path, GetOptions::new().with_head(true)).await?.attributes)
        };
        let found = if error.kind() == ErrorKind::TimedOut { None } else { if_found(bucket.call(head))? };
        match found.as_ref().and_then(|attributes| attributes.get(&Attribute::Metadata(MARK.into()))) {
            Some(mark) if **mark == *self.mark => Ok(()),
            _ if error.kind() == ErrorKind::NotFound => {
                Err(io::Error::new(ErrorKind::NotFound, "its upload is gone"))
            }
            _ => Err(error),
        }
    }
}

impl Location {
    /// Aborts every unfinished upload to this very key, even one whose start was never answered.
    pub fn abort_uploads(&self) -> io::Result<()> {
        let (bucket, path) = self.reach()?;
        let unfinished: Unfinished = bucket.call(|| async {
            let mut url = bucket.url(&"".into()).await?;
            url.set_query(Some(&format!("uploads=&prefix={}", percent_encoded(&self.key))));
            bucket.send(Method::GET, url, &[]).await
        })?;
        for ListedUpload { upload_id, .. } in unfinished.upload.iter().filter(|upload| upload.key == self.key)
        {
            if_found(bucket.call(|| async { Ok(bucket.store.abort_multipart(&path, upload_id).await?) }))?;
        }
        Ok(())
    }
}
