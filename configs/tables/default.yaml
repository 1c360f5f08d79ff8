# The default recipe, with cards and without.
datasets:
  ogbg-molesol: {}
  ogbg-molfreesolv: {}
  ogbg-mollipo: {}
  ogbg-moltox21: {}
  rings: {}
configs: [default]
ks: [n, n-1]
repeats: 3
