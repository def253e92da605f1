- id: C1
  text: On normal data, the 95% t interval covers between 93% and 97% of the time.
  evidence:
    - file: tables/${{ profile }}.csv
      row: {distribution: normal, method: t}
      column: coverage

- id: C2
  text: >-
    On 10 log-normal values, the t interval covers under 90% of the time, and the percentile
    bootstrap less often still.
  evidence:
    - &skewed
      file: tables/${{ profile }}.csv
      row: {distribution: lognormal, size: 10, method: t}
      column: coverage
    - {<<: *skewed, row: {distribution: lognormal, size: 10, method: percentile}}

- id: C3
  text: On log-normal data, the bootstrap-t interval covers most often, and is the widest.
  evidence:
    - &all
      file: tables/${{ profile }}.csv
      row: {distribution: lognormal}
      column: coverage
    - {<<: *all, column: median_width}
