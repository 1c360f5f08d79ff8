# Xu et al. 2019: a mean and one layer, like GCN.
extends: tu-gin0.yaml
model: {gin: {aggregation: mean, mlp_layers: 1}}
