# Xu et al. 2019: a sum and one layer.
extends: tu-gin0.yaml
model: {gin: {mlp_layers: 1}}
