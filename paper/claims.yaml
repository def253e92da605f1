# The claims of Solver-Aware Decompositions for Programming-by-Example (arXiv 2608.03461), each
# with the table cells that it rests on and its test. docs/report.md explains the fields.
#
# Every test and tolerance was fixed from the paper's statements, before anyone had seen a
# result other than the smoke profile's, whose models are all but untrained. Do not change one to
# suit a result.

- id: C1
  text: >-
    SAD solves more tasks than solver-blind on DeepCoder and LambdaBeam, in both splits, by 4 to 8
    points.
  evidence:
    - &c1
      file: paper/${{ profile }}/t-tests/t-tests.csv
      row: {method: sad, baseline: solver-blind}
      column: difference
    - {<<: *c1, column: difference_low}
    - {<<: *c1, column: difference_high}
  measures:
    - what: Task accuracy, SAD minus solver-blind (points)
      column: difference
      tests: [{of: interval, above: 0}, {within: 3, scale: paper}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: 7}
        - {domain: deepcoder, split: length-generalisation, published: 8}
        - {domain: lambdabeam, split: in-distribution, published: 6}
        - {domain: lambdabeam, split: length-generalisation, published: 4}

# A small p must also be on SAD's side.
- id: C2
  text: >-
    Each of those four differences is significant in a paired t-test.
  evidence:
    - &c2
      file: paper/${{ profile }}/t-tests/t-tests.csv
      row: {method: sad, baseline: solver-blind}
      column: difference
    - {<<: *c2, column: difference_low}
    - {<<: *c2, column: difference_high}
    - {<<: *c2, column: p}
  measures:
    - what: Task accuracy, SAD minus solver-blind (points)
      column: difference
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: above 0}
        - {domain: deepcoder, split: length-generalisation, published: above 0}
        - {domain: lambdabeam, split: in-distribution, published: above 0}
        - {domain: lambdabeam, split: length-generalisation, published: above 0}
    - what: Paired p
      column: p
      p_value: true
      tests: [{below: 0.05, miss: fails-in-reproduction}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: below 0.05}
        - {domain: deepcoder, split: length-generalisation, published: below 0.05}
        - {domain: lambdabeam, split: in-distribution, published: below 0.05}
        - {domain: lambdabeam, split: length-generalisation, published: below 0.05}

# The tolerance is the 3 points of C1, on a baseline of 33.
- id: C3
  text: >-
    On DeepCoder length generalisation, SAD solves 22% more tasks than solver-blind.
  evidence:
    - file: paper/${{ profile }}/t-tests/t-tests.csv
      row: {domain: deepcoder, split: length-generalisation, method: sad, baseline: solver-blind}
      column: relative_gain
  measures:
    - what: Relative gain (%)
      column: relative_gain
      tests: [{within: 9, scale: paper}]
      cases:
        - {domain: deepcoder, split: length-generalisation, published: 22}

- id: C4
  text: >-
    SAD solves more tasks than ExeDec on DeepCoder and LambdaBeam.
  evidence:
    - &c4
      file: paper/${{ profile }}/t-tests/t-tests.csv
      row: {method: sad, baseline: exedec}
      column: difference
    - {<<: *c4, column: difference_low}
    - {<<: *c4, column: difference_high}
  measures:
    - what: Task accuracy, SAD minus ExeDec (points)
      column: difference
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: above 0}
        - {domain: deepcoder, split: length-generalisation, published: above 0}
        - {domain: lambdabeam, split: in-distribution, published: above 0}
        - {domain: lambdabeam, split: length-generalisation, published: above 0}

