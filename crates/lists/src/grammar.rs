//! The operations and lambdas of each dialect, with their types.

use std::ops::RangeInclusive;

use crate::Type;

/// The literals that a LambdaBeam lambda may take as its operand.
pub const LITERALS: RangeInclusive<i8> = -5..=5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    DeepCoder,
    LambdaBeam,
}

/// Declares an enum with `ALL` in order of discriminant, and `name`.
macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $enum { $($variant,)* }

        impl $enum {
            /// Those of both dialects. `value as usize` is the index of `value`.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

named! {
    /// The first word of a statement. DeepCoder has those before `If`.
    Operation {
        Head "Head", Last "Last", Take "Take", Drop "Drop", Access "Access",
        Minimum "Minimum", Maximum "Maximum", Reverse "Reverse", Sort "Sort", Sum "Sum",
        Map "Map", Filter "Filter", Count "Count", ZipWith "ZipWith", Scanl1 "Scanl1",
        If "If", Add "Add", Subtract "Subtract", Multiply "Multiply", IntDivide "IntDivide",
        Min "Min", Max "Max", Square "Square",
    }
}

named! {
    /// The word after a higher-order operation. DeepCoder has those before `Square`, LambdaBeam
    /// the rest.
    Lambda {
        PlusOne "(+1)", MinusOne "(-1)", TimesTwo "(*2)", Half "(/2)", Negated "(*(-1))",
        Squared "(**2)", TimesThree "(*3)", Third "(/3)", TimesFour "(*4)", Quarter "(/4)",
        Positive "(>0)", Negative "(<0)", Even "(%2==0)", Odd "(%2==1)",
        Plus "(+)", Minus "(-)", Times "(*)", Smaller "(min)", Larger "(max)",
        Square "Square", Add "Add", Subtract "Subtract", Multiply "Multiply",
        IntDivide "IntDivide", Min "Min", Max "Max",
        Greater "Greater", Less "Less", Equal "Equal", IsEven "IsEven", IsOdd "IsOdd",
    }
}

/// The lambda that a higher-order operation wants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LambdaKind {
    /// From an int to an int.
    Unary,
    /// From an int to a boolean.
    Predicate,
    /// From two ints to an int.
    Binary,
}

/// What a lambda or a scalar operation computes, whichever way a dialect spells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Function {
    Arithmetic(Arithmetic),
    Test(Test),
}

/// An integer function of `x` and `k`. `Square` ignores `k`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Square,
}

/// A boolean function of `x` and `k`. `Even` and `Odd` ignore `k`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Greater,
    Less,
    Equal,
    Even,
    Odd,
}

impl Dialect {
    pub const fn name(self) -> &'static str {
        match self {
            Self::DeepCoder => "deepcoder",
            Self::LambdaBeam => "lambdabeam",
        }
    }

    /// A prefix of [`Operation::ALL`].
    pub const fn operations(self) -> &'static [Operation] {
        match self {
            Self::DeepCoder => Operation::ALL.split_at(Operation::If as usize).0,
            Self::LambdaBeam => Operation::ALL,
        }
    }

    /// The dialect's lambdas of all kinds.
    pub const fn all_lambdas(self) -> &'static [Lambda] {
        let (deep_coder, lambda_beam) = Lambda::ALL.split_at(Lambda::Square as usize);
        match self {
            Self::DeepCoder => deep_coder,
            Self::LambdaBeam => lambda_beam,
        }
    }

    pub fn lambdas(self, kind: LambdaKind) -> &'static [Lambda] {
        let (first, last) = match (self, kind) {
            (Self::DeepCoder, LambdaKind::Unary) => (Lambda::PlusOne, Lambda::Quarter),
            (Self::DeepCoder, LambdaKind::Predicate) => (Lambda::Positive, Lambda::Odd),
            (Self::DeepCoder, LambdaKind::Binary) => (Lambda::Plus, Lambda::Larger),
            (Self::LambdaBeam, LambdaKind::Unary) => (Lambda::Square, Lambda::Max),
            (Self::LambdaBeam, LambdaKind::Predicate) => (Lambda::Greater, Lambda::IsOdd),
            (Self::LambdaBeam, LambdaKind::Binary) => (Lambda::Add, Lambda::Max),
        };
        &Lambda::ALL[first as usize..=last as usize]
    }
}

