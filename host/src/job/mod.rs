//! The job file.

mod model;

pub use model::{
    ComponentUse, Compression, Format, Header, Input, InputPath, Job, JobOption, Output, Reducers, Write,
};
