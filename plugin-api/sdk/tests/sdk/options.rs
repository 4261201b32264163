//! Options, from the job's table to the author's types.

use std::collections::BTreeMap;

use partita_sdk::prelude::*;
use partita_sdk::testing::{Harness, Setting};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(dead_code, reason = "the test reads it through Debug")]
enum Mode {
    LongName,
    Above(u8),
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "the test reads them through Debug")]
struct Shown {
    size: u8,
    rate: Option<f64>,
    mode: Option<Mode>,
    pair: Option<(bool, String)>,
    #[serde(default)]
    limits: BTreeMap<String, u8>,
}

impl Component for Shown {
    const ABOUT: &str = "Emits its options";
    const OPTIONS: &[Opt] = &[
        Opt::integer("size", "").required(),
        Opt::float("rate", ""),
        Opt::any("mode", ""),
        Opt::list("pair", ""),
        Opt::table("limits", ""),
    ];

    fn new(setup: &Setup) -> Result<Self> {
        let options: Self = setup.options()?;
        assert_eq!(setup.option("size"), Ok(options.size));
        assert_eq!(setup.option_or("rate", -1.0), Ok(options.rate.unwrap_or(-1.0)));
        assert_eq!(setup.option::<u8>("other"), Err(Error::usage("the option `other` is missing")));
        Ok(options)
    }
}

impl Mapper for Shown {
    fn map(&mut self, _: Record, out: &mut Output) -> Result {
        out.emit(format_args!("{self:?}"), Absent)
    }
}

fn shown(job: Harness) -> Result<String> {
    Ok(job.map::<Shown>([""])?.lines().concat())
}

fn least() -> Harness {
    Harness::new().option("size", 3)
}

#[test]
fn every_kind_reaches_its_type() {
    let job =
        least().option("rate", 2).option("mode", "long-name").option("limits", Setting::table([("a", 1)]));
    let job = job.option("pair", [Setting::from(true), "x".into()]);
    let all = r#"Shown { size: 3, rate: Some(2.0), mode: Some(LongName), pair: Some((true, "x")), limits: {"a": 1} }"#;
    assert_eq!(shown(job).unwrap(), all);
    assert!(shown(least().option("mode", Setting::table([("above", 7)]))).unwrap().contains("Above(7)"));
}

#[test]
fn an_error_names_the_option_at_fault() {
    let too_long = Setting::from([Setting::from(true), "x".into(), 1.into()]);
    for (name, value, words) in [
        ("size", 300.into(), "integer `300`, expected u8"),
        ("mode", "short".into(), "expected `long-name` or `above`"),
        ("limits", Setting::table([("a", "x")]), "in `a`: invalid type"),
        ("pair", too_long, "invalid length 3"),
        ("rate", "fast".into(), "not of the kind"),
        ("sise", 1.into(), "not in the component's OPTIONS"),
    ] {
        let error = shown(least().option(name, value)).unwrap_err();
        assert_eq!(error.option_name(), Some(name));
        assert!(error.message().contains(words), "{error}");
    }
    assert_eq!(shown(Harness::new()), Err(Error::usage("the option `size` is missing")));
}
