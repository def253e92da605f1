# yaml-language-server: $schema=pipeline.schema.json
# Try `repro run`, then edit a param or words.txt, and see what `repro status` says.

claims: claims.yaml

params:
  lengths: [4, 7]

profiles:
  full: {lengths: [2, 4, 7, 10]}

stages:
  count:
    matrix:
      length: ${{ lengths }}
    vars:
      out: results/${{ profile }}/count-${{ length }}.txt
    run: awk -v n=${{ length }} 'length($1) >= n { words++ } END { print n "," words + 0 }' words.txt > ${{ out }}
    deps: [words.txt]
    outs: ["${{ out }}"]

  table:
    vars:
      out: results/${{ profile }}/table.csv
    run: (echo length,words; cat ${{ outs('count') }}) > ${{ out }}
    deps: ["${{ outs('count') }}"]
    outs: ["${{ out }}"]
