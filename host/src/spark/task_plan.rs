//! Divides a job into tasks. Each split and each partition gets exactly one task, and the output does not
//! depend on how they are divided.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::input::Plan;

/// A map task's default input. It is large enough that starting costs little, and a fold combines much.
pub(super) const TASK_SIZE: u64 = 256 << 20;
/// Spark's shuffle has a block for each pair of tasks, so beyond this many, tasks grow instead.
const MANY_TASKS: u64 = 10_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskPlan {
    /// The splits of each map task. There is at least one task.
    pub maps: Vec<Range<u32>>,
    /// The partitions of each reduce task. A job without a shuffle has no reduce tasks.
    pub reduces: Vec<Range<u32>>,
}

impl TaskPlan {
    pub fn new(plan: &Plan, partitions: u32, task_size: Option<u64>) -> Self {
        let bytes = plan.stored_bytes().max(1);
        let tasks = bytes.div_ceil(task_size.unwrap_or(TASK_SIZE.max(bytes.div_ceil(MANY_TASKS))));
        let mut maps = plan.tasks(bytes.div_ceil(tasks));
        if maps.is_empty() {
            maps.push(0..0);
        }
        Self { maps, reduces: even_ranges(partitions, tasks) }
    }

    /// The reduce task that a partition belongs to.
    pub fn reduce_task_of(&self, partition: u32) -> u32 {
        self.reduces.partition_point(|partitions| partitions.end <= partition) as u32
    }
}

/// Divides `0..partitions` into at most `tasks` even ranges, none of them empty.
fn even_ranges(partitions: u32, tasks: u64) -> Vec<Range<u32>> {
    let tasks = tasks.min(partitions.into());
    let start = |task: u64| (task * u64::from(partitions) / tasks) as u32;
    (0..tasks).map(|task| start(task)..start(task + 1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_partition_has_one_task_and_every_task_a_partition() {
        assert!(even_ranges(0, 3).is_empty());
        for (partitions, tasks) in [(1, 1), (5, 2), (5, 9), (100_000, 7), (100_000, u64::MAX)] {
            let task_plan = TaskPlan { maps: Vec::new(), reduces: even_ranges(partitions, tasks) };
            assert_eq!(task_plan.reduces.len() as u64, tasks.min(partitions.into()));
            assert!(task_plan.reduces.iter().all(|range| !range.is_empty()));
            assert!(task_plan.reduces.iter().cloned().flatten().eq(0..partitions));
            assert!(
                (0..partitions).all(|p| task_plan.reduces[task_plan.reduce_task_of(p) as usize].contains(&p))
            );
        }
    }
}
