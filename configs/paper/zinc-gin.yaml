# Cotta et al. 2021 on ZINC and ALCHEMY. Their settings are in an appendix that we do not have, so
# all of these are our choice.
extends: base.yaml
dataset: zinc
model: {backbone: gin, layers: 4, width: 256, jumping_knowledge: concat, phi_layers: 1, rho_layers: 2}
train: {epochs: 200, batch_size: 32, cards: 10, eval_cards: 32, regression_loss: mae, schedule: halving, halve_every: 40}
when:
  dataset=alchemy: {train: {standardise_targets: true}}
