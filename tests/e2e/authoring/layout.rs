//! The Rust structs, held to a snapshot and to the C headers.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use abi_stable::StableAbi;
use abi_stable::type_layout::{ReprAttr, TLField, TLFunction, TypeLayout};
use partita_abi::schema::{self, column_flag, column_type, declared, file_flag, form, schema_flag, wants};
use partita_abi::task::{self, task_flag};
use partita_abi::{VERSION, batch, instance_flag, log_level, option_kind, sample, setup_flag, status};

use super::{STRICT, here};
use crate::support::{Run, Sandbox, repository};

/// Every constant of the interface, by its name in C.
const CONSTANTS: [(&str, i64); 24] = [
    ("ABI_VERSION", VERSION as _),
    ("OK", status::OK as _),
    ("FAILED", status::FAILED as _),
    ("REJECTED", status::REJECTED as _),
    ("END", status::END as _),
    ("OPTION_ANY", option_kind::ANY as _),
    ("OPTION_BOOLEAN", option_kind::BOOLEAN as _),
    ("OPTION_INTEGER", option_kind::INTEGER as _),
    ("OPTION_FLOAT", option_kind::FLOAT as _),
    ("OPTION_TEXT", option_kind::TEXT as _),
    ("OPTION_LIST", option_kind::LIST as _),
    ("OPTION_TABLE", option_kind::TABLE as _),
    ("OPTION_FILE", option_kind::FILE as _),
    ("LOG_ERROR", log_level::ERROR as _),
    ("LOG_WARN", log_level::WARN as _),
    ("LOG_INFO", log_level::INFO as _),
    ("LOG_DEBUG", log_level::DEBUG as _),
    ("LOG_TRACE", log_level::TRACE as _),
    ("SETUP_TRIAL", setup_flag::TRIAL as _),
    ("SETUP_HAS_HEADER", setup_flag::HAS_HEADER as _),
    ("SETUP_CSV", setup_flag::CSV as _),
    ("IGNORES_VALUE", instance_flag::IGNORES_VALUE as _),
    ("STATELESS", instance_flag::STATELESS as _),
    ("FOLD", instance_flag::FOLD as _),
];

/// The same for the extension `partita.schema/1`.
const SCHEMA_CONSTANTS: [(&str, i64); 35] = [
    ("TYPE_TEXT", column_type::TEXT as _),
    ("TYPE_NUMBER", column_type::NUMBER as _),
    ("TYPE_BOOLEAN", column_type::BOOLEAN as _),
    ("TYPE_DATE", column_type::DATE as _),
    ("TYPE_TIME", column_type::TIME as _),
    ("TYPE_JSON", column_type::JSON as _),
    ("COLUMN_BY_VALUE", column_flag::BY_VALUE as _),
    ("COLUMN_DESCENDING", column_flag::DESCENDING as _),
    ("COLUMN_IN_KEY", column_flag::IN_KEY as _),
    ("COLUMN_NO_MARKERS", column_flag::NO_MARKERS as _),
    ("FORM_TEXT", form::TEXT as _),
    ("FORM_ROW", form::ROW as _),
    ("FORM_BOTH", form::BOTH as _),
    ("FORM_FIELD", form::FIELD as _),
    ("SCHEMA_WHOLE_RECORD", schema_flag::WHOLE_RECORD as _),
    ("SCHEMA_VERBATIM", schema_flag::VERBATIM as _),
    ("SCHEMA_UNDECLARED", schema_flag::UNDECLARED as _),
    ("SCHEMA_PROVISIONAL", schema_flag::PROVISIONAL as _),
    ("FILE_ASSUMED_DELIMITER", file_flag::ASSUMED_DELIMITER as _),
    ("FILE_TRAILING_DELIMITER", file_flag::TRAILING_DELIMITER as _),
    ("FILE_CERTAIN_QUOTES", file_flag::CERTAIN_QUOTES as _),
    ("WANTS_TEXT", wants::TEXT as _),
    ("WANTS_COLUMNS", wants::COLUMNS as _),
    ("WANTS_TABLE", wants::TABLE as _),
    ("WANTS_TYPES", wants::TYPES as _),
    ("READS_COLUMNS", declared::READS_COLUMNS as _),
    ("DROPS_VALUES", declared::DROPS_VALUES as _),
    ("INPUTS_APART", declared::INPUTS_APART as _),
    ("CHECKS_VALUES", declared::CHECKS_VALUES as _),
    ("SORT_KEYS", declared::SORT_KEYS as _),
    ("READS_CSV", declared::READS_CSV as _),
    ("SURVEYS", declared::SURVEYS as _),
    ("NEEDS_DIFFERENT", declared::NEEDS_DIFFERENT as _),
    ("NEEDS_FIRST", declared::NEEDS_FIRST as _),
    ("NEEDS_LAST", declared::NEEDS_LAST as _),
];

