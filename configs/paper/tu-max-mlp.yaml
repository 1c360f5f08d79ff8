# Xu et al. 2019: a maximum and an MLP.
extends: tu-gin0.yaml
model: {gin: {aggregation: max}}
