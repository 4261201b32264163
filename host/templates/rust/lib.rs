mod by_column;
use partita_sdk::prelude::*;
export!(Entry::partitioner::<BySuffix>("by-suffix"), by_column::PARTITIONER, by_column::FUNCTION);

struct BySuffix(Vec<String>);
impl Component for BySuffix {
    const ABOUT: &str = "A partition for each suffix; other keys go to the last";
    const OPTIONS: &[Opt] = &[Opt::list("suffixes", "the endings to look for; default none")];
    fn new(setup: &Setup) -> Result<Self> {
        setup.option_or("suffixes", Vec::new()).map(Self)
    }
}
impl Partitioner for BySuffix {
    const IGNORES_VALUE: bool = true;
    fn partition(&self, key: Datum, _value: Datum, reducers: u32) -> Result<i64> {
        let found = self.0.iter().position(|suffix| key.ends_with(suffix.as_bytes()));
        Ok(found.unwrap_or(usize::MAX).min(reducers as usize - 1) as i64)
    }
}

#[cfg(test)]
mod tests {
    use partita_sdk::testing::Harness;

    use super::*;

    #[test]
    fn keys_go_by_their_suffix() -> Result {
        let job = Harness::new().option("suffixes", [".com", ".org"]).reducers(3);
        let mut partitioner = job.partitioner::<BySuffix>()?;
        assert_eq!(partitioner.partition("example.com")?, 0);
        assert_eq!(partitioner.partition("example.org")?, 1);
        assert_eq!(partitioner.partition("example.net")?, 2);
        Ok(())
    }
}
