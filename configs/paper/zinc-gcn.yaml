extends: zinc-gin.yaml
model: {backbone: gcn}
