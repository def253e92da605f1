//! The machine that keeps a column of up to four examples in one AVX2 register.
//!
//! Each example has a lane of eight bytes, laid out by [`lanes`]. An operation that fails on an
//! example leaves an out-of-range byte in its lane, so one range check finds every failure. No
//! operation may produce [`ABSENT`] as a number.

use std::arch::x86_64::{
    __m256i as Vector, _mm_add_epi64, _mm_cvtsi128_si64, _mm_unpackhi_epi64,
    _mm256_abs_epi8 as abs, _mm256_add_epi8 as add, _mm256_add_epi32,
    _mm256_adds_epu8 as add_saturating, _mm256_and_si256 as and, _mm256_andnot_si256 as not_and,
    _mm256_blendv_epi8 as blend, _mm256_castsi256_si128, _mm256_cmpeq_epi8 as equal,
    _mm256_cmpgt_epi8 as greater, _mm256_extracti128_si256, _mm256_max_epi8 as max,
    _mm256_min_epi8 as min, _mm256_min_epu8 as min_unsigned, _mm256_movemask_epi8 as top_bits,
    _mm256_mul_epu32, _mm256_mullo_epi16, _mm256_packs_epi16, _mm256_sad_epu8,
    _mm256_set1_epi8 as splat, _mm256_set1_epi16, _mm256_shuffle_epi8 as shuffle,
    _mm256_sign_epi8 as times_sign, _mm256_slli_epi64 as shift_up, _mm256_srai_epi16,
    _mm256_srli_epi64 as shift_down, _mm256_sub_epi8 as subtract, _mm256_sub_epi16,
    _mm256_unpackhi_epi8, _mm256_unpacklo_epi8, _mm256_xor_si256 as xor,
};

use bytemuck::cast;
use sad_lists::{
    Arithmetic, Dialect, Function, Lambda, MAX_INT, MAX_LENGTH, Operand, Operation, Test, Value,
};

use super::{ABSENT, Hasher, LANES, Machine, Outcome, all_differ, lanes};
use crate::plan::{Batch, Step};

type Column = [u64; LANES];

const FAILED: i8 = i8::MAX;
/// The index of a byte that is [`ABSENT`] in every list.
const PAST_END: u8 = 7;

/// Exists only on a processor that has AVX2.
pub(crate) struct Avx2 {
    dialect: Dialect,
    examples: usize,
    hasher: Hasher,
}

impl Avx2 {
    pub fn new(dialect: Dialect, examples: usize, hasher: Hasher) -> Option<Self> {
        let usable = examples <= LANES && is_x86_feature_detected!("avx2");
        usable.then_some(Self { dialect, examples, hasher })
    }

    #[target_feature(enable = "avx2")]
    fn evaluate_batches<'a>(
        &self,
        variables: &[Column],
        batches: impl Iterator<Item = &'a Batch>,
        ceiling: u64,
        outcomes: &mut Vec<Outcome<Column>>,
    ) {
        let variable = |position: u8| -> Vector { cast(variables[usize::from(position)]) };
        let keys = cast(self.hasher.keys);
        let lambda_beam = self.dialect == Dialect::LambdaBeam;
        for batch in batches {
            let k = match batch.form.operand {
                Some(Operand::Variable(position)) => variable(position),
                Some(Operand::Literal(k)) => splat(k),
                None => splat(batch.form.lambda.map_or(0, Lambda::constant)),
            };
            // Each use is a loop of its own, so nothing is decided again for each step.
            macro_rules! each {
                (|$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
                    for &arguments in batch.arguments.iter() {
                        let [a, b, c] = arguments;
                        let ($a, $b, $c) = (variable(a), variable(b), variable(c));
                        let result = $result;
                        let hash = hash(result, keys);
                        if hash <= ceiling && is_in_range(result) {
                            let step = Step { arguments, ..batch.form };
                            outcomes.push(Outcome { column: cast(result), hash, step });
                        }
                    }
                };
            }
            // Binds `$name` to `$value` as a constant, which the compiler then folds.
            macro_rules! fix {
                ($name:ident = $value:expr, $enum:ident: $($variant:ident)|* => $body:expr) => {
                    match $value { $($enum::$variant => { let $name = $enum::$variant; $body })* }
                };
            }
            match (batch.form.operation, batch.function) {
                (operation, Some(Function::Arithmetic(f))) => fix!(
                    f = f, Arithmetic: Add | Subtract | Multiply | Divide | Min | Max | Square =>
                    match operation {
                        Operation::Map => each!(|l, _, _| zip(f, l, k)),
                        Operation::Scanl1 => each!(|l, _, _| scan(f, l)),
                        // An int fills its lane, so the scalar operations are `ZipWith` too.
                        _ => each!(|l, m, _| zip(f, l, m)),
                    }
                ),
                (operation, Some(Function::Test(p))) => fix!(
                    p = p, Test: Greater | Less | Equal | Even | Odd =>
                    match operation {
                        Operation::Filter => each!(|l, _, _| filter(l, holds(p, l, k))),
                        Operation::Count => each!(|l, _, _| count(l, holds(p, l, k))),
                        _ => each!(|c, l, m| clip(blend(m, l, holds(p, c, k)), min(c, min(l, m)))),
                    }
                ),
                (Operation::Head, _) => each!(|l, _, _| access(l, splat(0))),
                (Operation::Last, _) => each!(|l, _, _| access(l, subtract(length(l), splat(1)))),
                (Operation::Take, _) => each!(|n, l, _| take(l, cut(l, n))),
                (Operation::Drop, _) if lambda_beam => {
                    each!(|n, l, _| fail_where(drop(l, cut(l, n)), equal(length(l), splat(0))));
                }
                (Operation::Drop, _) => each!(|n, l, _| drop(l, cut(l, n))),
                (Operation::Access, _) if lambda_beam => each!(|n, l, _| access(l, wrap(l, n))),
                (Operation::Access, _) => each!(|n, l, _| access(l, n)),
                (Operation::Minimum, _) => each!(|l, _, _| negate(maximum(negate(l)))),
                (Operation::Maximum, _) => each!(|l, _, _| maximum(l)),
                (Operation::Reverse, _) => each!(|l, _, _| reverse(l)),
                (Operation::Sort, _) => each!(|l, _, _| sort(l)),
                (Operation::Sum, _) => each!(|l, _, _| sum(l)),
                (_, None) => unreachable!("the other operations have a function"),
            }
        }
    }
}

