# Xu et al. 2019 on the TU sets: GIN-0, a sum and an MLP.
extends: base.yaml
k: n
model:
  backbone: gin
  layers: 4
  width: 64
  gin: {learn_epsilon: false}
  jumping_knowledge: concat
  readout: sum
  phi_layers: 0
  rho_layers: 0
  head_dropout: 0.5
train:
  epochs: 350
  steps_per_epoch: 50
  batch_size: 32
  lr: 0.01
  schedule: halving
  halve_every: 50
  cards: 10
