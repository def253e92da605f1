# Published accuracies, in percent. Each value is [domain, method, accuracy, split, value, ±].

- key: SAD
  about: >-
    Project page of Solver-Aware Decompositions for Programming-by-Example (arXiv 2608.03461).
    Its task accuracies are whole numbers, and probably visible-only, since the released code
    checks no hidden pair.
  values:
    - [deepcoder, sad, task, in-distribution, 74, null]
    - [deepcoder, sad, task, length-generalisation, 41, null]
    - [deepcoder, sad, decomposition, in-distribution, 31.7, 0.7]
    - [deepcoder, sad, decomposition, length-generalisation, 21.5, 0.5]
    - [deepcoder, sad, synthesis, in-distribution, 87.2, 1.3]
    - [deepcoder, sad, synthesis, length-generalisation, 79.8, 1.1]
    - [deepcoder, solver-blind, task, in-distribution, 67, null]
    - [deepcoder, solver-blind, task, length-generalisation, 33, null]
    - [deepcoder, solver-blind, decomposition, in-distribution, 79.2, 0.4]
    - [deepcoder, solver-blind, decomposition, length-generalisation, 63.3, 0.6]
    - [deepcoder, solver-blind, synthesis, in-distribution, 73.0, 1.2]
    - [deepcoder, solver-blind, synthesis, length-generalisation, 64.3, 0.8]
    - [lambdabeam, sad, task, in-distribution, 65, null]
    - [lambdabeam, sad, task, length-generalisation, 32, null]
    - [lambdabeam, sad, decomposition, in-distribution, 33.7, 0.3]
    - [lambdabeam, sad, decomposition, length-generalisation, 21.4, 0.3]
    - [lambdabeam, sad, synthesis, in-distribution, 61.9, 1.0]
    - [lambdabeam, sad, synthesis, length-generalisation, 49.0, 1.2]
    - [lambdabeam, solver-blind, task, in-distribution, 59, null]
    - [lambdabeam, solver-blind, task, length-generalisation, 28, null]
    - [lambdabeam, solver-blind, decomposition, in-distribution, 69.9, 0.7]
    - [lambdabeam, solver-blind, decomposition, length-generalisation, 48.5, 0.7]
    - [lambdabeam, solver-blind, synthesis, in-distribution, 54.2, 0.5]
    - [lambdabeam, solver-blind, synthesis, length-generalisation, 41.3, 0.5]

- key: a
  about: >-
    Read from a chart in earlier work by SAD's authors (arXiv 2503.08738), so second-hand. It has
    in-distribution lengths 1 to 5 and no hidden pair.
  values:
    - [deepcoder, exedec, task, in-distribution, 61.1, null]
    - [deepcoder, exedec, task, length-generalisation, 14.6, null]
    - [deepcoder, synthesizer, task, in-distribution, 64.9, null]
    - [deepcoder, synthesizer, task, length-generalisation, 17.7, null]

- key: b
  about: >-
    Read from a chart in earlier work by SAD's authors (arXiv 2505.14744), so second-hand. It has
    in-distribution lengths 1 to 10 and no hidden pair.
  values:
    - [robustfill, exedec, task, in-distribution, 95, null]
    - [robustfill, exedec, task, length-generalisation, 90, null]

- key: c
  about: >-
    Chart data in the repository jzenkner/CooperativeReasoning, so second-hand. It uses a
    leave-one-out protocol.
  values:
    - [deepcoder, exedec, task, in-distribution, 45.2, null]
    - [deepcoder, exedec, task, length-generalisation, 4.4, null]
    - [lambdabeam, exedec, task, in-distribution, 51.0, null]
    - [lambdabeam, exedec, task, length-generalisation, 13.7, null]
