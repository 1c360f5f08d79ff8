# cycles.yaml for a CPU: a fifth of the graphs, a narrower GIN and fewer epochs.
datasets:
  cycles4: {dataset: cycles4-2000}
  cycles6: {dataset: cycles6-2000}
  cycles8: {dataset: cycles8-2000}
configs: [cycles-gin]
ks: [n, n-1]
settings: {model: {width: 64}, train: {epochs: 15}}
