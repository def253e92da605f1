//! Which statements to try at a node of the search.
//!
//! That depends only on the variables' types and on which results are unread, so each list of
//! statements is made once and serves many nodes.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use sad_lists::{
    Arithmetic, Dialect, Function, LITERALS, Lambda, MAX_ARGUMENTS, Operand, Operation, State,
    Statement, Type,
};

/// A statement's parts, unchecked, and so cheap to put together.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    pub operation: Operation,
    pub lambda: Option<Lambda>,
    pub operand: Option<Operand>,
    /// In a plan, the last argument repeats to fill the array.
    pub arguments: [u8; MAX_ARGUMENTS],
}

impl Step {
    pub fn statement(self, dialect: Dialect) -> Statement {
        let arguments = &self.arguments[..self.operation.argument_types().len()];
        Statement::new(dialect, self.operation, self.lambda, self.operand, arguments)
            .expect("steps follow the grammar")
    }

    pub fn with_operand(self, operand: Option<Operand>) -> Self {
        Self { operand, ..self }
    }

    pub fn takes_operand(self) -> bool {
        self.lambda.is_some_and(|lambda| self.operation.takes_operand(lambda))
    }

    /// What the lambda or the scalar operation computes.
    fn function(self) -> Option<Function> {
        self.lambda.map(Lambda::function).or(self.operation.arithmetic().map(Function::Arithmetic))
    }

    /// One bit for each variable read.
    fn reads(self) -> u16 {
        let operand = if let Some(Operand::Variable(k)) = self.operand { 1 << k } else { 0 };
        self.arguments.iter().fold(operand, |reads, position| reads | 1 << position)
    }

    /// Whether the same step with its two arguments exchanged comes earlier and is equal to it.
    fn is_mirror(self) -> bool {
        use Arithmetic::{Add, Max, Min, Multiply};
        self.arguments[0] > self.arguments[1]
            && matches!(self.function(), Some(Function::Arithmetic(Add | Multiply | Min | Max)))
    }

    /// The authors' LambdaBeam generator leaves out some valid forms.
    fn is_generated(self) -> bool {
        match self.operation {
            Operation::Map => self.lambda != Some(Lambda::Square),
            Operation::Filter | Operation::Count => !self.takes_operand(),
            Operation::If => self.takes_operand(),
            _ => true,
        }
    }
}

/// Every operation with each of its lambdas. Operands and arguments are still to be chosen.
pub(crate) fn forms(dialect: Dialect) -> impl Iterator<Item = Step> {
    dialect.operations().iter().flat_map(move |&operation| {
        let lambdas = operation.lambda_kind().map_or(&[][..], |kind| dialect.lambdas(kind));
        let lambdas = lambdas.iter().copied().map(Some).chain(lambdas.is_empty().then_some(None));
        lambdas.map(move |lambda| Step { operation, lambda, operand: None, arguments: [0; _] })
    })
}

/// All that a plan needs to know about a node. The masks have one bit for each variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    ints: u16,
    lists: u16,
    /// Results that no statement has read. Inputs need not be read.
    unread: u16,
}

impl Shape {
    /// Takes every variable of `state` for an input.
    pub fn of(state: &State) -> Self {
        let empty = Self { ints: 0, lists: 0, unread: 0 };
        state.values().iter().fold(empty, |shape, value| shape.with(value.ty()))
    }

    pub fn after(self, step: Step) -> Self {
        let unread = self.unread & !step.reads() | self.next_bit();
        Self { unread, ..self.with(step.operation.result_type()) }
    }

    pub fn positions(self, ty: Type) -> impl Iterator<Item = u8> {
        let mask = if ty == Type::Int { self.ints } else { self.lists };
        (0..mask.checked_ilog2().map_or(0, |top| top as u8 + 1)).filter(move |p| mask >> p & 1 == 1)
    }

    /// Every literal and every int variable.
    pub fn operands(self) -> impl Iterator<Item = Operand> {
        LITERALS.map(Operand::Literal).chain(self.positions(Type::Int).map(Operand::Variable))
    }

    fn with(self, ty: Type) -> Self {
        match ty {
            Type::Int => Self { ints: self.ints | self.next_bit(), ..self },
            Type::List => Self { lists: self.lists | self.next_bit(), ..self },
        }
    }

    fn next_bit(self) -> u16 {
        (self.ints | self.lists) + 1
    }
}

/// Steps that differ only in their arguments.
#[derive(Debug, Clone)]
pub(crate) struct Batch {
    pub form: Step,
    pub function: Option<Function>,
    pub arguments: Rc<[[u8; MAX_ARGUMENTS]]>,
}

