# Cotta et al. 2021, Table 1: cycle detection, on generated sets.
datasets: {cycles4: {}, cycles6: {}, cycles8: {}}
configs: [cycles-gin, cycles-gcn, cycles-pna]
ks: [n, n-1, n-2, n-3, half]
repeats: 5