# A large p alone shows nothing, and neither do two methods that both solve next to nothing.
- id: C5
  text: >-
    On RobustFill, SAD and solver-blind do not differ, in either split or at any length.
  evidence:
    - &c5a
      file: paper/${{ profile }}/t-tests/equivalence.csv
      row: {domain: robustfill}
      column: difference
    - {<<: *c5a, column: difference_low}
    - {<<: *c5a, column: difference_high}
    - {<<: *c5a, column: p}
    - {<<: *c5a, column: p_equivalence}
    - {<<: *c5a, column: baseline_mean}
    - file: paper/${{ profile }}/tables/gap-trend.csv
      row: {domain: robustfill}
      column: least_p_holm
  measures:
    - what: Task accuracy, SAD minus solver-blind (points)
      column: difference
      cases:
        - {domain: robustfill, split: in-distribution, published: no difference}
        - {domain: robustfill, split: length-generalisation, published: no difference}
    - what: Paired p
      column: p
      p_value: true
      tests: [{at_least: 0.05}]
      cases:
        - {domain: robustfill, split: in-distribution, published: not significant}
        - {domain: robustfill, split: length-generalisation, published: not significant}
    - what: Smallest Holm-adjusted p at any one length
      column: least_p_holm
      p_value: true
      tests: [{at_least: 0.05}]
      cases:
        - {domain: robustfill, published: not significant}
    - what: Equivalence p, for a margin of 2 points
      column: p_equivalence
      p_value: true
      tests: [{below: 0.05, miss: inconclusive}]
      cases:
        - {domain: robustfill, split: in-distribution}
        - {domain: robustfill, split: length-generalisation}
    - what: Solver-blind's task accuracy (%)
      column: baseline_mean
      precondition_by: [split]
      tests: [{above: 5}]
      cases:
        - {domain: robustfill, split: in-distribution}
        - {domain: robustfill, split: length-generalisation}

- id: C6
  text: >-
    Solver-blind's decomposition accuracy is 2 to 3 times SAD's on DeepCoder and LambdaBeam.
  evidence:
    - &c6
      file: paper/${{ profile }}/t-tests/step-tests.csv
      row: {method: sad, baseline: solver-blind, metric: decomposition}
      column: difference
    - {<<: *c6, column: difference_low}
    - {<<: *c6, column: difference_high}
    - {<<: *c6, column: baseline_ratio}
  measures:
    - what: Decomposition accuracy, SAD minus solver-blind (points)
      column: difference
      tests: [{of: interval, below: 0}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: below 0}
        - {domain: deepcoder, split: length-generalisation, published: below 0}
        - {domain: lambdabeam, split: in-distribution, published: below 0}
        - {domain: lambdabeam, split: length-generalisation, published: below 0}
    - what: Solver-blind's as a multiple of SAD's
      column: baseline_ratio
      tests: [{within: 0.5, scale: paper}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: 2.5}
        - {domain: deepcoder, split: length-generalisation, published: 2.9}
        - {domain: lambdabeam, split: in-distribution, published: 2.1}
        - {domain: lambdabeam, split: length-generalisation, published: 2.3}

- id: C7
  text: >-
    SAD's synthesis accuracy is nevertheless higher than solver-blind's there, by 8 to 16 points.
  evidence:
    - &c7
      file: paper/${{ profile }}/t-tests/step-tests.csv
      row: {method: sad, baseline: solver-blind, metric: synthesis}
      column: difference
    - {<<: *c7, column: difference_low}
    - {<<: *c7, column: difference_high}
  measures:
    - what: Synthesis accuracy, SAD minus solver-blind (points)
      column: difference
      tests: [{of: interval, above: 0}, {within: 5, scale: paper}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: 14.2}
        - {domain: deepcoder, split: length-generalisation, published: 15.5}
        - {domain: lambdabeam, split: in-distribution, published: 7.7}
        - {domain: lambdabeam, split: length-generalisation, published: 7.7}

- id: C8
  text: >-
    Without L_sup, test decomposition and synthesis accuracy are both below SAD's.
  evidence:
    - &c8
      file: paper/${{ profile }}/ablation/ablation-step-tests.csv
      row: {method: sad, baseline: no-sup}
      column: difference
    - {<<: *c8, column: difference_low}
    - {<<: *c8, column: difference_high}
  measures:
    - what: SAD minus SAD without L_sup (points)
      column: difference
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, split: in-distribution, metric: decomposition, published: above 0}
        - {domain: deepcoder, split: length-generalisation, metric: decomposition, published: above 0}
        - {domain: lambdabeam, split: in-distribution, metric: decomposition, published: above 0}
        - {domain: lambdabeam, split: length-generalisation, metric: decomposition, published: above 0}
        - {domain: deepcoder, split: in-distribution, metric: synthesis, published: above 0}
        - {domain: deepcoder, split: length-generalisation, metric: synthesis, published: above 0}
        - {domain: lambdabeam, split: in-distribution, metric: synthesis, published: above 0}
        - {domain: lambdabeam, split: length-generalisation, metric: synthesis, published: above 0}

