//! Builds a [`Program`]: binds a job's components to the columns of its input, and decides the form in which each
//! takes keys and values.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use partita_job::{Header, Job, OutputFormat, Write};
use partita_loader::rows::{self, KeyView, Keys, Need, ValuePlan, Viewer};
use partita_loader::{BatchInstance, Component, Schemas};
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_SAMPLE_KEYS;
use partita_sdk::schema::{Needed, ValueUse};
use partita_sdk::{Column, Form, Schema};
use partita_std::Packing;
use partita_table::call::Offer;

use super::{Program, row_columns};
use crate::dataset;
use crate::engine::components::{Components, Notes, mapper_trial, trial};
use crate::engine::emit_check::DeclaredTypes;
use crate::engine::{offers, sample};
use crate::input::Plan;
use crate::output::PartForm;

/// How many records are read to infer the types of a partitioner's columns.
const FIRST_RECORDS: u64 = 20_000;

impl Program {
    /// Loads the job's components, and has them learn the columns of its input.
    pub fn load(job: Job, plan: &mut Plan, temp: &Path) -> Result<Self> {
        plan.refuse_blank_replacement(&job.inputs)?;
        let mut components = Components::load(job, Some(plan))?;
        let notes = components.survey(plan, temp, u64::MAX)?;
        let mut program = Self::new(components, notes)?.with_first_types(plan, temp)?;
        if program.form == PartForm::Dataset && !program.job.output.cluster_by.is_empty() {
            program.notes.ranks = Some(sample::ranks(&program, plan, temp)?);
        }
        let (functions, own) = (program.shared.functions(), [&program.partitioner, &program.reducer]);
        let libraries =
            program.shared.plugins().libraries(program.mappers.iter().chain(own).chain(&functions));
        Ok(Self { libraries, ..program })
    }

    /// If the partitioner reads columns that no survey has typed, infers their types from the first rows and binds the
    /// job again.
    fn with_first_types(self, plan: &mut Plan, temp: &Path) -> Result<Self> {
        let is_unjudged = |Offer { column, sampled }: &Offer| {
            let name = String::from_utf8_lossy(&column.name);
            sampled.is_some_and(|sampled| !sampled.has_values())
                && self.routed_types.iter().any(|(routed, _)| *routed == name)
        };
        if !self.offers.iter().flat_map(|offers| &offers.columns).any(is_unjudged) {
            return Ok(self);
        }
        plan.spool(temp)?;
        // Any fault shows again in the run.
        _ = sample::quietly(|| sample::map_first(&self, plan, FIRST_RECORDS, temp, &mut |_, _| Ok(())));
        let Self { mut job, notes, shared, .. } = self;
        job.settled_types.extend(
            shared.guesses.made().into_iter().filter_map(|(name, guess)| Some((name, guess.correction()?))),
        );
        Self::new(Components::load(job, Some(plan))?, notes)
    }

