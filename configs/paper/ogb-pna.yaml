# Cotta et al. 2021 on OGB's molecules: PNA. The dropout is our choice.
extends: [ogb-gin.yaml, pna.yaml]
model: {dropout: 0.3, jumping_knowledge: last}