- id: C9
  text: >-
    On DeepCoder and LambdaBeam, SAD's lead over solver-blind grows with program length.
  evidence:
    - &c9a
      file: paper/${{ profile }}/tables/gap-trend.csv
      row: {domain: deepcoder}
      column: slope
    - {<<: *c9a, column: slope_low}
    - {<<: *c9a, column: slope_high}
    - &c9b
      file: paper/${{ profile }}/tables/gap-trend.csv
      row: {domain: lambdabeam}
      column: slope
    - {<<: *c9b, column: slope_low}
    - {<<: *c9b, column: slope_high}
  measures:
    - what: Slope of the lead (points per step)
      column: slope
      decimals: 2
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, published: above 0}
        - {domain: lambdabeam, published: above 0}

# The methods are the paper's three. Accuracy that has reached zero cannot fall, so RobustFill's
# must not have by the last length, nor a list domain's at the first.
- id: C10
  text: >-
    For every method, accuracy falls more slowly with length on RobustFill than on DeepCoder and
    LambdaBeam.
  evidence:
    - &c10a
      file: paper/${{ profile }}/tables/length-slopes.csv
      row: {domain: deepcoder}
      column: versus_robustfill
    - {<<: *c10a, column: versus_robustfill_low}
    - {<<: *c10a, column: versus_robustfill_high}
    - &c10b
      file: paper/${{ profile }}/tables/length-slopes.csv
      row: {domain: lambdabeam}
      column: versus_robustfill
    - {<<: *c10b, column: versus_robustfill_low}
    - {<<: *c10b, column: versus_robustfill_high}
    - file: paper/${{ profile }}/tables/accuracy-by-length.csv
      row: {domain: robustfill, length: 5}
      column: accuracy
    - file: paper/${{ profile }}/tables/accuracy-by-length.csv
      row: {domain: deepcoder, length: 1}
      column: accuracy
    - file: paper/${{ profile }}/tables/accuracy-by-length.csv
      row: {domain: lambdabeam, length: 1}
      column: accuracy
  measures:
    - what: RobustFill's slope minus this domain's (points per step)
      column: versus_robustfill
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, method: sad, published: above 0}
        - {domain: deepcoder, method: solver-blind, published: above 0}
        - {domain: deepcoder, method: exedec, published: above 0}
        - {domain: lambdabeam, method: sad, published: above 0}
        - {domain: lambdabeam, method: solver-blind, published: above 0}
        - {domain: lambdabeam, method: exedec, published: above 0}
    - what: Task accuracy at length 5 (%)
      column: accuracy
      precondition_by: [method]
      tests: [{above: 5}]
      cases:
        - {domain: robustfill, method: sad}
        - {domain: robustfill, method: solver-blind}
        - {domain: robustfill, method: exedec}
    - what: Task accuracy at length 1 (%)
      column: accuracy
      precondition_by: [domain, method]
      tests: [{above: 5}]
      cases:
        - {domain: deepcoder, method: sad}
        - {domain: deepcoder, method: solver-blind}
        - {domain: deepcoder, method: exedec}
        - {domain: lambdabeam, method: sad}
        - {domain: lambdabeam, method: solver-blind}
        - {domain: lambdabeam, method: exedec}

# Where next to nothing is solved, a small gain says nothing of the oracle.
- id: C11
  text: >-
    The beam oracle adds under 2 points to SAD and to solver-blind on DeepCoder and LambdaBeam.
  evidence:
    - &c11a
      file: paper/${{ profile }}/t-tests/oracle-tests.csv
      row: {method: sad-beam-oracle}
      column: difference
    - {<<: *c11a, column: difference_low}
    - {<<: *c11a, column: difference_high}
    - {<<: *c11a, column: baseline_mean}
    - &c11b
      file: paper/${{ profile }}/t-tests/oracle-tests.csv
      row: {method: solver-blind-beam-oracle}
      column: difference
    - {<<: *c11b, column: difference_low}
    - {<<: *c11b, column: difference_high}
    - {<<: *c11b, column: baseline_mean}
  measures:
    - what: The oracle's gain in task accuracy (points)
      column: difference
      tests: [{of: interval, below: 2}]
      cases:
        - {domain: deepcoder, split: in-distribution, baseline: sad, published: below 2}
        - {domain: deepcoder, split: length-generalisation, baseline: sad, published: below 2}
        - {domain: lambdabeam, split: in-distribution, baseline: sad, published: below 2}
        - {domain: lambdabeam, split: length-generalisation, baseline: sad, published: below 2}
        - {domain: deepcoder, split: in-distribution, baseline: solver-blind, published: below 2}
        - {domain: deepcoder, split: length-generalisation, baseline: solver-blind, published: below 2}
        - {domain: lambdabeam, split: in-distribution, baseline: solver-blind, published: below 2}
        - {domain: lambdabeam, split: length-generalisation, baseline: solver-blind, published: below 2}
    - what: Task accuracy without the oracle (%)
      column: baseline_mean
      precondition_by: [domain, split, baseline]
      tests: [{above: 5}]
      cases:
        - {domain: deepcoder, split: in-distribution, baseline: sad}
        - {domain: deepcoder, split: length-generalisation, baseline: sad}
        - {domain: lambdabeam, split: in-distribution, baseline: sad}
        - {domain: lambdabeam, split: length-generalisation, baseline: sad}
        - {domain: deepcoder, split: in-distribution, baseline: solver-blind}
        - {domain: deepcoder, split: length-generalisation, baseline: solver-blind}
        - {domain: lambdabeam, split: in-distribution, baseline: solver-blind}
        - {domain: lambdabeam, split: length-generalisation, baseline: solver-blind}

