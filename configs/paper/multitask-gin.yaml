# Cotta et al. 2021 on connectedness, diameter and spectral radius.
# The epochs, the readout and the refresh of batch norm are our choice.
extends: base.yaml
dataset: multitask
model: {backbone: gin, layers: 4, width: 300, jumping_knowledge: concat, phi_layers: 1, rho_layers: 2}
train: {epochs: 100, batch_size: 5, cards: 25, eval_cards: 20, norm_refresh_graphs: 256}
