# Cotta et al. 2021, Table 1: CSL.
datasets: {csl: {}}
configs: [csl-gin, csl-gcn, csl-pna]
ks: [n, n-1, n-2, n-3, half]
cards: 41
folds: 5