- id: C12
  text: >-
    Solver-blind with the beam oracle still solves fewer tasks than plain SAD there.
  evidence:
    - &c12
      file: paper/${{ profile }}/t-tests/oracle-tests.csv
      row: {method: sad, baseline: solver-blind-beam-oracle}
      column: difference
    - {<<: *c12, column: difference_low}
    - {<<: *c12, column: difference_high}
  measures:
    - what: Task accuracy, SAD minus solver-blind with the oracle (points)
      column: difference
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: above 0}
        - {domain: deepcoder, split: length-generalisation, published: above 0}
        - {domain: lambdabeam, split: in-distribution, published: above 0}
        - {domain: lambdabeam, split: length-generalisation, published: above 0}

- id: C13
  text: >-
    With every seed, SAD solves some DeepCoder and LambdaBeam tasks that the GT oracle does not.
  evidence:
    - file: paper/${{ profile }}/tables/overlap.csv
      row: {domain: deepcoder}
      column: fewest_sad_only
    - file: paper/${{ profile }}/tables/overlap.csv
      row: {domain: lambdabeam}
      column: fewest_sad_only
  measures:
    - what: Such tasks, in the seed with the fewest
      column: fewest_sad_only
      decimals: 0
      tests: [{above: 0, miss: fails-in-reproduction}]
      cases:
        - {domain: deepcoder, published: some}
        - {domain: lambdabeam, published: some}

- id: C14
  text: >-
    Without L_sup, task accuracy is below 20%.
  evidence:
    - file: paper/${{ profile }}/t-tests/task-accuracy.csv
      row: {method: no-sup}
      column: accuracy
  measures:
    - what: Task accuracy without L_sup (%)
      column: accuracy
      tests: [{below: 20, scale: paper}]
      cases:
        - {domain: deepcoder, split: in-distribution, published: below 20}
        - {domain: deepcoder, split: length-generalisation, published: below 20}
        - {domain: lambdabeam, split: in-distribution, published: below 20}
        - {domain: lambdabeam, split: length-generalisation, published: below 20}

- id: C15
  text: >-
    With L_sup, training decomposition accuracy reaches 75 to 80% within 50k steps and stays
    there. Without it, it stays at 2 to 9%.
  evidence:
    - &c15a
      file: paper/${{ profile }}/ablation/training.csv
      row: {model: sad}
      column: lowest_from_50k
    - {<<: *c15a, column: highest_from_50k}
    - &c15b
      file: paper/${{ profile }}/ablation/training.csv
      row: {model: no-sup}
      column: lowest_from_50k
    - {<<: *c15b, column: highest_from_50k}
  measures:
    - what: Lowest token accuracy from step 50k on (%)
      column: lowest_from_50k
      tests: [{within: 5, scale: paper}]
      cases:
        - {domain: deepcoder, model: sad, published: [75, 80]}
        - {domain: lambdabeam, model: sad, published: [75, 80]}
        - {domain: deepcoder, model: no-sup, published: [2, 9]}
        - {domain: lambdabeam, model: no-sup, published: [2, 9]}
    - what: Highest token accuracy from step 50k on (%)
      column: highest_from_50k
      tests: [{within: 5, scale: paper}]
      cases:
        - {domain: deepcoder, model: sad, published: [75, 80]}
        - {domain: lambdabeam, model: sad, published: [75, 80]}
        - {domain: deepcoder, model: no-sup, published: [2, 9]}
        - {domain: lambdabeam, model: no-sup, published: [2, 9]}

