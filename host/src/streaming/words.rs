//! Divides the arguments of Hadoop Streaming's flags as Hadoop does.

/// The words of a command. Spaces divide them, except inside single or double quotes. Unlike in a shell, a quote
/// also ends a word, a backslash is an ordinary character, and no word is empty.
pub fn command_words(command: &str) -> Vec<String> {
    let mut quote = None;
    let ends_word = |c: char| match (quote, c) {
        (None, '\'' | '"') => quote.replace(c).is_none(),
        (None, _) => c == ' ',
        (Some(_), _) => quote.take_if(|open| *open == c).is_some(),
    };
    command.split(ends_word).filter(|word| !word.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_divided_as_in_hadoop() {
        assert_eq!(
            command_words(r#"awk  -F'\t' '{print "a b"}' "" a\ b"#),
            ["awk", "-F", r"\t", r#"{print "a b"}"#, r"a\", "b"]
        );
    }
}