impl Machine for Avx2 {
    type Column = Column;

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn column(&self, values: &[Value]) -> Column {
        lanes(values)
    }

    fn hash(&self, column: &Column) -> u64 {
        self.hasher.hash(column)
    }

    fn is_distinct(&self, column: &Column) -> bool {
        all_differ(&column[..self.examples])
    }

    fn evaluate<'a>(
        &self,
        variables: &[Column],
        batches: impl Iterator<Item = &'a Batch>,
        ceiling: u64,
        outcomes: &mut Vec<Outcome<Column>>,
    ) {
        // SAFETY: `new` found AVX2 on this processor.
        unsafe { self.evaluate_batches(variables, batches, ceiling, outcomes) }
    }
}

/// Compiles each function for AVX2 and asks that it be inlined.
macro_rules! avx2 {
    ($($function:item)*) => { $(#[inline] #[target_feature(enable = "avx2")] $function)* };
}

avx2! {
    /// [`Hasher::hash`].
    fn hash(column: Vector, keys: Vector) -> u64 {
        let halves = _mm256_add_epi32(column, keys);
        let four = _mm256_mul_epu32(halves, shift_down::<32>(halves));
        let two = _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256::<1>(four));
        Hasher::mix(_mm_cvtsi128_si64(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two))) as u64)
    }

    /// `abs` and `negate` leave [`ABSENT`] as it is, which is negative.
    fn is_in_range(x: Vector) -> bool {
        top_bits(greater(abs(x), splat(MAX_INT))) == 0
    }

    fn negate(x: Vector) -> Vector {
        subtract(splat(0), x)
    }

    fn is_absent(x: Vector) -> Vector {
        equal(x, splat(ABSENT))
    }

    fn fail_where(x: Vector, mask: Vector) -> Vector {
        blend(x, splat(FAILED), mask)
    }

    /// `x` cut to the length of `l`.
    fn clip(x: Vector, l: Vector) -> Vector {
        blend(x, splat(ABSENT), is_absent(l))
    }

    fn in_every_lane(bytes: [u8; 8]) -> Vector {
        cast([bytes; LANES])
    }

    fn indices() -> Vector {
        in_every_lane([0, 1, 2, 3, 4, 5, 6, 7])
    }

    /// Byte `i` of each lane becomes that lane's byte `index[i]`, or its last if there is none.
    fn gather(x: Vector, index: Vector) -> Vector {
        let lane_starts = cast([[0u8; 8], [8; 8], [0; 8], [8; 8]]);
        shuffle(x, add(min_unsigned(index, splat(PAST_END as i8)), lane_starts))
    }

    fn access(l: Vector, index: Vector) -> Vector {
        let element = gather(l, index);
        fail_where(element, is_absent(element))
    }

    fn count(l: Vector, mask: Vector) -> Vector {
        let ones = and(not_and(is_absent(l), mask), splat(1));
        gather(_mm256_sad_epu8(ones, splat(0)), splat(0))
    }

    fn length(l: Vector) -> Vector {
        count(l, splat(-1))
    }

    /// A negative index counts from the end.
    fn wrap(l: Vector, n: Vector) -> Vector {
        blend(n, add(n, length(l)), n)
    }

    fn cut(l: Vector, n: Vector) -> Vector {
        max(wrap(l, n), splat(0))
    }

    fn take(l: Vector, n: Vector) -> Vector {
        blend(splat(ABSENT), l, greater(n, indices()))
    }

    fn drop(l: Vector, n: Vector) -> Vector {
        gather(l, add(indices(), n))
    }

    fn reverse(l: Vector) -> Vector {
        gather(l, subtract(length(l), add(indices(), splat(1))))
    }

    fn maximum(l: Vector) -> Vector {
        let four = max(l, shift_down::<32>(l));
        let two = max(four, shift_down::<16>(four));
        access(max(two, shift_down::<8>(two)), splat(0))
    }

    fn sum(l: Vector) -> Vector {
        // The instruction adds unsigned bytes, so each of the eight is raised by 128 first.
        let raised = xor(not_and(is_absent(l), l), splat(i8::MIN));
        let sums = _mm256_sub_epi16(_mm256_sad_epu8(raised, splat(0)), _mm256_set1_epi16(8 * 128));
        shuffle(narrow(sums, sums), cast([[0u8; 8], [4; 8], [0; 8], [4; 8]]))
    }

    /// From 16 bits to 8, saturating short of [`ABSENT`].
    fn narrow(low: Vector, high: Vector) -> Vector {
        max(_mm256_packs_epi16(low, high), splat(-FAILED))
    }

    /// Odd-even transposition sort.
    fn sort(l: Vector) -> Vector {
        // Subtracting one wraps absent bytes around to the top, so they stay at the end.
        let mut keys = subtract(l, splat(1));
        for round in 0..MAX_LENGTH {
            let partners = [[1, 0, 3, 2, 4, 5, 6, 7], [0, 2, 1, 4, 3, 5, 6, 7]][round % 2];
            let partners = in_every_lane(partners);
            let others = gather(keys, partners);
            keys = blend(min(keys, others), max(keys, others), greater(indices(), partners));
        }
        add(keys, splat(1))
    }

    fn filter(l: Vector, keep: Vector) -> Vector {
        let [a, b, c, d] = top_bits(keep).to_le_bytes();
        let kept = |bits: u8| KEPT[usize::from(bits) % KEPT.len()];
        gather(l, cast([kept(a), kept(b), kept(c), kept(d)]))
    }

    fn holds(test: Test, x: Vector, k: Vector) -> Vector {
        match test {
            Test::Greater => greater(x, k),
            Test::Less => greater(k, x),
            Test::Equal => equal(x, k),
            Test::Even => equal(and(x, splat(1)), splat(0)),
            Test::Odd => equal(and(x, splat(1)), splat(1)),
        }
    }

    fn zip(f: Arithmetic, l: Vector, m: Vector) -> Vector {
        clip(apply(f, l, m), min(l, m))
    }

    /// Each round settles one more element. The first to leave the range stays in the result.
    fn scan(f: Arithmetic, l: Vector) -> Vector {
        let is_first = equal(indices(), splat(0));
        let mut results = l;
        for _ in 1..MAX_LENGTH {
            results = blend(apply(f, shift_up::<8>(results), l), l, is_first);
        }
        clip(results, l)
    }

    fn apply(f: Arithmetic, x: Vector, k: Vector) -> Vector {
        match f {
            Arithmetic::Add => add(x, k),
            Arithmetic::Subtract => subtract(x, k),
            Arithmetic::Multiply => multiply(x, k),
            Arithmetic::Divide => divide(x, k),
            Arithmetic::Min => min(x, k),
            Arithmetic::Max => max(x, k),
            Arithmetic::Square => multiply(x, x),
        }
    }

    fn multiply(x: Vector, k: Vector) -> Vector {
        let low = |v| _mm256_srai_epi16::<8>(_mm256_unpacklo_epi8(v, v));
        let high = |v| _mm256_srai_epi16::<8>(_mm256_unpackhi_epi8(v, v));
        narrow(_mm256_mullo_epi16(low(x), low(k)), _mm256_mullo_epi16(high(x), high(k)))
    }

    /// Long division in six bits. For `n < 0 < d`, `n / d` rounded down is `!(!n / d)`.
    fn divide(x: Vector, k: Vector) -> Vector {
        let numerator = times_sign(x, k);
        let is_negative = greater(splat(0), numerator);
        let mut multiples = [abs(k); 6];
        for bit in 1..multiples.len() {
            multiples[bit] = add_saturating(multiples[bit - 1], multiples[bit - 1]);
        }
        let (mut remainder, mut quotient) = (xor(numerator, is_negative), splat(0));
        for bit in (0..multiples.len()).rev() {
            let fits = equal(min_unsigned(remainder, multiples[bit]), multiples[bit]);
            remainder = subtract(remainder, and(multiples[bit], fits));
            quotient = subtract(add(quotient, quotient), fits);
        }
        fail_where(xor(quotient, is_negative), equal(k, splat(0)))
    }
}

