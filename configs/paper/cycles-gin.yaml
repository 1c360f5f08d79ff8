# Cotta et al. 2021 on cycle detection, with as many layers as the cycle is long.
# The epochs, the readout and the refresh of batch norm are our choice.
extends: base.yaml
dataset: cycles4
model: {backbone: gin, layers: 4, width: 300, jumping_knowledge: concat, phi_layers: 1, rho_layers: 2}
train: {epochs: 100, batch_size: 16, cards: 10, eval_cards: 10, norm_refresh_graphs: 256}
when:
  dataset=cycles6: {model: {layers: 6}}
  dataset=cycles8: {model: {layers: 8}}
