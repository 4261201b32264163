//! The statement that shows Spark a bucketed result.

use partita_job::{Header, Output, OutputFormat, StoredColumn, TableLayout};
use partita_runtime::text;
use partita_table::DataType;

fn name(text: &str) -> String {
    format!("`{}`", text.replace('`', "``"))
}

fn names(all: &[String]) -> String {
    Vec::from_iter(all.iter().map(|one| name(one))).join(", ")
}

fn constant(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'").replace('\t', r"\t"))
}

/// The type that Spark reads a column as.
fn spark_type(data_type: &DataType) -> String {
    use DataType::*;
    match data_type {
        Boolean => "BOOLEAN".into(),
        Signed(8) => "TINYINT".into(),
        Signed(16) | Unsigned(8) => "SMALLINT".into(),
        Signed(32) | Unsigned(16) => "INT".into(),
        Signed(_) | Unsigned(32) | Duration(_) => "BIGINT".into(),
        Unsigned(_) => "DECIMAL(20,0)".into(),
        Float(64) => "DOUBLE".into(),
        Float(_) => "FLOAT".into(),
        Decimal(precision, scale) => format!("DECIMAL({precision},{scale})"),
        Date => "DATE".into(),
        Timestamp(_, false) => "TIMESTAMP_NTZ".into(),
        Timestamp(_, true) | Int96 => "TIMESTAMP".into(),
        List(element) => format!("ARRAY<{}>", spark_type(&element.data_type)),
        Map(key, value) => format!("MAP<{}, {}>", spark_type(key), spark_type(&value.data_type)),
        Struct(members) => {
            let members = members
                .iter()
                .map(|(own, member)| format!("{}: {}", name(own), spark_type(&member.data_type)));
            format!("STRUCT<{}>", Vec::from_iter(members).join(", "))
        }
        Variant(_) => "VARIANT".into(),
        _ if data_type.is_binary() => "BINARY".into(),
        _ => "STRING".into(),
    }
}

/// The `CREATE TABLE` of a result with these `columns`, if it has buckets.
pub fn create_table(output: &Output, columns: &[StoredColumn], layout: &TableLayout) -> Option<String> {
    let table = output
        .path
        .file_name()
        .filter(|_| !output.bucket_by.is_empty() && !columns.is_empty())?
        .to_string_lossy();
    let table = name(&table.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let column = |column: &StoredColumn| {
        let data_type =
            layout.types.get(&column.name).or(column.data_type.as_ref()).unwrap_or(&DataType::String);
        format!("{} {}", name(&column.name), spark_type(data_type))
    };
    let format = match output.format {
        OutputFormat::Parquet => "parquet".into(),
        OutputFormat::Arrow => return None,
        OutputFormat::Jsonl => "json".into(),
        _ => format!(
            r#"csv OPTIONS (header {}, sep {}, escape '"', multiLine true)"#,
            output.header != Header::None,
            constant(&output.separator)
        ),
    };
    let (folders, repair) = match &output.partition_by[..] {
        [] => Default::default(),
        all => (format!(" PARTITIONED BY ({})", names(all)), format!("; MSCK REPAIR TABLE {table}")),
    };
    Some(text::printable(format!(
        "CREATE TABLE {table} ({}) USING {format}{folders} CLUSTERED BY ({}) INTO {} BUCKETS LOCATION {}{repair}",
        Vec::from_iter(columns.iter().map(column)).join(", "),
        names(&output.bucket_by),
        layout.reducers,
        constant(&output.path.to_string_lossy().replacen("s3://", "s3a://", 1)),
    )))
}
