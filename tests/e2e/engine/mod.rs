//! What a job means, whatever the threads and the memory.

mod hadoop_cases;
mod model;
mod pruning;
mod random_jobs;
mod rules;
