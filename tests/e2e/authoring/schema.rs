//! Third parties' components that use the extension `partita.schema/1`.

use super::{STRICT, here};
use crate::support::{Trial, using};

const CITIES: &str = "id,city\n1,\"a\tb\"\n2,\n3,\\\n";

fn over_cities(keys: &str) -> Trial {
    Trial::new(&format!("input.header = true\n{}{keys}", using("mapper", "csv", "key = ['id']")), CITIES)
}

#[test]
fn a_partitioner_in_rust_or_c_reads_a_column_by_name_and_the_records_stay_as_they_were() {
    for partitioner in ["{ use = 'routes.by-column', with = { column = 'City' } }", "'cities.by-city'"] {
        let trial =
            over_cities(&format!("reducers = 5\noutput.write = 'value'\npartitioner = {partitioner}"));
        trial.sandbox.compile_plugin("cities", here("schema1/plugin.c"), &STRICT);
        assert_eq!(trial.parts(&["--plugins", "plugins"]), ["", "3,\\\n", "", "1,\"a\tb\"\n", "2,\n"]);
    }
}

#[test]
fn a_column_that_the_input_lacks_is_refused_with_those_that_it_has() {
    let trial =
        over_cities("reducers = 5\npartitioner = { use = 'routes.by-column', with = { column = 'town' } }");
    trial.is_refused().says(r#"there is no column "town", only ["id", "city"]"#);
}

#[test]
fn a_reducer_gets_names_and_nulls_and_declares_its_own_columns() {
    let trial = over_cities("reducer = 'routes.describe'\noutput.format = 'jsonl'");
    let output = trial.output();
    let cities: Vec<_> = output.lines().skip(1).step_by(2).collect();
    let expected = [
        r#"{"id":1,"name":"city","length":3,"field":"a\tb"}"#,
        r#"{"id":2,"name":"city","length":null,"field":null}"#,
        r#"{"id":3,"name":"city","length":1,"field":"\\"}"#,
    ];
    assert_eq!(cities, expected);
}

#[test]
fn a_reducer_that_declares_nothing_gets_the_text_form_and_has_two_columns() {
    let trial = over_cities("reducer = 'routes.swap'\noutput.format = 'csv'");
    let parts = trial.parts(&["--set", "mapper.with.value=['city', 'id']"]);
    assert_eq!(parts, ["key,value\na\\tb\t1,1\n\t2,2\n\\\\\t3,3\n"]);
}
