# Cotta et al. 2021, appendix: ZINC and ALCHEMY.
datasets: {zinc: {}, alchemy: {}}
configs: [zinc-gin, zinc-gcn, zinc-pna]
ks: [n, n-1, n-2, n-3, half]
repeats: 5
