//! Finds out which stored rows a run would remove. An input of no bytes may not take their place, since that is what a
//! failed download leaves.

use partita_job::Output;
use partita_runtime::text;
use partita_store::commit::Committer;

use super::Request;
use crate::dataset::{Addition, Earlier};

/// Names what the run would replace in `output`, unless that is nothing, or only lines of text.
pub fn describe(
    request: &Request,
    output: &Output,
    committer: &dyn Committer,
    earlier: Option<&Earlier>,
) -> Option<String> {
    let path = text::path(&output.path);
    match (&request.addition, earlier) {
        (Some(Addition::Append(Some(name))), Some(earlier)) if earlier.has_batch(name) => {
            Some(format!("the batch `{}` of {path}", text::excerpt(name.as_bytes())))
        }
        (Some(Addition::ReplacePartitions), Some(_)) => Some(format!("folders of {path}")),
        (None, _) if request.overwrite && committer.finds_table() => Some(format!("the table in {path}")),
        _ => None,
    }
}
