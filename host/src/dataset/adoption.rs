//! Makes the manifest of a Hive dataset of Parquet that another program has written.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use partita_job::{Format, Input, Output, OutputFormat, StoredColumn};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_store::{FinishedFiles, Manifest, hive};
use partita_table::{DataType, InferredType};

use crate::input::Plan;

/// Makes the manifest of the table in `files`, at the path of `output`, by reading each file's footer.
pub fn manifest(files: &FinishedFiles, output: &Output) -> Result<Manifest> {
    let refuse = |reason: String| {
        Error::failed(format!("cannot adopt {}: {reason}", text::path(&output.path)))
            .help("nothing was changed; write its rows to another folder with `partita split`")
    };
    let parts = Vec::from_iter(files.parts()?.into_iter().map(|file| file.path));
    let name_of = |path: &Path| path.strip_prefix(files.root()).unwrap_or(path).to_owned();
    let folders = |path: &Path| -> (Vec<_>, Vec<_>) {
        name_of(path)
            .parent()
            .into_iter()
            .flatten()
            .filter_map(|folder| hive::parse(folder.as_bytes()))
            .unzip()
    };
    let names = folders(&parts[0]).0;
    let mut inferred = vec![InferredType::default(); names.len()];
    for path in &parts {
        let (own, values) = folders(path);
        if own != names {
            let [one, other] = [&parts[0], path].map(|path| text::path(&name_of(path)));
            return Err(refuse(format!("{one} and {other} lie in folders of different columns")));
        } else if is_bucket(path) {
            return Err(refuse(format!(
                "{} is a bucket of Spark's, whose columns only its catalog knows",
                text::path(&name_of(path))
            )));
        }
        inferred
            .iter_mut()
            .zip(values)
            .for_each(|(inferred, value)| value.iter().for_each(|value| inferred.add_text(value)));
    }
    let mut input = Input {
        header: true,
        ..Input::of_own_files(parts.iter().map(|path| name_of(path)), Format::Parquet)
    };
    input.paths.iter_mut().for_each(|entry| entry.folder = files.root().into());
    let mut plan = Plan::of_inputs(std::slice::from_ref(&input))?;
    let own = plan.settle(0, &input, false, &std::env::temp_dir())?.own;
    plan.project(0, &Vec::from_iter(own.iter().map(|column| column.name.clone())), None, true)?;

    let text_of = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
    let stored = |name: &[u8], data_type, inferred| StoredColumn {
        name: text_of(name),
        data_type,
        inferred,
        null_markers: None,
    };
    let mut columns =
        Vec::from_iter(own.iter().map(|column| stored(&column.name, DataType::of(column), None)));
    let mut like =
        Output { partition_by: names.iter().map(|name| text_of(name)).collect(), ..Output::default() };
    like.set_format(OutputFormat::Parquet, false);
    match names.iter().filter(|name| own.iter().any(|column| column.name == **name)).count() {
        0 => columns.extend(
            names.iter().zip(inferred).map(|(name, seen)| stored(name, Some(seen.data_type()), Some(seen))),
        ),
        kept if kept == names.len() => like.keep_partition_columns = true,
        _ => return Err(refuse("its files have some of the folders' columns, and lack others".into())),
    }
    let mut manifest = Manifest::new(&like, columns, Vec::new());
    (manifest.is_adopted, manifest.next_number) = (true, 1);
    Ok(manifest)
}

/// Whether Spark has named it as it does the files of a bucket, as in `part-00000-UUID_00003.c000.parquet`.
fn is_bucket(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let number =
        name.split_once(".c0").and_then(|(start, _)| start.rsplit_once('_')).map(|(_, number)| number);
    name.starts_with("part-") && number.is_some_and(|number| number.parse::<u32>().is_ok())
}