    /// Has the mappers declare their columns, and the partitioner and the reducer accept them.
    pub fn new(components: Components, notes: Notes) -> Result<Self> {
        let (mut mappers, mut emitted_keys, mut emitted_values) =
            (Vec::<Component>::new(), Vec::new(), Vec::new());
        for input in 0..components.job.inputs.len() as u32 {
            let (mapper, _, declaration) = components.mapper(input, &notes)?;
            let declaration = declaration.unwrap_or_default();
            mappers.push(mapper);
            emitted_keys.push(declaration.key.unwrap_or_else(|| Schema::undeclared("key")));
            emitted_values.push(declaration.value.unwrap_or_else(|| Schema::undeclared("value")));
        }
        let (needs, wants) = (components.needs(), components.wants());
        let reads_tables = components.traits.iter().any(|traits| traits.reads_tables);
        let all_read_tables = components.traits.iter().all(|traits| traits.reads_tables);
        let Components { job, partitioner, reducer, reducers, declarations, shared, .. } = components;
        let [routing, reducing] = declarations;
        let viewers = [
            match routing {
                _ if partitioner.takes_batches() => Viewer::Row,
                Some(declaration) if declaration.sort_keys => Viewer::SortKeys,
                Some(_) => Viewer::RowOrField,
                None => Viewer::TextOrField,
            },
            if reducing.is_some() { Viewer::Row } else { Viewer::Text },
        ];
        rows::check_units(&emitted_keys)?;
        if !reducing.as_ref().is_some_and(|own| own.inputs_apart) {
            rows::check_units(&emitted_values)?;
        }
        let keys = Keys::new(&emitted_keys, reducing.is_none())?;
        let keys = Arc::new(match job.comparator.as_ref().filter(|_| reducers > 0) {
            Some((comparator, place)) => keys.sorted_by(comparator).map_err(|error| error.at(place))?,
            None if reads_tables && mappers.iter().all(Component::is_table_mapper) => {
                keys.of_tables(&emitted_keys)
            }
            None => keys,
        });
        let reduces_packed = match if reducers == 0 { Packing::Either } else { reducer.packing(wants) } {
            Packing::Never => false,
            Packing::Always => true,
            Packing::Either => job.output.format.is_columnar() || job.output.format == OutputFormat::Rows,
        };
        let packs = mappers.iter().zip(&emitted_values).map(|(mapper, value): (&Component, &Schema)| {
            reduces_packed
                && mapper.is_table_mapper()
                && value.form != Form::Both
                && (wants.columns || wants.table)
        });
        let packs = Vec::from_iter(packs);
        let routed = ValuePlan::together(&emitted_values, needs[0], true)
            .with_packing(&packs, partitioner.takes_batches());
        let reduced = match &reducing {
            Some(declaration) if declaration.inputs_apart => ValuePlan::apart(&emitted_values, needs[1]),
            _ => ValuePlan::together(
                &emitted_values,
                needs[1],
                reducing.as_ref().is_some_and(|own| own.reads_named),
            ),
        }
        .with_packing(&packs, reduces_packed);
        let with_schemas = |component: &Component, viewer, values: &ValuePlan| {
            let (key, values) = (KeyView::new(&keys, viewer).schema(), values.schemas.clone());
            component.with(Schemas { key, values, wants, keys: Some(keys.clone()), ..Schemas::default() })
        };
        let (partitioner, reducer) =
            (with_schemas(&partitioner, viewers[0], &routed), with_schemas(&reducer, viewers[1], &reduced));

        let (mut offers, mut routed_types) = (None, Vec::new());
        let (declared_partitions, sample_size) = if partitioner.takes_batches() {
            let tables = (0..)
                .zip(&mappers)
                .map(|(input, mapper)| mapper.table_mapper(&mapper_trial(&job, input, reducers), false));
            let tables =
                all_read_tables.then(|| tables.filter_map(Result::transpose).collect()).transpose()?;
            let values = if needs[0] == Need::Nothing {
                &Schema { provisional: reducers < 2, ..Schema::default() }
            } else {
                &routed.schemas[0]
            };
            let offers = offers.insert(Arc::new(offers::of(&job, [&keys.schema, values], tables)));
            let instance = BatchInstance::new(&partitioner, &trial(reducers), offers.clone())?;
            let own = instance.columns_read().filter(|(.., is_own)| *is_own && !offers.is_provisional);
            routed_types.extend(own.map(|(name, data_type, _)| (name.to_owned(), data_type.clone())));
            (instance.partitions, 0)
        } else {
            let instance = partitioner.create(&trial(reducers))?;
            (instance.partitions, instance.sample_size as usize)
        };
        let instance = reducer.create(&trial(reducers))?;
        let declaration = if reducers == 0 { reducing } else { instance.declare()? };
        let passes_on = [
            declaration.as_ref().is_some_and(|declaration| declaration.key.is_none())
                && job.output.write != Write::Value,
            declaration.as_ref().is_some_and(|declaration| declaration.value_use == ValueUse::PassesOn)
                && job.output.write != Write::Key,
        ];
        // Only a plugin's own reducer can unpack what its mapper has packed.
        let never_unpacks = reducers == 0 || reducer.library().is_none();
        let needs_text = [
            never_unpacks && job.output.write != Write::Value,
            passes_on[1] || never_unpacks && needs[1] != Need::Nothing && job.output.write != Write::Key,
        ];
        let mappers =
            Vec::from_iter(mappers.iter().map(|mapper: &Component| mapper.needing_text(needs_text)));
        let is_stored = job.output.is_typed() || job.output.feeds_a_step;
        let declared_types = Vec::from_iter(
            mappers.iter().zip(emitted_keys.iter().zip(&emitted_values)).map(|(mapper, (key, value))| {
                [key, value].map(|schema| {
                    if is_stored && mapper.library().is_some() {
                        DeclaredTypes::of(schema)
                    } else {
                        Default::default()
                    }
                })
            }),
        );
        let written = match &declaration {
            _ if reducers == 0 => [keys.schema.clone(), reduced.schemas[0].clone()],
            Some(declaration) => [
                declaration.key.clone().unwrap_or_else(|| keys.schema.clone()),
                declaration.value.clone().unwrap_or_else(|| Schema::undeclared("value")),
            ],
            None => ["key", "value"].map(Schema::undeclared),
        };
        let names_values = job.output.is_table() || job.output.header == Header::Names;
        let is_named = names_values
            && declaration.is_some()
            && needs[1] != Need::Nothing
            && job.output.write != Write::Key;
        if let Some(input) = reduced.misfit.filter(|_| is_named) {
            return Err(Error::usage(format!("the values of input {} have other columns than those before, so no one header names them", input + 1))
                .at(&job.inputs[input].paths[0].place)
                .help("choose as many columns in each input's `value`, or write whole records with `format = \"csv\"` in [output]"));
        }
        let copies = reducers == 0 || declaration.as_ref().is_some_and(|declaration| declaration.copies);
        if !copies && !job.output.bucket_by.is_empty() && needs[0] != Need::Nothing {
            return Err(Error::usage(
                "`bucket_by` has a column that is not in the key, so it would divide the reducer's groups",
            )
            .at(&job.output.place)
            .help("bucket by columns of the key, or add a [[step]] that only copies the rows"));
        }
        let is_dataset = job.output.asks_for_dataset()
            || dataset::needs_inference(&row_columns(&job.output, &written), &job.output);
        let keeps_order =
            reducers == 1 && keys.schema.columns.is_empty() && mappers.iter().all(Component::is_table_mapper);
        let is_plain_copy = !is_dataset
            && copies
            && reads_tables
            && keeps_order
            && may_bypass(&job, &row_columns(&job.output, &written));
        let form = match (is_dataset, copies && !job.output.by_key) {
            _ if job.output.rewrites.is_some() || is_plain_copy => PartForm::Dataset,
            (false, _) => PartForm::Final,
            (true, false)
                if reducers > 0 && dataset::is_direct(&job.output, &row_columns(&job.output, &written)) =>
            {
                PartForm::Direct
            }
            (true, false) => PartForm::Rows,
            (true, true) => PartForm::Dataset,
        };
        Ok(Self {
            form,
            is_plain_copy,
            reads_tables,
            job,
            mappers,
            partitioner,
            reducer,
            reducers,
            declared_partitions,
            sample_size: if reducers > 1 { sample_size.min(MAX_SAMPLE_KEYS) } else { 0 },
            notes,
            keys,
            declared_types,
            offers,
            routed_types,
            shared,
            partitioner_values: routed,
            reducer_values: reduced,
            needed: declaration.as_ref().map_or(Needed::All, |declaration| declaration.needed),
            checks_values: declaration.is_some_and(|declaration| declaration.checks_values),
            passes_on,
            viewers,
            written,
            reducer_flags: instance.flags,
            libraries: Vec::new(),
            packs,
            reduces_packed,
            has_unused_finish: reducers > 0 && instance.has_unused_finish(),
        })
    }
}

/// Whether a job asks for no order, and the writer of datasets would give these columns the bytes that a reducer does.
fn may_bypass(Job { inputs, output, .. }: &Job, columns: &[Column]) -> bool {
    let has_order = inputs.iter().any(|input| input.mapper.option("order").is_some());
    let is_plain = output.compression().is_none()
        && !output.by_key
        && !output.short_names
        && !matches!(output.header, Header::Text(_));
    let names = HashSet::<_>::from_iter(columns.iter().map(|column| String::from_utf8_lossy(&column.name)));
    matches!(output.format, OutputFormat::Csv | OutputFormat::Jsonl)
        && is_plain
        && !has_order
        && names.len() == columns.len().max(1)
}
