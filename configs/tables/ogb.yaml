# Cotta et al. 2021, Table 2, and molhiv from the appendix.
datasets:
  ogbg-moltox21: {}
  ogbg-moltoxcast: {}
  ogbg-molfreesolv: {}
  ogbg-molesol: {}
  ogbg-mollipo: {}
  ogbg-molpcba: {}
  ogbg-molhiv: {}
configs: [ogb-gin, ogb-gcn, ogb-pna]
ks: [n, n-1, n-2, n-3, half]
repeats: 10
