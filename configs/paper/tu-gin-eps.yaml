# Xu et al. 2019: GIN-ε.
extends: tu-gin0.yaml
model: {gin: {learn_epsilon: true}}
