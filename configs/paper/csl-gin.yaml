# Cotta et al. 2021 on CSL. The epochs and the refresh of batch norm are our choice.
extends: base.yaml
dataset: csl
model: {backbone: gin, layers: 4, width: 110, jumping_knowledge: concat, phi_layers: 0, rho_layers: 1}
train: {epochs: 100, batch_size: 5, cards: 20, eval_cards: 20, norm_refresh_graphs: 90}
when:
  k=n-1:
    train: {epochs: 150, cards: null, eval_cards: null}
