# How often do 95% intervals for a mean hold the true mean?

default_profile: quick
claims: claims.yaml

params:
  seed: 1
  distributions: [normal, lognormal]
  sizes: [10, 30]
  trials: 1000
  level: 0.95
  resamples: 199

profiles:
  full: {trials: 4000, resamples: 399}

stages:
  # Every method gets the same samples, so their differences are paired.
  draw:
    matrix: &settings
      distribution: ${{ distributions }}
      size: ${{ sizes }}
    vars:
      out: work/${{ profile }}/${{ distribution }}-${{ size }}/samples.json
    run: >-
      python3 draw.py --distribution ${{ distribution }} --size ${{ size }}
      --trials ${{ trials }} --seed ${{ seed }} > ${{ out }}
    # Without this, the key holds the bytes of `python3`, which differ from one machine to the next.
    tools: &python {python3: python3 --version}
    deps: [draw.py]
    outs: ["${{ out }}"]

  student:
    matrix: *settings
    vars:
      samples: &samples ${{ outs('draw', distribution=distribution, size=size) }}
      out: work/${{ profile }}/${{ distribution }}-${{ size }}/student.csv
    run: python3 student.py ${{ samples }} --level ${{ level }} > ${{ out }}
    tools: *python
    deps: [student.py, trials.py, "${{ samples }}"]
    outs: ["${{ out }}"]

  bootstrap:
    matrix: *settings
    vars:
      samples: *samples
      out: work/${{ profile }}/${{ distribution }}-${{ size }}/bootstrap.csv
    run: >-
      python3 bootstrap.py ${{ samples }} --level ${{ level }}
      --resamples ${{ resamples }} --seed ${{ seed }} > ${{ out }}
    tools: *python
    deps: [bootstrap.py, trials.py, "${{ samples }}"]
    outs: ["${{ out }}"]

  table:
    vars:
      intervals: ${{ outs('student') + outs('bootstrap') }}
    run: python3 table.py ${{ intervals }} > tables/${{ profile }}.csv
    tools: *python
    deps: [table.py, "${{ intervals }}"]
    outs: ["tables/${{ profile }}.csv"]