/// The same for `partita.batch/1`.
const BATCH_CONSTANTS: [(&str, i64); 7] = [
    ("ROLE_PARTITIONER", batch::role::PARTITIONER as _),
    ("ROLE_FUNCTION", batch::role::FUNCTION as _),
    ("ROLE_MAPPER", batch::role::MAPPER as _),
    ("KEEPS_COLUMNS", batch::mapper_flag::KEEPS_COLUMNS as _),
    ("REPEATS_ROWS", batch::mapper_flag::REPEATS_ROWS as _),
    ("INPUT_PROVISIONAL", batch::input_flag::PROVISIONAL as _),
    ("INPUT_STORES_TYPES", batch::input_flag::STORES_TYPES as _),
];

/// The same for `partita.task/1`.
const TASK_CONSTANTS: [(&str, i64); 4] = [
    ("DEFERS_OUTPUT", task::DEFERS_OUTPUT as _),
    ("OPTION_FILES", task::OPTION_FILES as _),
    ("KEYS_ARE_TEXT", task_flag::KEYS_ARE_TEXT as _),
    ("VALUES_ARE_TEXT", task_flag::VALUES_ARE_TEXT as _),
];

/// How much of the interface a header has.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Extent {
    Version1,
    WithSchema,
    Whole,
}

fn fields(layout: &TypeLayout) -> impl Iterator<Item = TLField> + use<> {
    layout.get_fields().into_iter().flatten()
}

fn parameters(function: &TLFunction) -> impl Iterator<Item = &'static TypeLayout> + use<> {
    function.param_type_layouts.iter().map(|layout| layout())
}

fn result(function: &TLFunction) -> &'static TypeLayout {
    function.return_type_layout().map_or(<()>::LAYOUT, |layout| layout())
}

/// Every struct of the interface, by name.
fn structs(extent: Extent) -> BTreeMap<&'static str, &'static TypeLayout> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![partita_abi::layout()]);
    if extent >= Extent::Whole {
        pending.extend([
            batch::BatchHost::LAYOUT,
            batch::BatchCalls::LAYOUT,
            task::TaskHost::LAYOUT,
            sample::SampleCalls::LAYOUT,
        ]);
        pending.push(partita_abi::split::SplitHost::LAYOUT);
    }
    if extent >= Extent::WithSchema {
        pending.extend([schema::SchemaHost::LAYOUT, schema::SchemaCalls::LAYOUT]);
    }
    while let Some(layout) = pending.pop() {
        if layout.package() == "partita-abi" && found.insert(layout.name(), layout).is_some() {
            continue;
        }
        pending.extend(layout.generics().type_params().iter().map(|pointee| pointee()));
        for field in fields(layout) {
            pending.push(field.layout());
            for function in field.function_range() {
                pending.extend(parameters(&function).chain([result(&function)]));
            }
        }
    }
    found
}

/// A struct's fields with their offsets, which `repr(C)` fixes.
fn placed_fields(layout: &TypeLayout) -> Vec<(usize, TLField)> {
    assert_eq!(layout.repr_attr(), ReprAttr::C, "{}", layout.name());
    let mut end = 0_usize;
    let place = |field: TLField| {
        let offset = end.next_multiple_of(field.layout().alignment());
        end = offset + field.layout().size();
        (offset, field)
    };
    fields(layout).map(place).collect()
}

fn shown(layout: &TypeLayout) -> String {
    layout.full_type().to_string().trim_end().to_owned()
}

fn rust_type(field: &TLField) -> String {
    let Some(function) = field.function_range().iter().next() else { return shown(field.layout()) };
    let named = function.param_names.as_str().split(',').zip(parameters(&function));
    let parameters: Vec<_> = named.map(|(name, layout)| format!("{name}: {}", shown(layout))).collect();
    let safety = if function.fn_qualifs.is_unsafe() { "unsafe " } else { "" };
    let signature = format!("{safety}fn({}) -> {}", parameters.join(", "), shown(result(&function)));
    if field.layout().name() == "Option" { format!("Option<{signature}>") } else { signature }
}