- id: C16
  text: >-
    Training synthesis accuracy ends at 70 to 73% on DeepCoder and 65 to 67% on LambdaBeam with
    L_sup, and at 58 to 60% and 53 to 54% without.
  evidence:
    - file: paper/${{ profile }}/ablation/training.csv
      row: {model: sad}
      column: synthesis
    - file: paper/${{ profile }}/ablation/training.csv
      row: {model: no-sup}
      column: synthesis
  measures:
    - what: The synthesizer's token accuracy at the end (%)
      column: synthesis
      tests: [{within: 5, scale: paper}]
      cases:
        - {domain: deepcoder, model: sad, published: [70, 73]}
        - {domain: lambdabeam, model: sad, published: [65, 67]}
        - {domain: deepcoder, model: no-sup, published: [58, 60]}
        - {domain: lambdabeam, model: no-sup, published: [53, 54]}

- id: C17
  text: >-
    Without L_sup, the synthesizer's loss still falls and its accuracy still rises during
    training.
  evidence:
    - &c17
      file: paper/${{ profile }}/ablation/training.csv
      row: {model: no-sup}
      column: loss_change
    - {<<: *c17, column: loss_change_low}
    - {<<: *c17, column: loss_change_high}
    - {<<: *c17, column: synthesis_change}
    - {<<: *c17, column: synthesis_change_low}
    - {<<: *c17, column: synthesis_change_high}
  measures:
    - what: Change in the synthesizer's loss per token
      column: loss_change
      decimals: 3
      tests: [{of: interval, below: 0}]
      cases:
        - {domain: deepcoder, published: below 0}
        - {domain: lambdabeam, published: below 0}
    - what: Change in its token accuracy (points)
      column: synthesis_change
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, published: above 0}
        - {domain: lambdabeam, published: above 0}

# The paper gives LambdaBeam's share to one decimal, so it must round to 0.0.
- id: C18
  text: >-
    SAD-only solutions have the ground truth's text in under 2% of cases on DeepCoder, and in 0.0%
    on LambdaBeam.
  evidence:
    - file: paper/${{ profile }}/tables/sad-only.csv
      row: {domain: deepcoder}
      column: same_text
    - file: paper/${{ profile }}/tables/sad-only.csv
      row: {domain: lambdabeam}
      column: same_text
  measures:
    - what: DeepCoder solutions with the ground truth's text (%)
      column: same_text
      decimals: 2
      tests: [{below: 2, scale: paper}]
      cases:
        - {domain: deepcoder, published: below 2}
    - what: LambdaBeam solutions with the ground truth's text (%)
      column: same_text
      decimals: 2
      tests: [{below: 0.05, scale: paper}]
      cases:
        - {domain: lambdabeam, published: "0.0"}

- id: C19
  text: >-
    SAD-only solutions are as long as, longer than and shorter than the ground truth in 48, 28 and
    24% of cases on DeepCoder, and in 26, 17 and 57% on LambdaBeam.
  evidence:
    - &c19a
      file: paper/${{ profile }}/tables/sad-only.csv
      row: {domain: deepcoder}
      column: same_length
    - {<<: *c19a, column: longer}
    - {<<: *c19a, column: shorter}
    - &c19b
      file: paper/${{ profile }}/tables/sad-only.csv
      row: {domain: lambdabeam}
      column: same_length
    - {<<: *c19b, column: longer}
    - {<<: *c19b, column: shorter}
  measures:
    - what: As long (%)
      column: same_length
      tests: [{within: 10, scale: paper}]
      cases:
        - {domain: deepcoder, published: 47.5}
        - {domain: lambdabeam, published: 26.1}
    - what: Longer (%)
      column: longer
      tests: [{within: 10, scale: paper}]
      cases:
        - {domain: deepcoder, published: 28.2}
        - {domain: lambdabeam, published: 17.1}
    - what: Shorter (%)
      column: shorter
      tests: [{within: 10, scale: paper}]
      cases:
        - {domain: deepcoder, published: 24.4}
        - {domain: lambdabeam, published: 56.8}

