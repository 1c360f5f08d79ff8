# Xu et al. 2019: a mean and an MLP.
extends: tu-gin0.yaml
model: {gin: {aggregation: mean}}