/// The steps to try at a node, those of one operation side by side.
#[derive(Debug)]
pub(crate) struct Plan {
    /// A node takes one batch from each. Only a sampled operand gives more than one to take.
    choices: Vec<Box<[Batch]>>,
    /// The most steps that a node can get.
    pub size: u64,
    pub is_sampled: bool,
}

impl Plan {
    /// The digits of `draw`, as a fraction in mixed radix, make the choices.
    pub fn batches(&self, mut draw: u64) -> impl Iterator<Item = &Batch> {
        self.choices.iter().map(move |choice| {
            let product = u128::from(draw) * choice.len() as u128;
            draw = product as u64;
            &choice[(product >> 64) as usize]
        })
    }
}

/// How much of the language a search covers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Coverage {
    /// What the paper's generator tries. For DeepCoder that is every statement.
    Generated,
    /// Every valid statement, in programs whose output has this type.
    Complete(Type),
}

/// Makes plans as they are needed.
pub(crate) struct Planner {
    dialect: Dialect,
    coverage: Coverage,
    plans: FxHashMap<(Shape, bool), Plan>,
}

impl Planner {
    pub fn new(dialect: Dialect, coverage: Coverage) -> Self {
        Self { dialect, coverage, plans: FxHashMap::default() }
    }

    /// `is_last` is for the statement that ends a program.
    pub fn plan(&mut self, shape: Shape, is_last: bool) -> &Plan {
        let (dialect, coverage) = (self.dialect, self.coverage);
        self.plans
            .entry((shape, is_last))
            .or_insert_with(|| plan(dialect, coverage, shape, is_last))
    }
}

#[cold]
fn plan(dialect: Dialect, coverage: Coverage, shape: Shape, is_last: bool) -> Plan {
    // No more results may wait than one statement can read. With two, every DeepCoder program of
    // up to six steps still has an order that passes.
    let most_unread = match (coverage, dialect) {
        _ if is_last => 1,
        (Coverage::Complete(_), Dialect::LambdaBeam) => MAX_ARGUMENTS as u32 + 1,
        _ => 2,
    };
    let batch = |form: Step, operand| {
        let form = form.with_operand(operand);
        let mut arguments = argument_lists(shape, form.operation);
        arguments.retain(|&arguments| {
            let step = Step { arguments, ..form };
            !step.is_mirror() && shape.after(step).unread.count_ones() <= most_unread
        });
        Batch { form, function: form.function(), arguments: arguments.into() }
    };

    let mut choices: Vec<Box<[Batch]>> = Vec::new();
    for form in forms(dialect) {
        match coverage {
            Coverage::Generated if !form.is_generated() => {}
            Coverage::Complete(ty) if is_last && form.operation.result_type() != ty => {}
            _ if !form.takes_operand() => choices.push([batch(form, None)].into()),
            Coverage::Complete(_) => {
                choices.extend(shape.operands().map(|k| [batch(form, Some(k))].into()));
            }
            Coverage::Generated => {
                let any = batch(form, None);
                let literal = |k| form.with_operand(Some(Operand::Literal(k)));
                let mut choice: Vec<_> =
                    LITERALS.map(|k| Batch { form: literal(k), ..any.clone() }).collect();
                // The newest int variable gets as many chances as all the literals together.
                if let Some(newest) = shape.positions(Type::Int).last() {
                    choice.resize(2 * choice.len(), batch(form, Some(Operand::Variable(newest))));
                }
                choices.push(choice.into());
            }
        }
    }
    let size =
        |choice: &[Batch]| choice.iter().map(|b| b.arguments.len() as u64).max().unwrap_or(0);
    choices.retain(|choice| size(choice) > 0);
    Plan {
        size: choices.iter().map(|choice| size(choice)).sum(),
        is_sampled: choices.iter().any(|choice| choice.len() > 1),
        choices,
    }
}

/// Every well-typed list of arguments, in lexical order.
fn argument_lists(shape: Shape, operation: Operation) -> Vec<[u8; MAX_ARGUMENTS]> {
    let mut lists = vec![[0; MAX_ARGUMENTS]];
    for (index, &ty) in operation.argument_types().iter().enumerate() {
        let extend = |mut list: [u8; MAX_ARGUMENTS]| {
            shape.positions(ty).map(move |position| {
                list[index..].fill(position);
                list
            })
        };
        lists = lists.into_iter().flat_map(extend).collect();
    }
    lists
}