fn c_type(layout: &TypeLayout) -> String {
    let target = || c_type(layout.generics().type_params()[0]());
    match layout.name() {
        "*const" => format!("{} const *", target()),
        "*mut" => format!("{} *", target()),
        "()" | "c_void" => "void".into(),
        "usize" => "size_t".into(),
        "i8" => "char".into(),
        "f64" => "double".into(),
        name @ ("u8" | "u32" | "u64") => format!("uint{}_t", &name[1..]),
        name @ ("i32" | "i64") => format!("int{}_t", &name[1..]),
        name => {
            let lower = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
            format!("partita{}", name.chars().map(lower).collect::<String>())
        }
    }
}

fn c_field_type(field: &TLField) -> String {
    let Some(function) = field.function_range().iter().next() else { return c_type(field.layout()) };
    let parameters: Vec<_> = parameters(&function).map(c_type).collect();
    format!("{} (*)({})", c_type(result(&function)), parameters.join(", "))
}

/// C that compiles only if the header agrees with Rust in every size, offset, type and constant.
fn assertions(extent: Extent) -> String {
    let constants = CONSTANTS.iter().chain(SCHEMA_CONSTANTS.iter().filter(|_| extent >= Extent::WithSchema));
    let constants =
        constants.chain(BATCH_CONSTANTS.iter().chain(&TASK_CONSTANTS).filter(|_| extent >= Extent::Whole));
    let mut facts: Vec<_> = constants.map(|(name, value)| format!("PARTITA_{name} == {value}")).collect();
    for layout in structs(extent).values() {
        let name = c_type(layout);
        facts.push(format!("sizeof({name}) == {}", layout.size()));
        facts.push(format!("_Alignof({name}) == {}", layout.alignment()));
        for (offset, field) in placed_fields(layout) {
            // `this` is a keyword in C++.
            let member = field.name().replace("this", "self");
            facts.push(format!("offsetof({name}, {member}) == {offset}"));
            facts.push(format!("_Generic((({name} *)0)->{member}, {}: 1, default: 0)", c_field_type(&field)));
        }
    }
    let lines = facts.iter().map(|fact| format!("_Static_assert({fact}, \"{fact}\");\n"));
    format!("#include \"partita.h\"\n{}", lines.collect::<String>())
}

fn hold_to_rust(header: &str, extent: Extent) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("partita.h", header).write("facts.c", assertions(extent));
    Run::of(sandbox.program("cc").args(["-std=c11", "-fsyntax-only", "facts.c"]).args(STRICT))
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn the_header_and_its_frozen_copies_agree_with_rust() {
    for (path, extent) in [
        (repository("plugin-api/abi/include/partita.h"), Extent::Whole),
        (here("schema1/partita.h"), Extent::WithSchema),
        (here("v1/partita.h"), Extent::Version1),
    ] {
        let header = read(&path);
        hold_to_rust(&header, extent).succeeds();
        assert_eq!(header.matches("typedef struct").count(), structs(extent).len(), "{path:?}");
    }
}

#[test]
fn a_header_that_differs_is_noticed() {
    let header = read(&here("v1/partita.h"));
    for (before, after, fact) in [
        ("uint32_t sample_size;", "uint32_t sample_size, more, yet_more;", "sizeof(partita_instance)"),
        ("uint32_t input_count;", "uint32_t added, input_count;", "offsetof(partita_setup, input_count)"),
        ("int64_t *answer", "int32_t *answer", "->partition,"),
        ("PARTITA_FOLD 4", "PARTITA_FOLD 8", "PARTITA_FOLD == 4"),
    ] {
        hold_to_rust(&header.replace(before, after), Extent::Version1).exits(1).says(fact);
    }
}

/// The loader compares all of this, names included, with what each Rust plugin was built from.
#[test]
#[cfg(target_pointer_width = "64")]
fn the_rust_layout_never_changes() {
    let (package, version) = partita_abi::layout().package_and_version();
    let mut snapshot = format!("{package} {}\n", version.parsed().unwrap().major);
    writeln!(snapshot, "{}\n{}", partita_abi::ENTRY_SYMBOL, partita_abi::LAYOUT_SYMBOL).unwrap();
    for (name, layout) in structs(Extent::Version1) {
        writeln!(snapshot, "\n{name}: size {}, alignment {}", layout.size(), layout.alignment()).unwrap();
        for (offset, field) in placed_fields(layout) {
            writeln!(snapshot, "{offset:5} {}: {}", field.name(), rust_type(&field)).unwrap();
        }
    }
    assert!(snapshot == read(&here("v1/layout.txt")), "the interface is frozen, but is now:\n{snapshot}");
}