/// For each set of elements, as bits, their indices and then [`PAST_END`].
const KEPT: [[u8; 8]; 1 << MAX_LENGTH] = {
    let mut table = [[PAST_END; 8]; 1 << MAX_LENGTH];
    let mut set = 0;
    while set < table.len() {
        let (mut rest, mut index) = (set, 0);
        while rest != 0 {
            table[set][index] = rest.trailing_zeros() as u8;
            (rest, index) = (rest & (rest - 1), index + 1);
        }
        set += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use rand::Rng;
    use sad_domain::{Random, stream};
    use sad_lists::{State, Type};
    use sad_symbolic::Sampling;

    use super::*;
    use crate::machine::{Job, Scalar};
    use crate::plan::{Coverage, Planner, Shape};
    use crate::sample::Sample;

    const DIALECTS: [Dialect; 2] = [Dialect::DeepCoder, Dialect::LambdaBeam];

    fn value(ty: Type, random: &mut Random) -> Value {
        let bound = [2, 6, 50][random.random_range(0..3)];
        let length = random.random_range(0..=MAX_LENGTH);
        let mut int = || random.random_range(-bound..=bound);
        match ty {
            Type::Int => Value::int(int()).unwrap(),
            Type::List => Value::list((0..length).map(|_| int())).unwrap(),
        }
    }

    /// Compares the machines on every statement over `columns`.
    fn check(dialect: Dialect, columns: &[Vec<Value>]) {
        let hasher = Hasher::new(&mut stream(0, "keys", 0));
        let Some(vector) = Avx2::new(dialect, columns[0].len(), hasher) else { return };
        let state =
            State::new(&columns.iter().map(|column| column[0]).collect::<Vec<_>>()).unwrap();
        let mut planner = Planner::new(dialect, Coverage::Complete(Type::List));
        let plan = planner.plan(Shape::of(&state), false);

        let (mut expected, mut found) = (Vec::new(), Vec::new());
        Scalar::new(dialect, hasher).evaluate(columns, plan.batches(0), u64::MAX, &mut expected);
        let packed: Vec<_> = columns.iter().map(|column| lanes(column)).collect();
        vector.evaluate(&packed, plan.batches(0), u64::MAX, &mut found);
        let mut found = found.iter().map(|o| (o.step.statement(dialect), o.column, o.hash));
        for Outcome { column, hash, step } in expected {
            let expected = (step.statement(dialect), lanes(&column), hash);
            assert_eq!(found.next(), Some(expected), "{columns:?}");
        }
        assert_eq!(found.next(), None, "{columns:?}");
    }

    #[test]
    fn every_statement_agrees_with_the_interpreter() {
        let random = &mut stream(0, "values", 0);
        for round in 0..4000 {
            let mut column = |ty| (0..=round % LANES).map(|_| value(ty, random)).collect();
            let columns = [Type::List, Type::Int, Type::List, Type::Int].map(&mut column);
            DIALECTS.into_iter().for_each(|dialect| check(dialect, &columns));
        }
    }

    #[test]
    fn arithmetic_agrees_on_every_pair_of_ints() {
        for x in -MAX_INT..=MAX_INT {
            for k in -MAX_INT..=x {
                check(Dialect::LambdaBeam, &[vec![Value::Int(x)], vec![Value::Int(k)]]);
            }
        }
    }

    #[test]
    fn both_machines_sample_the_same_programs() {
        let sampling = &Sampling { lengths: [1, 3], per_search: 30, thinning: 0.0 };
        for (dialect, seed) in DIALECTS.into_iter().flat_map(|d| (0..4).map(move |seed| (d, seed)))
        {
            let random = &mut stream(seed, "sample", 0);
            let (inputs, hasher) = (&crate::draw::inputs(random), Hasher::new(random));
            let Some(vector) = Avx2::new(dialect, LANES, hasher) else { return };
            let found = Sample { inputs, sampling, random: &mut random.clone() }.run(&vector);
            assert_eq!(found.len(), 30);
            assert_eq!(
                found,
                Sample { inputs, sampling, random }.run(&Scalar::new(dialect, hasher))
            );
        }
    }
}
