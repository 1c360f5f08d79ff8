# Cotta et al. 2021, Table 1: the multi-task set, generated.
datasets: {multitask: {}}
configs: [multitask-gin, multitask-gcn, multitask-pna]
ks: [n, n-1, n-2, n-3, half]
repeats: 5
