# The report's words and the order of its parts. It holds no results: a block is a paragraph, or
# names a table or figure that a stage built.

title: Solver-Aware Decompositions, tested
subtitle: >-
  The claims of “Solver-Aware Decompositions for Programming-by-Example” (arXiv 2608.03461)

reproduction:
  headline: This run is a reproduction.
  text: It uses the unmodified paper profile, with the paper's models, data sizes and training length.
no_reproduction:
  headline: This run is not a reproduction.
  text: >-
    Its evidence comes from smaller models or changed settings, which the last section lists. A
    verdict here says whether an effect appears at this scale. It neither confirms nor refutes the
    paper's own numbers.

# Each is shown under that notice if any of its domains has a compact model.
compact:
  - domains: [deepcoder, lambdabeam, robustfill]
    text: >-
      The models for {domains} are compact: they get hand-made features that the paper's model does
      not. Their accuracies can be compared with each other, but not with the published ones.
  - domains: [robustfill]
    text: >-
      On {domains} these features align each input with the goal, and name the places where a piece
      starts, ends or changes.
  - domains: [deepcoder, lambdabeam]
    text: >-
      On {domains} the decomposer is given the language's arithmetic: it chooses among the values that
      single statements give, and the target. The paper's has to learn to compute them.

sections:
  - title: Claims
    blocks:
      - text: >-
          Read these with the next section, which shows how often SAD merely copies the target and
          whether it beats the synthesizer alone.
      - claims: summary
      - text: >-
          A claim holds if all of its cases pass their tests, and fails if any clearly misses.
          Otherwise it is inconclusive. Published magnitudes are tested only in a reproduction.
          Claims about solved tasks are judged under both scorings, and are inconclusive where the
          two verdicts differ. The claims come from the paper's abstract, appendix and project page;
          its main text was not available. The tests were fixed before any result was seen,
          other than a smoke test's.

  - title: Is SAD more than the synthesizer alone?
    blocks:
      - text: >-
          SAD trains a decomposer to propose subgoals that a synthesizer can use. The paper's
          baseline, solver-blind, trains it only to imitate. A decomposer that copies the target
          makes its method the synthesizer alone in disguise. A claim about such a method can hold
          without showing that it decomposes well. “Does the decomposer help?” has the details.
      - table: copying
      - table: extent

  - title: Terms
    blocks:
      - text: >-
          A task gives a few input–output examples, and a method must write a program that fits
          them, one statement at a time. At each step a decomposer proposes a subgoal, the value
          that the next statement should have, and a synthesizer writes a statement for it. A
          solver-blind decomposer learns to imitate the subgoals of ground-truth (GT) programs,
          with the supervised loss L_sup. SAD's also learns from a reward that the synthesizer gives.
      - figure: method
      - text: >-
          SAD and solver-blind share a joint synthesizer, which was trained to read the final
          target. ExeDec pairs the solver-blind decomposer with a synthesizer trained to read
          subgoals. The GT oracle hands the joint synthesizer the true subgoals. “+ oracle” is the
          beam oracle, which picks the true subgoal whenever the decomposer proposes it.
      - text: >-
          We add four controls. “Synthesizer alone” has no decomposer. “SAD (subgoal synth.)” is
          trained and run with ExeDec's synthesizer, which never learnt to read a distant target. “Random”
          draws well-typed statements. “Symbolic search” enumerates programs within the budget given
          in the settings.
      - text: >-
          In-distribution (ID) tasks are as long as the training programs, and length generalisation
          (LG) tasks are longer. Under visible-only scoring a program must fit the examples that the
          search saw, which is what the paper's released code checks. Under hidden-pair scoring it
          must also fit a held-out example, which is what the paper describes. Error bars and
          intervals describe variation between seeds on one fixed test set. A dash means no value.

  - title: The evidence for each claim
    blocks:
      - claims: details

  - title: Task accuracy
    blocks:
      - figure: task-accuracy
      - table: task-accuracy
      - table: t-tests
      - table: equivalence
      - table: published

  - title: Does the decomposer help?
    blocks:
      - text: >-
          The paper finds that SAD predicts true subgoals less often than solver-blind and yet leads
          to the true next value more often. A decomposer that only copies the target would show the
          same pattern: it is right on last steps alone, and leaves the joint synthesizer to do what
          it was trained for. If SAD copies on the earlier steps and does no better than the
          synthesizer alone, its lead over solver-blind is no evidence of better subgoals.
      - figure: paradox
      - table: paradox
      - table: control-tests
      - table: step-tests
      - table: other-steps
      - table: last-steps
      - table: all-steps

  - title: Program length
    blocks:
      - figure: accuracy-by-length
      - table: gap-trend
      - table: gap-by-length
      - table: length-slopes

  - title: Oracles
    blocks:
      - figure: beam-oracle
      - table: oracle-tests

  - title: Training and the supervised loss
    blocks:
      - figure: training-curves
      - table: training
      - table: ablation
      - table: ablation-tests
      - table: ablation-step-tests
      - table: training-cost

  - title: What SAD solves and the GT oracle does not
    blocks:
      - text: >-
          A SAD-only solution is SAD's program for a task that the GT oracle fails with the same
          seed. Where a ground-truth program is the shortest that fits all of its task's examples, a
          shorter solution must fail the hidden pair. DeepCoder's are. LambdaBeam's are shortest only
          among the statements that their generator drew, so a shorter one can pass there.
      - figure: overlap
      - table: overlap
      - table: sad-only
      - figure: primitives-visible
      - figure: primitives-hidden

  - title: Failures
    blocks:
      - text: >-
          A subgoal is unreachable if no single statement gives it. That need not doom a search,
          which carries on from the value that the statement really has. A copy of the target is
          unreachable until one statement is enough to finish.
      - table: unreachable-subgoals
      - table: failure-cases
      - text: >-
          A fixed rule picks the worked cases from the results. They show what can happen, not what
          is typical. The subgoals are the best-scoring ones of the first steps, and may belong to
          another candidate in the beam than the program returned.
      - table: worked-unreachable
      - table: worked-shorter

  - title: "Appendix: domains"
    blocks:
      - table: example-tasks
      - table: grammars

  - title: "Appendix: settings"
    blocks:
      - table: settings
