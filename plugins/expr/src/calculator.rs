//! Works out several expressions of [small](Small) numbers at once. Each field is read once, and a part that they
//! share is worked out once.

use std::collections::HashMap;

use crate::node::Node;
use crate::operators::Arithmetic;
use crate::{Expression, Small};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    Constant(i64, u32),
    Result(Arithmetic, usize, usize),
}

/// Each number has a register. The first are those of a row's fields.
pub struct Calculator {
    registers: Vec<Small>,
    width: usize,
    /// Each operation, with the registers of its operands and of its result.
    operations: Vec<(Arithmetic, [usize; 3])>,
    known: HashMap<Operand, usize>,
}

impl Calculator {
    /// A calculator for rows of this many fields.
    pub fn new(width: usize) -> Self {
        Self { registers: vec![Small::NONE; width], width, operations: Vec::new(), known: HashMap::new() }
    }

    /// Gives an expression a register, if it has only fields, constants, `+`, `-` and `*`.
    pub fn add(&mut self, expression: &Expression) -> Option<usize> {
        self.register_of(expression.node())
    }

    fn register_of(&mut self, node: &Node) -> Option<usize> {
        let (operand, value) = match node {
            Node::Constant(value) => {
                Small::of(value).known().map(|own| (Operand::Constant(own.units, own.scale), own))?
            }
            Node::Arithmetic(
                operator @ (Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply),
                operands,
            ) => (
                Operand::Result(*operator, self.register_of(&operands[0])?, self.register_of(&operands[1])?),
                Small::NONE,
            ),
            _ => return node.number_field(),
        };
        Some(*self.known.entry(operand).or_insert_with(|| {
            if let Operand::Result(operator, a, b) = operand {
                self.operations.push((operator, [a, b, self.registers.len()]));
            }
            self.registers.push(value);
            self.registers.len() - 1
        }))
    }

    /// Fills the registers for a row that has these fields, as any form writes them.
    #[inline(always)]
    pub fn run<'a>(&mut self, mut fields: impl Iterator<Item = &'a [u8]>) -> &[Small] {
        for register in &mut self.registers[..self.width] {
            *register = fields.next().map_or(Small::NONE, Small::parse);
        }
        for &(operator, [a, b, result]) in &self.operations {
            self.registers[result] = operator.apply_small(self.registers[a], self.registers[b]);
        }
        &self.registers
    }
}
