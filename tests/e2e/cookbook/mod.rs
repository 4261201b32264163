//! The example jobs, and the `std` components that they are made of.

mod csv;
mod examples;
mod mappers;
mod partitioners;
mod reducers;

use crate::support::{RUN, Trial, using};