impl Operation {
    /// `None` for a first-order operation.
    pub const fn lambda_kind(self) -> Option<LambdaKind> {
        match self {
            Self::Map => Some(LambdaKind::Unary),
            Self::Filter | Self::Count | Self::If => Some(LambdaKind::Predicate),
            Self::ZipWith | Self::Scanl1 => Some(LambdaKind::Binary),
            _ => None,
        }
    }

    /// Whether an operand follows `lambda` under this operation, as the 2 does in `Map Add 2 x0`.
    pub fn takes_operand(self, lambda: Lambda) -> bool {
        (Lambda::Add..=Lambda::Equal).contains(&lambda)
            && matches!(self.lambda_kind(), Some(LambdaKind::Unary | LambdaKind::Predicate))
    }

    /// The types of the variables that follow the lambda and its operand.
    pub const fn argument_types(self) -> &'static [Type] {
        use Operation::*;
        match self {
            Head | Last | Minimum | Maximum | Reverse | Sort | Sum => &[Type::List],
            Map | Filter | Count | Scanl1 => &[Type::List],
            Take | Drop | Access => &[Type::Int, Type::List],
            ZipWith => &[Type::List; 2],
            If => &[Type::List; 3],
            Add | Subtract | Multiply | IntDivide | Min | Max => &[Type::Int; 2],
            Square => &[Type::Int],
        }
    }

    pub const fn result_type(self) -> Type {
        use Operation::*;
        match self {
            Take | Drop | Reverse | Sort | Map | Filter | ZipWith | Scanl1 | If => Type::List,
            _ => Type::Int,
        }
    }

    /// What a scalar operation computes; `None` for the list operations.
    pub const fn arithmetic(self) -> Option<Arithmetic> {
        Some(match self {
            Self::Add => Arithmetic::Add,
            Self::Subtract => Arithmetic::Subtract,
            Self::Multiply => Arithmetic::Multiply,
            Self::IntDivide => Arithmetic::Divide,
            Self::Min => Arithmetic::Min,
            Self::Max => Arithmetic::Max,
            Self::Square => Arithmetic::Square,
            _ => return None,
        })
    }
}

impl Lambda {
    pub const fn function(self) -> Function {
        use Lambda::*;
        Function::Arithmetic(match self {
            PlusOne | Plus | Add => Arithmetic::Add,
            MinusOne | Minus | Subtract => Arithmetic::Subtract,
            TimesTwo | TimesThree | TimesFour | Negated | Times | Multiply => Arithmetic::Multiply,
            Half | Third | Quarter | IntDivide => Arithmetic::Divide,
            Smaller | Min => Arithmetic::Min,
            Larger | Max => Arithmetic::Max,
            Squared | Square => Arithmetic::Square,
            Positive | Greater => return Function::Test(Test::Greater),
            Negative | Less => return Function::Test(Test::Less),
            Equal => return Function::Test(Test::Equal),
            Even | IsEven => return Function::Test(Test::Even),
            Odd | IsOdd => return Function::Test(Test::Odd),
        })
    }

    /// The `k` of the lambda's function where no operand or second argument gives one.
    pub const fn constant(self) -> i8 {
        match self {
            Self::Negated => -1,
            Self::PlusOne | Self::MinusOne => 1,
            Self::TimesTwo | Self::Half => 2,
            Self::TimesThree | Self::Third => 3,
            Self::TimesFour | Self::Quarter => 4,
            _ => 0,
        }
    }
}
