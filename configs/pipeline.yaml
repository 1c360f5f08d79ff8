# What `dvc repro` builds and trains. Training's own settings are in default.yaml.

datasets: [csl, chembl]     # any names that `pipeline ingest` knows, such as ogbg-molpcba
ks: [n-1, n-2, n-3, half]

ingest:
  split: default            # the source's own; or scaffold, random or stratified
  split_seed: 0

deck:
  cards: 32
  seed: 0
