# Cotta et al. 2021 on OGB's molecules: the GIN of OGB's example.
# The paper does not give its card counts, phi or rho; those here are our choice.
extends: base.yaml
model:
  backbone: gin
  layers: 5
  width: 300
  gin: {expansion: 2}
  last_activation: false
  jumping_knowledge: last
  dropout: 0.5
  phi_layers: 1
  rho_layers: 1
train: {epochs: 100, batch_size: 32, cards: 10, eval_cards: 32}
when:
  k=n:
    model: {phi_layers: 0, rho_layers: 0, dropout_mask: vertex}
  dataset=ogbg-molesol: &regression
    model: {jumping_knowledge: concat}
  dataset=ogbg-molfreesolv: *regression
  dataset=ogbg-mollipo: *regression
