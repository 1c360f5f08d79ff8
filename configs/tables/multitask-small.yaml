# multitask.yaml for a CPU: 1,280 training graphs, a narrower GIN and fewer epochs.
datasets:
  multitask: {dataset: multitask-1280}
configs: [multitask-gin]
ks: [n, n-1]
settings: {model: {width: 64}, train: {epochs: 30}}
