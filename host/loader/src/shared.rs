//! What the components of one job share: its plugins, whose functions they may call, and the guesses about its columns.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use partita_job::{ComponentUse, Job};
use partita_runtime::error::{Error, Kind, Result};
use partita_table::call::{BatchCall, Callable, Offer};

use crate::batch::{Guesses, Observer};
use crate::{BatchInstance, Component, Context, Offers, Plugins, Role, Surroundings};

pub struct Shared {
    pub(crate) plugins: Mutex<Plugins>,
    /// The SHA-256 that the plugin of a function must have, by its name.
    pins: BTreeMap<String, String>,
    /// The functions that expressions have named.
    functions: Mutex<BTreeMap<String, Component>>,
    pub guesses: Guesses,
    pub observer: OnceLock<Box<Observer>>,
}

impl Shared {
    pub fn new(job: &Job) -> Arc<Self> {
        Arc::new(Self {
            plugins: Plugins::new(&job.plugin_folders).into(),
            pins: job.function_pins.clone(),
            functions: Mutex::default(),
            guesses: Guesses::new(job.settled_types.clone()),
            observer: OnceLock::new(),
        })
    }

    /// Finds and loads the plugin that `used` names, and checks the component's role and options. A mapper of batches becomes
    /// a part of `std.rows`, which takes those of its own options that the mapper lacks.
    pub fn bind(self: &Arc<Self>, job: &Job, used: &ComponentUse, role: Role) -> Result<Component> {
        let surroundings = Surroundings {
            folder: job.folder.clone(),
            input_count: job.inputs.len() as u32,
            shared: Some(self.clone()),
        };
        Component::bind_in_job(self.plugins().load(used)?, used, role, surroundings)
    }

    pub fn plugins(&self) -> std::sync::MutexGuard<'_, Plugins> {
        self.plugins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The functions that expressions have named so far.
    pub fn functions(&self) -> Vec<Component> {
        self.functions.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    fn function(&self, name: &str, surroundings: &Surroundings) -> Result<Component> {
        let mut functions = self.functions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = functions.get(name) {
            return Ok(known.clone());
        }
        let (plugin, component) = name.split_once('.').expect("a plugin's function has a dot in its name");
        let (mut plugins, sha256) = (self.plugins(), self.pins.get(plugin).cloned());
        let used = ComponentUse {
            plugin: plugin.into(),
            component: component.into(),
            sha256,
            ..ComponentUse::default()
        };
        // A function has no `version` of its own, so it follows the plugin's other components.
        let library = plugins.bound.get(plugin).copied().map_or_else(|| plugins.load(&used), Ok)?;
        let function = Component::bind(library, &used, Role::Function, surroundings.clone())?;
        Ok(functions.entry(name.into()).or_insert(function).clone())
    }
}

/// The plugins that one instance of a built-in component may call.
pub(crate) struct Calls {
    pub caller: Component,
    pub flags: u32,
    pub file: Option<String>,
    pub input: u32,
    pub reducers: u32,
}

impl Calls {
    fn instance(&self, component: &Component, columns: Vec<Offer>) -> Result<Box<dyn BatchCall>> {
        let Self { flags, input, reducers, .. } = *self;
        let file = self.file.as_deref().map(|name| partita_sdk::schema::File { name, ..Default::default() });
        let context = Context { flags, file, input, reducers, ..Context::default() };
        Ok(Box::new(BatchInstance::new(component, &context, Offers { columns, ..Offers::default() }.into())?))
    }
}

fn for_caller(error: Error) -> partita_sdk::Error {
    let message = Vec::from_iter([&*error.message].into_iter().chain(error.help.as_deref())).join("; ");
    if error.kind == Kind::Usage {
        partita_sdk::Error::usage(message)
    } else {
        partita_sdk::Error::new(message)
    }
}

impl Callable for Calls {
    fn function(
        &self,
        name: &str,
        arguments: Option<Vec<Offer>>,
    ) -> partita_sdk::Result<Option<Box<dyn BatchCall>>> {
        let shared = self
            .caller
            .shared()
            .ok_or_else(|| partita_sdk::Error::usage("only a job can call a plugin's function"))?;
        let function = shared.function(name, &self.caller.0.surroundings).map_err(for_caller)?;
        arguments.map(|arguments| self.instance(&function, arguments)).transpose().map_err(for_caller)
    }

    fn has_mapper(&self) -> bool {
        self.caller.0.inner.is_some()
    }

    fn mapper(&self, columns: Vec<Offer>) -> partita_sdk::Result<Box<dyn BatchCall>> {
        self.instance(self.caller.named(), columns).map_err(|error| {
            crate::host::note_inner_failure(error.clone());
            for_caller(error)
        })
    }
}