# Results hold no timings. Counted operations can support a claim about time but not refute it.
- id: C20
  text: >-
    Training SAD takes about 30% longer than training solver-blind. One training takes about a day
    (RobustFill: three) on an RTX A6000.
  evidence:
    - file: paper/${{ profile }}/tables/training-cost.csv
      row: {model: sad}
      column: overhead
  measures:
    - what: SAD's extra operations (%), standing in for time; hours are not tested
      column: overhead
      tests: [{within: 15, scale: paper, miss: inconclusive}]
      cases:
        - {domain: deepcoder, published: 30}
        - {domain: lambdabeam, published: 30}
        - {domain: robustfill, published: 30}

- id: C21
  text: >-
    On DeepCoder, SAD-only solutions use ZipWith, Map and Filter more often than their ground
    truth, and never use Sort, Drop, Take, Count, Sum or Head.
  evidence:
    - &c21
      file: paper/${{ profile }}/tables/primitives.csv
      row: {domain: deepcoder}
      column: excess
    - {<<: *c21, column: excess_low}
    - {<<: *c21, column: excess_high}
    - {<<: *c21, column: in_solutions}
  measures:
    - what: Uses per seed beyond those in the ground truth
      column: excess
      tests: [{of: interval, above: 0}]
      cases:
        - {domain: deepcoder, primitive: ZipWith, published: above 0}
        - {domain: deepcoder, primitive: Map, published: above 0}
        - {domain: deepcoder, primitive: Filter, published: above 0}
    - what: Uses per seed
      column: in_solutions
      tests: [{within: 0, scale: paper}]
      cases:
        - {domain: deepcoder, primitive: Sort, published: 0}
        - {domain: deepcoder, primitive: Drop, published: 0}
        - {domain: deepcoder, primitive: Take, published: 0}
        - {domain: deepcoder, primitive: Count, published: 0}
        - {domain: deepcoder, primitive: Sum, published: 0}
        - {domain: deepcoder, primitive: Head, published: 0}

- id: C22
  text: >-
    On LambdaBeam, SAD-only solutions use nearly every primitive less often than their ground
    truth, except Reverse, Scanl1, Min and Greater.
  evidence:
    - &c22a
      file: paper/${{ profile }}/tables/sad-only.csv
      row: {domain: lambdabeam}
      column: rarer
    - {<<: *c22a, column: rarer_low}
    - {<<: *c22a, column: rarer_high}
    - file: paper/${{ profile }}/tables/primitives.csv
      row: {domain: lambdabeam}
      column: excess
  measures:
    - what: Primitives used less often (%)
      column: rarer
      tests: [{of: interval, above: 50}, {at_least: 75, scale: paper}]
      cases:
        - {domain: lambdabeam, published: nearly all}
    - what: Uses per seed beyond those in the ground truth
      column: excess
      tests: [{at_least: 0, scale: paper}]
      cases:
        - {domain: lambdabeam, primitive: Reverse, published: at least 0}
        - {domain: lambdabeam, primitive: Scanl1, published: at least 0}
        - {domain: lambdabeam, primitive: Min, published: at least 0}
        - {domain: lambdabeam, primitive: Greater, published: at least 0}

- id: C23
  text: >-
    There is a DeepCoder task that SAD solves and solver-blind fails, where no single statement
    gives solver-blind's first subgoal.
  evidence:
    - file: paper/${{ profile }}/tables/failure-cases.csv
      row: {domain: deepcoder}
      column: unreachable
  measures:
    - what: Such tasks, over all seeds
      column: unreachable
      decimals: 0
      tests: [{above: 0, miss: fails-in-reproduction}]
      cases:
        - {domain: deepcoder, published: some}

# RobustFill does not count: its ground-truth programs are not meant to be shortest.
- id: C24
  text: >-
    There is a task that the GT oracle fails and SAD solves with a shorter program.
  evidence:
    - file: paper/${{ profile }}/tables/failure-cases.csv
      row: {domain: deepcoder}
      column: shorter
    - file: paper/${{ profile }}/tables/failure-cases.csv
      row: {domain: lambdabeam}
      column: shorter
  measures:
    - what: Such tasks, over all seeds
      column: shorter
      decimals: 0
      any: true
      tests: [{above: 0, miss: fails-in-reproduction}]
      cases:
        - {domain: deepcoder, published: some}
        - {domain: lambdabeam, published: some}
