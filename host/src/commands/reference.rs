//! Writes `docs/reference.md` from the flags, the job's keys and the options of `std`, so that each is described once.

use std::collections::HashMap;
use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use partita_job::ALL_KEYS;
use partita_loader::{ComponentInfo, Library, OptionInfo};
use partita_runtime::console;
use partita_runtime::error::Result;

const START: &str = "# Reference

`partita reference > docs/reference.md` writes this page from the code. A command's `--help` says more.
";

pub fn run() -> Result<()> {
    let mut page = START.to_owned();
    write_commands(&mut page);
    page += "\n## Job keys\n";
    for table in ALL_KEYS {
        let (first, rest) = table.location.split_at(1);
        _ = writeln!(page, "\n{}{rest}:\n", first.to_uppercase());
        described(table.keys).for_each(|(name, about)| _ = writeln!(page, "- `{name}`: {about}"));
    }
    write_components(&Library::built_in()?.info.components, &mut page);
    console::print(page)
}

/// The keys of a job, for `--help`.
pub fn job_keys() -> String {
    let mut text = String::new();
    for table in ALL_KEYS {
        _ = writeln!(text, "Keys {}:", table.location);
        described(table.keys).for_each(|(name, about)| _ = writeln!(text, "  {name}: {about}"));
        text += "\n";
    }
    text + "`partita plugins std` lists the components and their options."
}

/// A key with no text of its own names a table, whose keys have theirs.
fn described<'a>(keys: &'a [(&'a str, &'a str)]) -> impl Iterator<Item = &'a (&'a str, &'a str)> {
    keys.iter().filter(|(_, about)| !about.is_empty())
}

/// A list of entries. Those that an earlier list has had are only named.
#[derive(Default)]
struct Lists(HashMap<(String, String), String>);

impl Lists {
    fn write(
        &mut self,
        owner: &str,
        entries: impl Iterator<Item = (String, String)>,
        indent: &str,
        page: &mut String,
    ) {
        let mut repeated = Vec::<(String, Vec<String>)>::new();
        for (name, about) in entries {
            let first = self.0.entry((name.clone(), about.clone())).or_insert_with(|| owner.into());
            let short = format!("`{}`", name.split(' ').next().unwrap_or_default());
            match repeated.iter_mut().find(|(known, _)| known == first) {
                _ if first == owner => _ = writeln!(page, "{indent}- `{name}`: {about}"),
                Some((_, names)) => names.push(short),
                None => repeated.push((first.clone(), vec![short])),
            }
        }
        for (first, names) in repeated {
            _ = writeln!(page, "{indent}- As in `{first}`: {}", names.join(", "));
        }
    }
}

fn write_commands(page: &mut String) {
    let (cli, mut lists) = (super::Cli::command(), Lists::default());
    *page += "\n## Commands\n\nEvery command takes:\n\n";
    lists.write("partita", flags(&cli), "", page);
    for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        _ = writeln!(page, "\n### partita {}\n\n{about}.\n", command.get_name());
        lists.write(command.get_name(), flags(command), "", page);
    }
}

fn flags(command: &Command) -> impl Iterator<Item = (String, String)> {
    let entry = |flag: &Arg| {
        let value =
            flag.get_value_names().map_or(flag.get_id().as_str().to_uppercase(), |names| names.join(" "));
        let name = match (flag.get_long(), flag.get_action().takes_values()) {
            (None, _) => value,
            (Some(long), true) => format!("--{long} {value}"),
            (Some(long), false) => format!("--{long}"),
        };
        let short = flag.get_short().map(|short| format!(" (`-{short}`)")).unwrap_or_default();
        let default = flag.get_default_values().first().map(|own| format!(" [default: {}]", own.display()));
        let about = flag.get_help().map(ToString::to_string).unwrap_or_default();
        (name, about + &default.unwrap_or_default() + &short)
    };
    command.get_arguments().filter(|flag| !flag.is_hide_set()).map(entry)
}

fn write_components(components: &[ComponentInfo], page: &mut String) {
    let entry = |OptionInfo { name, required, about, .. }: &OptionInfo| {
        (name.clone(), format!("{about}{}", if *required { " (required)" } else { "" }))
    };
    let mut lists = Lists::default();
    *page += "\n## Components\n";
    for of_role in components.chunk_by(|one, other| one.role == other.role) {
        _ = writeln!(page, "\n### The {}s\n", of_role[0].role);
        for ComponentInfo { name, role, about, options, .. } in of_role {
            _ = writeln!(page, "- **`std.{name}`**: {about}");
            lists.write(&format!("{role} std.{name}"), options.iter().map(entry), "  ", page);
        }
    }
}
