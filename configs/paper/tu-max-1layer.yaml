# Xu et al. 2019: a maximum and one layer, like GraphSAGE.
extends: tu-gin0.yaml
model: {gin: {aggregation: max, mlp_layers: 1}}
