# Cotta et al. 2021 on OGB's molecules: the GCN of OGB's example.
extends: ogb-gin.yaml
model: {backbone: gcn}
