# What the papers' experiments have in common: Adam at a constant rate, and none of the default
# recipe's additions.
model:
  kind: gnn
  gin: {aggregation: sum, learn_epsilon: true, mlp_layers: 2, expansion: 1}
  residual: false
  last_activation: true
  readout: mean
  dropout: 0.0
  dropout_mask: class
  head_dropout: 0.0
  pooling: mean
  join_graph: false
  blank_unseen: false
train:
  patience: null
  steps_per_epoch: null
  lr: 0.001
  schedule: constant
  weight_decay: 0.0
  regression_loss: mse
  standardise_targets: false
  norm_refresh_graphs: 0
  vertex_budget: null
