dataset: molecules
k: n-2
seed: 0
folds: null
fold: 0
model:
  kind: gnn
  backbone: gin
  layers: 2
  width: 8
  gin:
    aggregation: sum
    learn_epsilon: true
    mlp_layers: 2
    expansion: 2
  pna:
    towers: 4
  residual: true
  last_activation: true
  jumping_knowledge: last
  readout: mean
  dropout: 0.1
  dropout_mask: class
  phi_layers: 0
  rho_layers: 0
  head_dropout: 0.0
  pooling: mean
  join_graph: false
  blank_unseen: true
train:
  epochs: 10
  patience: null
  batch_size: 3
  steps_per_epoch: null
  cards: 4
  eval_cards: null
  eval_batch_size: 128
  lr: 0.02
  schedule: one_cycle
  halve_every: 50
  weight_decay: 0.0
  regression_loss: mse
  standardise_targets: true
  metric: null
  norm_refresh_graphs: 0
  vertex_budget: 200000
  memory_gb: 2.0
runtime:
  device: auto
  threads: null
  prefetch_threads: null
  checkpoint_seconds: 30.0
